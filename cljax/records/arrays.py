"""Groups of arrays that declare how they are stored."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np


class Variable(NamedTuple):
    """How one array appears in a file."""

    dimensions: tuple[str, ...]
    meaning: str


def stored(*dimensions: str, meaning: str, **default: None) -> Any:
    """Declare a field of an `Arrays` class. With `default=None` it may be absent."""
    return dataclasses.field(metadata={"variable": Variable(dimensions, meaning)}, **default)  # type: ignore[call-overload]


@dataclasses.dataclass(frozen=True, eq=False)
class Arrays:
    """A frozen dataclass of `stored` fields. Their names are the variables' names in a file."""

    dimensions_before: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def variables(cls) -> dict[str, Variable]:
        declared = {field.name: field.metadata["variable"] for field in dataclasses.fields(cls)}
        return {
            name: variable._replace(dimensions=cls.dimensions_before + variable.dimensions)
            for name, variable in declared.items()
        }

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: array for name, array in vars(self).items() if array is not None}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(**{name: arrays[name] for name in cls.variables() if name in arrays})
