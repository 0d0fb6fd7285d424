"""Which derivatives of a frozen function JAX can take."""

import functools
from collections.abc import Callable

import jax
import numpy as np
from jax import Array
from jax.extend.core import ClosedJaxpr, JaxprEqn, Literal

from cljax import spaces
from cljax.backend import jaxprs
from cljax.common.inputs import Params
from cljax.theory.freezing import Frozen

_Function = Callable[[Array, Params], Array]

# Primitives that have all derivatives, and no jump, cut or rule of the user's.
_SMOOTH = {
    *("add", "add_any", "sub", "mul", "div", "neg", "integer_pow", "square", "dot_general"),
    *("exp", "cos", "sin", "tan", "cosh", "sinh", "tanh", "reduce_sum", "reduce_prod", "cumsum"),
    *("broadcast_in_dim", "reshape", "squeeze", "transpose", "rev", "copy", "select_n", "gather"),
    *("slice", "split", "dynamic_slice", "concatenate", "stack", "unstack", "tile", "pad", "jit"),
}
_COMPLEX = (np.dtype(np.complex64), np.dtype(np.complex128))
_CUT = {"log", "log1p", "sqrt", "rsqrt", "pow"}
_PIECEWISE = {"real", "imag", "abs", "conj", "sign", "lt", "le", "gt", "ge", "max", "min", "sort"}


def _scaled_parts(function: Frozen) -> set[int]:
    """The ids of `real` and `imag` equations by which JAX 0.12 combines z with a real number."""
    every = list(jaxprs.equations(function.jaxpr))
    joined = {id(var) for e in every if e.primitive.name == "complex" for var in e.invars}
    scalings = (e for e in every if e.primitive.name in ("mul", "div", "add", "sub", "neg"))
    scaled = {id(var) for e in scalings if id(e.outvars[0]) in joined for var in e.invars}
    parts, used = (e for e in every if e.primitive.name in ("real", "imag")), scaled | joined
    return {id(e) for e in parts if id(e.outvars[0]) in used}


def _has_our_rule(equation: JaxprEqn) -> bool:
    """Plaquettes, inverses and determinants are rational, and their derivatives are tested."""
    if equation.primitive.name != "custom_jvp_call":
        return False
    return spaces.__path__[0] in equation.params["call_jaxpr"].jaxpr.debug_info.func_src_info


@functools.lru_cache(maxsize=16)
def _on_complex_numbers(function: Frozen) -> set[str]:
    harmless = _scaled_parts(function)
    return {
        equation.primitive.name
        for equation in jaxprs.equations(function.jaxpr, _has_our_rule)
        if any(getattr(var.aval, "dtype", None) in _COMPLEX for var in equation.invars)
        and id(equation) not in harmless
        and not (
            equation.primitive.name == "convert_element_type"
            and equation.params["new_dtype"].kind == "c"
        )
    }


def is_plainly_smooth(function: Frozen) -> bool:
    """Whether its code alone shows that it is meromorphic, and that JAX's derivative is right."""
    return _on_complex_numbers(function) <= _SMOOTH


@functools.lru_cache(maxsize=64)
def is_plainly_entire(function: Frozen) -> bool:
    """Whether its code alone shows that it has no pole or cut."""

    def may_have_pole(equation: JaxprEqn) -> bool:
        name = equation.primitive.name
        if name == "div":
            return not isinstance(equation.invars[1], Literal)
        return name in ("tan", "tanh") or (name == "integer_pow" and equation.params["y"] < 0)

    equations = jaxprs.equations(function.jaxpr)
    return is_plainly_smooth(function) and not any(map(may_have_pole, equations))


def is_plainly_differentiable(function: Frozen) -> bool:
    return _on_complex_numbers(function) <= _SMOOTH | _CUT


@functools.lru_cache(maxsize=64)
def is_piecewise(function: Frozen) -> bool:
    """Whether its code takes z apart or compares it, so that it may jump anywhere."""
    harmless = _scaled_parts(function)

    def takes_apart(equation: JaxprEqn) -> bool:
        name = equation.primitive.name
        if name in _PIECEWISE and id(equation) not in harmless:
            return any(var.aval.dtype in _COMPLEX for var in equation.invars)  # type: ignore[attr-defined]
        if name.startswith("custom_"):  # as in `det`, which pivots on its way to a smooth value
            return False
        bodies = (b for b in jax.tree.leaves(dict(equation.params)) if hasattr(b, "eqns"))
        return any(takes_apart(inner) for body in bodies for inner in body.eqns)

    jaxpr = function.jaxpr.jaxpr
    of_z = {jaxpr.invars[0]}
    for equation in jaxpr.eqns:
        if any(not isinstance(var, Literal) and var in of_z for var in equation.invars):
            if takes_apart(equation):
                return True
            of_z.update(equation.outvars)
    return False


def gradient_trace(function: Frozen) -> ClosedJaxpr:
    return _traced(function, jax.grad(function, holomorphic=True))


def forward_trace(function: Frozen, order: int, *, of_gradient: bool = False) -> ClosedJaxpr | None:
    """The jaxpr of `order` forward derivatives, or None if JAX has no rule for one of them."""
    derivative = jax.grad(function, holomorphic=True) if of_gradient else function
    for _ in range(order):
        derivative = _forward(derivative)
    try:
        closed = _traced(function, derivative)
    except (ValueError, TypeError, NotImplementedError):
        return None
    # A `custom_vjp` traces forwards, and fails only when it is compiled.
    return None if "custom_lin" in jaxprs.primitives(closed) else closed


def _forward(function: _Function) -> _Function:
    return lambda z, p: jax.jvp(lambda w: function(w, p), (z,), (z,))[1]


def _traced(function: Frozen, derivative: _Function) -> ClosedJaxpr:
    z, *values = function.jaxpr.in_avals
    params = dict(zip(function.inputs, values, strict=True))
    return jax.make_jaxpr(lambda z, p: derivative(z, p))(z, params)
