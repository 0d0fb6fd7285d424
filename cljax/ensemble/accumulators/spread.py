"""Where the walkers are: the tails of the drift and of y, the mean of y², and P(x, y)."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cljax.arithmetic import over_walkers
from cljax.ensemble.accumulators.accumulator import INTERVAL, ROUND, Accumulator, Sample
from cljax.records.constants import Constants
from cljax.records.sums import BATCHES, Density, DriftTail, Excursions, ExcursionTail

_DENSITY_BINS = 64


def _counted(counts: Array, constants: Constants, square: Array, weights: Array) -> Array:
    bits = lax.bitcast_convert_type(square.astype(np.float32), np.int32)
    bins = jnp.clip((bits >> constants.tail_shift) - constants.tail_offset, 0, len(counts) - 1)
    return counts.at[bins].add(weights.astype(counts.dtype), mode="promise_in_bounds")


@dataclass(frozen=True)
class DriftTailAccumulator(Accumulator):
    kind, is_check = DriftTail, True
    constants: Constants

    def zeros(self, walkers: int) -> Array:
        return jnp.zeros(self.constants.tail_bins, np.int32)

    def add(self, counts: Array, sample: Sample) -> Array:
        square = over_walkers(lambda force: force.largest_square * sample.at.dt)(
            sample.weight.force
        )
        return _counted(counts, self.constants, square, sample.alive & (sample.span > 0))

    def finish(self, counts: Array, last: Sample) -> DriftTail:
        return DriftTail(counts.astype(np.int64))


@dataclass(frozen=True)
class ExcursionTailAccumulator(Accumulator):
    kind, is_check, is_costly = ExcursionTail, True, True
    constants: Constants

    def zeros(self, walkers: int) -> Array:
        return jnp.zeros(self.constants.tail_bins)

    def add(self, counts: Array, sample: Sample) -> Array:
        square = (sample.distance / sample.cutoffs[0]) ** 2
        return _counted(counts, self.constants, square, sample.living_time / (INTERVAL * ROUND))

    def finish(self, counts: Array, last: Sample) -> ExcursionTail:
        return ExcursionTail(counts)


@dataclass(frozen=True)
class ExcursionAccumulator(Accumulator):
    kind, is_check, is_costly = Excursions, True, True

    def zeros(self, walkers: int) -> Array:
        return jnp.zeros((BATCHES, 2))

    def add(self, totals: Array, sample: Sample) -> Array:
        time = sample.living_time
        terms = jnp.stack([time * sample.distance**2, time], axis=1)
        return totals.at[sample.batch].add(terms, mode="promise_in_bounds")

    def finish(self, totals: Array, last: Sample) -> Excursions:
        return Excursions(*totals.T)


@dataclass(frozen=True)
class DensityAccumulator(Accumulator):
    kind, is_check, is_costly = Density, True, True

    def zeros(self, walkers: int) -> Array:
        return jnp.zeros((_DENSITY_BINS, _DENSITY_BINS))

    def add(self, counts: Array, sample: Sample) -> Array:
        z, window = sample.z.reshape(-1, len(sample.alive))[0], sample.window
        x = (z.real - window[0]) / (window[1] - window[0])
        y = (z.imag - window[2]) / (window[3] - window[2])
        inside = (x >= 0) & (x < 1) & (y >= 0) & (y < 1)
        cell = tuple(jnp.where(inside, u * _DENSITY_BINS, 0).astype(np.int32) for u in (x, y))
        weights = jnp.where(inside, sample.living_time, 0)
        return counts.at[cell].add(weights, mode="promise_in_bounds")

    def finish(self, counts: Array, last: Sample) -> Density:
        return Density(counts)
