"""Shapers: exact walkers that bend their contour to raise the average phase (arXiv:1810.06529).

Z does not depend on the contour, so the phase rises as Z_pq = ∫ |exp(−S)| falls, and that has no
sign problem. With D = ∂S/∂θ on the contour, ∂ log Z_pq = −⟨Re D⟩. Where the phase is near 1, the
Hessian is the covariance of D, which makes for Newton steps at any scale of z.
"""

import numpy as np
from scipy.special import logsumexp, softmax

from cljax.ensemble.noise import subseed
from cljax.ensemble.population import Harvest
from cljax.ensemble.slabs import Ensemble, Segment
from cljax.records.constants import CONSTANTS
from cljax.records.contour import Contour
from cljax.records.sums import Acceptance
from cljax.runner import tuning
from cljax.runner.flights import ensemble_of
from cljax.runner.scouts import Scouts
from cljax.runner.solving.attempt import Attempt
from cljax.runner.solving.shapes import Shapes
from cljax.samplers.sampler import Stage

_STEPS, _LONGEST_ANNEALING = 8, 512
_MOST_ROUNDS, _CALM_ROUNDS = 48, 8


class Shapers:
    """They anneal onto the scouts' contour, and then follow each change of it by resampling.

    Attributes:
        x: Where they are, of shape (walkers, components).
        gain: How much the logarithm of the phase has risen.
    """

    def __init__(
        self, point: Attempt, scouts: Scouts, shapes: Shapes, like: Contour, theta: np.ndarray
    ) -> None:
        self.point, self.shapes, self.theta, self.gain = point, shapes, theta, 0.0
        self.contour = shapes.contour(like, theta)
        self._program, self._annealing = scouts.program, scouts.annealing
        self._seed, self._rounds, self._calm_rounds = subseed(point.seed, "shapers"), 0, 0
        self._rng, self._dt = np.random.default_rng(self._seed), float(scouts.annealing.tuned_dt)
        walkers = self._program.glimpse
        start = tuning.broad_start(shapes.space, self._annealing, self._rng, walkers)
        self.x = start.reshape(walkers, -1)

    @property
    def is_over(self) -> bool:
        return self._calm_rounds == _CALM_ROUNDS or self._rounds == _MOST_ROUNDS

    def next_round(self) -> tuple[Ensemble, Segment]:
        point, seed = self.point.on(self.contour), subseed(self._seed, self._rounds)
        at = point.conditions(self._dt, CONSTANTS.drift_limit, self._annealing)
        ensemble = ensemble_of(point, self._program, seed, at, self.x)
        if self._rounds:
            return ensemble, Segment(seed, _STEPS, checking=False)
        steps = tuning.annealing_steps(self._annealing, _LONGEST_ANNEALING)
        return ensemble, Segment(seed, steps, False, Stage(0.0), 1 / steps)

    @np.errstate(all="ignore")
    def absorb(self, segment: Segment, harvest: Harvest) -> None:
        self._rounds += 1
        glimpse, counts = harvest.glimpse, harvest.sums[Acceptance]
        self.x = glimpse.z.real.astype(float).reshape(self.x.shape)
        if self._rounds > 1:
            self._dt *= np.clip(counts.accepted / counts.proposed / 0.6, 0.3, 1.2)
            self._improve()
        elif _even_share(logs := glimpse.memory.log_weight.astype(float)) > 0.05:
            self._resample(logs)

    def _improve(self) -> None:
        action, slopes = self._action_and_slopes()
        is_usable = np.isfinite(action) & np.isfinite(slopes).all(axis=1)
        if is_usable.mean() < 0.9:
            self._calm_rounds = _CALM_ROUNDS
            return
        step, is_noise = _newton_step(slopes[is_usable])
        # Once only noise is left, shrinking steps average it out.
        self._calm_rounds = self._calm_rounds + 1 if is_noise else 0
        step /= max(1, self._calm_rounds)
        for _ in range(10):
            contour = self.shapes.contour(self.contour, self.theta + step)
            logs = np.where(is_usable, action - self._action(contour)[0], -np.inf)
            gain = np.log(is_usable.sum()) - logsumexp(logs)
            if gain > 0 and _even_share(logs) > 0.4:
                self.theta, self.contour = self.theta + step, contour
                self.gain += gain * (not is_noise)
                self._resample(logs)
                return
            step /= 2

    def _action(self, contour: Contour) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Re S on the contour; and dS/dz and dz/dx, in the shape of x."""
        y, slope = contour.height(self.x, is_periodic=self.shapes.is_periodic)
        z = (self.x + 1j * y).reshape(-1, *self.shapes.space.shape)
        action, gradient = self.point.origin.evaluate.gradients(z)
        stretch = 1 + 1j * slope
        return action.real - np.log(np.abs(stretch)).sum(axis=1), gradient.reshape(y.shape), stretch

    def _action_and_slopes(self) -> tuple[np.ndarray, np.ndarray]:
        """Re S, and D of shape (walkers, size)."""
        action, gradient, stretch = self._action(self.contour)
        by_height, by_slope = self.shapes.derivatives(self.contour, self.x)
        slopes = gradient[:, None] @ by_height - (1 / stretch)[:, None] @ by_slope
        return action, 1j * slopes[:, 0]

    def _resample(self, logs: np.ndarray) -> None:
        ticks = (np.arange(len(logs)) + self._rng.random()) / len(logs)
        chosen = np.searchsorted(np.cumsum(softmax(logs)), ticks)
        self.x = self.x[np.minimum(chosen, len(logs) - 1)]


def _even_share(logs: np.ndarray) -> float:
    """Which part of the walkers their weights are worth."""
    return float(1 / np.sum(softmax(logs) ** 2) / len(logs))


def _newton_step(slopes: np.ndarray) -> tuple[np.ndarray, bool]:
    """The step, and whether it promises little more than its own noise would."""
    count, mean = len(slopes), slopes.mean(axis=0)
    units = np.sqrt(np.mean(np.abs(slopes - mean) ** 2, axis=0)) + 1e-6 * np.abs(mean) + 1e-100
    deviations, force = (slopes - mean) / units, mean.real / units
    noise, swing = (part.T @ part / count for part in (deviations.real, deviations.imag))
    inverse = np.linalg.inv(noise + swing + 1e-3 * np.eye(len(mean)))
    step = inverse @ force
    return step / units, bool(force @ step < 0.003 + 3 * np.sum(inverse * noise) / count)
