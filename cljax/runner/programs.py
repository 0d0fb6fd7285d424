"""The compiled programs that a run's ensembles need."""

from dataclasses import dataclass

from cljax.ensemble.accumulators import accumulators_for
from cljax.ensemble.accumulators.accumulator import Accumulator
from cljax.ensemble.accumulators.controls import ControlAccumulator
from cljax.ensemble.accumulators.history import history_accumulators
from cljax.ensemble.accumulators.spread import MomentAccumulator
from cljax.ensemble.program import Program
from cljax.ensemble.slabs import begin_compiling, compilations
from cljax.records.constants import CONSTANTS, Constants
from cljax.records.traits import Traits
from cljax.runner.request import Request
from cljax.samplers.sampler import Sampler


@dataclass(frozen=True, eq=False)
class Programs:
    """On a GPU each has the size of its ensemble.

    On a CPU, all ensembles of a sampler share one. Blocks are small there anyway, and another
    compilation would cost more than it saves.

    Attributes:
        traits: None before the probes. An exact sampler needs them for control variates alone.
    """

    request: Request
    traits: Traits | None
    constants: Constants = CONSTANTS

    @property
    def main(self) -> Program:
        request = self.request
        return self._sized(self._unsized(request.sampler, *request.accumulators), request.walkers)

    def companion(self, walkers: int) -> Program:
        return self._beside(self.main, walkers, checking=False)

    @property
    def small(self) -> Program:
        """For the pilot, the strays and the dispersed walkers."""
        request = self.request
        dispersed = request.dispersed_walkers if request.is_watched else 0
        return self._beside(self.main, max(request.pilot_walkers, dispersed))

    @property
    def witness(self) -> Program:
        request = self.request
        if request.sampler == request.exact_sampler:
            return self._beside(self.main, request.witness_walkers)
        return self._sized(self._unsized(request.exact_sampler), request.witness_walkers)

    @property
    def scouts(self) -> Program:
        """Also for the walkers that start where scouts came to rest."""
        return self._beside(self.witness, self.request.scout_walkers)

    def begin_tracing(self) -> None:
        """What does not depend on the probes, while those wait for their own compilation."""
        request = self.request
        if request.is_scouted and not request.controlled:
            compilations(self.scouts, request.devices.members[0])

    def begin_compiling(self) -> None:
        """All that a new run will need, side by side, and not each when its turn comes."""
        request = self.request
        is_own_witness = request.is_tuned and request.walkers >= request.witness_walkers
        for program, is_needed in [
            (self.scouts, request.is_scouted),
            (self.small, not request.is_tuned),
            (self.main, True),
            (self.companion(request.companion_walkers), request.has_companion),
            (self.witness, request.is_watched and not is_own_witness),
        ]:
            if is_needed:
                begin_compiling(program, request.devices.members[0])

    def wait_for_flights(self) -> None:
        """Until the programs of the pilot and the scouts are compiled."""
        request = self.request
        for program in [self.scouts] * request.is_scouted + [self.small] * (not request.is_tuned):
            compilations(program, request.devices.members[0])[1].result()

    def _beside(self, program: Program, walkers: int, *, checking: bool = True) -> Program:
        if program.platform == "cpu":
            return program
        return self._sized(program if checking else program.without_checks(), walkers)

    def _unsized(self, sampler: Sampler, *more: Accumulator) -> Program:
        has_modes = self.traits is not None and self.traits.fourier is not None
        if sampler in (self.request.sampler, *self.request.controlled):  # it may be a main one
            more += history_accumulators(sampler)
        usual = accumulators_for(sampler, self.request.settings, self.constants, has_modes)
        if self.traits is not None and sampler in self.request.controlled:
            more += (ControlAccumulator.choosing(sampler.model, self.traits),)
        if self.request.has_euclidean_check and sampler == self.request.sampler:
            more += (MomentAccumulator(sampler.model.space.components),)
        return Program(sampler, (*usual, *more), self.request.devices.platform)

    def _sized(self, program: Program, walkers: int) -> Program:
        request = self.request
        return program.sized(request.devices, walkers, request.wave_size, request.settings.piece)
