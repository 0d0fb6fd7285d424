"""Walk a jaxpr, and evaluate each complex equation on pairs where that means the same.

Every other equation runs as JAX's own, so every function works.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.core import JaxprEqn, Literal, Var

from cljax.arithmetic import batching, faithful, memory, rules, shifts, tiles
from cljax.arithmetic.batching import aval_of
from cljax.arithmetic.pairs import Pair
from cljax.arithmetic.patches import Patches, patched
from cljax.arithmetic.plan import Need, Plan, Step, plan
from cljax.arithmetic.values import Value, constant, is_complex, is_trifling, join, split
from cljax.backend.callbacks import vectorisable
from cljax.backend.fusion import is_barrier


def over_walkers(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `jax.vmap(function, in_axes=-1, out_axes=-1)`, in real arithmetic."""

    def evaluate(*args: Any) -> Any:
        leaves = list(map(jnp.asarray, jax.tree.leaves(args)))
        one = jax.tree.map(lambda array: jax.ShapeDtypeStruct(array.shape[:-1], array.dtype), args)
        closed, shapes = jax.make_jaxpr(lambda *a: function(*a), return_shape=True)(*one)
        planned = plan(vectorisable(closed), [Need.VALUE] * len(closed.out_avals))
        outputs = _run(planned, list(map(memory.laid_out, leaves)))
        walkers = batching.width(leaves)
        joined = [
            batching.spread(join(memory.for_many_users(output, aval), aval), aval.shape, walkers)
            for output, aval in zip(outputs, closed.out_avals, strict=True)
        ]
        return jax.tree.unflatten(jax.tree.structure(shapes), joined)

    return evaluate


def _run(planned: Plan, inputs: Sequence[Value]) -> list[Value]:
    """The outputs of a jaxpr. Those that its plan does not need may be None."""
    jaxpr = planned.jaxpr
    values: dict[Any, Any] = dict(zip(jaxpr.invars, inputs, strict=True))
    for var, const in zip(jaxpr.constvars, planned.consts, strict=True):
        values[var] = constant(const, aval_of(var))

    def peek(var: Var | Literal) -> Any:
        return constant(var.val, aval_of(var)) if isinstance(var, Literal) else values.get(var)

    def read(var: Var | Literal) -> Any:
        if isinstance(value := peek(var), Patches):
            value = values[var] = value.whole()
        return value

    uses = [var for step in planned.steps for var in step.equation.invars] + list(jaxpr.outvars)
    users = Counter(var for var in uses if isinstance(var, Var))
    for step in planned.steps:
        equation = step.equation
        patches = None if step.feeds_cut else patched(equation, list(map(peek, equation.invars)))
        results: Sequence[Any] = (
            [patches] if patches else _apply(step, list(map(read, equation.invars)))
        )
        for var, value in zip(step.equation.outvars, results, strict=True):
            values[var] = memory.for_many_users(value, aval_of(var)) if users[var] > 1 else value
    return list(map(read, jaxpr.outvars))


def _apply(step: Step, args: list[Value]) -> Sequence[Value]:
    equation, avals = step.equation, list(map(aval_of, step.equation.outvars))
    if not (equation.effects or any(aval.size for aval in avals)):  # no rule need know of these
        return [constant(np.zeros(aval.shape), aval) for aval in avals]
    if is_barrier(equation) and isinstance(args[0], Pair) and not is_trifling(args[0]):
        return [memory.stored(args[0], avals[0])]
    if step.inner is not None:
        return _call(step.inner, args)
    args = memory.before(equation, args)
    if (view := tiles.looked_up(equation, args)) is not None:
        return [view]
    results = zip(_evaluate(step, args), avals, strict=True)
    return [memory.after(equation, args, value, aval) for value, aval in results]


def _evaluate(step: Step, args: list[Value]) -> Sequence[Value]:
    equation = step.equation
    is_shared = all(map(is_trifling, args))
    if step.feeds_cut:
        return _native(equation, args) if is_shared else _faithfully(equation, args)
    if memory.is_view_of_stored(equation, args):
        return _native(equation, args)
    if not is_shared and rules.is_short_contraction(equation):
        return [rules.contracted(equation, args)]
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
        if not is_trifling(arg):
            return [memory.laid_out(rules.shifted(memory.stored(arg, aval), aval, sources))]
    return _run(inner, args)


def _faithfully(equation: JaxprEqn, args: list[Value]) -> Sequence[Value]:
    function, aval = faithful.FUNCTIONS.get(equation.primitive.name), aval_of(equation.invars[0])
    if function is None or not is_complex(aval):
        return _native(equation, args, in_order=True)
    z = join(args[0], aval)
    return [function(lax.real(z), lax.imag(z))]


def _native(equation: JaxprEqn, args: list[Value], *, in_order: bool = False) -> Sequence[Value]:
    arrays = [join(arg, aval_of(var)) for arg, var in zip(args, equation.invars, strict=True)]
    return batching.bind(equation, arrays, in_order=in_order)
