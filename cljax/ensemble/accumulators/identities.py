"""Boundary terms, by the distance from the real manifold, and Schwinger–Dyson residuals."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cljax.arithmetic import over_walkers
from cljax.backend.fusion import barrier
from cljax.ensemble.accumulators.accumulator import Accumulator, Sample, Turn
from cljax.ensemble.accumulators.averages import as_rows, unit_waves
from cljax.ensemble.accumulators.bins import Bins
from cljax.records.sums import Identities, ModeIdentities
from cljax.records.traits import FOURIER_MODES, SHELLS
from cljax.samplers.drift import Force, action_and_drift
from cljax.samplers.identities import dyson_residual, langevin_operator
from cljax.samplers.kernels import kernel_of
from cljax.theory.tracing import TracedModel

_TIME_BINS = Bins(SHELLS, by_batch=True)
_MODE_BINS = Bins(SHELLS, (len(FOURIER_MODES),), complex, by_batch=True)


class _Totals(NamedTuple):
    """The time and each boundary term by shell, and each observable's residual by walker."""

    time: Array
    boundary: list[Array]
    dyson: list[Array]


class _Terms(NamedTuple):
    """One walker's, with an array for each observable, or none."""

    boundary: list[Array]
    second_boundary: list[Array]
    dyson: list[Array]


@dataclass(frozen=True)
class IdentityAccumulator(Accumulator):
    kind, is_check, turn = Identities, True, Turn.CHECKED_ROUND
    model: TracedModel
    has_second_term: bool

    @property
    def _has_dyson(self) -> bool:
        """On a group, cooling leaves only gauge-invariant identities."""
        return self.model.space.is_flat

    @property
    def _bins(self) -> Bins:
        return Bins(SHELLS, (self.model.column_count,), complex, by_batch=True)

    def zeros(self, walkers: int) -> _Totals:
        shapes = self.model.shapes.values() if self._has_dyson else ()
        dyson = [jnp.zeros((*shape, walkers), complex) for shape in shapes]
        boundary = [self._bins.zeros(walkers)] * (1 + self.has_second_term)
        return _Totals(_TIME_BINS.zeros(walkers), boundary, dyson)

    def add(self, totals: _Totals, sample: Sample) -> _Totals:
        time, shells = sample.living_time, _shells(sample)

        def of_walker(time: Array, dyson: list[Array], *walker: Any) -> _Terms:
            terms = self._terms(sample, *walker)
            terms = jax.tree.map(lambda a: jnp.where(time > 0, a * time.astype(complex), 0), terms)
            return terms._replace(dyson=jax.tree.map(jnp.add, dyson, terms.dyson))

        *boundary, dyson = over_walkers(of_walker)(
            time, totals.dyson, sample.z, sample.weight.force, sample.signs(sample.number)
        )
        boundary = [
            self._bins.add(total, shells, barrier(as_rows(parts)))
            for total, parts in zip(totals.boundary, boundary, strict=False)
        ]
        return _Totals(_TIME_BINS.add(totals.time, shells, time), boundary, dyson)

    def finish(self, totals: _Totals, last: Sample) -> Identities:
        sums = [self._bins.finish(total, last) for total in totals.boundary]
        everyone = replace(last, alive=jnp.ones_like(last.alive))  # as in the bins
        return Identities(
            _TIME_BINS.finish(totals.time, last),
            sums[0],
            sums[1] if self.has_second_term else None,
            everyone.by_batch(as_rows(totals.dyson)) if self._has_dyson else None,
        )

    def _terms(self, sample: Sample, z: Array, force: Force, signs: list[Array]) -> _Terms:
        model, space, params = self.model, self.model.space, sample.at.params
        if space.components == 1:
            signs = [jnp.ones(space.tangent_shape)] * 2

        def observe(point: Array) -> list[Array]:
            return model.observe_differentiable(point, params)

        def drift_at(point: Array) -> Array:
            return action_and_drift(model, point, params)[1]

        def operated(point: Array) -> list[Array]:
            there = kernel_of(model).force(point, drift_at(point), params)
            return langevin_operator(space, observe, point, there, signs[1])

        terms = _Terms(langevin_operator(space, observe, z, force, signs[0]), [], [])
        if self.has_second_term:
            terms.second_boundary.extend(langevin_operator(space, operated, z, force, signs[0]))
        if self._has_dyson:
            drift = force.drift if force.factor is None else drift_at(z)
            terms.dyson.extend(dyson_residual(observe, z, drift))
        return terms


@dataclass(frozen=True)
class ModeIdentityAccumulator(Accumulator):
    """L exp(ikz) = ik (ik + K) exp(ikz), which is also ik times its Schwinger–Dyson residual."""

    kind, is_check, turn = ModeIdentities, True, Turn.CHECKED_ROUND
    model: TracedModel
    period: float

    def zeros(self, walkers: int) -> Array:
        return _MODE_BINS.zeros(walkers)

    def add(self, totals: Array, sample: Sample) -> Array:
        def of_walker(force: Force, z: Array, waves: list[Array], time: Array) -> Array:
            is_plain = force.factor is None
            drift = (
                force.drift if is_plain else action_and_drift(self.model, z, sample.at.params)[1]
            )
            # By squaring, all at once: 16 separate powers would take long to compile.
            modes = power = jnp.where(FOURIER_MODES > 0, waves[0], waves[1])
            for bit in (1, 2, 4):
                modes = jnp.where((np.abs(FOURIER_MODES) - 1) & bit, modes * power, modes)
                power = power**2
            return jnp.where(time > 0, time * (self._rates + drift.reshape(())) * modes, 0)

        waves = unit_waves(sample.z, self.period)
        terms = over_walkers(of_walker)(sample.weight.force, sample.z, waves, sample.living_time)
        return _MODE_BINS.add(totals, _shells(sample), terms)

    def finish(self, totals: Array, last: Sample) -> ModeIdentities:
        return ModeIdentities(self._rates * _MODE_BINS.finish(totals, last))

    @property
    def _rates(self) -> np.ndarray:
        return 2j * np.pi / self.period * FOURIER_MODES


def _shells(sample: Sample) -> Array:
    return jnp.sum(sample.distance > sample.frame.cutoffs[:-1, None], axis=0, dtype=np.int32)
