"""How the observables move in time. Both accumulators read the running totals of the averages."""

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cljax.ensemble.accumulators.accumulator import LONGEST_SEGMENT, Accumulator, Sample, Turn
from cljax.ensemble.accumulators.averages import AverageAccumulator, WalkerSums, as_rows
from cljax.records.history import PATHS, most_marks
from cljax.records.sums import Fluctuations, Marks
from cljax.samplers.sampler import Sampler

_ENOUGH_WALKERS = 4096  # for an autocorrelation time to a few percent


@dataclass(frozen=True)
class MarkAccumulator(Accumulator):
    kind, turn = Marks, Turn.BIN
    averages: AverageAccumulator

    @property
    def _summands(self) -> int:
        return 1 + self.averages.model.column_count

    def zeros(self, walkers: int) -> Array:
        slots = most_marks(LONGEST_SEGMENT // self.averages.sampler.burst)
        return jnp.zeros((slots + 1, self._summands * (1 + PATHS) + PATHS), complex)

    def add(self, marks: Array, sample: Sample) -> Array:
        """A sample that is not due lands in the next mark's slot, and is overwritten."""
        slot = lax.div(sample.number, jnp.maximum(sample.stride, 1))
        return lax.dynamic_update_index_in_dim(marks, self._mark(sample), slot, 0)

    def finish(self, marks: Array, last: Sample) -> Marks:
        is_own = (last.first == 0) | (np.arange(marks.shape[1]) < self._summands)
        return Marks(jnp.where(is_own, marks.at[-1].set(self._mark(last)), 0))

    def _mark(self, sample: Sample) -> Array:
        sums: WalkerSums = sample.totals[self.averages]
        parts = [as_rows([part]) for part in (sums.weight, *sums.values)]
        place = as_rows([sample.z[..., :PATHS]])[:1].astype(complex)
        singles = jnp.concatenate([sums.of_first(PATHS).rows[1:], place])
        singles = jnp.pad(singles, ((0, 0), (0, PATHS - singles.shape[1])))
        return jnp.concatenate([*_totals(parts, sample.alive), singles.ravel()])


def _totals(parts: list[Array], alive: Array) -> list[Array]:
    """Over the living walkers. Parts of one shape share a pass, whose additions can overlap."""
    totals: dict[int, Array] = {}
    for shape in {part.shape for part in parts}:
        alike = {n: jnp.where(alive, p, 0) for n, p in enumerate(parts) if p.shape == shape}
        zeros = dict.fromkeys(alike, np.complex128(0))
        totals |= lax.reduce(alike, zeros, lambda a, b: jax.tree.map(jnp.add, a, b), (1,))
    return [totals[number] for number in range(len(parts))]


@dataclass(frozen=True)
class FluctuationAccumulator(Accumulator):
    """How far single samples scatter, and how far the sums over a whole segment."""

    kind = Fluctuations
    averages: AverageAccumulator

    def zeros(self, walkers: int) -> Array:
        return jnp.zeros(())

    def add(self, samples: Array, sample: Sample) -> Array:
        return samples + sample.span / sample.interval

    def finish(self, samples: Array, last: Sample) -> Fluctuations:
        last = last.of_first(_ENOUGH_WALKERS)
        counts = last.alive & (last.indices < _ENOUGH_WALKERS)
        totals = last.totals[self.averages].of_first(_ENOUGH_WALKERS)

        def moments(sums: WalkerSums) -> Array:
            rows = jnp.where(counts, sums.rows[1:], 0)
            squares, overlaps = jnp.sum(rows * rows.conj(), axis=1), rows @ rows[0].conj()
            return jnp.stack(jnp.broadcast_arrays(squares[1:], overlaps[1:], squares[0]))

        def both() -> Array:
            whole_sample = replace(last, span=last.interval)
            single = self.averages.add(self.averages.zeros(len(counts)), whole_sample)
            return jnp.stack([moments(totals), moments(single)])

        is_due = (last.stride > 0) & (last.first < _ENOUGH_WALKERS)
        nothing = jnp.zeros((2, 3, self.averages.model.column_count), complex)
        stretches = counts.sum(dtype=np.float64)
        return Fluctuations(
            stretches, stretches * samples, *lax.cond(is_due, both, lambda: nothing)
        )


def history_accumulators(sampler: Sampler) -> tuple[Accumulator, ...]:
    averages = AverageAccumulator(sampler)
    return MarkAccumulator(averages), FluctuationAccumulator(averages)
