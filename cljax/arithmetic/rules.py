"""What each complex primitive does to pairs."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.core import ShapedArray
from jax.extend.core import JaxprEqn, Literal

from cljax.arithmetic import batching, pairs
from cljax.arithmetic.batching import aval_of
from cljax.arithmetic.memory import VIEWS
from cljax.arithmetic.pairs import Pair, Part
from cljax.arithmetic.values import (
    Value,
    filled,
    is_complex,
    real_dtype,
    split,
    unless_zero,
    width,
)

_UNARY = {
    name: getattr(pairs, name)
    for name in ("conj", "exp", "log", "sqrt", "cos", "sin", "tan", "cosh", "sinh", "tanh")
}
_ARITHMETIC: dict[str, Callable[..., Pair]] = {
    "add": operator.add,
    "add_any": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "neg": operator.neg,
}
# These only move or add elements, so they act on each part alone.
_LINEAR = {
    *VIEWS,
    *("select_n", "dynamic_slice", "dynamic_update_slice", "concatenate", "stack"),
    *("pad", "reduce_sum", "cumsum"),
}
_CONVERSIONS = {"real", "imag", "complex", "conj", "convert_element_type"}


def rounds_as_jax(equation: JaxprEqn) -> bool:
    """Whether the rule for an equation does the same real operations as JAX."""
    name = equation.primitive.name
    if name == "div":  # XLA too multiplies by the reciprocal of a constant
        return isinstance(equation.invars[1], Literal)
    return name in _ARITHMETIC or name in _LINEAR or name in _CONVERSIONS


def on_pairs(equation: JaxprEqn, args: list[Any]) -> list[Value] | None:
    """The results of an equation whose complex operands are pairs, or None if it has no rule."""
    name = equation.primitive.name
    if name in ("real", "imag"):
        return [filled(args[0].re if name == "real" else args[0].im, aval_of(equation.outvars[0]))]
    if not equation.outvars or not is_complex(out := aval_of(equation.outvars[0])):
        return None
    if _is_linear(equation):
        return _part_by_part(equation, args)
    if name == "complex":
        return [Pair(*args)]
    if name == "convert_element_type":
        value = args[0] if isinstance(args[0], Pair) else Pair(args[0], None)
        return [value.map(lambda part: part.astype(real_dtype(out)))]
    result = _arithmetic(equation, args) if all(isinstance(arg, Pair) for arg in args) else None
    return None if result is None else [result]


def shifted(value: Value, aval: ShapedArray, sources: np.ndarray) -> Value:
    """A stored value's elements, looked up at the flat indices `sources`."""

    def moved(part: Part) -> Array:
        rows = jnp.reshape(filled(part, aval), (aval.size, -1))
        return rows.at[sources.ravel()].get(mode="promise_in_bounds").reshape(*sources.shape, -1)

    return value.map(moved) if isinstance(value, Pair) else moved(value)


def _is_linear(equation: JaxprEqn) -> bool:
    fill = equation.params.get("fill_value")  # a gather would write it into both parts
    return equation.primitive.name in _LINEAR and (not fill or np.isnan(fill))


def _part_by_part(equation: JaxprEqn, args: list[Value]) -> list[Value]:
    def on(part: str) -> list[Part]:
        if all(getattr(arg, part) is None for arg in args if isinstance(arg, Pair)):
            return [None] * len(equation.outvars)
        operands = [
            filled(getattr(arg, part), aval_of(var)) if isinstance(arg, Pair) else arg
            for arg, var in zip(args, equation.invars, strict=True)
        ]
        return batching.bind(equation, operands)

    return [Pair(re, im) for re, im in zip(on("re"), on("im"), strict=True)]


def is_short_contraction(equation: JaxprEqn) -> bool:
    return (
        equation.primitive.name == "dot_general"
        and all(is_complex(aval_of(var)) for var in equation.invars)
        and 0 < batching.contraction_length(equation) <= batching.UNROLLED_TERMS
    )


def contracted(equation: JaxprEqn, args: list[Value]) -> Pair:
    """As a sum of products, which vectorises over walkers, and leaves out a constant's zeros."""

    def factor(select: Callable[[Any], Any], operand: Value, aval: ShapedArray) -> Any:
        if isinstance(operand, Pair):
            return operand.map(lambda part: unless_zero(select(filled(part, aval))))
        return split(select(filled(operand, aval)))

    avals, selectors = list(map(aval_of, equation.invars)), batching.term_selectors(equation)
    return batching.total([operator.mul(*map(factor, s, args, avals)) for s in selectors])


def _by_shared_matrix(equation: JaxprEqn, matrix: Pair, operand: Pair) -> Pair:
    """A long contraction as real matrix products, which take half the time of a complex one."""
    (left, right), params = map(aval_of, equation.invars), equation.params

    def times(a: Part, b: Part) -> Part:
        if a is None or b is None:
            return None
        a, b = filled(a, left).reshape(left.shape), filled(b, right, width(operand))
        return lax.dot_general(a, b, params["dimension_numbers"], params["precision"])

    return Pair(
        pairs.minus(times(matrix.re, operand.re), times(matrix.im, operand.im)),
        pairs.plus(times(matrix.re, operand.im), times(matrix.im, operand.re)),
    )


def _arithmetic(equation: JaxprEqn, args: list[Pair]) -> Pair | None:
    name, params, out = equation.primitive.name, equation.params, aval_of(equation.outvars[0])
    dtype = real_dtype(out)
    is_shared_scalar = [
        width(arg) == 1 and not aval_of(var).shape
        for arg, var in zip(args, equation.invars, strict=True)
    ]
    if name in ("add", "sub") and sum(is_shared_scalar) == 1:
        terms = (args[0], args[1] if name == "add" else -args[1])
        return replace(terms[0] + terms[1], terms=terms)
    if name == "dot_general" and width(args[0]) == 1 < width(args[1]):
        return _by_shared_matrix(equation, *args)
    if name in _ARITHMETIC:
        return _ARITHMETIC[name](*args)
    if name in _UNARY:
        return _UNARY[name](args[0], dtype)
    if name == "div":
        return args[0] * pairs.reciprocal(args[1], dtype)
    if name in ("integer_pow", "square"):
        return pairs.integer_power(args[0], params.get("y", 2), dtype)
    if name == "pow":
        return pairs.power(args[0], args[1], dtype)
    return None
