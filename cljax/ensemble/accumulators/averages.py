"""The observables and their weights, kept for each walker until its segment ends.

A lost walker then takes its whole segment with it: its last samples are part of the blow-up.
"""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cljax.arithmetic import over_walkers
from cljax.backend.fusion import computed_once
from cljax.ensemble.accumulators.accumulator import Accumulator, Sample
from cljax.records.sums import Averages, Modes
from cljax.records.traits import FOURIER_MODES
from cljax.samplers.sampler import Sampler
from cljax.theory.tracing import TracedModel


class WalkerSums(NamedTuple):
    """`phased` is the time with each sample's phase, if there are phases."""

    time: Array
    phased: Array | None
    values: list[Array]

    @property
    def weight(self) -> Array:
        return self.time.astype(complex) if self.phased is None else self.phased

    @property
    def rows(self) -> Array:
        """Time, weight and the columns, along the first axis."""
        return as_rows([self.time.astype(complex), self.weight, *self.values])

    def of_first(self, walkers: int) -> "WalkerSums":
        return jax.tree.map(lambda array: array[..., :walkers], self)


def as_rows(parts: list[Array]) -> Array:
    """One array of shape (elements, walkers)."""
    return jnp.concatenate([part.reshape(-1, part.shape[-1]) for part in parts])


@dataclass(frozen=True)
class AverageAccumulator(Accumulator):
    kind = Averages
    sampler: Sampler

    @property
    def model(self) -> TracedModel:
        return self.sampler.model

    def zeros(self, walkers: int) -> WalkerSums:
        values = [jnp.zeros((*shape, walkers), complex) for shape in self.model.shapes.values()]
        phased = jnp.zeros(walkers, complex) if self.sampler.sampling.has_phase else None
        return WalkerSums(jnp.zeros(walkers), phased, values)

    def add(self, totals: WalkerSums, sample: Sample) -> WalkerSums:
        def add_walker(
            totals: WalkerSums, z: Array, time: Array, phase: Array | None
        ) -> WalkerSums:
            weight = time.astype(complex) if phase is None else time * phase.astype(complex)
            observed = self.model.observe(self.sampler.position(z), sample.at.params)
            if phase is not None:  # beyond a wall an observable need not be defined
                observed = [jnp.where(weight == 0, 0, value) for value in observed]
            values = [t + weight * value for t, value in zip(totals.values, observed, strict=True)]
            phased = None if totals.phased is None else totals.phased + weight
            return WalkerSums(totals.time + time, phased, values)

        return over_walkers(add_walker)(totals, sample.z, sample.time, sample.weight.phase)

    def finish(self, totals: WalkerSums, last: Sample) -> Averages:
        sums = last.by_batch(totals.rows)  # all at once, which compiles far sooner
        return Averages(sums[:, 0].real, sums[:, 1], sums[:, 2:])


def unit_waves(z: Array, period: float) -> list[Array]:
    """exp(±2πi z / period), for a block of single angles."""

    def of_walker(z: Array) -> list[Array]:
        return [jnp.exp(sign * 2j * np.pi / period * z.reshape(())) for sign in (1, -1)]

    return computed_once(over_walkers(of_walker)(z))


@dataclass(frozen=True)
class ModeAccumulator(Accumulator):
    """exp(2πi k z / period) for one angle, from which the projection follows."""

    kind = Modes
    period: float

    def zeros(self, walkers: int) -> list[Array]:
        return [jnp.zeros(walkers, complex) for _ in FOURIER_MODES]

    def add(self, totals: list[Array], sample: Sample) -> list[Array]:
        def add_walker(totals: list[Array], waves: list[Array], time: Array) -> list[Array]:
            modes = (waves[int(k < 0)] ** abs(int(k)) for k in FOURIER_MODES)
            weight = time.astype(complex)
            return [total + weight * mode for total, mode in zip(totals, modes, strict=True)]

        waves = unit_waves(sample.z, self.period)
        return over_walkers(add_walker)(totals, waves, sample.time)

    def finish(self, totals: list[Array], last: Sample) -> Modes:
        return Modes(last.by_batch(jnp.stack(totals)))
