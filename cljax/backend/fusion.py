"""Hints to XLA, which code for one walker can give without knowing its device."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

import jax
from jax import lax

from cljax.backend import jaxprs

Tree = TypeVar("Tree")

_platform = ContextVar("platform", default="")


@contextlib.contextmanager
def tracing_for(platform: str) -> Iterator[None]:
    token = _platform.set(platform)
    try:
        yield
    finally:
        _platform.reset(token)


def is_for_gpu() -> bool:
    return _platform.get() == "gpu"


def computed_once(arrays: Tree) -> Tree:
    """On the CPU, XLA would otherwise copy their computation into each of their users."""
    return lax.optimization_barrier(arrays) if _platform.get() == "cpu" else arrays


def hoisted(body: Callable[..., Tree], *example: Any) -> Callable[..., Tree]:
    """`body`, for arguments like `example`, with all that does not depend on them done now.

    Left inside a loop, each function of a parameter would be a kernel at every turn.
    """
    closed, shapes = jax.make_jaxpr(body, return_shape=True)(*example)
    rest, structure = jaxprs.partly_evaluated(closed), jax.tree.structure(shapes)
    return lambda *arguments: jax.tree.unflatten(structure, rest(*jax.tree.leaves(arguments)))
