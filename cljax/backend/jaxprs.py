"""Look through a jaxpr and those nested in it, and replace equations."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn, Literal

Replacement = Callable[..., Sequence[Array]]
Rule = Callable[[JaxprEqn], Replacement | None]


def _is_jaxpr(value: object) -> bool:
    return isinstance(value, Jaxpr | ClosedJaxpr)


def _nested(jaxpr: Any) -> Iterator[Any]:
    yield jaxpr
    for equation in jaxpr.eqns:
        for inner in filter(_is_jaxpr, jax.tree.leaves(dict(equation.params))):
            yield from _nested(inner)


def equations(
    jaxpr: Any, is_opaque: Callable[[JaxprEqn], bool] = lambda _: False
) -> Iterator[JaxprEqn]:
    """All but the opaque ones, and those nested in them."""
    for equation in itertools.filterfalse(is_opaque, jaxpr.eqns):
        yield equation
        for inner in filter(_is_jaxpr, jax.tree.leaves(dict(equation.params))):
            yield from equations(inner, is_opaque)


def primitives(closed: ClosedJaxpr) -> set[str]:
    return {equation.primitive.name for equation in equations(closed)}


def constants(closed: ClosedJaxpr) -> list[np.ndarray]:
    """Every number that is built in. A PRNG key counts as its words."""
    found = []
    for jaxpr in _nested(closed):
        operands = [var for equation in jaxpr.eqns for var in equation.invars]
        operands += getattr(jaxpr, "jaxpr", jaxpr).outvars
        found += [var.val for var in operands if isinstance(var, Literal)]
        found += getattr(jaxpr, "consts", ())
    return [np.asarray(jax.random.key_data(c) if is_key(c) else c) for c in found]


def is_key(value: object) -> bool:
    return isinstance(value, jax.Array) and jnp.issubdtype(value.dtype, jax.dtypes.prng_key)


def rewritten(jaxpr: Any, rule: Rule) -> Any:
    """`jaxpr` with each equation that `rule` gives a function for replaced by a call of it.

    Where nothing is replaced, the very same object comes back.
    """
    if not any(map(rule, equations(jaxpr))):
        return jaxpr
    if (inner := getattr(jaxpr, "jaxpr", jaxpr)) is not jaxpr:
        return jaxpr.replace(jaxpr=rewritten(inner, rule))
    return jaxpr.replace(eqns=[_replaced(equation, rule) for equation in jaxpr.eqns])


def _replaced(equation: JaxprEqn, rule: Rule) -> JaxprEqn:
    if (replacement := rule(equation)) is None:
        params = {
            name: jax.tree.map(lambda v: rewritten(v, rule) if _is_jaxpr(v) else v, value)
            if any(map(_is_jaxpr, jax.tree.leaves(value)))
            else value
            for name, value in equation.params.items()
        }
        return equation.replace(params=params)
    (call,) = jax.make_jaxpr(jax.jit(replacement))(*(var.aval for var in equation.invars)).eqns
    return call.replace(invars=equation.invars, outvars=equation.outvars)


def evaluated(closed: ClosedJaxpr, *arguments: Any) -> list[Array]:
    return jax.core.eval_jaxpr(closed.jaxpr, closed.consts, *jax.tree.leaves(arguments))


def staged(closed: ClosedJaxpr, fixed: int) -> tuple[Replacement, Replacement]:
    """Two functions. The first takes the first `fixed` arguments, and does what needs no others.

    The second takes its results and then all arguments. It repeats an equation that makes an array
    larger, which is cheaper than to read its result, and those that follow from it. A scatter-add
    ends that chain, since XLA cannot fuse it.
    """
    jaxpr, early, late = closed.jaxpr, [], []
    given = dict(zip(jaxpr.constvars, closed.consts, strict=True))
    known = {*given, *jaxpr.invars[:fixed]}
    kept = set(known)
    for equation in jaxpr.eqns:
        inputs = {var for var in equation.invars if not isinstance(var, Literal)}
        if is_known := inputs <= known and not equation.effects:
            early.append(equation)
            known.update(equation.outvars)
        is_small = inputs <= kept and _size(equation.outvars) <= _size(equation.invars)
        if is_known and (is_small or equation.primitive.name == "scatter-add"):
            kept.update(equation.outvars)
        else:
            late.append(equation)
    wanted = {*map(id, jaxpr.outvars), *(id(var) for equation in late for var in equation.invars)}
    handed = [v for equation in early for v in equation.outvars if v in kept and id(v) in wanted]

    def stage(inputs: Sequence[Any], equations: list[JaxprEqn], outputs: Any) -> Replacement:
        def run(*arguments: Array) -> list[Array]:
            values = given | dict(zip(inputs, arguments, strict=True))
            for equation in equations:
                _evaluate(equation, values)
            return _read(outputs, values)

        return run

    return (
        stage(jaxpr.invars[:fixed], early, handed),
        stage([*handed, *jaxpr.invars], late, jaxpr.outvars),
    )


def _size(variables: Sequence[Any]) -> int:
    return max((var.aval.size for var in variables), default=1)


def _read(variables: Sequence[Any], values: dict[Any, Any]) -> list[Any]:
    return [var.val if isinstance(var, Literal) else values[var] for var in variables]


def _evaluate(equation: JaxprEqn, values: dict[Any, Any]) -> None:
    primitive = equation.primitive
    params = primitive.get_bind_params(equation.params)
    results = primitive.bind(*_read(equation.invars, values), **params)
    results = results if primitive.multiple_results else [results]
    values.update(zip(equation.outvars, results, strict=True))
