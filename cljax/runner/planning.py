"""From points to plans: probes, then the pilot and the scouts, then the strays."""

import dataclasses
import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cljax.common.defaults import MEASUREMENT, THERMALISATION
from cljax.common.settings import Resolved
from cljax.errors import CljaxError, NumericalError
from cljax.records.checkpoint import Checkpoint
from cljax.records.constants import CONSTANTS
from cljax.records.record import DISPERSED, MAIN, RESIDENT, Jump, Setup
from cljax.records.terrain import Terrain
from cljax.records.traits import Frame
from cljax.runner.euclidean import euclidean_values
from cljax.runner.flights import fly
from cljax.runner.framing import frame_around
from cljax.runner.kernel_fit import fitted_kernel
from cljax.runner.leeway import leeway
from cljax.runner.outposts import outposts, outskirts
from cljax.runner.pilot import Pilot
from cljax.runner.plan import RUNAWAY, Plan, UnfitDuration, no_answer
from cljax.runner.point import Point
from cljax.runner.programs import Programs
from cljax.runner.progress import SILENT, Progress
from cljax.runner.scouts import Scouts
from cljax.runner.strays import Strays
from cljax.runner.tuning import annealing_steps, spread_out
from cljax.theory.consistency import find_jump
from cljax.theory.probes import has_valley, kind_of_kernel
from cljax.theory.saddles import has_rival
from cljax.theory.singularities import find_residues

_LONGEST_ANNEALING, _EXACT_MEASUREMENT = 2048, 192  # in steps
_ROUND_NUMBERS = np.array([1, 1.25, 1.6, 2, 2.5, 3.2, 4, 5, 6.4, 8])
_LOST = (
    "Walkers are lost to overflow or NaN at any step size. Start away from poles, and check that "
    "the drift is finite on the real axis."
)
_NO_INTEGRAL = (
    "The walkers run away: |exp(−S)| grows without bound along the real manifold, so there is "
    "nothing to sample. Check the signs in the action."
)


def plan(
    points: Sequence[Point],
    earlier: Mapping[Point, Checkpoint | Setup],
    progress: Progress = SILENT,
) -> dict[Point, Plan | CljaxError]:
    """Each point's plan, or the reason why it has none.

    A point goes on from its `earlier` checkpoint, or keeps the settings of its `earlier` setup.

    Raises:
        InputError: The model cannot be used at all.
    """
    plans: dict[Point, Plan | CljaxError] = {}
    drafts: dict[Point, _Draft] = {}
    progress.announce("compiling")
    for point in points:
        try:
            stored = _usable(point, earlier.get(point))
            if isinstance(stored, Checkpoint) and not stored.record.setup.predates:
                plans[point] = _resumed(point, stored)
            else:
                drafts[point] = _Draft(point, stored)
        except (NumericalError, UnfitDuration) as error:
            plans[point] = error
    for draft in drafts.values():
        draft.programs.wait_for_flights()
    progress.announce("pilot run")
    fly(flight for draft in drafts.values() for flight in (draft.pilot, draft.scouts))
    fly(draft.send_strays() for draft in drafts.values())
    for point, draft in drafts.items():
        try:
            plans[point] = draft.finished()
        except (NumericalError, UnfitDuration) as error:
            plans[point] = error
    return {point: plans[point] for point in points}


def _usable(point: Point, earlier: Checkpoint | Setup | None) -> Checkpoint | Setup | None:
    """Snapshots that were taken for another t_measure lie at the wrong times."""
    if isinstance(earlier, Checkpoint) and point.request.settings.snapshots:
        was, wanted = point.durations(earlier.record)
        if was != wanted:
            warnings.warn("With snapshots, another t_measure begins the run anew.", stacklevel=2)
            return earlier.record.setup
    return earlier


