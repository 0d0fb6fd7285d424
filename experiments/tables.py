"""Results as Markdown tables, ready for the docs."""

import os
import platform

import jax


def print_table(header, rows):
    """Rows are printed as they come, since some take minutes."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def print_platform():
    device = jax.devices()[0].device_kind
    versions = f"Python {platform.python_version()}, JAX {jax.__version__}"
    print(f"{versions}, {device}, {os.cpu_count()} cores")
