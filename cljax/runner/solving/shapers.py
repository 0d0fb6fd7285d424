"""Shapers: exact walkers that bend their contour to raise the average phase (arXiv:1810.06529).

Z does not depend on the contour, so the phase rises as Z_pq = ∫ |exp(−S)| falls, and that has no
sign problem. With D = ∂S/∂θ on the contour, ∂ log Z_pq = −⟨Re D⟩. Where the phase is near 1, the
Hessian is the covariance of D, which makes for Newton steps at any scale of z.
"""

import numpy as np
import scipy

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
from cljax.spaces.scatter import flung

_STEPS, _LONGEST_ANNEALING = 8, 512
_MOST_ROUNDS, _CALM_ROUNDS = 48, 8
_OUTRIDER_DISCOUNT = 3  # in Re S
_STIFFNESS = 2  # against bending, which keeps the far parts of a contour level


class Shapers:
    """They anneal onto the scouts' contour, and then follow each change of it by resampling.

    Attributes:
        x: Where they are, of shape (walkers, components).
        gain: How much the logarithm of the phase has risen.
        first_x, first_log_norm: Where they were on the first contour, and its log Z_pq plus a
            constant.
    """

    def __init__(
        self, point: Attempt, scouts: Scouts, shapes: Shapes, like: Contour, theta: np.ndarray
    ) -> None:
        self.point, self.shapes, self.theta, self.gain = point, shapes, theta, 0.0
        self.contour, self.first_log_norm = shapes.contour(like, theta), np.inf
        self._program, self._annealing = scouts.program, scouts.annealing
        self._seed, self._rounds, self._calm_rounds = subseed(point.seed, "shapers"), 0, 0
        self._rng, self._dt = np.random.default_rng(self._seed), float(scouts.annealing.tuned_dt)
        walkers = self._program.glimpse
        start = tuning.broad_start(shapes.space, self._annealing, self._rng, walkers)
        self.x = self.first_x = start.reshape(walkers, -1)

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
            return
        logs = glimpse.memory.log_weight.astype(float)
        self.first_log_norm = scipy.special.logsumexp(logs) + tuning.log_volume(
            self.shapes.space, self._annealing
        )
        if _even_share(logs) > 0.05:
            self._resample(logs)
        self.first_x = self.x

    def _improve(self) -> None:
        count, x = len(self.x), self._with_outriders()
        action, slopes, bends = self._derivatives(x)
        # Outriders stand for places that no walker is in, and count as soon as those matter.
        level = np.minimum(action[:count], np.nanmedian(action[:count])) - _OUTRIDER_DISCOUNT
        offsets = np.append(action[:count], level)
        is_usable = np.isfinite(action) & np.isfinite(slopes).all(axis=1)
        if is_usable[:count].mean() < 0.9:
            self._calm_rounds = _CALM_ROUNDS
            return
        before = np.where(is_usable, offsets - action, -np.inf)
        step, is_noise = _newton_step(
            slopes[is_usable], scipy.special.softmax(before[is_usable]), bends, count
        )
        # Once only noise is left, shrinking steps average it out.
        self._calm_rounds = self._calm_rounds + 1 if is_noise else 0
        step /= max(1, self._calm_rounds)
        for _ in range(10):
            contour = self.shapes.contour(self.contour, self.theta + step)
            after = np.where(is_usable, offsets - self._action(contour, x)[0], -np.inf)
            gain = scipy.special.logsumexp(before) - scipy.special.logsumexp(after)
            if gain > 0 and _even_share(after[:count]) > 0.4:
                self.theta, self.contour = self.theta + step, contour
                self.gain += gain * (not is_noise)
                self._resample(after[:count])
                return
            step /= 2

    def _with_outriders(self) -> np.ndarray:
        """The walkers, and then each of them flung aside. A contour could grow new wells there."""
        space = self.shapes.space
        offsets, _ = flung(self._rng, len(self.x), self.x.shape[1:], 1, 16)
        widths = space.widths(self.x.reshape(-1, *space.shape)).ravel()
        return np.concatenate([self.x, self.x + offsets * widths])

    def _action(self, contour: Contour, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Re S on the contour; and dS/dz and dz/dx, in the shape of x."""
        y, slope = contour.height(x, is_periodic=self.shapes.is_periodic)
        z = (x + 1j * y).reshape(-1, *self.shapes.space.shape)
        action, gradient = self.point.origin.evaluate.gradients(z)
        stretch = 1 + 1j * slope
        return action.real - np.log(np.abs(stretch)).sum(axis=1), gradient.reshape(x.shape), stretch

    def _derivatives(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Re S; D, of shape (points, size); and the metric of how θ changes the contour's slope."""
        action, gradient, stretch = self._action(self.contour, x)
        by_height, by_slope = self.shapes.derivatives(self.contour, x)
        slopes = gradient[:, None] @ by_height - (1 / stretch)[:, None] @ by_slope
        rows = by_slope.reshape(-1, self.shapes.size)
        return action, 1j * slopes[:, 0], rows.T @ rows / len(x)

    def _resample(self, logs: np.ndarray) -> None:
        ticks = (np.arange(len(logs)) + self._rng.random()) / len(logs)
        chosen = np.searchsorted(np.cumsum(scipy.special.softmax(logs)), ticks)
        self.x = self.x[np.minimum(chosen, len(logs) - 1)]


def _even_share(logs: np.ndarray) -> float:
    """Which part of the walkers their weights are worth."""
    return float(1 / np.sum(scipy.special.softmax(logs) ** 2) / len(logs))


def _newton_step(
    slopes: np.ndarray, weights: np.ndarray, bends: np.ndarray, count: int
) -> tuple[np.ndarray, bool]:
    """The step, and whether it promises little more than the noise of `count` walkers would."""
    mean = weights @ slopes
    deviations = np.sqrt(weights)[:, None] * (slopes - mean)
    noise, swing = (part.T @ part for part in (deviations.real, deviations.imag))
    hessian = noise + swing + _STIFFNESS * bends
    units = np.sqrt(np.diag(hessian)) + 1e-6 * np.abs(mean) + 1e-100
    scales = np.outer(units, units)
    inverse = np.linalg.inv(hessian / scales + 1e-3 * np.eye(len(mean))) / scales
    step = inverse @ mean.real
    return step, bool(mean.real @ step < 0.01 + 3 * np.sum(inverse * noise) / count)
