"""Lattices and matrices, against hand-vectorised C++ and plain JAX."""

import itertools
import math
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import jax.numpy as jnp

import cljax
from cljax import models
from experiments.bench import peers
from experiments.bench.throughput import BOSE, best, ours
from experiments.tables import print_table

WILSON = {"beta": 5.9}
EULER = {"integrator": "euler", "dt": 0.002, "walkers": 16, "t_therm": 0.5, "t_measure": 1.5}


def by_hand():
    """Wilson's action for SU(3) on 4⁴, without the toolkit's derivative rules."""

    def plaquette(u, p):
        inverse, total = jnp.linalg.inv(u), 0
        for mu, nu in itertools.permutations(range(4), 2):
            loop = u[mu] @ jnp.roll(u[nu], -1, mu) @ jnp.roll(inverse[mu], -1, nu) @ inverse[nu]
            total += jnp.trace(loop, axis1=-2, axis2=-1).mean()
        return total / 36

    return cljax.Model(
        lambda u, p: -p["beta"] * 6 * 4**4 * plaquette(u, p),
        {"plaquette": plaquette},
        space=cljax.Lattice((4,) * 4).links(3),
    )


def gauge_run(factory, options):
    """The seconds to the main run's first steps, the rate of a later call, and the peak memory."""
    began, marks = time.perf_counter(), []
    brief = options | {"t_therm": 0, "t_measure": 4 * options["dt"]}
    cljax.run(factory, WILSON, key=1, progress=lambda _: marks.append(time.perf_counter()), **brief)
    later = time.perf_counter()
    steps = cljax.run(factory, WILSON, key=1, **options).settings.steps
    rate = steps / (time.perf_counter() - later)
    return marks[0] - began, rate, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def lattices():
    baseline = peers.lattice_cpp() or (lambda theory: math.nan)

    def gauge_row(label, factory, **changes):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            start, rate, memory = pool.submit(gauge_run, factory, EULER | changes).result()
        ratio = rate / baseline("su3")
        return label, f"{rate:.3g}", f"{ratio:.2g} × C++", f"{start:.0f} s, {memory:.0f} MB"

    def rows():
        yield gauge_row("`yang_mills`, SU(3) on 4⁴, 16 walkers", models.yang_mills)
        yield gauge_row("the same with `roll`, `@` and `inv`", by_hand, t_therm=0.2, t_measure=0.6)
        bose = ours(models.bose_gas(), BOSE, walkers=128, t_therm=5, t_measure=20)
        rates = best({"cljax": bose, "peer": lambda: baseline("bose")}, turns=2)
        yield (
            "Bose gas, 4⁴",
            f"{rates['cljax']:.3g}",
            f"{rates['cljax'] / rates['peer']:.2f} × C++",
            "",
        )
        model, params = models.random_matrix(4), {"m": 1.0, "mu": 0.2}
        plain = peers.plain_jax(model, params, 2048, 100, 0.002)
        rates = best({"cljax": ours(model, params), "peer": plain}, turns=2)
        ratio = rates["cljax"] / rates["peer"]
        yield "`random_matrix`, size 4", f"{rates['cljax']:.3g}", f"{ratio:.1f} × plain JAX", ""

    print_table(["with all checks", "walker-steps/s", "ratio", "first step, memory"], rows())
