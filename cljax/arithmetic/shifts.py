"""Recognise `jnp.roll` and its gradient, the shifts that lattice actions are made of.

They arrive as slices, pads and concatenations, which XLA can neither vectorise inside a loop nor
run quickly outside one. As a lookup of whole rows of walkers, a shift fuses with its users.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from jax.extend.core import Literal

_LARGEST = 2**18  # elements; beyond this the table of sources would slow the compiler down


def _slice(params: Any, array: np.ndarray) -> list[np.ndarray]:
    strides = params["strides"] or [None] * array.ndim
    return [array[tuple(map(slice, params["start_indices"], params["limit_indices"], strides))]]


def _pad(params: Any, array: np.ndarray, fill: np.ndarray) -> list[np.ndarray]:
    config = np.array(params["padding_config"])
    if fill or config.min() < 0 or config[:, 2].any():
        raise NotImplementedError
    return [np.pad(array, config[:, :2])]


def _add(params: Any, a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
    if np.any(a * b):
        raise NotImplementedError
    return [a + b]


_RULES: dict[str, Callable[..., list[np.ndarray]]] = {
    "slice": _slice,
    "pad": _pad,
    "add_any": _add,
    "concatenate": lambda params, *arrays: [np.concatenate(arrays, params["dimension"])],
    "split": lambda params, a: np.split(a, np.cumsum(params["sizes"])[:-1], params["axis"]),
}


def sources(jaxpr: Any) -> np.ndarray | None:
    """If a jaxpr only moves the elements of one array, the flat index that each comes from."""
    if len(jaxpr.invars) != 1 or len(jaxpr.outvars) != 1 or jaxpr.constvars or not jaxpr.eqns:
        return None
    aval = jaxpr.invars[0].aval
    if aval.size > _LARGEST or any(eqn.primitive.name not in _RULES for eqn in jaxpr.eqns):
        return None
    labels = {jaxpr.invars[0]: np.arange(1, aval.size + 1).reshape(aval.shape)}  # 0 is padding
    try:
        for eqn in jaxpr.eqns:
            if eqn.primitive.name != "pad" and any(isinstance(var, Literal) for var in eqn.invars):
                return None
            args = [var.val if isinstance(var, Literal) else labels[var] for var in eqn.invars]
            labels.update(
                zip(eqn.outvars, _RULES[eqn.primitive.name](eqn.params, *args), strict=True)
            )
    except NotImplementedError:
        return None
    moved = None if isinstance(jaxpr.outvars[0], Literal) else labels[jaxpr.outvars[0]]
    return None if moved is None or not moved.all() else (moved - 1).astype(np.int32)
