import contextlib
import subprocess
import sys

import jax
import numpy as np

QUARTIC = {"sigma": 1 + 1j, "lam": 1}
QUARTIC_Z2 = 0.428142 - 0.148010j
SHORT = {"walkers": 1024, "dt": 0.02, "t_therm": 2, "t_measure": 6}


def assert_agrees(estimate, value, *, error_below, allowance=0.0):
    """Within 4.5 standard errors. The error is capped, so that a noisy run cannot pass."""
    assert np.all(estimate.error < error_below), estimate
    miss = estimate.mean - value
    for part, error in ((np.real(miss), estimate.err_re), (np.imag(miss), estimate.err_im)):
        assert np.all(np.abs(part) <= 4.5 * error + allowance + 1e-9), (estimate, value)


def checks(estimate):
    return {finding.check for finding in estimate.findings}


def assert_same(first, second):
    """Two results with the same sums, bit for bit."""
    assert first.record.arrays.keys() == second.record.arrays.keys()
    for name, array in first.record.arrays.items():
        np.testing.assert_array_equal(array, second.record.arrays[name], name)
    assert first.to_csv() == second.to_csv()


@contextlib.contextmanager
def compilations():
    """A list that gains an entry for each XLA compilation."""
    seen = []

    def listen(event, seconds, **details):
        if event.endswith("backend_compile_duration"):
            seen.append(details.get("fun_name"))

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        yield seen
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=240, **options)
