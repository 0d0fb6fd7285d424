"""A short run of a few walkers, which finds an action's scales before the real run.

The stiffness λ is the variance of the drift, which for a real action is ⟨S″⟩. The relaxation
time τ is the variance of x, which for a Gaussian is exact. Defaults are multiples of 1/λ and τ,
so they follow any rescaling of z.
"""

import math
from typing import NamedTuple

import numpy as np

from cljax.ensemble.noise import point_seed, subseed
from cljax.ensemble.orders import Glimpse
from cljax.ensemble.population import Harvest
from cljax.ensemble.program import Program
from cljax.ensemble.slabs import Ensemble, Segment
from cljax.records.constants import CONSTANTS
from cljax.records.sums import Averages, Steps
from cljax.runner.flights import ensemble_of
from cljax.runner.point import Point
from cljax.spaces.scatter import variances

LARGEST_STEP = 1e30

_FIRST_STEP, _STEPS, _ROUNDS = 0.01, 128, 40
STEP_TIMES_STIFFNESS = 0.15
_LONGEST_RELAXATION = 50  # in units of 1/λ; this bounds the cost of a default run
_FAR = 30  # widths of the ensemble; thermalisation would not get that far under step control


class Survey(NamedTuple):
    """What the living walkers show after a round.

    Attributes:
        points: Their positions, along the first axis.
        pushes: Their |K| √dt.
        is_expanding: The drift pushes nearly all of them apart.
    """

    points: np.ndarray
    stiffness: float
    relaxation: float
    diffusion: float
    pushes: np.ndarray
    is_expanding: bool

    @property
    def is_travelling(self) -> bool:
        return _is_travelling(self.pushes)


def step_for(survey: Survey) -> float:
    """A step that is stable, and far too coarse to measure with."""
    return STEP_TIMES_STIFFNESS / survey.stiffness


def _is_travelling(pushes: np.ndarray) -> bool:
    """Whether step control holds more than a tenth of the walkers back."""
    return bool(np.mean(pushes > CONSTANTS.drift_limit) > 0.1)


