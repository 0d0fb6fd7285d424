"""Decide which equations of a jaxpr are needed, and which of them feed a branch cut.

On a cut the sign of a zero picks the side: log(−1 ± 0i) = ±iπ. Pairs drop zeros and regroup
sums, so whatever feeds a cut must be computed faithfully instead. In most drifts nothing does,
since the derivative of a logarithm has no cut.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import jax
from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn, Literal, Var

from cljax.arithmetic.batching import aval_of
from cljax.arithmetic.values import is_complex

_CALLS = {
    *("jit", "pjit", "closed_call", "custom_jvp_call", "custom_vjp_call"),
    *("checkpoint", "remat2"),
}
_COMPLEX_CUTS = {
    *("log", "log1p", "sqrt", "rsqrt", "cbrt", "pow"),
    *("asin", "acos", "atan", "asinh", "acosh", "atanh"),
    *("eig", "eigh", "schur", "svd", "qr", "geqrf", "hessenberg"),  # signs pick orders and phases
    *("pure_callback", "io_callback"),  # they may hold any function
}
_REAL_CUTS = {"atan2", "bitcast_convert_type"}  # in `jnp.angle`, `jnp.signbit` and `jnp.copysign`


class Need(IntEnum):
    """How much of a value its users rely on."""

    NOTHING = 0
    VALUE = 1
    SIGNED_ZEROS = 2


class Step(NamedTuple):
    """An equation to evaluate. If it is a call, `inner` is the plan of the jaxpr that it calls."""

    equation: JaxprEqn
    operand_needs: list[Need]
    feeds_cut: bool
    inner: "Plan | None"


class Plan(NamedTuple):
    """The steps that give a jaxpr's needed outputs, and what they need of its inputs."""

    jaxpr: Jaxpr
    consts: Sequence[jax.Array]
    steps: list[Step]
    input_needs: list[Need]


def plan(called: ClosedJaxpr | Jaxpr, output_needs: Sequence[Need]) -> Plan:
    """Carry the needs backwards from the outputs. A gradient leaves many equations unneeded."""
    jaxpr = called.jaxpr if isinstance(called, ClosedJaxpr) else called
    needs: dict[Var, Need] = {}

    def need_of(variables: Sequence[Var]) -> list[Need]:
        return [needs.get(var, Need.NOTHING) for var in variables]

    def require(variables: Sequence[Var | Literal], wanted: Sequence[Need]) -> None:
        for var, need in zip(variables, wanted, strict=True):
            if not isinstance(var, Literal):
                needs[var] = max(need, needs.get(var, Need.NOTHING))

    require(jaxpr.outvars, output_needs)
    steps = []
    for equation in reversed(jaxpr.eqns):
        results = need_of(equation.outvars)
        if not (equation.effects or any(results)):
            continue
        feeds_cut, inner = Need.SIGNED_ZEROS in results, None
        if equation.primitive.name in _CALLS:
            inner = plan(equation.params.get("jaxpr") or equation.params["call_jaxpr"], results)
        operand_needs = inner.input_needs if inner else _operand_needs(equation, feeds_cut)
        require(equation.invars, operand_needs)
        steps.append(Step(equation, operand_needs, feeds_cut, inner))
    return Plan(jaxpr, getattr(called, "consts", ()), steps[::-1], need_of(jaxpr.invars))


def _operand_needs(equation: JaxprEqn, feeds_cut: bool) -> list[Need]:
    need = Need.SIGNED_ZEROS if feeds_cut or _has_cut(equation) else Need.VALUE
    if equation.primitive.name == "pow" and not feeds_cut:
        return [need, Need.VALUE]  # only the base has a cut
    return [need] * len(equation.invars)


def _has_cut(equation: JaxprEqn) -> bool:
    """Whether an equation has a cut, itself or in the body of its loop or branches."""
    name = equation.primitive.name
    if name in _COMPLEX_CUTS:
        return any(is_complex(aval_of(var)) for var in equation.invars)
    bodies = [body for body in jax.tree.leaves(dict(equation.params)) if hasattr(body, "eqns")]
    return name in _REAL_CUTS or any(_has_cut(inner) for body in bodies for inner in body.eqns)
