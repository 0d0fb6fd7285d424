"""The observables and their weights, kept for each walker until its segment ends.

A lost walker then takes its whole segment with it: its last samples are part of the blow-up.
"""

from dataclasses import dataclass
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from cljax.arithmetic import over_walkers
from cljax.backend.fusion import computed_once
from cljax.ensemble.accumulators.accumulator import Accumulator, Sample
from cljax.records.sums import Averages, Modes
from cljax.records.traits import FOURIER_MODES
from cljax.theory.tracing import TracedModel


class _Totals(NamedTuple):
    time: Array
    weight: Array
    values: list[Array]


@dataclass(frozen=True)
class AverageAccumulator(Accumulator):
    kind = Averages
    model: TracedModel

    def zeros(self, walkers: int) -> _Totals:
        values = [jnp.zeros((*shape, walkers), complex) for shape in self.model.shapes.values()]
        return _Totals(jnp.zeros(walkers), jnp.zeros(walkers, complex), values)

    def add(self, totals: _Totals, sample: Sample) -> _Totals:
        def add_walker(totals: _Totals, z: Array, time: Array, phase: Array | None) -> _Totals:
            weight = time.astype(complex) if phase is None else time * phase.astype(complex)
            observed = zip(totals.values, self.model.observe(z, sample.at.params), strict=True)
            values = [total + weight * value for total, value in observed]
            return _Totals(totals.time + time, totals.weight + weight, values)

        return over_walkers(add_walker)(totals, sample.z, sample.time, sample.weight.phase)

    def finish(self, totals: _Totals, last: Sample) -> Averages:
        columns = [last.by_batch(value.reshape(-1, value.shape[-1])) for value in totals.values]
        time, weight = last.by_batch(totals.time), last.by_batch(totals.weight)
        return Averages(time, weight, jnp.concatenate(columns, axis=1))


@dataclass(frozen=True)
class ModeAccumulator(Accumulator):
    """exp(2πi k z / period) for one angle, from which the projection follows."""

    kind = Modes
    period: float

    def zeros(self, walkers: int) -> list[Array]:
        return [jnp.zeros(walkers, complex) for _ in FOURIER_MODES]

    def add(self, totals: list[Array], sample: Sample) -> list[Array]:
        def unit_waves(z: Array) -> list[Array]:
            return [jnp.exp(sign * 2j * np.pi / self.period * z.reshape(())) for sign in (1, -1)]

        def add_walker(totals: list[Array], waves: list[Array], time: Array) -> list[Array]:
            modes = (waves[int(k < 0)] ** abs(int(k)) for k in FOURIER_MODES)
            weight = time.astype(complex)
            return [total + weight * mode for total, mode in zip(totals, modes, strict=True)]

        waves = computed_once(over_walkers(unit_waves)(sample.z))
        return over_walkers(add_walker)(totals, waves, sample.time)

    def finish(self, totals: list[Array], last: Sample) -> Modes:
        return Modes(jnp.stack([last.by_batch(total) for total in totals], axis=1))
