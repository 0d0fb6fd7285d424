"""Where the walkers are: the mean of y², landmarks such as x and S, and P(x, y)."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cljax.arithmetic import over_walkers
from cljax.backend.fusion import barrier, computed_once
from cljax.ensemble.accumulators.accumulator import Accumulator, Sample, Turn
from cljax.ensemble.accumulators.bins import Bins
from cljax.records.sums import Density, Excursions, Landmarks, Moments
from cljax.spaces.space import Space

_SIDE = 64  # of the picture of P(x, y)
_CELLS = Bins(_SIDE**2)
_SINGLE_COMPONENTS = 8  # of a field, the others show in the mean and the mean square alone


@dataclass(frozen=True)
class LandmarkAccumulator(Accumulator):
    """Not a check of one ensemble alone: all are compared by these."""

    kind, turn = Landmarks, Turn.ROUND
    space: Space

    def zeros(self, walkers: int) -> Array:
        z = jax.ShapeDtypeStruct(self.space.shape, complex)
        sizes = [each.components for each in self.space.factors if not each.is_compact]
        sizes += [bearing.size for bearing in jax.eval_shape(self.space.bearings, z)]
        rows = jax.eval_shape(_rows, jnp.zeros(1), [jnp.zeros((size, 1)) for size in sizes])
        return jnp.zeros((len(rows) + 1, walkers))

    def add(self, totals: Array, sample: Sample) -> Array:
        model, time, action = sample.sampler.model, sample.living_time, sample.weight.action
        if action is None:
            action = over_walkers(lambda z: model.action(z, sample.at.params).real)(sample.z)
        factors = self.space.factors
        ends = np.cumsum([each.components for each in factors])
        places = [
            sample.offsets[end - each.components : end]
            for each, end in zip(factors, ends, strict=True)
            if not each.is_compact
        ]
        places += [b.reshape(-1, len(time)) for b in over_walkers(self.space.bearings)(sample.z)]
        action, places = computed_once((action, places))
        time = jnp.where(jnp.isfinite(action.real), time, 0)
        rows = jnp.concatenate([_rows(action.real, places), jnp.ones((1, len(time)))])
        return totals + jnp.where(time > 0, computed_once(rows) * time, 0)

    def finish(self, totals: Array, last: Sample) -> Landmarks:
        sums = last.by_batch(totals)
        return Landmarks(sums[:, :-1], sums[:, -1])


def _rows(action: Array, places: list[Array]) -> Array:
    """The landmarks along the first axis, from arrays of shape (elements, walkers)."""
    rows = [action[None]]
    if places:
        rows.append(sum(jnp.mean(place**2, axis=0, keepdims=True) for place in places))  # type: ignore[arg-type]
    for place in places:
        single = place if len(place) <= _SINGLE_COMPONENTS else place[:2]
        uniform = [jnp.mean(place, axis=0, keepdims=True)] * (len(place) > 1)
        rows += [power for part in (single, *uniform) for power in (part, part**2)]
    return jnp.concatenate(rows).astype(np.float64)


@dataclass(frozen=True)
class MomentAccumulator(Accumulator):
    kind, is_check, turn = Moments, True, Turn.CHECKED_ROUND
    components: int

    def zeros(self, walkers: int) -> tuple[Array, Array]:
        return jnp.zeros((2, self.components, walkers), complex), jnp.zeros(walkers)

    def add(self, totals: tuple[Array, Array], sample: Sample) -> tuple[Array, Array]:
        z, time = sample.z.reshape(self.components, -1).astype(complex), sample.living_time
        return totals[0] + time * jnp.stack([z, z * z]), totals[1] + time

    def finish(self, totals: tuple[Array, Array], last: Sample) -> Moments:
        return Moments(*map(last.by_batch, totals))


@dataclass(frozen=True)
class ExcursionAccumulator(Accumulator):
    kind, is_check, turn = Excursions, True, Turn.CHECKED_ROUND
    space: Space

    @property
    def _bins(self) -> Bins:
        z = jax.ShapeDtypeStruct(self.space.shape, complex)
        has_overreach = jax.eval_shape(self.space.overreach, z) is not None
        return Bins(1, (2 + has_overreach,), by_batch=True)

    def zeros(self, walkers: int) -> Array:
        return self._bins.zeros(walkers)

    def add(self, totals: Array, sample: Sample) -> Array:
        time = sample.living_time
        terms = [time * sample.distance**2, time]
        if (overreach := over_walkers(self.space.overreach)(sample.z)) is not None:
            terms.append(jnp.where(time > 0, time * overreach, 0))
        return self._bins.add(totals, 0, barrier(jnp.stack(terms)))

    def finish(self, totals: Array, last: Sample) -> Excursions:
        return Excursions(*self._bins.finish(totals, last)[:, 0].T)


@dataclass(frozen=True)
class DensityAccumulator(Accumulator):
    kind, is_check, turn = Density, True, Turn.CHECKED_ROUND

    def zeros(self, walkers: int) -> Array:
        return _CELLS.zeros(walkers)

    def add(self, counts: Array, sample: Sample) -> Array:
        z, window = sample.z.reshape(-1, len(sample.alive))[0], sample.frame.window
        x = (z.real - window[0]) / (window[1] - window[0])
        y = (z.imag - window[2]) / (window[3] - window[2])
        inside = (x >= 0) & (x < 1) & (y >= 0) & (y < 1)
        row, column = (jnp.where(inside, u * _SIDE, 0).astype(np.int32) for u in (x, y))
        return _CELLS.add(counts, row * _SIDE + column, jnp.where(inside, sample.living_time, 0))

    def finish(self, counts: Array, last: Sample) -> Density:
        return Density(_CELLS.finish(counts, last).reshape(_SIDE, _SIDE))
