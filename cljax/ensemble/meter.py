"""One block's samples, and their running totals. Walkers lie along the last axis."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cljax.arithmetic import over_walkers
from cljax.backend import fusion
from cljax.ensemble import noise
from cljax.ensemble.accumulators.accumulator import ROUND, Accumulator, Sample
from cljax.ensemble.orders import Glimpse, Order, Report, Seat
from cljax.ensemble.program import Program
from cljax.ensemble.shapes import walker_shapes
from cljax.ensemble.stepping import Moving, Stepper
from cljax.records.traits import Frame
from cljax.samplers.sampler import Info, Walker, Weight


class State(NamedTuple):
    """A block in the middle of a segment.

    Attributes:
        weight: At the last sample.
        frequent, marking, costly: The totals of the accumulators, by how often they add to them.
    """

    moving: Moving
    weight: Weight
    frequent: list[Any]
    marking: list[Any]
    costly: list[Any]


class Meter:
    """`measure`, `mark` and `check` follow the `burst` of that number.

    A sample that is not due counts for nothing.
    """

    def __init__(self, program: Program, seat: Seat, order: Order) -> None:
        self.program, self.sampler, self.seat, self.order = program, program.sampler, seat, order
        self.stepper, every = Stepper(program, seat, order), program.accumulators
        self.marking = [each for each in every if each.is_marking]
        self.costly = [each for each in every if each.is_costly]
        self.frequent = [each for each in every if not (each.is_marking or each.is_costly)]

    def begin(self, walker: Walker) -> State:
        size, weight = self.program.block, walker_shapes(self.sampler).weight
        weight = jax.tree.map(lambda a: jnp.zeros((*a.shape, size), a.dtype), weight)
        groups = self.frequent, self.marking, self.costly
        totals = ([each.zeros(size) for each in group] for group in groups)
        return State((walker, self.stepper.no_info), weight, *totals)

    def measure(self, burst: Array, state: State) -> State:
        walker, info = state.moving
        weight = over_walkers(partial(self.sampler.weight, at=self.stepper.at))(walker)
        is_due = self.order.due_after(burst, self.sampler.burst).sample
        z = over_walkers(partial(self._marked_if_lost, is_due))(walker.z, weight)
        sample = self._sample(burst, is_due, 1, walker.z, self._alive(z), weight, info)
        return state._replace(
            moving=(walker._replace(z=z), self.stepper.no_info),
            weight=weight,
            frequent=_added(self.frequent, state.frequent, sample),
        )

    def mark(self, burst: Array, state: State) -> State:
        sample = self._again(burst, False, state)
        return state._replace(marking=_added(self.marking, state.marking, sample))

    def check(self, burst: Array, state: State) -> State:
        is_due = self.order.due_after(burst, self.sampler.burst).check
        sample = self._again(burst, is_due, state, ROUND)
        return state._replace(costly=_added(self.costly, state.costly, sample))

    def finish(self, state: State) -> tuple[Walker, Report]:
        walker, force = state.moving[0], state.weight.force
        last = self._again(np.int32(0), False, state)
        every = self.frequent + self.marking + self.costly
        totals = dict(zip(every, state.frequent + state.marking + state.costly, strict=True))
        sums = [each.finish(totals[each], last).arrays() for each in self.program.accumulators]
        diffusion = over_walkers(lambda force: force.diffusion)(force)
        glimpse = Glimpse(walker.z, force.drift, diffusion, walker.memory)
        glimpse = jax.tree.map(lambda array: array[..., : self.program.glimpse], glimpse)
        return walker, Report(sums, last.alive.sum(), glimpse)

    def _marked_if_lost(self, is_due: Array, z: Array, weight: Weight) -> Array:
        """NaN for a walker whose drift overflowed: it would stand still at a step of zero."""
        drift = weight.force.drift
        size = jnp.max(jnp.abs(drift.real) + jnp.abs(drift.imag))
        return jnp.where((size * jnp.sqrt(self.seat.at.dt) < 1e18) | ~is_due, z, np.nan)

    def _alive(self, z: Array) -> Array:
        finite = over_walkers(lambda z: jnp.isfinite(jnp.sum(z.real + z.imag)))(z)
        alive = finite & (jnp.arange(self.program.block) < self.seat.size)
        # A histogram's kernel would read z for it again. A field's sum is in memory anyway.
        return fusion.barrier(alive) if fusion.is_for_gpu() and self.program.is_fused else alive

    def _again(self, burst: Any, is_due: Any, state: State, intervals: int = 1) -> Sample:
        """At the places of the last sample, and with its totals."""
        z, totals = state.moving[0].z, dict(zip(self.frequent, state.frequent, strict=True))
        return self._sample(
            burst, is_due, intervals, z, self._alive(z), state.weight, Info(), totals
        )

    def _sample(
        self,
        burst: Any,
        is_due: Any,
        intervals: int,
        z: Array,
        alive: Array,
        weight: Weight,
        info: Info,
        totals: Mapping[Accumulator, Any] = {},
    ) -> Sample:
        """One that stands for that many `intervals`, or for what is left of the segment."""
        order, shape = self.order, self.sampler.model.space.tangent_shape
        index = lax.div(burst * self.sampler.burst, length := intervals * order.interval)
        span = jnp.where(is_due, jnp.minimum(order.steps - index * length, length), 0)
        return Sample(
            sampler=self.sampler,
            z=z,
            weight=weight,
            info=info,
            alive=alive,
            span=span.astype(np.float64),
            interval=order.interval.astype(np.float64),
            first=self.seat.first,
            at=self.stepper.at,
            frame=Frame(**self.seat.frame),
            number=index + order.skipped,
            stride=order.stride,
            totals=totals,
            signs=partial(noise.random_signs, order.key, self.seat.first, len(alive), shape=shape),
        )


def _added(accumulators: list[Accumulator], totals: list[Any], sample: Sample) -> list[Any]:
    return [each.add(total, sample) for each, total in zip(accumulators, totals, strict=True)]
