"""Strays: complex Langevin walkers that set out far and wide, to find other places to settle."""

import numpy as np

from cljax.ensemble.noise import subseed
from cljax.ensemble.population import Harvest
from cljax.ensemble.slabs import Ensemble, Segment
from cljax.records.constants import CONSTANTS
from cljax.runner.flights import ensemble_of
from cljax.runner.pilot import Pilot, Survey, step_for
from cljax.runner.scouts import Scouts, negligible_rise
from cljax.runner.tuning import spread_out
from cljax.spaces.scatter import beside, flung

_STEPS = 192


class Strays:
    """Half of them start in the scouts' wells, and half at any distance beside the pilot's walkers.

    Attributes:
        points: In the end, those that settled somewhere that matters. None if there are none.
    """

    def __init__(self, pilot: Pilot, survey: Survey, scouts: Scouts) -> None:
        self.point, self.survey, self.space = pilot.point, survey, pilot.space
        self.walkers = self.point.request.dispersed_walkers
        self.points: np.ndarray | None = None
        self.is_over = False
        self._program = pilot.program
        self._seed = subseed(self.point.seed, "strays")
        rng = np.random.default_rng(self._seed)
        offsets, _ = flung(rng, self.walkers, self.space.tangent_shape, 2, 30)
        self._start = beside(self.space, rng, survey.points, offsets).astype(complex)
        if scouts.decay == "decays":
            self._start[::2] = spread_out(scouts.points, len(self._start[::2]))

    def next_round(self) -> tuple[Ensemble, Segment]:
        at = self.point.conditions(step_for(self.survey), CONSTANTS.drift_limit)
        ensemble = ensemble_of(self.point, self._program, self._seed, at, self._start)
        return ensemble, Segment(self._seed, _STEPS, checking=False)

    @np.errstate(all="ignore")
    def absorb(self, segment: Segment, harvest: Harvest) -> None:
        self.is_over, glimpse = True, harvest.glimpse
        pushes = np.abs(glimpse.drift).reshape(len(glimpse.z), -1).max(axis=1)
        is_at_rest = pushes * step_for(self.survey) ** 0.5 <= CONSTANTS.drift_limit
        points = glimpse.z[is_at_rest & np.isfinite(glimpse.z).reshape(len(pushes), -1).all(axis=1)]
        usual = self.survey.points[:16]
        action = self.point.evaluate(np.concatenate([usual, points])).value[:, 0].real
        rise = action[len(usual) :] - np.median(action[: len(usual)])
        widths = self.space.widths(self.survey.points)
        if (
            len(points)
            and (matters := rise < negligible_rise(self.space, points, usual[0], widths)).any()
        ):
            self.points = points[matters]
