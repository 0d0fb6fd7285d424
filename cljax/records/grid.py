"""The points of a scan: fixed parameters, and every combination of the scanned ones."""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cljax.common.inputs import Params, checked_params, finite_array, whole_number
from cljax.common.text import format_number
from cljax.errors import InputError
from cljax.records.schema import params_from_json, params_to_json

MAX_POINTS = 100_000


def check_point_count(count: float) -> None:
    if count > MAX_POINTS:
        raise InputError(f"The scan has {count:,.0f} points, beyond the limit of {MAX_POINTS:,}.")


def _is_list(values: Any) -> bool:
    return isinstance(values, list | tuple | range) or np.ndim(values) > 0


@dataclass(frozen=True)
class Grid:
    """`order` holds all names as the user gave them, which is how the model sees them."""

    fixed: Params
    over: Mapping[str, list[complex]]
    order: tuple[str, ...]

    @classmethod
    def checked(cls, params: Any, over: Any) -> "Grid":
        """A scanned parameter replaces a fixed one of the same name."""
        if not isinstance(over, Mapping) or not all(map(_is_list, over.values())):
            raise InputError(
                f'over must map names to lists, as in {{"mu": [0, 1, 2]}}; got {over!r}.'
            )
        check_point_count(math.prod(map(len, over.values())))
        axes = {}
        for name, given in over.items():
            values = finite_array(f"The values of {name!r}", given)
            if values.ndim != 1 or not values.size:
                raise InputError(f"The values of {name!r} must be a list of at least one number.")
            unique, counts = np.unique(values, return_counts=True)
            if counts.max() > 1:
                twice = format_number(unique[counts.argmax()])
                raise InputError(f"The values of {name!r} hold {twice} twice. Remove one.")
            axes[name] = [checked_params({name: value})[name] for value in values]
        params = checked_params(params)
        return cls({k: v for k, v in params.items() if k not in axes}, axes, (*{**params, **axes},))

    @classmethod
    def spanning(cls, points: Sequence[Params]) -> "Grid":
        """The smallest grid that holds `points`."""
        values = {name: {format_number(p[name]): p[name] for p in points} for name in points[0]}
        over = {k: np.sort_complex([*v.values()]) for k, v in values.items() if len(v) > 1}
        return cls.checked(points[0], over)

    def lacks(self, params: Params) -> list[str]:
        """Why a stored point is not on this grid."""
        if sorted(params) != sorted(self.order):
            return [f"the parameters were {sorted(params)} and are {sorted(self.order)}"]
        return [
            f"{name} had the value {text} and now has {', '.join(list(self._texts[name])[:8])}"
            for name, value in params.items()
            if (text := format_number(value)) not in self._texts[name]
        ]

    @functools.cached_property
    def _texts(self) -> dict[str, dict[str, None]]:
        axes = {name: [value] for name, value in self.fixed.items()} | dict(self.over)
        return {name: dict.fromkeys(map(format_number, values)) for name, values in axes.items()}

    def matching(self, wanted: Params) -> list[dict[str, Any]]:
        """The points with these values, or with what rounding has made of them."""
        axes = {name: [value] for name, value in self.fixed.items()} | dict(self.over)
        axes |= {name: _nearest(axes[name], value) for name, value in wanted.items()}
        points = itertools.product(*(axes[name] for name in self.order))
        return [dict(zip(self.order, values, strict=True)) for values in points]

    @property
    def names(self) -> list[str]:
        return [*self.fixed, *self.over]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.over.values()))

    def __len__(self) -> int:
        return math.prod(self.shape)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """The points in C order: the last scanned parameter changes fastest."""
        for values in itertools.product(*self.over.values()):
            point = {**self.fixed, **dict(zip(self.over, values, strict=True))}
            yield {name: point[name] for name in self.order}

    def shard(self, which: tuple[int, int]) -> list[Params]:
        """For (i, n), every n-th point from the i-th."""
        count = whole_number("The number of shards", which[1], limit=MAX_POINTS)
        if which[0] not in range(1, count + 1):
            raise InputError(f"Shards are numbered from 1 to {count}; got {which[0]!r}.")
        return [*self][int(which[0]) - 1 :: count]

    def to_json(self) -> dict[str, Any]:
        axes = {name: np.array(values) for name, values in self.over.items()}
        return {
            "fixed": params_to_json(self.fixed),
            "over": params_to_json(axes),
            "order": self.order,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Grid":
        fixed, over = params_from_json(stored["fixed"]), params_from_json(stored["over"])
        return cls.checked(dict.fromkeys(stored.get("order", ()), 0) | dict(fixed), over)


def _nearest(values: Sequence[Any], wanted: Any) -> list[Any]:
    """The one of `values` that is `wanted` to single precision, if there is one."""
    gaps = np.array([np.max(np.abs(value - wanted)) for value in values])
    nearest, second, *_ = *np.sort(gaps), 0.0
    # A range leaves errors on the scale of its largest value, and so can miss 0 as well.
    scale = np.max(np.abs(wanted)) or second
    is_close = nearest <= min(1e-6 * np.max(np.abs(values)), 1e-4 * scale)
    return [values[int(gaps.argmin())]] if is_close else []
