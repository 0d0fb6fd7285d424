"""Running sums of the observables, kept for each walker until its segment ends."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cljax.ensemble.program import Program
from cljax.samplers.drift import Force
from cljax.samplers.langevin import Conditions
from cljax.theory.probes import FOURIER_MODES

Totals = dict[str, list[Array]]


def empty_totals(program: Program) -> Totals:
    def zeros(dtype: type, *shapes: tuple[int, ...]) -> list[Array]:
        return [jnp.zeros((*shape, program.block), dtype) for shape in shapes]

    totals = {
        "time": zeros(np.float64, ()),
        "limited": zeros(np.float64, ()),
        "weight": zeros(np.complex128, ()),
        "value": zeros(np.complex128, *program.model.shapes.values()),
    }
    if program.fourier_modes:
        totals["modes"] = zeros(np.complex128, *[()] * len(FOURIER_MODES))
    return totals


def unit_waves(program: Program, z: Array) -> list[Array]:
    """exp(±2πi z / period), from which the Fourier modes follow; none if they are not needed."""
    period = program.model.space.period
    if period is None or not program.fourier_modes:
        return []
    return [jnp.exp(sign * 2j * np.pi / period * z.reshape(())) for sign in (1, -1)]


def add_sample(
    program: Program,
    at: Conditions,
    span: Array,
    totals: Totals,
    z: Array,
    here: Force,
    waves: list[Array],
) -> Totals:
    """Add one walker's sample, which stands for `span` steps, in double precision."""
    fraction = program.process.step_fraction(here, at).astype(np.float64)
    weight = program.process.weight(z, here, at).astype(np.complex128) * span
    terms = {
        "time": [fraction * span],
        "limited": [(fraction < 1) * span],
        "weight": [weight],
        "value": [weight * value for value in program.model.observe(z, at.params)],
    }
    if waves:
        terms["modes"] = [weight * waves[int(k < 0)] ** abs(int(k)) for k in FOURIER_MODES]
    return jax.tree.map(jnp.add, totals, terms)


def batch_sums(program: Program, totals: Totals, alive: Array) -> dict[str, Array]:
    """Sums over the living walkers of each batch, with the batch as the first axis."""

    def summed(total: Array) -> Array:
        kept = jnp.where(alive, total, 0)
        return kept.reshape(-1, program.block // program.lanes, program.lanes).sum(axis=1)

    sums = {name: jnp.concatenate(list(map(summed, parts))).T for name, parts in totals.items()}
    return sums | {
        "time": sums["time"][:, 0],
        "weight": sums["weight"][:, 0],
        "limited": sums["limited"].sum(),
    }
