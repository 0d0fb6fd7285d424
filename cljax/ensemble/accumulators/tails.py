"""Histograms of what may have a heavy tail: the drift, y, x and the observables."""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cljax.arithmetic import over_walkers
from cljax.ensemble.accumulators.accumulator import ROUND, Accumulator, Sample
from cljax.ensemble.accumulators.averages import AverageAccumulator, WalkerSums
from cljax.records.constants import Constants
from cljax.records.sums import DriftTail, ExcursionTail, ObservableTails, PositionTail


def _bins(constants: Constants, square: Array) -> Array:
    bits = lax.bitcast_convert_type(square.astype(np.float32), np.int32)
    return jnp.clip(
        (bits >> constants.tail_shift) - constants.tail_offset, 0, constants.tail_bins - 1
    )


def _counted(counts: Array, constants: Constants, square: Array, weights: Array) -> Array:
    weights = weights.astype(counts.dtype)
    return counts.at[_bins(constants, square)].add(weights, mode="promise_in_bounds")


def _in_samples(sample: Sample) -> Array:
    return sample.living_time / (sample.sampler.interval * ROUND)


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
        square = (sample.distance / sample.frame.cutoffs[0]) ** 2
        return _counted(counts, self.constants, square, _in_samples(sample))

    def finish(self, counts: Array, last: Sample) -> ExcursionTail:
        return ExcursionTail(counts)


@dataclass(frozen=True)
class PositionTailAccumulator(Accumulator):
    kind, is_check, is_costly = PositionTail, True, True
    constants: Constants

    def zeros(self, walkers: int) -> Array:
        return jnp.zeros(self.constants.tail_bins)

    def add(self, counts: Array, sample: Sample) -> Array:
        square = jnp.max(sample.offsets**2, axis=0)
        return _counted(counts, self.constants, square, _in_samples(sample))

    def finish(self, counts: Array, last: Sample) -> PositionTail:
        return PositionTail(counts)


@dataclass(frozen=True)
class ObservableTailAccumulator(Accumulator):
    """An error bar rests on the walkers' own sums, so it is their tail that counts."""

    kind, is_check = ObservableTails, True
    averages: AverageAccumulator
    constants: Constants

    @property
    def source(self) -> AverageAccumulator:
        return self.averages

    def finish(self, totals: WalkerSums, last: Sample) -> ObservableTails:
        sizes = list(map(math.prod, self.averages.model.shapes.values()))
        usual, unit = (
            jnp.asarray(a)[:, None] for a in (last.frame.usual_value, last.frame.unit_value)
        )
        deviations = totals.rows[2:] - usual * totals.weight
        squares = (deviations.real / unit) ** 2 + (deviations.imag / unit) ** 2
        bins = _bins(self.constants, squares)
        if max(sizes) > 1:
            bins = jax.ops.segment_max(bins, np.repeat(range(len(sizes)), sizes), len(sizes))
        counts = jnp.zeros((len(sizes), self.constants.tail_bins), np.int32)
        place = np.arange(len(sizes))[:, None], bins
        counts = counts.at[place].add(last.alive.astype(np.int32), mode="promise_in_bounds")
        return ObservableTails(counts.astype(np.int64))
