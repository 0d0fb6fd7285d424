"""Add up new observables over snapshots, with the loop and the accumulators of a run."""

import functools
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array

from cljax.common.inputs import Params
from cljax.common.settings import Settings
from cljax.ensemble.accumulators import accumulators_for
from cljax.ensemble.devices import Devices
from cljax.ensemble.noise import subseed
from cljax.ensemble.population import Population
from cljax.ensemble.program import Program
from cljax.ensemble.slabs import Ensemble, Segment
from cljax.records.record import Sampling, Setup, Tally
from cljax.records.snapshots import Snapshot
from cljax.records.sums import Averages, Identities, ModeIdentities, Modes, ObservableTails, Totals
from cljax.samplers.drift import Force
from cljax.samplers.sampler import Conditions, Info, Sampler, Walker, Weight
from cljax.theory.tracing import TracedModel

OF_OBSERVABLES = (Averages, ObservableTails, Modes, Identities, ModeIdentities)


@dataclass(frozen=True)
class Still(Sampler):
    """Its walkers stay where they are, and remember their weight and their drift."""

    model: TracedModel
    is_complex: bool
    burst = 2

    @property
    def sampling(self) -> Sampling:
        return Sampling("snapshots", None, self.is_complex, has_phase=True)

    def init(self, z: Array, noise: Array, at: Conditions) -> Walker:
        return Walker(z, (jnp.zeros((), z.dtype), jnp.zeros(noise.shape, z.dtype)))

    def step(self, walker: Walker, noise: Array, at: Conditions) -> tuple[Walker, Info]:
        return walker, Info()

    def weight(self, walker: Walker, at: Conditions) -> Weight:
        weight, drift = walker.memory
        size = jnp.abs(weight)
        return Weight(Force(drift), time=size, phase=weight / jnp.where(size > 0, size, 1))


class Replay:
    """One program serves all ensembles of a run. `setup` has the new observables' traits."""

    def __init__(
        self, model: TracedModel, params: Params, setup: Setup, main: Tally, devices: Devices
    ) -> None:
        sampler, asked = (
            Still(model, main.sampling.is_complex),
            Settings(checks=setup.settings.checks),
        )
        usual = accumulators_for(sampler, asked, setup.constants, setup.traits.fourier is not None)
        wanted = tuple(each for each in usual if each.kind in OF_OBSERVABLES)
        walkers = main.snapshots[0].arrays["z"].shape[0]
        self._program = Program(sampler, wanted, devices.platform).sized(devices, walkers, 1, None)
        numbers = np.array([setup.settings.dt, 0, setup.constants.drift_limit])
        self._at = Conditions(model.arguments(params), *numbers)
        self._frame, self._devices = setup.frame, devices

    def sums(self, snapshots: tuple[Snapshot, ...]) -> list[Totals]:
        """For each snapshot, in the form that a segment gives."""
        return [self._of(snapshot, subseed(0, n)) for n, snapshot in enumerate(snapshots)]

    def _of(self, snapshot: Snapshot, seed: int) -> Totals:
        z, space = snapshot.z, self._program.sampler.model.space
        drift = snapshot.arrays.get("drift")
        arrays = z, snapshot.weight, drift.read() if drift else np.zeros((len(z), space.components))
        # Lost walkers go first, to put the others in their batches.
        padded = functools.partial(np.pad, pad_width=((snapshot.first_batch, 0), (0, 0)))
        rows = [padded(a.reshape(len(z), -1), constant_values=np.nan).T for a in arrays]
        ensemble = Ensemble(
            self._program,
            rows[0].shape[1],
            seed,
            self._at,
            self._frame,
            lambda indices: [row[:, indices] for row in rows],
        )
        population = Population([[ensemble]], self._devices)
        return population.run({ensemble: Segment(seed, 1, checking=True)})[0].sums
