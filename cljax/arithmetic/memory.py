"""What is written to memory, and what is left to XLA to fuse with its users.

A CPU loop has one output, and XLA copies a value that looks cheap into every loop that uses it.
On a field the passes over memory set the pace. So a stored pair is one complex array, which takes
one pass, and it is split into its parts only where those are used.
"""

from dataclasses import replace

import numpy as np
from jax.core import ShapedArray
from jax.extend.core import JaxprEqn

from cljax.arithmetic import batching, tiles
from cljax.arithmetic.batching import aval_of
from cljax.arithmetic.pairs import Pair
from cljax.arithmetic.values import Value, is_complex, is_trifling, join

# These only look elements up.
VIEWS = {
    *("broadcast_in_dim", "reshape", "squeeze", "transpose", "rev", "copy", "slice", "split"),
    *("unstack", "tile", "gather"),
}
_BRANCHING = {"concatenate", "pad"}  # inside a fused loop they would stop vectorisation


def stored(value: Value, aval: ShapedArray) -> Value:
    """Computed once. A complex value that is no pair has been already."""
    if is_trifling(value) or isinstance(value, np.ndarray):
        return value
    if not isinstance(value, Pair):
        return value if is_complex(value) else batching.stored(value)
    if value.re is None or value.im is None:
        return value.map(batching.stored)
    array = join(value, aval)
    return tiles.stored(array) if tiles.suit(array) else batching.stored(array)


def laid_out(value: Value) -> Value:
    """A field from outside, or from a lookup of sites, in the order that suits its readers."""
    return tiles.stored(value) if tiles.suit(value) else value


def is_view_of_stored(equation: JaxprEqn, args: list[Value]) -> bool:
    return equation.primitive.name in VIEWS and not isinstance(args[0], Pair | np.ndarray)


def before(equation: JaxprEqn, args: list[Value]) -> list[Value]:
    """The operands, of which those are stored that are read many times or out of order."""
    name, avals = equation.primitive.name, list(map(aval_of, equation.invars))
    if name in ("gather", "dot_general"):
        return list(map(stored, args, avals))
    if name == "broadcast_in_dim" or (
        name in ("add", "sub", "mul", "div") and is_complex(avals[0])
    ):
        size = aval_of(equation.outvars[0]).size
        return [stored(a, b) if b.size < size else a for a, b in zip(args, avals, strict=True)]
    return args


def after(equation: JaxprEqn, args: list[Value], result: Value, aval: ShapedArray) -> Value:
    name = equation.primitive.name
    if name == "gather" and 0 in equation.params["dimension_numbers"].start_index_map:
        result = laid_out(result)
    if not isinstance(result, Pair):
        return batching.stored(result) if name in _BRANCHING else result
    if name in _BRANCHING:
        return stored(result, aval)
    return replace(result, is_costly=name == "dot_general" or any(map(_is_costly, args)))


def for_many_users(value: Value, aval: ShapedArray) -> Value:
    return stored(value, aval) if _is_costly(value) else value


def _is_costly(value: Value) -> bool:
    return isinstance(value, Pair) and value.is_costly
