"""Hints to XLA, which code for one walker can give without knowing its device."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.extend.core import JaxprEqn

from cljax.backend import jaxprs

Tree = TypeVar("Tree")

_platform = ContextVar("platform", default="")
_has_many_readers = ContextVar("has_many_readers", default=False)
_in_memory: WeakValueDictionary[int, Array] = WeakValueDictionary()  # by id


@contextlib.contextmanager
def _setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


tracing_for = functools.partial(_setting, _platform)
with_many_readers = functools.partial(_setting, _has_many_readers, True)


def is_for_gpu() -> bool:
    return _platform.get() == "gpu"


def computed_once(arrays: Tree) -> Tree:
    """On the CPU, XLA would otherwise copy their computation into each of their users."""
    return barrier(arrays) if _platform.get() == "cpu" else arrays


def for_all_readers(a: Array, b: Array) -> tuple[Array, Array]:
    """Two costly real numbers of each walker, such as a sine and a cosine.

    Under `with_many_readers`, as in a measurement, a CPU computes them once. A step has one reader,
    and would be the slower for it. A field's would not stay in cache.
    """
    if not (_has_many_readers.get() and _platform.get() == "cpu" and a.ndim == 1):
        return a, b
    both = barrier(lax.complex(a, b))
    return both.real, both.imag


def barrier(arrays: Tree) -> Tree:
    """`arrays`, written to memory. Use this, and never `lax.optimization_barrier` itself.

    XLA forgets that the two sides of a barrier share their memory. A loop that reads both, one of
    them shifted, may then overwrite what it has yet to read. So ours gets a value of its own.
    """
    return jax.tree.map(_behind_barrier, arrays)


def _behind_barrier(array: Array) -> Array:
    if id(array) not in _in_memory:
        array = _cljax_barrier(array)
        _in_memory[id(array)] = array
    return array


@jax.jit
def _cljax_barrier(array: Array) -> Array:
    return lax.optimization_barrier(_distinct(array))


def is_barrier(equation: JaxprEqn) -> bool:
    """Whether it is one of ours, which the fast path replaces by its own way of storing."""
    return equation.params.get("name") == "_cljax_barrier" and len(equation.invars) == 1


def _distinct(array: Array) -> Array:
    """Rounded to its own precision: no change, but one that XLA does not simplify away."""
    if jnp.iscomplexobj(array):
        return lax.complex(_distinct(array.real), _distinct(array.imag))
    if not jnp.issubdtype(array.dtype, jnp.floating):
        return array
    info = jnp.finfo(array.dtype)
    return lax.reduce_precision(array, info.nexp, info.nmant)


def hoisted(body: Callable[..., Tree], *example: Any) -> Callable[..., Tree]:
    """`body`, for arguments like `example`, with all that does not depend on them done now.

    Left inside a loop, each function of a parameter would be a kernel at every turn.
    """
    prepare, rest = staged(lambda _, *arguments: body(*arguments), (), *example)
    return functools.partial(rest, prepare(()), ())


def staged(
    body: Callable[..., Tree], fixed: Any, *example: Any
) -> tuple[Callable[[Any], Any], Callable[..., Tree]]:
    """(prepare, rest), such that body(fixed, *others) is rest(prepare(fixed), fixed, *others)."""
    closed, shapes = jax.make_jaxpr(body, return_shape=True)(fixed, *example)
    first, second = jaxprs.staged(closed, len(jax.tree.leaves(fixed)))
    structure = jax.tree.structure(shapes)
    return (
        lambda fixed: first(*jax.tree.leaves(fixed)),
        lambda *arguments: jax.tree.unflatten(structure, second(*jax.tree.leaves(arguments))),
    )