def _resumed(point: Point, checkpoint: Checkpoint) -> Plan:
    asked, setup = point.request.settings, checkpoint.record.setup
    t_measure = setup.duration_for(asked)
    settings = replace(setup.settings, t_measure=t_measure, device=asked.device, piece=asked.piece)
    # The stored model has the same values, but its derivative rules may have changed.
    walkers = checkpoint.standings[MAIN].arrays[0][:, :256].T.astype(complex)
    walkers = walkers[np.isfinite(walkers).all(axis=1)].reshape(-1, *point.evaluate.space.shape)
    jump = setup.jump or _jump(point, [walkers] if len(walkers) else [])
    setup = replace(setup, settings=settings, jump=jump)
    return Plan(replace(point, kernel=setup.fitted_kernel), setup, checkpoint=checkpoint)


class _Draft:
    """A point on its way to a plan. A checkpoint that predates some checks gets them here."""

    def __init__(self, point: Point, earlier: Checkpoint | Setup | None) -> None:
        self.request = point.request
        point.evaluate.begin_compiling()
        Programs(self.request, traits=None).begin_tracing()
        self.traits = point.probe()
        self.checkpoint = earlier if isinstance(earlier, Checkpoint) else None
        self.earlier = earlier.record.setup if isinstance(earlier, Checkpoint) else earlier
        self.programs = programs = Programs(self.request, self.traits)
        programs.begin_compiling()
        if self.request.has_auto_kernel:
            kept = self.earlier.fitted_kernel if self.earlier else None
            point = replace(point, kernel=kept or fitted_kernel(point.evaluate))
        self.point = point
        self.pilot = None if self.request.is_tuned else Pilot(point, programs.small)
        self.scouts = Scouts(point, programs.scouts) if self.request.is_scouted else None
        self.strays: Strays | None = None

    def send_strays(self) -> Strays | None:
        pilot, is_langevin = self.pilot, self.request.sampler.sampling.is_complex
        if is_langevin and self.scouts and pilot and pilot.survey and not pilot.is_runaway:
            self.strays = Strays(pilot, pilot.survey, self.scouts)
        return self.strays

    def finished(self) -> Plan:
        point, pilot, earlier = self.point, self.pilot, self.earlier
        jump = _jump(point, pilot.haunts) if pilot else None
        settings, default_t_measure = self._settings(jump)
        far_start = pilot.far_start if pilot else None
        frame = frame_around(point, self._walkers, point.evaluate_with_kernel)
        if self.checkpoint is not None and earlier is not None:
            frame = replace(frame, **earlier.frame.arrays())
        setup = Setup(
            settings=settings,
            default_t_measure=earlier.default_t_measure if earlier else default_t_measure,
            kernel=kind_of_kernel(point.evaluate_with_kernel),
            jump=jump,
            is_confined=pilot is None or pilot.is_settled or far_start is not None,
            constants=earlier.constants if earlier else CONSTANTS,
            traits=self.traits,
            frame=frame,
            is_flat=point.evaluate.space.is_flat,
            terrain=self._terrain(self.scouts, frame) if self.scouts else None,
            contour=self.request.contour,
            fitted_kernel=point.kernel,
            euclidean=euclidean_values(point, plan),
        )
        starts = self.request.start, far_start, pilot.line_start if pilot else None
        start = next((each for each in starts if each is not None), None)
        stiffness = pilot.survey.stiffness if pilot and pilot.survey else math.inf
        return Plan(point, setup, start, self._far_starts(), self.checkpoint, stiffness)

    def _far_starts(self) -> dict[str, np.ndarray]:
        scouts, strays, request = self.scouts, self.strays, self.request
        found = {}
        if scouts is not None and scouts.decay == "decays" and request.is_watched:
            found[RESIDENT] = spread_out(scouts.points, request.scout_walkers)
        if strays is not None and strays.points is not None:
            found[DISPERSED] = strays.points
        return found

    @property
    def _walkers(self) -> np.ndarray:
        """Where the run's walkers are going to be. There are none if all were lost."""
        if self.pilot is not None and self.pilot.survey is not None:
            return self.pilot.survey.points
        if self.pilot is None and self.scouts is not None:
            return self.scouts.points[:256]
        return np.zeros(0)

    def _settings(self, jump: Jump | None) -> tuple[Resolved, float]:
        """They, and the automatic t_measure."""
        asked, pilot = self.request.settings, self.pilot
        if self.earlier is not None:
            kept, t_measure = self.earlier.settings, self.earlier.duration_for(asked)
            asked = replace(asked, dt=kept.dt, t_therm=kept.t_therm, t_measure=t_measure)
        if None in (asked.dt, asked.t_therm, asked.t_measure):
            if not len(self._walkers):
                raise no_answer(_LOST, jump)
            if pilot and pilot.is_runaway:
                raise no_answer(RUNAWAY, jump)
        defaults = self._defaults()
        given = {k: value for k, value in dataclasses.asdict(asked).items() if value is not None}
        settings = Resolved(**{"piece": None, **defaults, **given, "walkers": self.request.walkers})
        return settings, defaults.get("t_measure", settings.t_measure)

    def _defaults(self) -> dict[str, float]:
        request, asked = self.request, self.request.settings
        if self.pilot is None and self.scouts is not None:
            if self.scouts.decay == "grows":
                raise NumericalError(_NO_INTEGRAL)
            dt = _rounded(float(self.scouts.annealing.tuned_dt))
            t_therm = annealing_steps(self.scouts.annealing, _LONGEST_ANNEALING) * dt
            t_therm *= 2 if request.contour else 1  # its saddles are wells, to be weighed well
            t_measure = _EXACT_MEASUREMENT * dt
        elif self.pilot is not None and (survey := self.pilot.survey) is not None:
            step = request.sampler.default_step(request.walkers)
            if asked.second_boundary_term:  # B₂ comes from far out, where the drift is large
                step /= 4
            dt = _rounded(step / survey.stiffness)
            t_therm, t_measure = (n * survey.relaxation for n in (THERMALISATION, MEASUREMENT))
        else:
            return {}
        dt = min(dt, asked.t_measure or math.inf)
        t_measure = max(_rounded(t_measure), (asked.snapshots or 0) * (asked.dt or dt))
        return {"dt": dt, "t_therm": _rounded(t_therm), "t_measure": t_measure}

    def _terrain(self, scouts: Scouts, frame: Frame) -> Terrain:
        evaluate, residues, places = self.point.evaluate, None, outposts(scouts)
        if self.request.sampler.sampling.is_complex and len(self._walkers):
            spreads = np.asarray(frame.unit_value)
            residues = find_residues(evaluate, self._walkers, self.traits.has_slices, spreads)
        found = scouts.power, scouts.annealing, outskirts(evaluate, places), residues
        kept = places if self.request.settings.snapshots else None
        terrain = Terrain(scouts.decay, has_valley(evaluate), *found, outposts=kept)
        is_searchable = self.request.has_few_components and evaluate.space.is_flat
        if is_searchable and self.pilot and len(self._walkers) and len(scouts.points):
            terrain = replace(terrain, has_rival=has_rival(evaluate, scouts.points, self._walkers))
        if self.request.sampler not in self.request.controlled:
            return terrain
        return replace(terrain, leeway=leeway(self.point, self._walkers))


def _jump(point: Point, ensembles: Sequence[np.ndarray]) -> Jump | None:
    """A sampler with a Metropolis test sees the action itself, and needs no such check."""
    if point.request.sampler.sampling.order is None:
        return None
    return next(filter(None, (find_jump(point.evaluate, each) for each in ensembles)), None)


def _rounded(number: float) -> float:
    """The nearest round number, so that a default reads well and survives rounding."""
    exponent = math.floor(math.log10(number) + 0.05)
    nearest = np.abs(np.log(_ROUND_NUMBERS * 10.0**exponent / number)).argmin()
    return float(f"{_ROUND_NUMBERS[nearest]}e{exponent}")
