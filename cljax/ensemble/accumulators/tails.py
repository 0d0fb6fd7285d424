"""Histograms of what may have a heavy tail: the drift, y, x and the observables."""

import math
from abc import abstractmethod
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cljax.arithmetic import over_walkers
from cljax.backend.fusion import computed_once
from cljax.ensemble.accumulators.accumulator import ROUND, Accumulator, Sample, Turn
from cljax.ensemble.accumulators.averages import AverageAccumulator, WalkerSums
from cljax.ensemble.accumulators.bins import Bins
from cljax.records.constants import Constants
from cljax.records.sums import DriftTail, ExcursionTail, ObservableTails, PositionTail, Sums


def _bin_of(constants: Constants, square: Array) -> Array:
    bits = lax.bitcast_convert_type(square.astype(np.float32), np.int32)
    return jnp.clip(
        (bits >> constants.tail_shift) - constants.tail_offset, 0, constants.tail_bins - 1
    )


@dataclass(frozen=True)
class _TailAccumulator(Accumulator):
    """A histogram of one square for each walker, by default weighted by time in samples."""

    is_check = True
    constants: Constants

    @abstractmethod
    def _squares(self, sample: Sample) -> Array: ...

    def _weights(self, sample: Sample) -> Array:
        return sample.living_time * computed_once(1 / (sample.interval * ROUND))

    @property
    def _bins(self) -> Bins:
        return Bins(self.constants.tail_bins)

    def zeros(self, walkers: int) -> Array:
        return self._bins.zeros(walkers)

    def add(self, counts: Array, sample: Sample) -> Array:
        bins = _bin_of(self.constants, self._squares(sample))
        return self._bins.add(counts, bins, self._weights(sample))

    def finish(self, counts: Array, last: Sample) -> Sums:
        return self.kind(self._bins.finish(counts, last))  # type: ignore[call-arg]


@dataclass(frozen=True)
class DriftTailAccumulator(_TailAccumulator):
    kind = DriftTail

    def _squares(self, sample: Sample) -> Array:
        return over_walkers(lambda force: force.largest_square * sample.at.dt)(sample.weight.force)

    def _weights(self, sample: Sample) -> Array:
        return sample.alive & (sample.span > 0)

    @property
    def _bins(self) -> Bins:
        return Bins(self.constants.tail_bins, dtype=np.int32)


@dataclass(frozen=True)
class ExcursionTailAccumulator(_TailAccumulator):
    kind, turn = ExcursionTail, Turn.CHECKED_ROUND

    def _squares(self, sample: Sample) -> Array:
        return (sample.distance / sample.frame.cutoffs[0]) ** 2


@dataclass(frozen=True)
class PositionTailAccumulator(_TailAccumulator):
    kind, turn = PositionTail, Turn.CHECKED_ROUND

    def _squares(self, sample: Sample) -> Array:
        return jnp.max(sample.offsets**2, axis=0)


@dataclass(frozen=True)
class ObservableTailAccumulator(Accumulator):
    """An error bar rests on the walkers' own sums, so it is their tail that counts."""

    kind, is_check = ObservableTails, True
    averages: AverageAccumulator
    constants: Constants

    def finish(self, totals: None, last: Sample) -> ObservableTails:
        sums: WalkerSums = last.totals[self.averages]
        sizes = list(map(math.prod, self.averages.model.shapes.values()))
        usual, unit = (
            jnp.asarray(a)[:, None] for a in (last.frame.usual_value, last.frame.unit_value)
        )
        scale = computed_once(1 / unit)
        deviations = sums.rows[2:] - usual * sums.weight
        squares = (deviations.real * scale) ** 2 + (deviations.imag * scale) ** 2
        bins = _bin_of(self.constants, squares)
        if max(sizes) > 1:
            bins = jax.ops.segment_max(bins, np.repeat(range(len(sizes)), sizes), len(sizes))
        histograms = Bins(len(sizes) * self.constants.tail_bins, dtype=np.int32)
        bins += self.constants.tail_bins * np.arange(len(sizes), dtype=np.int32)[:, None]
        # Flattened for the scatter, their loops would not be vectorised.
        bins, ones = computed_once(jnp.broadcast_arrays(bins, last.alive.astype(np.int32)))
        counts = histograms.add(histograms.zeros(len(last.alive)), bins, ones)
        return ObservableTails(histograms.finish(counts, last).reshape(len(sizes), -1))
