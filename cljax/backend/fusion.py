"""A hint to XLA that code for one walker can give without knowing its device."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TypeVar

from jax import lax

Tree = TypeVar("Tree")

_is_for_cpu = ContextVar("is_for_cpu", default=False)


@contextlib.contextmanager
def tracing_for(platform: str) -> Iterator[None]:
    token = _is_for_cpu.set(platform == "cpu")
    try:
        yield
    finally:
        _is_for_cpu.reset(token)


def computed_once(arrays: Tree) -> Tree:
    """On the CPU, XLA would otherwise copy their computation into each of their users."""
    return lax.optimization_barrier(arrays) if _is_for_cpu.get() else arrays
