"""From points to plans, in which nothing is automatic any more."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cljax.common.inputs import step_count
from cljax.common.settings import Resolved
from cljax.ensemble.loop import GLIMPSE
from cljax.errors import CljaxError, InputError, NumericalError
from cljax.records.checkpoint import Checkpoint
from cljax.records.constants import CONSTANTS
from cljax.records.record import COMPANION, MAIN, Jump, Setup
from cljax.records.sums import BATCHES
from cljax.records.traits import SHELLS, Frame
from cljax.runner.pilot import NO_FRAME, Pilot, Survey, fly
from cljax.runner.point import Point
from cljax.theory.consistency import find_jump
from cljax.theory.probes import kind_of_kernel

RUNAWAY = (
    "The walkers run away: the drift does not hold them, so there is no stationary distribution "
    "to average over. Check that exp(−S) decays along the real axis. If it does, try a smaller "
    "dt, a kernel or reweighting."
)

_THERMALISATION, _MEASUREMENT = 15, 50  # in units of τ
_ROUND_NUMBERS = np.array([1, 1.25, 1.6, 2, 2.5, 3.2, 4, 5, 6.4, 8])
_FLOW_POINTS = 24
# By the order: the companion's step over dt, and the main ensemble's walkers over its own. A
# first-order bias grows less with the step, and takes more walkers to see.
_COMPANIONS = {1: (8, 1), 2: (4, 4)}


class _TooLong(InputError):
    """With the step that one point needs. In a scan, the others go on."""


@dataclass(frozen=True, eq=False)
class Plan:
    """
    Attributes:
        start: Positions that the walkers take in turn, if not the space's own start.
        checkpoint: What the run goes on from, if it is not new.
    """

    point: Point
    setup: Setup
    start: np.ndarray | None = None
    checkpoint: Checkpoint | None = None

    def __post_init__(self) -> None:
        try:
            for duration in (self.settings.t_therm, self.settings.t_measure):
                step_count(duration, self.settings.dt)
        except InputError as error:
            raise _TooLong(error) from None

    @property
    def settings(self) -> Resolved:
        return self.setup.settings

    @property
    def ensembles(self) -> dict[str, tuple[float, int]]:
        """By role, the step and the number of walkers."""
        if self.checkpoint is not None:
            return {
                role: (self.checkpoint.record.ensembles[role].dt, standing.arrays[0].shape[-1])
                for role, standing in self.checkpoint.standings.items()
            }
        dt, walkers = self.settings.dt, self.settings.walkers
        order = self.point.request.sampler.sampling.order
        if order is None or not self.settings.checks:
            return {MAIN: (dt, walkers)}
        factor, share = _COMPANIONS[order]
        fewer = max(walkers // share, min(walkers, BATCHES))
        return {MAIN: (dt, walkers), COMPANION: (factor * dt, fewer)}


def plan(
    points: Sequence[Point], earlier: Mapping[Point, Checkpoint | Setup]
) -> dict[Point, Plan | CljaxError]:
    """Each point's plan, or the reason why it has none.

    A point goes on from its `earlier` checkpoint, or keeps the settings of its `earlier` setup.

    Raises:
        InputError: The model cannot be used at all.
    """
    plans: dict[Point, Plan | CljaxError] = {}
    pilots = {}
    for point in points:
        try:
            if isinstance(stored := earlier.get(point), Checkpoint):
                plans[point] = _resumed(point, stored)
            else:
                pilots[point] = Pilot(point, point.probe()), stored
        except (NumericalError, _TooLong) as error:
            plans[point] = error
    fly([pilot for pilot, _ in pilots.values()])
    for point, (pilot, setup) in pilots.items():
        try:
            plans[point] = _piloted(pilot, setup)
        except (NumericalError, _TooLong) as error:
            plans[point] = error
    return {point: plans[point] for point in points}


def no_answer(reason: str, jump: Jump | None) -> NumericalError:
    """Where the action jumps, that is the likelier cause of any trouble."""
    return NumericalError(reason if jump is None else f"{jump}: use cljax.reweight. {reason}")


def _resumed(point: Point, checkpoint: Checkpoint) -> Plan:
    asked, setup = point.request.settings, checkpoint.record.setup
    t_measure = setup.duration_for(asked)
    settings = replace(setup.settings, t_measure=t_measure, device=asked.device, piece=asked.piece)
    # The stored model has the same values, but its derivative rules may have changed.
    walkers = checkpoint.standings[MAIN].arrays[0][:, :GLIMPSE].T.astype(complex)
    walkers = walkers[np.isfinite(walkers).all(axis=1)].reshape(-1, *point.evaluate.space.shape)
    jump = setup.jump or _jump(point, [walkers] if len(walkers) else [])
    return Plan(point, replace(setup, settings=settings, jump=jump), checkpoint=checkpoint)


def _piloted(pilot: Pilot, earlier: Setup | None) -> Plan:
    point, survey, asked = pilot.point, pilot.survey, pilot.point.request.settings
    jump = _jump(point, pilot.haunts)
    if earlier is not None:
        kept = earlier.settings
        t_measure = earlier.duration_for(asked)
        asked = replace(asked, dt=kept.dt, t_therm=kept.t_therm, t_measure=t_measure)
    if None in (asked.dt, asked.t_therm, asked.t_measure):
        if survey is None:
            reason = (
                "Walkers are lost to overflow or NaN at any step size. Start away from poles, "
                "and check that the drift is finite on the real axis."
            )
            raise no_answer(reason, jump)
        if pilot.is_runaway:
            raise no_answer(RUNAWAY, jump)
    defaults = {} if survey is None else _defaults(point, survey)
    given = {name: value for name, value in dataclasses.asdict(asked).items() if value is not None}
    settings = Resolved(**{"piece": None, **defaults, **given, "walkers": point.request.walkers})
    default_t_measure = defaults.get("t_measure", settings.t_measure)
    far_start = pilot.far_start
    setup = Setup(
        settings=settings,
        default_t_measure=earlier.default_t_measure if earlier else default_t_measure,
        kernel=kind_of_kernel(point.evaluate),
        jump=jump,
        is_confined=pilot.is_settled or far_start is not None,
        constants=CONSTANTS,
        traits=pilot.traits,
        frame=NO_FRAME if survey is None else _frame(point, survey.points),
    )
    return Plan(point, setup, far_start if point.request.start is None else point.request.start)


def _jump(point: Point, ensembles: Sequence[np.ndarray]) -> Jump | None:
    """A sampler with a Metropolis test sees the action itself, and needs no such check."""
    if point.request.sampler.sampling.order is None:
        return None
    return next(filter(None, (find_jump(point.evaluate, each) for each in ensembles)), None)


def _defaults(point: Point, survey: Survey) -> dict[str, float]:
    request = point.request
    step = request.sampler.default_step(request.walkers)
    if request.settings.second_boundary_term:  # B₂ comes from far out, where the drift is large
        step /= 4
    return {
        "dt": min(_rounded(step / survey.stiffness), request.settings.t_measure or math.inf),
        "t_therm": _rounded(_THERMALISATION * survey.relaxation),
        "t_measure": _rounded(_MEASUREMENT * survey.relaxation),
    }


def _rounded(number: float) -> float:
    """The nearest round number, so that a default reads well and survives rounding."""
    exponent = math.floor(math.log10(number) + 0.05)
    nearest = np.abs(np.log(_ROUND_NUMBERS * 10.0**exponent / number)).argmin()
    return float(f"{_ROUND_NUMBERS[nearest]}e{exponent}")


def _frame(point: Point, walkers: np.ndarray) -> Frame:
    space, request = point.evaluate.space, point.request
    ladder = np.append(2 ** ((np.arange(SHELLS - 1) - 3) / 3), np.inf)
    frame = Frame(space.excursion_unit(walkers) * ladder, np.array(space.window(walkers)))
    is_drawn = request.settings.checks and request.sampler.sampling.is_complex
    if not (is_drawn and space.is_flat and space.components == 1):
        return frame
    x, y = (np.linspace(frame.window[i], frame.window[i + 1], _FLOW_POINTS) for i in (0, 2))
    grid = x[:, None] + 1j * y
    found = point.evaluate(grid.reshape(-1, *space.shape))
    with np.errstate(all="ignore"):
        return replace(frame, flow=(-found.slope[:, 0] * found.kernel).reshape(grid.shape))
