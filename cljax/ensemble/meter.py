"""One block's samples, and their running totals. Walkers lie along the last axis."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cljax.arithmetic import over_walkers
from cljax.backend import fusion
from cljax.ensemble import noise
from cljax.ensemble.accumulators.accumulator import ROUND, Sample, Turn
from cljax.ensemble.orders import Glimpse, Order, Report, Seat
from cljax.ensemble.program import Program
from cljax.ensemble.shapes import walker_shapes
from cljax.ensemble.stepping import Moving, Stepper
from cljax.records.traits import Frame
from cljax.samplers.sampler import Walker, Weight


class State(NamedTuple):
    """A block in the middle of a segment.

    Attributes:
        weight, alive: At the last sample.
        totals: For each of the program's accumulators.
    """

    moving: Moving
    weight: Weight
    alive: Array
    totals: list[Any]


class Meter:
    """Shows the accumulators their samples. One that is not due counts for nothing."""

    def __init__(self, program: Program, seat: Seat, order: Order) -> None:
        self.program, self.sampler, self.seat, self.order = program, program.sampler, seat, order
        self.stepper = Stepper(program, seat, order)

    def begin(self, walker: Walker) -> State:
        size, weight = self.program.block, walker_shapes(self.sampler).weight
        weight = jax.tree.map(lambda a: jnp.zeros((*a.shape, size), a.dtype), weight)
        totals = [each.zeros(size) for each in self.program.accumulators]
        return State((walker, self.stepper.no_info), weight, jnp.zeros(size, bool), totals)

    @fusion.with_many_readers()
    def take(self, turns: Sequence[Turn], burst: Array, state: State) -> State:
        """The sample of the first of these turns, for all, after the `burst` of that number."""
        turn = turns[0]
        is_due = self.order.due_after(burst, self.sampler.burst)[turn]
        if turn is Turn.INTERVAL:
            state, sample = self._weighed(burst, is_due, state)
        else:
            sample = self._sample(burst, is_due, 1 if turn is Turn.BIN else ROUND, state)
        pairs = zip(self.program.accumulators, state.totals, strict=True)
        return state._replace(totals=[a.add(t, sample) if a.turn in turns else t for a, t in pairs])

    def finish(self, state: State) -> tuple[Walker, Report]:
        walker, force = state.moving[0], state.weight.force
        last = self._sample(np.int32(0), False, 1, state)
        sums = [each.finish(totals, last).arrays() for each, totals in last.totals.items()]
        diffusion = over_walkers(lambda force: force.diffusion)(force)
        glimpse = Glimpse(walker.z, force.drift, diffusion, walker.memory)
        glimpse = jax.tree.map(lambda array: array[..., : self.program.glimpse], glimpse)
        return walker, Report(sums, last.alive.sum(), glimpse)

    def _weighed(self, burst: Array, is_due: Array, state: State) -> tuple[State, Sample]:
        """With new weights and losses, for later turns too. The sample takes the info away."""
        walker, info = state.moving
        weight = over_walkers(partial(self.sampler.weight, at=self.stepper.at))(walker)
        z = over_walkers(partial(self._marked_if_lost, is_due))(walker.z, weight)
        finite = over_walkers(lambda z: jnp.isfinite(jnp.sum(z.real + z.imag)))(z)
        alive = finite & (jnp.arange(self.program.block) < self.seat.size)
        state = State((walker._replace(z=z), self.stepper.no_info), weight, alive, state.totals)
        # At the unmarked z, the observables share their costly parts with the drift.
        return state, replace(self._sample(burst, is_due, 1, state), z=walker.z, info=info)

    def _marked_if_lost(self, is_due: Array, z: Array, weight: Weight) -> Array:
        """NaN for a walker whose drift overflowed: it would stand still at a step of zero."""
        drift = weight.force.drift
        size = jnp.max(jnp.abs(drift.real) + jnp.abs(drift.imag))
        return jnp.where((size * jnp.sqrt(self.seat.at.dt) < 1e18) | ~is_due, z, np.nan)

    def _sample(self, burst: Any, is_due: Any, intervals: int, state: State) -> Sample:
        """One that stands for that many `intervals`, or for what is left of the segment."""
        order, shape = self.order, self.sampler.model.space.tangent_shape
        (walker, info), size = state.moving, self.program.block
        index = lax.div(burst * self.sampler.burst, length := intervals * order.interval)
        span = jnp.where(is_due, jnp.minimum(order.steps - index * length, length), 0)
        return Sample(
            sampler=self.sampler,
            z=walker.z,
            weight=state.weight,
            info=info,
            alive=state.alive,
            span=span.astype(np.float64),
            interval=order.interval.astype(np.float64),
            first=self.seat.first,
            at=self.stepper.at,
            frame=Frame(**self.seat.frame),
            number=index + order.skipped,
            stride=order.stride,
            totals=dict(zip(self.program.accumulators, state.totals, strict=True)),
            signs=partial(noise.random_signs, order.key, self.seat.first, size, shape=shape),
        )
