"""The `p` that a user's function sees, and the type that each parameter has in it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cljax.common.text import format_number
from cljax.errors import InputError

Types = Mapping[str, type]  # float or int, for those parameters that are not complex


class Reads:
    """The names that one trace asks for.

    No two are equal, so a function under `jax.jit` that takes `p` is traced afresh each time.
    """

    def __init__(self) -> None:
        self.names: set[str] = set()


@jax.tree_util.register_pytree_with_keys_class
class Parameters(dict[str, Any]):
    """A dict that notes what is read, and keeps its order inside `jax.jit`."""

    def __init__(self, values: Iterable[tuple[str, Any]], reads: Reads) -> None:
        super().__init__(values)
        self._reads = reads

    def __getitem__(self, name: str) -> Any:
        self._reads.names.add(name)
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[str]:  # with this, `**p` and `dict(p)` read item by item
        return super().__iter__()

    get, items, values = Mapping.get, Mapping.items, Mapping.values  # type: ignore[assignment]

    def pop(self, name: str, *default: Any) -> Any:  # type: ignore[override]
        self._reads.names.add(name)
        return super().pop(name, *default)

    def copy(self) -> "Parameters":
        return Parameters(dict.items(self), self._reads)

    def __or__(self, other: Any) -> "Parameters":  # type: ignore[override]
        return Parameters([*dict.items(self), *other.items()], self._reads)

    def __ror__(self, other: Any) -> "Parameters":  # type: ignore[override]
        return Parameters([*other.items(), *dict.items(self)], self._reads)

    def tree_flatten_with_keys(self) -> tuple[list[Any], Any]:
        children = [(jax.tree_util.DictKey(name), value) for name, value in dict.items(self)]
        return children, (tuple(self), self._reads)

    @classmethod
    def tree_unflatten(cls, static: Any, values: Iterable[Any]) -> "Parameters":
        names, reads = static
        return cls(zip(names, values, strict=True), reads)


def narrowed(value: Array, kind: type) -> Array:
    """A complex parameter as `kind`."""
    if kind is complex:
        return value
    return value.real if kind is float else jnp.round(value.real).astype(int)


def candidate_types(names: Iterable[str]) -> Iterator[Types]:
    """What to try where complex numbers do not work, the most likely first."""
    names = sorted(names)
    yield from ({name: kind} for kind in (float, int) for name in names)
    real = dict.fromkeys(names, float)
    yield real
    yield from (real | {name: int} for name in names)
    yield dict.fromkeys(names, int)


def check_fits(name: str, value: Any, kind: type) -> None:
    if np.any(np.imag(value)) or (kind is int and np.any(np.real(value) % 1)):
        wanted = "a real" if kind is float else "a whole number for"
        raise InputError(f"This model needs {wanted} {name!r}; got {format_number(value)}.")
