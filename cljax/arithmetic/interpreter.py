"""Walk a jaxpr, and evaluate each complex equation on pairs.

A primitive without a rule here runs as JAX's own, so every function works.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.core import Literal

from cljax.arithmetic import batching, pairs, shifts
from cljax.arithmetic.pairs import Pair

_UNARY = {
    name: getattr(pairs, name)
    for name in ("conj", "exp", "log", "cos", "sin", "tan", "cosh", "sinh", "tanh")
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
    *("broadcast_in_dim", "reshape", "squeeze", "transpose", "rev", "copy", "select_n"),
    *("slice", "split", "dynamic_slice", "dynamic_update_slice", "gather"),
    *("concatenate", "stack", "unstack", "tile", "pad", "reduce_sum", "cumsum"),
}
_CALLS = {"jit", "pjit", "closed_call", "custom_jvp_call", "custom_vjp_call"}


def over_walkers(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `jax.vmap(function, in_axes=-1, out_axes=-1)`, in real arithmetic."""

    def evaluate(*args: Any) -> Any:
        leaves = jax.tree.leaves(args)
        one = jax.tree.map(lambda array: jax.ShapeDtypeStruct(array.shape[:-1], array.dtype), args)
        closed, shapes = jax.make_jaxpr(lambda *a: function(*a), return_shape=True)(*one)
        outputs = _run(closed, list(map(_split, leaves)))
        joined = [
            batching.spread(_join(output, aval), aval.shape, batching.width(leaves))
            for output, aval in zip(outputs, closed.out_avals, strict=True)
        ]
        return jax.tree.unflatten(jax.tree.structure(shapes), joined)

    return evaluate


def _is_complex(aval: Any) -> bool:
    return jnp.issubdtype(aval.dtype, jnp.complexfloating)


def _real_dtype(aval: Any) -> np.dtype:
    return np.finfo(aval.dtype).dtype


def _split(value: Any) -> Any:
    if not jnp.iscomplexobj(value):
        return value
    if isinstance(value, jax.core.Tracer):
        return Pair(lax.real(value), lax.imag(value))
    value = np.asarray(value)
    return Pair(*(part if part.any() else None for part in (value.real, value.imag)))


def _width(value: Any) -> int:
    parts = (value.re, value.im) if isinstance(value, Pair) else (value,)
    return batching.width([part for part in parts if part is not None])


def _filled(part: Any, aval: Any, walkers: int | None = None) -> Any:
    """A part at its full shape, by default for as many walkers as it has."""
    if part is None:
        part = np.zeros((), _real_dtype(aval))
    walkers = walkers or batching.width([part])
    if not aval.shape and walkers == 1:
        return part.reshape(())
    return batching.spread(part, aval.shape, walkers)


def _join(value: Any, aval: Any) -> Any:
    if not isinstance(value, Pair):
        return value
    return lax.complex(*(_filled(part, aval, _width(value)) for part in (value.re, value.im)))


def _run(closed: Any, inputs: Sequence[Any]) -> list[Any]:
    jaxpr = closed.jaxpr
    values = dict(zip(jaxpr.constvars, map(_constant, closed.consts), strict=True))
    values.update(zip(jaxpr.invars, inputs, strict=True))

    def read(var: Any) -> Any:
        return _constant(np.asarray(var.val, var.aval.dtype)) if _is_literal(var) else values[var]

    for equation in _needed(jaxpr):
        results = _apply(equation, [read(var) for var in equation.invars])
        values.update(zip(equation.outvars, results, strict=True))
    return [read(var) for var in jaxpr.outvars]


def _is_literal(var: Any) -> bool:
    return isinstance(var, Literal)


def _constant(value: Any) -> Any:
    return _split(batching.shared(value if isinstance(value, jax.Array) else np.asarray(value)))


def _needed(jaxpr: Any) -> list[Any]:
    """The equations that feed an output. A gradient leaves many that do not."""
    live = {var for var in jaxpr.outvars if not _is_literal(var)}
    needed = []
    for equation in reversed(jaxpr.eqns):
        if equation.effects or live.intersection(equation.outvars):
            needed.append(equation)
            live.update(var for var in equation.invars if not _is_literal(var))
    return needed[::-1]


