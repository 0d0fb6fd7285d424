"""Sums of zero-padded pieces, as in the gradient of an action that takes u[mu] many times.

Padded one by one, each piece would cost two passes over the whole field. Here those in the same
place are added first.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax.core import ShapedArray
from jax.extend.core import JaxprEqn, Literal

from cljax.arithmetic import batching
from cljax.arithmetic.batching import aval_of
from cljax.arithmetic.memory import stored
from cljax.arithmetic.pairs import Pair
from cljax.arithmetic.values import Value, is_complex, is_trifling, join, split, width

_Padding = tuple[tuple[int, int], ...]  # for each axis, the zeros before and after


@dataclass(frozen=True)
class Patches:
    aval: ShapedArray
    pieces: dict[_Padding, Any]  # of pairs

    @classmethod
    def of(cls, value: Any, aval: ShapedArray) -> Self:
        return value if isinstance(value, cls) else cls(aval, {((0, 0),) * aval.ndim: split(value)})

    def __add__(self, other: Self) -> Self:
        pieces = dict(self.pieces)
        for padding, piece in other.pieces.items():
            pieces[padding] = pieces[padding] + piece if padding in pieces else piece
        return type(self)(self.aval, pieces)

    def whole(self) -> Value:
        parts = [self._padded(padding, piece) for padding, piece in self.pieces.items()]
        return stored(batching.total(parts), self.aval)

    def _padded(self, padding: _Padding, piece: Pair) -> Any:
        if not np.any(padding):
            return piece
        before, after = np.transpose(padding)
        aval = self.aval.update(shape=tuple((self.aval.shape - before - after).tolist()))
        array = batching.spread(join(stored(piece, aval), aval), aval.shape, width(piece))
        if any(size > 1 and any(ends) for size, ends in zip(aval.shape, padding, strict=True)):
            return split(batching.stored(jnp.pad(array, (*padding, (0, 0)))))
        # A single slice is selected instead, which has no branch, and so joins the sum's loop.
        places = jnp.indices((*self.aval.shape, 1), np.int32, sparse=True)
        is_inside = [places[axis] == before[axis] for axis in np.flatnonzero(before + after)]
        return Pair(array.real, array.imag).map(
            lambda part: jnp.where(math.prod(is_inside), part, 0)
        )


def patched(equation: JaxprEqn, args: list[Any]) -> Patches | None:
    """The result of an equation that makes patches, or adds something to them."""
    name = equation.primitive.name
    if name == "add_any" and any(isinstance(arg, Patches) for arg in args):
        first, second = (Patches.of(arg, aval_of(equation.outvars[0])) for arg in args)
        return first + second
    if name != "pad" or isinstance(args[0], Patches) or is_trifling(args[0]):
        return None
    aval, fill = aval_of(equation.outvars[0]), equation.invars[1]
    config = np.array(equation.params["padding_config"])
    is_plain = isinstance(fill, Literal) and not fill.val and config.min() >= 0
    if not (is_complex(aval) and is_plain) or config[:, 2].any():
        return None
    return Patches(aval, {tuple(map(tuple, config[:, :2].tolist())): split(args[0])})
