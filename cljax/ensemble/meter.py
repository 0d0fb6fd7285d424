"""One block's samples, and their running totals. Walkers lie along the last axis."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cljax.arithmetic import over_walkers
from cljax.ensemble import noise
from cljax.ensemble.accumulators.accumulator import ROUND, Accumulator, Sample
from cljax.ensemble.orders import Glimpse, Order, Report, Seat
from cljax.ensemble.program import Program
from cljax.ensemble.shapes import walker_shapes
from cljax.ensemble.stepping import Moving, Stepper
from cljax.records.traits import Frame
from cljax.samplers.sampler import Info, Walker, Weight


class Running(NamedTuple):
    """The weight at the last sample, and the totals of the accumulators that are not costly."""

    weight: Weight
    totals: list[Any]


class Meter:
    """Its samples follow the `burst` of a given number. One that is not due counts for nothing."""

    def __init__(self, program: Program, seat: Seat, order: Order) -> None:
        self.program, self.sampler, self.seat, self.order = program, program.sampler, seat, order
        self.stepper = Stepper(program, seat, order)
        self.frequent = [each for each in program.accumulators if not each.is_costly]
        self.costly = [each for each in program.accumulators if each.is_costly]

    def zeros(self) -> tuple[Running, list[Any]]:
        """With the totals of the costly accumulators."""
        size, weight = self.program.block, walker_shapes(self.sampler).weight
        weight = jax.tree.map(lambda a: jnp.zeros((*a.shape, size), a.dtype), weight)
        totals = [each.zeros(size) for each in self.frequent]
        return Running(weight, totals), [each.zeros(size) for each in self.costly]

    def measure(self, burst: Array, moving: Moving, running: Running) -> tuple[Moving, Running]:
        """At the end of an interval."""
        (walker, info), length = moving, self.order.interval
        weight = over_walkers(partial(self.sampler.weight, at=self.stepper.at))(walker)
        is_due = self.order.ends_a_stretch(burst, self.sampler.burst, length)
        z = over_walkers(partial(self._marked_if_lost, is_due))(walker.z, weight)
        totals: dict[Accumulator, Any] = {}
        sample = self._sample(burst, length, walker.z, self._alive(z), weight, info, totals)
        for each, before in zip(self.frequent, running.totals, strict=True):
            totals[each] = each.add(before, sample)
        return (walker._replace(z=z), self.stepper.no_info), Running(weight, list(totals.values()))

    def check(self, burst: Array, z: Array, weight: Weight, costly: list[Any]) -> list[Any]:
        """At the end of a round."""
        length = self.order.interval * ROUND
        sample = self._sample(burst, length, z, self._alive(z), weight, Info(), {})
        return [each.add(total, sample) for each, total in zip(self.costly, costly, strict=True)]

    def report(self, walker: Walker, running: Running, costly: list[Any]) -> Report:
        totals = dict(zip(self.frequent + self.costly, running.totals + costly, strict=True))
        z, force, steps = walker.z, running.weight.force, self.order.steps
        last = self._sample(
            steps, self.order.interval, z, self._alive(z), running.weight, Info(), totals
        )
        sums = [each.finish(totals[each], last).arrays() for each in self.program.accumulators]
        diffusion = over_walkers(lambda force: force.diffusion)(force)
        glimpse = Glimpse(z, force.drift, diffusion, walker.memory)
        glimpse = jax.tree.map(lambda array: array[..., : self.program.glimpse], glimpse)
        return Report(sums, last.alive.sum(), glimpse)

    def _marked_if_lost(self, is_due: Array, z: Array, weight: Weight) -> Array:
        """NaN for a walker whose drift overflowed: it would stand still at a step of zero."""
        drift = weight.force.drift
        size = jnp.max(jnp.abs(drift.real) + jnp.abs(drift.imag))
        return jnp.where((size * jnp.sqrt(self.seat.at.dt) < 1e18) | ~is_due, z, np.nan)

    def _alive(self, z: Array) -> Array:
        finite = over_walkers(lambda z: jnp.isfinite(jnp.sum(z.real + z.imag)))(z)
        return finite & (jnp.arange(self.program.block) < self.seat.size)

    def _sample(
        self,
        burst: Array,
        length: Array,
        z: Array,
        alive: Array,
        weight: Weight,
        info: Info,
        totals: Mapping[Accumulator, Any],
    ) -> Sample:
        """The one that ends a stretch of `length` steps."""
        order, index = self.order, lax.div(burst * self.sampler.burst, length)
        is_due = order.ends_a_stretch(burst, self.sampler.burst, length)
        span = jnp.where(is_due, jnp.minimum(order.steps - index * length, length), 0)
        shape = self.sampler.model.space.tangent_shape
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
