"""The points of a scan: fixed parameters, and every combination of the scanned ones."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cljax.errors import InputError
from cljax.settings import checked_params, finite_array
from cljax.storage.records import params_from_json, params_to_json
from cljax.text import format_number

MAX_POINTS = 100_000


def check_point_count(count: float) -> None:
    if count > MAX_POINTS:
        raise InputError(f"The scan has {count:,.0f} points, beyond the limit of {MAX_POINTS:,}.")


def _is_list(values: Any) -> bool:
    return isinstance(values, list | tuple | range) or np.ndim(values) > 0


@dataclass(frozen=True)
class Grid:
    fixed: Mapping[str, Any]
    over: Mapping[str, list[Any]]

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
        return cls({k: v for k, v in checked_params(params).items() if k not in axes}, axes)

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
            yield {**self.fixed, **dict(zip(self.over, values, strict=True))}

    def to_json(self) -> dict[str, Any]:
        axes = {name: np.array(values) for name, values in self.over.items()}
        return {"fixed": params_to_json(self.fixed), "over": params_to_json(axes)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Grid":
        return cls.checked(params_from_json(stored["fixed"]), params_from_json(stored["over"]))
