"""Apply a primitive to arrays whose last axis runs over walkers.

`jax.vmap` moves that axis to the front for most structural primitives, which leaves a lattice's
short last axis to be vectorised. These rules keep it last; `vmap` serves all other primitives.
A value that is the same for all walkers has a last axis of length 1, or is a scalar.
"""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.core import ShapedArray
from jax.extend.core import JaxprEqn, Literal, Var

from cljax.arithmetic import tiles
from cljax.backend.fusion import barrier, is_for_gpu

UNROLLED_TERMS = 16  # contractions up to this long become sums of products

_ELEMENTWISE = {
    *("add", "add_any", "sub", "mul", "div", "max", "min", "and", "or", "select_n"),
    *("eq", "ne", "lt", "le", "gt", "ge"),
}
# Their axis numbers count from the front, so a last axis changes nothing.
_UNCHANGED = {
    *("squeeze", "rev", "split", "unstack", "concatenate", "stack", "cumsum"),
    *("reduce_sum", "reduce_max", "reduce_min", "reduce_and", "reduce_or"),
}
_FOLDS = {"reduce_sum": (lax.add, lax.reduce_sum), "reduce_max": (lax.max, lax.reduce_max)}
_FOLD = 8  # slices that one loop combines
_FIELD = 2**10  # elements


def aval_of(var: Var | Literal) -> ShapedArray:
    """The shape and dtype that a variable has for one walker."""
    return cast(ShapedArray, var.aval)


def width(arrays: Sequence[Any]) -> int:
    return max((jnp.shape(array)[-1] for array in arrays if jnp.ndim(array)), default=1)


def is_trifling(array: Any) -> bool:
    """The same for all walkers, and small. A large one may be the field of a block's one walker."""
    return width([array]) == 1 and jnp.size(array) < _FIELD


def spread(array: Any, shape: tuple[int, ...], walkers: int) -> Any:
    full = (*shape, walkers)
    return array if jnp.shape(array) == full else jnp.broadcast_to(array, full)


def shared(array: Any) -> Any:
    """A value that is the same for all walkers, in the form that it has here."""
    return array[..., None] if jnp.ndim(array) else array


def stored(array: Any) -> Any:
    """`array`, computed once into memory. XLA would otherwise recompute it at every use."""
    if is_trifling(array) or not jnp.issubdtype(array.dtype, jnp.inexact):
        return array
    return barrier(array)


def bind(equation: JaxprEqn, args: Sequence[Any], *, in_order: bool = False) -> list[Any]:
    """`in_order` keeps the terms of a sum as JAX has them, and so the sign of its zero."""
    name, params, walkers = equation.primitive.name, equation.params, width(args)
    shapes = [aval_of(var).shape for var in equation.invars]
    out = aval_of(equation.outvars[0]).shape if equation.outvars else ()

    def plain(*operands: Any) -> list[Any]:
        result = equation.primitive.bind(*operands, **params)
        return list(result) if equation.primitive.multiple_results else [result]

    if name == "slice" and out:
        strides = params["strides"] or [None] * len(out)
        index = tuple(map(slice, params["start_indices"], params["limit_indices"], strides))
        return [tiles.cut(args[0], index)]
    if walkers == 1:
        return list(map(shared, plain(*map(_unshared, args, shapes))))
    if name in _ELEMENTWISE:
        return plain(*(spread(arg, out, walkers) for arg in args))
    if name in _FOLDS and args[0].size and not (in_order or is_for_gpu()):
        return [_reduced(args[0], params["axes"], *_FOLDS[name])]
    if name in _UNCHANGED:
        return plain(*(spread(a, shape, walkers) for a, shape in zip(args, shapes, strict=True)))
    first, last = args[0], len(out)
    if name == "broadcast_in_dim":
        return [
            lax.broadcast_in_dim(first, (*out, walkers), (*params["broadcast_dimensions"], last))
        ]
    if name == "reshape" and params["dimensions"] is None:
        return [lax.reshape(first, (*out, walkers))]
    if name == "transpose":
        return [lax.transpose(first, (*params["permutation"], last))]
    if name == "pad" and width(args[1:]) == 1:
        return [lax.pad(first, _unshared(args[1], ()), (*params["padding_config"], (0, 0, 0)))]
    if name == "gather" and width(args[1:]) == 1:  # whole rows of walkers
        numbers = params["dimension_numbers"]
        rows = {
            "dimension_numbers": numbers._replace(offset_dims=(*numbers.offset_dims, last)),
            "slice_sizes": (*params["slice_sizes"], walkers),
        }
        indices = _unshared(args[1], shapes[1])
        return [equation.primitive.bind(first, indices, **{**params, **rows})]
    axes = [-1 if width([arg]) > 1 else None for arg in args]
    operands = [
        a if axis else _unshared(a, s) for a, s, axis in zip(args, shapes, axes, strict=True)
    ]
    return jax.vmap(plain, in_axes=axes, out_axes=-1)(*operands)


def _reduced(array: Any, axes: Sequence[int], combine: Any, reduce: Any) -> Any:
    """By folding slices onto each other. XLA's own loop would take one walker at a time."""
    array = jnp.moveaxis(array, axes, range(len(axes))).reshape(-1, *np.delete(array.shape, axes))
    while ways := next((n for n in range(_FOLD, 1, -1) if len(array) % n == 0), 0):
        array = functools.reduce(combine, jnp.split(array, ways))
        array = stored(array) if len(array) > 1 else array
    return reduce(array, (0,))


def _unshared(array: Any, shape: tuple[int, ...]) -> Any:
    return array if jnp.shape(array) == shape else array.reshape(shape)


def contraction_length(equation: JaxprEqn) -> int:
    (contracted, _), _ = equation.params["dimension_numbers"]
    return math.prod(aval_of(equation.invars[0]).shape[axis] for axis in contracted)


def term_selectors(equation: JaxprEqn) -> list[tuple[Callable[[Any], Any], ...]]:
    """For each term of a `dot_general`, how to cut its two factors out of the operands."""
    contracted, batch = equation.params["dimension_numbers"]
    shapes = [aval_of(var).shape for var in equation.invars]
    free = [
        [axis for axis in range(len(shape)) if axis not in (*contracted[side], *batch[side])]
        for side, shape in enumerate(shapes)
    ]

    def select(side: int, term: tuple[int, ...], operand: Any) -> Any:
        xp = np if isinstance(operand, np.ndarray | np.generic) else jnp
        operand = xp.reshape(operand, (*shapes[side], -1))
        chosen = {axis: slice(k, k + 1) for axis, k in zip(contracted[side], term, strict=True)}
        index = tuple(chosen.get(axis, slice(None)) for axis in range(len(shapes[side])))
        operand = xp.squeeze(tiles.cut(operand, index), tuple(chosen))
        ranks = np.argsort(np.argsort([*batch[side], *free[side], len(shapes[side])]))
        gap = len(batch[side]) + (len(free[0]) if side == 0 else 0)
        other = tuple(range(gap, gap + len(free[1 - side])))
        return xp.expand_dims(xp.transpose(operand, ranks.tolist()), other)

    terms = np.ndindex(*(shapes[0][axis] for axis in contracted[0]))
    return [tuple(functools.partial(select, side, term) for side in (0, 1)) for term in terms]


def total(terms: Sequence[Any]) -> Any:
    return functools.reduce(operator.add, terms)
