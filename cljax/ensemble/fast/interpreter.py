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

from cljax.ensemble.fast import pairs
from cljax.ensemble.fast.pairs import Pair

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


def on_pairs(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` of one walker's arrays, with the same result from real arithmetic.

    What it closes over, such as the parameters, is taken to be the same for all walkers.
    """

    def evaluate(*args: Any) -> Any:
        closed, shapes = jax.make_jaxpr(lambda *a: function(*a), return_shape=True)(*args)
        inputs = [_split(leaf) for leaf in jax.tree.leaves(args)]
        outputs = _run(closed, inputs, [True] * len(inputs))
        joined = map(_join, outputs, closed.out_avals)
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


def _filled(part: Any, aval: Any) -> Any:
    if part is None:
        return jnp.zeros(aval.shape, _real_dtype(aval))
    return part if jnp.shape(part) == aval.shape else jnp.broadcast_to(part, aval.shape)


def _join(value: Any, aval: Any) -> Any:
    if not isinstance(value, Pair):
        return value
    return lax.complex(_filled(value.re, aval), _filled(value.im, aval))


def _run(closed: Any, inputs: Sequence[Any], varying_inputs: Sequence[bool]) -> list[Any]:
    jaxpr = closed.jaxpr
    values = dict(zip(jaxpr.constvars, map(_split, closed.consts), strict=True))
    values.update(zip(jaxpr.invars, inputs, strict=True))
    varying = {var for var, flag in zip(jaxpr.invars, varying_inputs, strict=True) if flag}

    def read(var: Any) -> Any:
        if isinstance(var, Literal):
            return _split(np.asarray(var.val, var.aval.dtype))  # type: ignore[attr-defined]
        return values[var]

    for equation in _needed(jaxpr):
        flags = [not isinstance(var, Literal) and var in varying for var in equation.invars]
        results = _apply(equation, [read(var) for var in equation.invars], flags)
        values.update(zip(equation.outvars, results, strict=True))
        if any(flags):
            varying.update(equation.outvars)
    return [read(var) for var in jaxpr.outvars]


def _needed(jaxpr: Any) -> list[Any]:
    """The equations that feed an output. A gradient leaves many that do not."""
    live = {var for var in jaxpr.outvars if not isinstance(var, Literal)}
    needed = []
    for equation in reversed(jaxpr.eqns):
        if equation.effects or live.intersection(equation.outvars):
            needed.append(equation)
            live.update(var for var in equation.invars if not isinstance(var, Literal))
    return needed[::-1]


def _apply(equation: Any, args: list[Any], varying: list[bool]) -> list[Any]:
    name, params = equation.primitive.name, equation.params
    avals = [var.aval for var in equation.invars]
    if name in _CALLS:
        return _run(params.get("jaxpr") or params["call_jaxpr"], args, varying)
    if name in _LINEAR and _is_complex(equation.outvars[0].aval):
        return _part_by_part(equation, args, avals)
    if len(equation.outvars) == 1 and (result := _rule(equation, args, varying)) is not None:
        return [result]
    return list(map(_split, _bind(equation, list(map(_join, args, avals)))))


def _bind(equation: Any, args: list[Any]) -> list[Any]:
    result = equation.primitive.bind(*args, **equation.params)
    return list(result) if equation.primitive.multiple_results else [result]


def _part_by_part(equation: Any, args: list[Any], avals: list[Any]) -> list[Pair]:
    def on(part: str) -> list[Any]:
        if all(getattr(arg, part) is None for arg in args if isinstance(arg, Pair)):
            return [None] * len(equation.outvars)
        operands = [
            _filled(getattr(arg, part), aval) if isinstance(arg, Pair) else arg
            for arg, aval in zip(args, avals, strict=True)
        ]
        return _bind(equation, operands)

    return [Pair(re, im) for re, im in zip(on("re"), on("im"), strict=True)]


def _rule(equation: Any, args: list[Any], varying: list[bool]) -> Any:
    """The result of one equation, or None if there is no rule for it."""
    name, params, out = equation.primitive.name, equation.params, equation.outvars[0].aval
    if name in ("real", "imag"):
        return _filled(args[0].re if name == "real" else args[0].im, out)
    if not _is_complex(out):
        return None
    dtype = _real_dtype(out)
    if name == "complex":
        return Pair(*args)
    if name == "convert_element_type":
        parts = (args[0].re, args[0].im) if isinstance(args[0], Pair) else (args[0], None)
        return Pair(*(None if part is None else _cast(part, dtype) for part in parts))
    if not all(isinstance(arg, Pair) for arg in args):
        return None
    if name in ("add", "sub") and varying[0] != varying[1]:
        first, second = args[0], (args[1] if name == "add" else -args[1])
        is_scalar = not equation.invars[varying.index(False)].aval.shape
        return replace(first + second, terms=(first, second) if is_scalar else None)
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


def _cast(part: Any, dtype: np.dtype) -> Any:
    return part.astype(dtype) if hasattr(part, "astype") else np.asarray(part, dtype)