def _apply(equation: Any, args: list[Any]) -> list[Any]:
    name, params = equation.primitive.name, equation.params
    avals = [var.aval for var in equation.invars]
    if name in _CALLS:
        called = params.get("jaxpr") or params["call_jaxpr"]
        if (sources := shifts.sources(called.jaxpr)) is not None and isinstance(args[0], Pair):
            return [_shifted(args[0], avals[0], sources)]
        return _run(called, args)
    if name in _LINEAR and _is_complex(equation.outvars[0].aval):
        return _part_by_part(equation, args, avals)
    if len(equation.outvars) == 1 and (result := _rule(equation, args)) is not None:
        return [result]
    return list(map(_split, batching.bind(equation, list(map(_join, args, avals)))))


def _shifted(value: Pair, aval: Any, sources: np.ndarray) -> Pair:
    def moved(part: Any) -> Any:
        rows = jnp.reshape(batching.stored(_filled(part, aval)), (aval.size, -1))
        return rows.at[sources.ravel()].get(mode="promise_in_bounds").reshape(*sources.shape, -1)

    return value.map(moved)


def _part_by_part(equation: Any, args: list[Any], avals: list[Any]) -> list[Pair]:
    def on(part: str) -> list[Any]:
        if all(getattr(arg, part) is None for arg in args if isinstance(arg, Pair)):
            return [None] * len(equation.outvars)
        operands = [
            _filled(getattr(arg, part), aval) if isinstance(arg, Pair) else arg
            for arg, aval in zip(args, avals, strict=True)
        ]
        return batching.bind(equation, operands)

    return [Pair(re, im) for re, im in zip(on("re"), on("im"), strict=True)]


def _dot(equation: Any, args: list[Pair]) -> Pair:
    """A short contraction as a sum of products, which vectorises over walkers."""

    def factor(select: Callable[[Any], Any], operand: Pair, aval: Any) -> Pair:
        return operand.map(lambda part: select(_filled(part, aval)))

    avals, args = [var.aval for var in equation.invars], list(map(_stored, args))
    selectors = batching.term_selectors(equation)
    return _stored(batching.total([operator.mul(*map(factor, s, args, avals)) for s in selectors]))


def _stored(value: Pair) -> Pair:
    return value.map(batching.stored)


def _rule(equation: Any, args: list[Any]) -> Any:
    """The result of one equation, or None if there is no rule for it."""
    name, out = equation.primitive.name, equation.outvars[0].aval
    if name in ("real", "imag"):
        return _filled(args[0].re if name == "real" else args[0].im, out)
    if not _is_complex(out):
        return None
    if name == "complex":
        return Pair(*args)
    if name == "convert_element_type":
        value = args[0] if isinstance(args[0], Pair) else Pair(args[0], None)
        return value.map(lambda part: part.astype(_real_dtype(out)))
    return _arithmetic(equation, args) if all(isinstance(arg, Pair) for arg in args) else None


def _arithmetic(equation: Any, args: list[Pair]) -> Pair | None:
    name, params, out = equation.primitive.name, equation.params, equation.outvars[0].aval
    dtype = _real_dtype(out)
    if name in ("add", "sub", "mul", "div"):  # an operand that is broadcast is read many times
        sizes = [var.aval.size for var in equation.invars]
        args = [
            _stored(arg) if size < out.size else arg for arg, size in zip(args, sizes, strict=True)
        ]
    is_shared_scalar = [
        _width(arg) == 1 and not var.aval.shape
        for arg, var in zip(args, equation.invars, strict=True)
    ]
    if name in ("add", "sub") and sum(is_shared_scalar) == 1:
        terms = (args[0], args[1] if name == "add" else -args[1])
        return replace(terms[0] + terms[1], terms=terms)
    if (
        name == "dot_general"
        and 0 < batching.contraction_length(equation) <= batching.UNROLLED_TERMS
    ):
        return _dot(equation, args)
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
    if name == "sqrt":
        return pairs.power(args[0], Pair(np.asarray(0.5, dtype), None), dtype)
    return None
