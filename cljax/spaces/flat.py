"""Real numbers and angles, complexified to z = x + iy."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from cljax.common.inputs import array_shape, real_number
from cljax.spaces import identities
from cljax.spaces.scatter import centre, scattered, variances
from cljax.spaces.space import STEP_ORDER, Points, Space

_TRIAL_SCALES = [1, 3, 1e-2, 1e2, 0.3, 10, 1e-4, 1e4]  # the scale of z is not known beforehand


@dataclass(frozen=True)
class _Flat(Space):
    sizes: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "sizes", array_shape("the shape", self.sizes))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.sizes

    @property
    def is_flat(self) -> bool:
        return True

    @property
    def description(self) -> dict[str, Any]:
        return {"sizes": self.sizes, "period": self.period}

    def taken(self, what: str, given: Any) -> np.ndarray:
        """One number stands for every element."""
        points = super().taken(what, given)
        return points if points.ndim else np.full(self.shape, points)

    def move(self, z: Array, delta: Array, order: int = STEP_ORDER) -> Array:
        return z + delta

    def tangent_gradient(self, z: Array, gradient: Array) -> Array:
        return gradient

    def excursion(self, z: Array) -> Array:
        """The largest |y|."""
        return jnp.max(jnp.abs(z.imag))

    def real_part(self, points: np.ndarray) -> np.ndarray:
        return points.real.astype(complex)

    def imaginary_part(self, points: np.ndarray) -> np.ndarray:
        return points.imag

    def trial_points(self, count: int) -> np.ndarray:
        return (scattered(count, self.shape, 0).T * np.resize(_TRIAL_SCALES, count)).T


@dataclass(frozen=True)
class Real(_Flat):
    """An array of real numbers, for `Model(fields=...)`.

    Attributes:
        sizes: Its shape. By default it is one number.

    Example:
        >>> fields = {"phi": cljax.Real((4, 4)), "sigma": cljax.Real()}
    """

    @property
    def is_compact(self) -> bool:
        return False

    def scatter(self, rng: np.random.Generator, coordinates: np.ndarray) -> np.ndarray:
        return coordinates

    def coordinates(self, z: Points) -> Points:
        return z.real

    def symmetries(self, points: np.ndarray) -> list[np.ndarray]:
        """Rotations among the slices along a short axis, such as a complex field's two parts."""
        steps = []
        for axis, size in enumerate(self.shape, 1):
            for a, b in itertools.combinations(range(size if size <= 4 else 0), 2):
                step = np.zeros_like(points)
                turned, slices = np.moveaxis(step, axis, 0), np.moveaxis(points, axis, 0)
                turned[a], turned[b] = slices[b], -slices[a]
                steps.append(step)
        return steps

    def identities(self, z: Array, drift: Array, centre: Array, unit: Array) -> list[Array]:
        if self.components > identities.FEW_COMPONENTS:  # their noise would tell sites apart
            centre, unit = centre.mean(), unit.mean()
        return identities.of_powers((z - centre) * (1 / unit), drift * unit)

    def start(self, rng: np.random.Generator, count: int, spread: float) -> np.ndarray:
        return rng.normal(0, spread, (count, *self.shape))

    def widths(self, points: np.ndarray) -> np.ndarray:
        return np.sqrt(variances(points))

    def relaxation(self, points: np.ndarray, diffusion: float) -> float:
        """From a component or from the uniform mode, which is often a field's slowest."""
        uniform = variances(_rows(points).sum(axis=1)) / self.components
        return float(max(variances(points).max(), uniform)) / diffusion

    def expels(self, points: np.ndarray, drift: np.ndarray) -> bool:
        outwards = _rows((points - centre(points.real)).conj() * drift).sum(axis=1)
        return bool(np.mean(outwards.real > 0) > 0.8)

    def excursion_unit(self, points: np.ndarray) -> float:
        low, high = self._x_range(points)
        return max(_usual_excursion(points), (high - low) / 80)

    def window(self, points: np.ndarray) -> tuple[float, float, float, float]:
        return _window(points, *self._x_range(points))

    def _x_range(self, points: np.ndarray) -> tuple[float, float]:
        low, high = np.quantile(_rows(points)[:, 0].real, [0.02, 0.98])
        margin = 0.5 * (high - low) or 1.0
        return low - margin, high + margin


@dataclass(frozen=True)
class Angle(_Flat):
    """An array of angles, for `Model(fields=...)`.

    Attributes:
        sizes: Its shape. By default it is one angle.
        circumference: The period. Observables see x in [−circumference/2, circumference/2).

    Example:
        >>> fields = {"theta": cljax.Angle((4,))}
    """

    circumference: float = 2 * math.pi

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "circumference", real_number("period", self.circumference))

    @property
    def period(self) -> float:
        return self.circumference

    @property
    def _radius(self) -> float:
        return self.period / (2 * np.pi)

    def settle(self, z: Array) -> Array:
        return z - self.period * jnp.floor(z.real / self.period + 0.5)

    def start(self, rng: np.random.Generator, count: int, spread: float) -> np.ndarray:
        return rng.uniform(-self.period / 2, self.period / 2, (count, *self.shape))

    def scatter(self, rng: np.random.Generator, coordinates: np.ndarray) -> np.ndarray:
        return self.start(rng, len(coordinates), 0)

    def ordered(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return np.multiply.outer(np.arange(count) * self.period / count, np.ones(self.shape))

    def towards(self, points: np.ndarray, goal: np.ndarray, share: float) -> np.ndarray:
        return points + share * self._radius * np.angle(np.exp(1j * (goal - points) / self._radius))

    def bearings(self, z: Array) -> list[Array]:
        turns = jnp.exp(z.real * (1j / self._radius))
        return [turns.real, turns.imag]

    def symmetries(self, points: np.ndarray) -> list[np.ndarray]:
        return [np.ones_like(points)]

    def identities(self, z: Array, drift: Array, centre: Array, unit: Array) -> list[Array]:
        return identities.of_waves(z / self._radius, drift * self._radius)

    def widths(self, points: np.ndarray) -> np.ndarray:
        turns = np.exp(1j * points.real / self._radius)
        deviations = np.angle(turns * turns.mean(axis=0).conj())
        return self._radius * np.sqrt(np.minimum(1, variances(deviations)))

    def excursion_unit(self, points: np.ndarray) -> float:
        return max(_usual_excursion(points), self._radius)

    def window(self, points: np.ndarray) -> tuple[float, float, float, float]:
        return _window(points, -self.period / 2, self.period / 2)


def _rows(points: np.ndarray) -> np.ndarray:
    return points.reshape(len(points), -1)


def _usual_excursion(points: np.ndarray) -> float:
    return float(np.quantile(np.abs(_rows(points).imag).max(axis=1), 0.9))


def _window(points: np.ndarray, x_low: float, x_high: float) -> tuple[float, float, float, float]:
    y_low, y_high = np.quantile(_rows(points)[:, 0].imag, [0.02, 0.98])
    margin = max(0.75 * (y_high - y_low), 0.05 * (x_high - x_low))
    return x_low, x_high, y_low - margin, y_high + margin
