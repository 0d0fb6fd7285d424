"""A plan: a point with nothing automatic left, and the ensembles that make up its run."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cljax.common.inputs import step_count
from cljax.common.settings import Resolved
from cljax.ensemble import noise
from cljax.ensemble.program import Program, power_of_two
from cljax.errors import InputError, NumericalError
from cljax.records.checkpoint import Checkpoint
from cljax.records.record import (
    COMPANION,
    DISPERSED,
    MAIN,
    RESIDENT,
    RETURNING,
    WITNESS,
    Jump,
    Setup,
)
from cljax.records.sums import Averages, Importance, Landmarks, Sums
from cljax.records.terrain import Annealing, Terrain
from cljax.runner.point import Point
from cljax.runner.programs import Programs
from cljax.runner.tuning import annealing_steps, broad_start
from cljax.samplers.sampler import Conditions

RUNAWAY = (
    "The walkers run away: the drift does not hold them, so there is no stationary distribution "
    "to average over. Check that exp(−S) decays along the real axis. If it does, try a smaller "
    "dt, a kernel or reweighting."
)

# The witness's work over the main ensemble's, and the steps that it takes at the least.
_WITNESS_SHARE, _WITNESS_STEPS = 0.025, 128
_RESIDENT_STEPS = 64
FEWEST_EFFECTIVE = 24  # walkers that annealing weights must be worth
_COARSEST_PEER = 0.25  # dt λ: not far above the step at which the strays came to rest
_SAMPLE_SPACING, _MOST_THINNING = 0.6, 8  # in inverse stiffnesses, and in bursts
_MANY_WALKERS = 2**15  # the checks of tails keep at least as many samples as these would give
_FREE_WORK = 2**24  # drifts times components, which take a fraction of a second


class UnfitDuration(InputError):
    """With the step that one point needs. In a scan, the others go on."""


class Member(NamedTuple):
    """One ensemble of a run.

    Attributes:
        dt: The Langevin time that a step counts for.
        start: Gives the positions of new walkers, from a seed and their indices.
        heading: 1 if it anneals from the broad start, and −1 if it thermalises the other way.
        checking: It adds up what the checks need.
        kept: The sums that are of use. None means all.
        snapshots: How many it keeps.
        thinning: The bursts between two samples.
    """

    program: Program
    at: Conditions
    walkers: int
    dt: float
    t_therm: float
    t_measure: float
    start: Callable[[int, np.ndarray], np.ndarray]
    heading: int = 0
    checking: bool = True
    kept: tuple[type[Sums], ...] | None = None
    snapshots: int = 0
    thinning: int = 1

    @property
    def interval(self) -> int:
        return self.thinning * self.program.sampler.burst


@dataclass(frozen=True, eq=False)
class Plan:
    """
    Attributes:
        start: Positions that the walkers take in turn, if not the sampler's own start.
        far_starts: By role, those of the ensembles that start far and wide.
        checkpoint: What the run goes on from, if it is not new.
        stiffness: The rate at which the pilot's fastest component relaxed.
    """

    point: Point
    setup: Setup
    start: np.ndarray | None = None
    far_starts: Mapping[str, np.ndarray] = field(default_factory=dict)
    checkpoint: Checkpoint | None = None
    stiffness: float = math.inf

    def __post_init__(self) -> None:
        try:
            for duration in (self.settings.t_therm, self.settings.t_measure):
                step_count(duration, self.settings.dt)
        except InputError as error:
            raise UnfitDuration(error) from None
        settings = self.settings
        if (settings.snapshots or 0) > (steps := step_count(settings.t_measure, settings.dt)):
            raise UnfitDuration(
                f"{settings.snapshots:,} snapshots are more than the {steps:,} steps of the "
                "measurement. Keep fewer, or raise t_measure."
            )

    @property
    def settings(self) -> Resolved:
        return self.setup.settings

    @functools.cached_property
    def members(self) -> dict[str, Member]:
        """By role."""
        request, terrain, main = self.point.request, self.setup.terrain, self._main()
        stored = {} if self.checkpoint is None else self.checkpoint.standings
        members = {MAIN: main}
        if request.has_companion:
            members[COMPANION] = self._companion(main)
        # An annealed run needs a witness only if that has the more walkers to find wells with.
        is_own_witness = main.heading and main.walkers >= request.witness_walkers
        if terrain and terrain.decay == "decays" and request.is_watched and not is_own_witness:
            members[WITNESS] = self._witness(main, terrain)
        annealed = members.get(WITNESS, main)
        if annealed.heading and RESIDENT in {**self.far_starts, **stored}:
            members |= self._from_wells(annealed)
        if DISPERSED in {**self.far_starts, **stored}:
            peer = self._peer(main, members[COMPANION]) if COMPANION in members else main
            members[DISPERSED] = self._dispersed(peer)
        return members

    @functools.cached_property
    def _programs(self) -> Programs:
        return Programs(self.point.request, self.setup.traits, self.setup.constants)

    def _main(self) -> Member:
        point, setup, settings = self.point, self.setup, self.settings
        terrain = setup.terrain if point.request.is_tuned else None
        main = Member(
            self._programs.main,
            self._conditions(settings.dt, terrain.annealing if terrain else None),
            settings.walkers,
            settings.dt,
            settings.t_therm,
            settings.t_measure,
            self._taking_turns(self.start, settings.dt),
            snapshots=settings.snapshots or 0,
            thinning=self._thinning(settings.dt),
        )
        has_start = self.start is not None
        if self.checkpoint is not None:
            has_start = not self.checkpoint.standings[MAIN].clock.is_annealed
        if terrain is None or terrain.decay != "decays" or has_start:
            return main
        has_time = step_count(settings.t_therm, settings.dt) > 1
        return main._replace(start=self._broadly(terrain.annealing), heading=int(has_time))

    def _companion(self, main: Member) -> Member:
        walkers = self.point.request.companion_walkers
        dt = main.dt * (8 if main.program.sampler.sampling.order == 1 else 4)
        if self.checkpoint is not None:
            dt = self.checkpoint.record.ensembles[COMPANION].dt
            walkers = self.checkpoint.standings[COMPANION].arrays[0].shape[-1]
        return main._replace(
            program=self._programs.companion(walkers),
            at=self._conditions(dt),
            walkers=walkers,
            dt=dt,
            start=self._taking_turns(self.start, dt),
            checking=False,
            thinning=self._thinning(dt),
        )

    def _witness(self, main: Member, terrain: Terrain) -> Member:
        """Its work follows that of the main ensemble, so that its error bar does."""
        annealing, walkers = terrain.annealing, self.point.request.witness_walkers
        program = self._programs.witness
        cost, dt = walkers * program.sampler.cost, float(annealing.tuned_dt)
        rate = _WITNESS_SHARE * main.walkers * main.program.sampler.cost / main.dt / cost
        free = _FREE_WORK / cost / program.sampler.model.heft
        # Wells that lie far apart take many jumps to weigh.
        fewest = np.clip(_WITNESS_STEPS * annealing.stiffness.max() / 8, None, min(2048, free))
        annealed = annealing_steps(annealing, max(free, 3 * rate * main.t_therm))
        return Member(
            program,
            self._conditions(dt, annealing),
            walkers,
            dt=1.0,
            t_therm=annealed,
            t_measure=math.floor(max(_WITNESS_STEPS, fewest, rate * main.t_measure)),
            start=self._broadly(annealing),
            heading=1,
            snapshots=main.snapshots,
        )

    def _from_wells(self, annealed: Member) -> dict[str, Member]:
        """Two ways to find wells that annealing misses: one for each fate of its weights."""
        walkers = self.point.request.scout_walkers
        resident = annealed._replace(
            program=self._programs.scouts,
            walkers=walkers,
            t_therm=_RESIDENT_STEPS * annealed.dt,
            t_measure=_RESIDENT_STEPS * annealed.dt,
            start=self._taking_turns(self.far_starts.get(RESIDENT), annealed.dt),
            heading=0,
            checking=False,
            snapshots=0,
            kept=(Averages, Landmarks),
        )
        if annealed.walkers < FEWEST_EFFECTIVE:  # its weights cannot be of use
            return {RESIDENT: resident}
        # One step of measurement, at the broad start, takes the weights.
        returning = resident._replace(t_therm=annealed.t_therm, t_measure=annealed.dt, heading=-1)
        return {RESIDENT: resident, RETURNING: returning._replace(kept=(Importance,))}

    def _peer(self, main: Member, companion: Member) -> Member:
        """Whose step dispersed walkers take: the companion's, unless that is too coarse."""
        if self.checkpoint is None:
            return companion if companion.dt * self.stiffness <= _COARSEST_PEER else main
        stored = self.checkpoint.record.peer
        return companion if stored and stored.dt == companion.dt else main

    def _dispersed(self, peer: Member) -> Member:
        setup, walkers = self.setup, self.point.request.dispersed_walkers
        return peer._replace(
            program=self._programs.small,
            walkers=walkers,
            t_measure=min(peer.t_measure, setup.default_t_measure) / 4,
            start=self._taking_turns(self.far_starts.get(DISPERSED), peer.dt),
            checking=False,
            kept=(Averages, Landmarks),
            thinning=1,
        )

    def _thinning(self, dt: float) -> int:
        """Samples that are much closer than the fastest relaxation add nothing but work.

        A first-order run has some ten times the steps, and so has samples to spare at any size.
        """
        sampler, walkers = self.point.request.sampler, self.settings.walkers
        alike = _SAMPLE_SPACING / (self.stiffness * dt * sampler.burst)
        spare = math.inf if sampler.sampling.order == 1 else walkers / _MANY_WALKERS
        return power_of_two(int(min(alike, spare, _MOST_THINNING)))

    def _conditions(self, dt: float, annealing: Annealing | None = None) -> Conditions:
        return self.point.conditions(dt, self.setup.constants.drift_limit, annealing)

    def _taking_turns(
        self, start: np.ndarray | None, dt: float
    ) -> Callable[[int, np.ndarray], np.ndarray]:
        return lambda seed, indices: self.point.positions(start, seed, dt, indices)

    def _broadly(self, annealing: Annealing) -> Callable[[int, np.ndarray], np.ndarray]:
        space = self.point.request.reference.space
        draw = functools.partial(broad_start, space, annealing)
        return lambda seed, indices: noise.drawn_on_host(seed, indices, space.components, draw)


def no_answer(reason: str, jump: Jump | None) -> NumericalError:
    """Where the action jumps, that is the likelier cause of any trouble."""
    return NumericalError(reason if jump is None else f"{jump}: use cljax.reweight. {reason}")
