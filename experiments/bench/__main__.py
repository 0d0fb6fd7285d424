"""All benchmarks, in one run. Trust the ratios: the rates depend on the machine and its load."""

import argparse

import jax

from experiments.bench.lattices import lattices
from experiments.bench.precision import time_to_precision
from experiments.bench.scaling import scaling
from experiments.bench.shares import histories, witness
from experiments.bench.throughput import other_actions, u1_link
from experiments.tables import print_platform

PARTS = {
    part.__name__: part
    for part in (u1_link, other_actions, lattices, witness, histories, time_to_precision, scaling)
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
jax.config.update("jax_enable_x64", True)  # for the peers
print_platform()
for name in parser.parse_args().parts or PARTS:
    PARTS[name]()
