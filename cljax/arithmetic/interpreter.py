"""Walk a jaxpr, and evaluate each complex equation on pairs where that means the same.

Every other equation runs as JAX's own, so every function works.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.extend.core import JaxprEqn, Literal, Var

from cljax.arithmetic import batching, faithful, rules, shifts
from cljax.arithmetic.batching import aval_of
from cljax.arithmetic.plan import Need, Plan, Step, plan
from cljax.arithmetic.values import Value, constant, is_complex, join, split, width
from cljax.backend.callbacks import vectorisable


def over_walkers(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `jax.vmap(function, in_axes=-1, out_axes=-1)`, in real arithmetic."""

    def evaluate(*args: Any) -> Any:
        leaves = list(map(jnp.asarray, jax.tree.leaves(args)))
        one = jax.tree.map(lambda array: jax.ShapeDtypeStruct(array.shape[:-1], array.dtype), args)
        closed, shapes = jax.make_jaxpr(lambda *a: function(*a), return_shape=True)(*one)
        outputs = _run(plan(vectorisable(closed), [Need.VALUE] * len(closed.out_avals)), leaves)
        joined = [
            batching.spread(join(output, aval), aval.shape, batching.width(leaves))
            for output, aval in zip(outputs, closed.out_avals, strict=True)
        ]
        return jax.tree.unflatten(jax.tree.structure(shapes), joined)

    return evaluate


def _run(planned: Plan, inputs: Sequence[Value]) -> list[Value]:
    """The outputs of a jaxpr. Those that its plan does not need may be None."""
    jaxpr = planned.jaxpr
    values = dict(zip(jaxpr.invars, inputs, strict=True))
    for var, const in zip(jaxpr.constvars, planned.consts, strict=True):
        values[var] = constant(const, aval_of(var))

    def read(var: Var | Literal) -> Any:
        return constant(var.val, aval_of(var)) if isinstance(var, Literal) else values.get(var)

    for step in planned.steps:
        results = _apply(step, list(map(read, step.equation.invars)))
        values.update(zip(step.equation.outvars, results, strict=True))
    return list(map(read, jaxpr.outvars))


def _apply(step: Step, args: list[Value]) -> Sequence[Value]:
    equation = step.equation
    if step.inner is not None:
        return _call(step.inner, args)
    is_shared = all(width(arg) == 1 for arg in args)
    if step.feeds_cut:
        return _native(equation, args) if is_shared else _faithfully(equation, args)
    # Parameters alone cost nothing per walker, and may become an index: √4 must not be 1.999….
    if is_shared and not rules.rounds_as_jax(equation):
        return _native(equation, args)
    operands = [
        split(arg, keep_zeros=need is Need.SIGNED_ZEROS)
        for arg, need in zip(args, step.operand_needs, strict=True)
    ]
    return rules.on_pairs(equation, operands) or _native(equation, args)


def _call(inner: Plan, args: list[Value]) -> Sequence[Value]:
    sources = shifts.sources(inner.jaxpr)
    if sources is not None and is_complex(aval := aval_of(inner.jaxpr.invars[0])):
        (arg,) = args
        if width(arg) > 1:
            return [rules.shifted(split(arg), aval, sources)]
    return _run(inner, args)


def _faithfully(equation: JaxprEqn, args: list[Value]) -> Sequence[Value]:
    function, aval = faithful.FUNCTIONS.get(equation.primitive.name), aval_of(equation.invars[0])
    if function is None or not is_complex(aval):
        return _native(equation, args)
    z = join(args[0], aval)
    return [function(lax.real(z), lax.imag(z))]


def _native(equation: JaxprEqn, args: list[Value]) -> Sequence[Value]:
    arrays = [join(arg, aval_of(var)) for arg, var in zip(args, equation.invars, strict=True)]
    return batching.bind(equation, arrays)
