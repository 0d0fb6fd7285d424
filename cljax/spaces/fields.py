"""Several named fields as one space. Their elements follow each other in one vector."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from cljax.errors import InputError
from cljax.spaces.identities import MOST_RESIDUALS
from cljax.spaces.space import STEP_ORDER, Gauge, Points, Space

_TRIAL_STRIDE = 8  # between two fields' trial points, which would otherwise be equal


@dataclass(frozen=True)
class Fields(Space):
    names: tuple[str, ...]
    spaces: tuple[Space, ...]

    @classmethod
    def of(cls, fields: Any) -> Self:
        """Numbers come first, then angles, then links, in whatever order they are given."""
        is_valid = isinstance(fields, Mapping) and all(
            isinstance(name, str) and Space in type(space).__mro__ for name, space in fields.items()
        )
        if not (is_valid and fields):
            raise InputError(
                "fields must map names to cljax.Real, cljax.Angle or cljax.Links, as in "
                '{"phi": cljax.Real((4, 4)), "theta": cljax.Angle()}.'
            )
        names = sorted(fields, key=lambda k: (not fields[k].is_flat, fields[k].is_compact, k))
        return cls(tuple(names), tuple(fields[name] for name in names))

    @property
    def factors(self) -> Sequence[Space]:
        return self.spaces

    @property
    def shape(self) -> tuple[int, ...]:
        return (sum(math.prod(each.shape) for each in self.spaces),)

    @property
    def tangent_shape(self) -> tuple[int, ...]:
        return (sum(each.components for each in self.spaces),)

    @property
    def is_flat(self) -> bool:
        return all(each.is_flat for each in self.spaces)

    @property
    def is_compact(self) -> bool:
        return all(each.is_compact for each in self.spaces)

    @property
    def curvature(self) -> np.ndarray | None:
        found = [each.curvature for each in self.spaces]
        return None if None in found else np.array(found)[self.factor_numbers]

    @property
    def period(self) -> float | None:
        return self.spaces[0].period

    @property
    def gauge(self) -> Gauge | None:
        return _SeparateGauges(self) if any(each.gauge for each in self.spaces) else None

    @property
    def excursion_limit(self) -> float | None:
        return self.spaces[0].excursion_limit if len(self.spaces) == 1 else None

    @property
    def description(self) -> dict[str, Any] | None:
        if not all(found := [each.description for each in self.spaces]):
            return None
        shapes = [each.shape for each in self.spaces]
        return {"fields": list(zip(self.names, shapes, found, strict=True))}

    @property
    def default_walkers(self) -> int:
        return int(1 / sum(1 / max(1, each.default_walkers) for each in self.spaces))

    @property
    def coupling(self) -> float:
        return max(each.coupling for each in self.spaces)

    def positions(self, z: Points) -> list[Points]:
        """Each field's part of `z`, or of points."""
        return _split(z, [each.shape for each in self.spaces])

    def steps(self, delta: Points) -> list[Points]:
        return _split(delta, [each.tangent_shape for each in self.spaces])

    def _each(self, method: str, *parts: Sequence[Any], **shared: Any) -> list[Any]:
        """That method of each field's space, with its own part of each argument."""
        calls = zip(self.spaces, *parts, strict=True)
        return [getattr(space, method)(*own, **shared) for space, *own in calls]

    def shown(self, z: Array) -> dict[str, Array]:
        return dict(zip(self.names, self.positions(z), strict=True))

    def taken(self, what: str, given: Any) -> np.ndarray:
        """From a dict. A field that is given for one walker serves them all."""
        if not isinstance(given, Mapping) or set(given) != set(self.names):
            raise InputError(f"{what} must be a dict with the keys {', '.join(self.names)}.")
        rows = []
        for name, space in zip(self.names, self.spaces, strict=True):
            part = space.taken(f"{what}[{name!r}]", given[name])
            if space.shape not in (part.shape, part.shape[1:]):
                raise InputError(f"{what}[{name!r}] has shape {part.shape}, not {space.shape}.")
            rows.append(part.reshape(-1, math.prod(space.shape)))
        if len(counts := {len(row) for row in rows} - {1}) > 1:
            raise InputError(f"The fields in {what} are for different numbers of walkers.")
        batch = tuple(counts)
        return np.hstack([np.resize(row, (*batch, row.shape[1])) for row in rows])

    def move(self, z: Array, delta: Array, order: int = STEP_ORDER) -> Array:
        if self.is_flat:
            return z + delta
        return _joined(self._each("move", self.positions(z), self.steps(delta), order=order))

    def leap(self, z: Array, delta: Array) -> Array:
        if self.is_flat:
            return z + delta
        return _joined(self._each("leap", self.positions(z), self.steps(delta)))

    def tangent_gradient(self, z: Array, gradient: Array) -> Array:
        if self.is_flat:
            return gradient
        return _joined(self._each("tangent_gradient", self.positions(z), self.positions(gradient)))

    def settle(self, z: Array) -> Array:
        return _joined(self._each("settle", self.positions(z)))

    def excursion(self, z: Array) -> Array:
        return jnp.sqrt(sum(each**2 for each in self._each("excursion", self.positions(z))))

    def overreach(self, z: Array) -> Array | None:
        parts = zip(self.spaces, self.positions(z), strict=True)
        found = [s.excursion(u) ** 2 / s.excursion_limit for s, u in parts if s.excursion_limit]
        return jnp.stack(found).max() if found else None

    def pull(self, z: Array, strength: Array) -> Array:
        return _joined(self._each("pull", self.positions(z), strength=strength))

    def start(self, rng: np.random.Generator, count: int, spread: float) -> np.ndarray:
        return _in_rows(each.start(rng, count, spread) for each in self.spaces)

    def scatter(self, rng: np.random.Generator, coordinates: np.ndarray) -> np.ndarray:
        return _in_rows(self._each("scatter", [rng] * len(self.spaces), self.steps(coordinates)))

    def ordered(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return _in_rows(each.ordered(rng, count) for each in self.spaces)

    def coordinates(self, z: Points) -> Points:
        parts = self._each("coordinates", self.positions(z))
        rows = [
            part.reshape(*z.shape[:-1], each.components)
            for part, each in zip(parts, self.spaces, strict=True)
        ]
        return z.__array_namespace__().concat(rows, axis=-1)

    def bearings(self, z: Array) -> list[Array]:
        return [*itertools.chain(*self._each("bearings", self.positions(z)))]

    def symmetries(self, points: np.ndarray) -> list[np.ndarray]:
        found = []
        for number, steps in enumerate(self._each("symmetries", self.positions(points))):
            for step in steps:
                found.append(np.zeros((len(points), self.components), step.dtype))
                found[-1][:, self.factor_numbers == number] = step.reshape(len(points), -1)
        return found

    def identities(self, z: Array, drift: Array, centre: Array, unit: Array) -> list[Array]:
        """The fields take turns."""
        found = self._each("identities", self.positions(z), *map(self.steps, (drift, centre, unit)))
        in_turn = itertools.chain(*itertools.zip_longest(*found))
        return [each for each in in_turn if each is not None][:MOST_RESIDUALS]

    def harmonics(self, z: Array) -> list[Array]:
        return [*itertools.chain(*self._each("harmonics", self.positions(z)))]

    def real_part(self, points: np.ndarray) -> np.ndarray:
        return _in_rows(self._each("real_part", self.positions(points)))

    def towards(self, points: np.ndarray, goal: np.ndarray, share: float) -> np.ndarray:
        ends = self.positions(points), self.positions(goal)
        return _in_rows(self._each("towards", *ends, share=share))

    def imaginary_part(self, points: np.ndarray) -> np.ndarray:
        return _in_rows(self._each("imaginary_part", self.positions(points)))

    def trial_points(self, count: int) -> np.ndarray:
        skipped = itertools.count(0, _TRIAL_STRIDE)
        return _in_rows(each.trial_points(count + next(skipped))[-count:] for each in self.spaces)

    def widths(self, points: np.ndarray) -> np.ndarray:
        return np.concatenate(self._each("widths", self.positions(points)), axis=None)

    def relaxation(self, points: np.ndarray, diffusion: float) -> float:
        return max(self._each("relaxation", self.positions(points), diffusion=diffusion))

    def expels(self, points: np.ndarray, drift: np.ndarray) -> bool:
        return any(self._each("expels", self.positions(points), self.steps(drift)))

    def excursion_unit(self, points: np.ndarray) -> float:
        return math.hypot(*self._each("excursion_unit", self.positions(points)))

    def window(self, points: np.ndarray) -> tuple[float, float, float, float]:
        return self.spaces[0].window(self.positions(points)[0])


@dataclass(frozen=True)
class _SeparateGauges(Gauge):
    """Each field of links has its own transformations, and no other field follows them."""

    space: Fields

    def cool(self, z: Array, step: Array | None = None) -> tuple[Array, Array | None]:
        space = self.space
        steps: Any = [None] * len(space.spaces) if step is None else space.steps(step)
        parts = zip(space.spaces, space.positions(z), steps, strict=True)
        cooled = [each.gauge.cool(u, d) if each.gauge else (u, d) for each, u, d in parts]
        positions, steps = zip(*cooled, strict=True)
        return _joined(positions), None if step is None else _joined(steps)

    def transformed(self, points: np.ndarray) -> np.ndarray:
        parts = self.space.positions(points)
        for number, each in enumerate(self.space.spaces):
            for _ in range(number + 1):  # so that two fields do not transform alike
                parts[number] = (
                    each.gauge.transformed(parts[number]) if each.gauge else parts[number]
                )
        return _in_rows(parts)


def _split(array: Points, shapes: Sequence[tuple[int, ...]]) -> list[Points]:
    ends = np.cumsum([math.prod(shape) for shape in shapes]).tolist()
    parts = array.__array_namespace__().split(array, ends[:-1], axis=-1)
    return [part.reshape(array.shape[:-1] + s) for part, s in zip(parts, shapes, strict=True)]


def _joined(parts: Iterable[Array]) -> Array:
    return jnp.concatenate([part.ravel() for part in parts])


def _in_rows(parts: Iterable[np.ndarray]) -> np.ndarray:
    return np.hstack([part.reshape(len(part), math.prod(part.shape[1:])) for part in parts])
