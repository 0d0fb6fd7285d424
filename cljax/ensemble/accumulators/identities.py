"""Boundary terms, by the distance from the real manifold, and Schwinger–Dyson residuals."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from cljax.arithmetic import over_walkers
from cljax.backend.fusion import computed_once
from cljax.ensemble.accumulators.accumulator import Accumulator, Sample
from cljax.ensemble.accumulators.averages import unit_waves
from cljax.records.sums import BATCHES, Identities, ModeIdentities
from cljax.records.traits import FOURIER_MODES, SHELLS
from cljax.samplers.drift import Force, action_and_drift
from cljax.samplers.identities import dyson_residual, langevin_operator
from cljax.samplers.kernels import kernel_of
from cljax.theory.tracing import TracedModel


class _Totals(NamedTuple):
    shell_time: Array
    boundary: Array
    second_boundary: Array | None
    dyson: Array | None


class _Terms(NamedTuple):
    """One walker's, with an array for each observable."""

    boundary: list[Array]
    second_boundary: list[Array]
    dyson: list[Array]


@dataclass(frozen=True)
class IdentityAccumulator(Accumulator):
    kind, is_check, is_costly = Identities, True, True
    model: TracedModel
    has_second_term: bool

    @property
    def _has_dyson(self) -> bool:
        """On a group, cooling leaves only gauge-invariant identities."""
        return self.model.space.is_flat

    def zeros(self, walkers: int) -> _Totals:
        by_shell = jnp.zeros((BATCHES, SHELLS, self.model.column_count), complex)
        return _Totals(
            jnp.zeros((BATCHES, SHELLS)),
            by_shell,
            by_shell if self.has_second_term else None,
            by_shell[:, 0] if self._has_dyson else None,
        )

    def add(self, totals: _Totals, sample: Sample) -> _Totals:
        time = sample.living_time
        place = _batch_and_shell(sample)
        terms = over_walkers(lambda *walker: self._terms(sample, *walker))(
            sample.z, sample.weight.force, sample.signs()
        )

        added = partial(_added, time)
        second, dyson = totals.second_boundary, totals.dyson
        return _Totals(
            totals.shell_time.at[place].add(time, mode="promise_in_bounds"),
            added(totals.boundary, place, terms.boundary),
            None if second is None else added(second, place, terms.second_boundary),
            None if dyson is None else added(dyson, place[:1], terms.dyson),
        )

    def finish(self, totals: _Totals, last: Sample) -> Identities:
        return Identities(*totals)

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

    kind, is_check, is_costly = ModeIdentities, True, True
    model: TracedModel
    period: float

    def zeros(self, walkers: int) -> Array:
        return jnp.zeros((BATCHES, SHELLS, len(FOURIER_MODES)), complex)

    def add(self, totals: Array, sample: Sample) -> Array:
        def of_walker(force: Force, z: Array, waves: list[Array], time: Array) -> Array:
            is_plain = force.factor is None
            drift = (
                force.drift if is_plain else action_and_drift(self.model, z, sample.at.params)[1]
            )
            # By squaring, all at once: 16 separate powers would take long to compile.
            power, modes = jnp.where(FOURIER_MODES > 0, waves[0], waves[1]), time.astype(complex)
            for bit in (1, 2, 4, 8):
                modes = jnp.where(np.abs(FOURIER_MODES) & bit, modes * power, modes)
                power = power**2
            rates = 2j * np.pi / self.period * FOURIER_MODES
            return jnp.where(time > 0, rates * (rates + drift.reshape(())) * modes, 0)

        waves = unit_waves(sample.z, self.period)
        terms = over_walkers(of_walker)(sample.weight.force, sample.z, waves, sample.living_time)
        return totals.at[_batch_and_shell(sample)].add(
            computed_once(terms).T, mode="promise_in_bounds"
        )

    def finish(self, totals: Array, last: Sample) -> ModeIdentities:
        return ModeIdentities(totals)


def _batch_and_shell(sample: Sample) -> tuple[Array, Array]:
    return sample.batch, jnp.sum(sample.distance > sample.frame.cutoffs[:-1, None], axis=0)


def _added(time: Array, total: Array, index: tuple[Array, ...], parts: list[Array]) -> Array:
    columns = jnp.concatenate([part.reshape(-1, len(time)) for part in parts])
    weighted = jnp.where(time > 0, columns.astype(complex) * time, 0).T
    return total.at[index].add(weighted, mode="promise_in_bounds")