class Pilot:
    """Adapts its step to the stiffness that it finds, until that settles."""

    def __init__(self, point: Point, program: Program) -> None:
        self.point, self.program, self.space = point, program, point.request.reference.space
        self.walkers = point.request.pilot_walkers
        self.first_survey: Survey | None = None
        self.survey: Survey | None = None
        self.is_settled = False
        # The same for every key, so that those get the same step, and can be merged.
        self._seed, self._rounds = subseed(point_seed(0, point.params), "pilot"), 0
        self._thicknesses: list[float] = []  # after each round
        self._growth = 16  # of the step, from one round to the next
        self._begin(point.request.start, _FIRST_STEP)

    @property
    def is_over(self) -> bool:
        return (self.is_settled and not self._is_thinning) or self._rounds == _ROUNDS

    @property
    def _is_thinning(self) -> bool:
        """Whether the walkers are on their way to one line of constant y."""
        recent = self._thicknesses[-5:]
        return 1e-7 < recent[-1] < min(0.3, recent[0] / 2)

    @property
    def is_runaway(self) -> bool:
        survey = self.survey
        if survey is None or self.is_settled:
            return False
        return survey.is_expanding or survey.relaxation > LARGEST_STEP

    @property
    def far_start(self) -> np.ndarray | None:
        """Where the walkers came to rest, if that is far from where they began."""
        survey = self.survey
        if survey is None or survey.is_travelling or self.is_runaway:
            return None
        paths = _largest(survey.points - np.resize(self._beginning, survey.points.shape))
        is_far = np.median(paths) > _FAR * math.sqrt(survey.relaxation * survey.diffusion)
        return survey.points[survey.pushes <= CONSTANTS.drift_limit] if is_far else None

    @property
    def line_start(self) -> np.ndarray | None:
        """The walkers, if they have all come to one y. Late ones would look like a heavy tail."""
        if self.survey is None or not self.is_settled or self._thicknesses[-1] > 1e-3:
            return None
        points = self.survey.points
        return points.real + 1j * np.median(points.imag, axis=0)

    @property
    def haunts(self) -> list[np.ndarray]:
        """Where the walkers live. If they never settled, also where they set out from."""
        surveys = [self.survey] if self.is_settled else [self.first_survey, self.survey]
        return [each.points for each in surveys if each] or [self._beginning.astype(complex)]

    def _begin(self, start: np.ndarray | None, dt: float) -> None:
        self._beginning = self.point.positions(start, self._seed, dt, np.arange(self.walkers))
        self._positions, self._dt = self._beginning, dt
        self._drift_limit, self._calm_time = CONSTANTS.drift_limit, 0.0

    def next_round(self) -> tuple[Ensemble, Segment]:
        seed = subseed(self._seed, self._rounds)
        at = self.point.conditions(self._dt, self._drift_limit)
        ensemble = ensemble_of(self.point, self.program, seed, at, self._positions)
        return ensemble, Segment(seed, min(_STEPS, self.program.longest_segment), checking=False)

    def absorb(self, segment: Segment, harvest: Harvest) -> None:
        self._rounds += 1
        glimpse, dt = harvest.glimpse, self._dt
        survey = self._surveyed(glimpse)
        wanted = 0.0 if survey is None else step_for(survey)
        if survey is None or 2 * harvest.alive < self.walkers or wanted < dt / 8:
            # A step far too large has thrown walkers where they do not belong, or the user's
            # start is far out: begin again, from the default start.
            self._growth = 2
            self._begin(None, max(dt / 64, 1 / LARGEST_STEP))
            return
        self._thicknesses.append(_thickness(survey.points) if self.space.is_flat else math.inf)
        self.survey, self._positions = survey, glimpse.z
        self.first_survey = self.first_survey or survey
        self._dt = min(wanted, self._growth * dt, LARGEST_STEP)
        # Step control would make the way to a distant peak endless, so it yields by degrees.
        looser = min(8 * self._drift_limit, 2 * float(np.quantile(survey.pushes, 0.95)))
        self._drift_limit = looser if survey.is_travelling else CONSTANTS.drift_limit
        pace = harvest.sums[Averages].time.sum() / harvest.sums[Steps].steps
        is_calm = 0.5 < wanted / dt < 2 and pace > 0.5
        is_calm &= not (survey.is_expanding or survey.is_travelling)
        self._calm_time = self._calm_time + segment.steps * dt if is_calm else 0.0
        self.is_settled = self._calm_time > 5 * survey.relaxation

    def _surveyed(self, glimpse: Glimpse) -> Survey | None:
        sizes, pushes = (_largest(array) for array in (glimpse.z, glimpse.drift))
        alive = (sizes < 1e100) & np.isfinite(pushes)
        diffusion = float(np.median(glimpse.diffusion[alive])) if alive.any() else 0.0
        if not 0 < diffusion < math.inf:
            return None
        points, drift = glimpse.z[alive].astype(complex), glimpse.drift[alive].astype(complex)
        relaxation = max(self.space.relaxation(points, diffusion), self._dt)
        stiffness = max(float(variances(drift).max()), 1 / relaxation)
        has_kernel = self.point.request.reference.kernel is not None
        is_expanding = not has_kernel and self.space.expels(points, drift)
        pushes = pushes[alive] * math.sqrt(self._dt)
        if is_expanding or _is_travelling(pushes):
            # Then the drift's variance says how far apart walkers are, and not how stiff S is.
            stiffness = math.sqrt(stiffness / relaxation)
        if self.point.kernel is not None:
            relaxation = float(self.point.kernel.kernel_relaxation)
        relaxation = min(relaxation, _LONGEST_RELAXATION / stiffness)
        return Survey(points, stiffness, relaxation, diffusion, pushes, is_expanding)


def _thickness(points: np.ndarray) -> float:
    """How far most walkers are from their middle y, over how far that is from 0."""
    line = np.median(points.imag, axis=0)
    size = float(np.abs(line).max())
    return float(np.quantile(_largest(points.imag - line), 0.75)) / size if size else math.inf


def _largest(rows: np.ndarray) -> np.ndarray:
    return np.abs(rows).reshape(len(rows), -1).max(axis=1).astype(float)
