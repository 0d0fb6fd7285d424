"""Running sums for the checks: tails, boundary terms, Schwinger–Dyson residuals and P(x, y)."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cljax.arithmetic import over_walkers
from cljax.ensemble.program import INTERVAL, ROUND, Block, Program
from cljax.records.record import DENSITY_BINS, SHELLS, TAIL_BINS, TAIL_OFFSET, TAIL_SHIFT
from cljax.samplers.drift import Force, action_and_drift
from cljax.samplers.identities import dyson_residual, langevin_operator
from cljax.spaces.space import Flat

Sums = dict[str, Array]


def empty_sums(program: Program) -> Sums:
    lanes, columns = program.lanes, program.model.column_count
    sums = {
        "shell_time": jnp.zeros((lanes, SHELLS)),
        "boundary": jnp.zeros((lanes, SHELLS, columns), complex),
        "excursion": jnp.zeros(lanes),
        "excursion_counts": jnp.zeros(TAIL_BINS),
    }
    if program.second_boundary_term:
        sums["second_boundary"] = sums["boundary"]
    if isinstance(program.model.space, Flat):
        sums["dyson"] = jnp.zeros((lanes, columns), complex)
        sums["density"] = jnp.zeros((DENSITY_BINS, DENSITY_BINS))
    return sums


def _tail_bin(square: Array) -> Array:
    bits = lax.bitcast_convert_type(square.astype(np.float32), np.int32)
    return jnp.clip((bits >> TAIL_SHIFT) - TAIL_OFFSET, 0, TAIL_BINS - 1)


def count_drift(counts: Array, here: Force, dt: Array, alive: Array) -> Array:
    """Add a block to the histogram of |K| √dt, taking a field's largest component."""
    square = over_walkers(lambda drift: jnp.max(drift.real**2 + drift.imag**2) * dt)(here.drift)
    return counts.at[_tail_bin(square)].add(alive.astype(counts.dtype), mode="promise_in_bounds")


def add_block(
    program: Program,
    block: Block,
    span: Array,
    sums: Sums,
    z: Array,
    here: Force,
    alive: Array,
    signs: list[Array],
) -> Sums:
    """Add one sample of every walker. It stands for `span` steps."""
    weight, distance, terms = over_walkers(lambda *a: _terms(program, block, *a))(z, here, signs)
    weight = jnp.where(alive, weight.astype(np.float64) * span, 0)
    lane = jnp.arange(program.block) % program.lanes
    shell = jnp.sum(distance > block.frame.cutoffs[:-1, None], axis=0)

    def weighted(parts: list[Array]) -> Array:
        columns = jnp.concatenate([part.reshape(-1, program.block) for part in parts])
        return jnp.where(weight > 0, columns.astype(complex) * weight, 0).T

    def scatter(name: str, index: tuple[Array, ...], values: Array) -> Array:
        return sums[name].at[index].add(values, mode="promise_in_bounds")

    distance = jnp.where(alive, distance, 0).astype(np.float64)
    tail_bin = _tail_bin((distance / block.frame.cutoffs[0]) ** 2)
    added = {
        "shell_time": scatter("shell_time", (lane, shell), weight),
        "excursion": scatter("excursion", (lane,), weight * distance**2),
        "excursion_counts": scatter("excursion_counts", (tail_bin,), weight / (INTERVAL * ROUND)),
    }
    for name, parts in terms.items():
        added[name] = scatter(name, (lane,) if name == "dyson" else (lane, shell), weighted(parts))
    if "density" in sums:
        cell, inside = _density_cell(z.reshape(-1, program.block)[0], block.frame.window)
        added["density"] = scatter("density", cell, jnp.where(inside, weight, 0))
    return added


def _terms(
    program: Program, block: Block, z: Array, here: Force, signs: list[Array]
) -> tuple[Array, Array, dict[str, list[Array]]]:
    """One walker's weight, its distance from the real manifold, and its identities."""
    model, at = program.model, block.at
    space = model.space
    if z.size == 1:
        signs = [jnp.ones(space.tangent_shape)] * 2

    def observe(point: Array) -> list[Array]:
        return model.observe(point, at.params)

    def operated(point: Array) -> list[Array]:
        return langevin_operator(space, observe, point, program.process.force(point, at), signs[1])

    terms = {"boundary": langevin_operator(space, observe, z, here, signs[0])}
    if program.second_boundary_term:
        terms["second_boundary"] = langevin_operator(space, operated, z, here, signs[0])
    if isinstance(space, Flat):  # on a group, cooling leaves only gauge-invariant identities
        drift = here.drift if model.kernel is None else action_and_drift(model, z, at.params)[1]
        terms["dyson"] = dyson_residual(observe, z, drift)
    return program.process.step_fraction(here, at), space.excursion(z), terms


def _density_cell(z: Array, window: Array) -> tuple[tuple[Array, ...], Array]:
    x = (z.real - window[0]) / (window[1] - window[0])
    y = (z.imag - window[2]) / (window[3] - window[2])
    inside = (x >= 0) & (x < 1) & (y >= 0) & (y < 1)
    return tuple(jnp.where(inside, u * DENSITY_BINS, 0).astype(np.int32) for u in (x, y)), inside
