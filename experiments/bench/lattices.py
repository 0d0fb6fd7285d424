"""Lattices and matrices, against hand-vectorised C++ and plain JAX."""

import itertools
import math
import re
import time
from pathlib import Path
from typing import NamedTuple

import jax.numpy as jnp

import cljax
from cljax import models
from experiments.bench import peers
from experiments.bench.throughput import BOSE, best, in_new_process, ours
from experiments.tables import print_table

WILSON = {"beta": 5.9}
EULER = {"integrator": "euler", "walkers": 16}
TWO_WALKERS = {"walkers": 2, "dt": 0.002, "t_therm": 1, "t_measure": 3}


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


class GaugeRun(NamedTuple):
    """
    Attributes:
        start: The seconds to the main run's first steps, with compilation.
        rate: Of a whole later call.
        stepping: That without its probes, pilot and scouts.
    """

    start: float
    rate: float
    stepping: float
    megabytes: float


def gauge_run(factory, params, options):
    began, marks = time.perf_counter(), []
    brief = options | {"dt": 0.002, "t_therm": 0, "t_measure": 0.008}
    cljax.run(factory, params, key=1, progress=lambda _: marks.append(time.perf_counter()), **brief)
    later = time.perf_counter()
    result = cljax.run(factory, params, key=1, **options)
    rate = result.settings.steps / (time.perf_counter() - later)
    # `getrusage` would include the peak of the process that started this one.
    megabytes = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
    return GaugeRun(marks[0] - began, rate, result.throughput, megabytes)


def gauge_rows(baseline):
    def row(label, run, ratio):
        return label, f"{run.rate:.3g}", ratio, f"{run.start:.0f} s, {run.megabytes:.0f} MB"

    def against_cpp(label, run):
        return row(label, run, f"{run.rate / best({'': lambda: baseline('su3')}, 3)['']:.2f} × C++")

    small = in_new_process(gauge_run, models.yang_mills, WILSON, EULER)
    yield against_cpp("`yang_mills`, SU(3) on 4⁴, 16 walkers", small)
    yield against_cpp(
        "the same with `roll`, `@` and `inv`", in_new_process(gauge_run, by_hand, WILSON, EULER)
    )
    large = in_new_process(gauge_run, models.yang_mills, WILSON | {"size": 8}, EULER | TWO_WALKERS)
    ratio = f"{16 * large.stepping / small.stepping:.2f} × 4⁴, by the link"
    yield row("`yang_mills` on 8⁴, 2 walkers, 2,000 steps", large, ratio)


def lattices():
    baseline = peers.lattice_cpp() or (lambda theory: math.nan)

    def row(label, model, params, peer, name):
        rates = best({"cljax": ours(model, params), "peer": peer}, turns=3)
        return label, f"{rates['cljax']:.3g}", f"{rates['cljax'] / rates['peer']:.2f} × {name}", ""

    def rows():
        yield from gauge_rows(baseline)
        yield row("Bose gas, 4⁴", models.bose_gas(), BOSE, lambda: baseline("bose"), "C++")
        model, params = models.random_matrix(4), {"m": 1.0, "mu": 0.2}
        plain = peers.plain_jax(model, params, 2048, 100, 0.002)
        yield row("`random_matrix`, size 4", model, params, plain, "plain JAX")

    print_table(["with all checks", "walker-steps/s", "ratio", "first step, memory"], rows())
