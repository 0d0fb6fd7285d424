"""Random compositions of primitives that end in a cut, and their comparison with JAX."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np

from cljax.arithmetic import over_walkers

UNARY = [
    *("-{}", "1 - {}", "{} - 3", "2 + {}", "2 * {}", "-4 * {}", "{} / 2", "{} / -2", "1 / {}"),
    *("1j * {} * 1j", "-1j * {}", "{} ** 2", "{} ** 3", "{} ** -2", "conj({})", "{}.real + 0j"),
    *("cos({})", "sin({})", "exp({})", "cosh({})", "sinh({})", "tanh({})", "tan({})"),
    *("jit(negative)({})", "checkpoint(cos)({})", "sum({} * array([1, -2]))"),
]
BINARY = [
    *("{} + {}", "{} - {}", "{} * {}", "{} / {}", "where(z.real > 0, {}, {})"),
    *("stack([{}, {}]) @ array([-1, 2 + 0j])", "roll(stack([{}, {}]), 1)[0]"),
]
CUTS = [
    *(
        "log({})",
        "sqrt({})",
        "{} ** 1.5",
        "{} ** a",
        "{} ** z",
        "log1p({})",
        "rsqrt({})",
        "angle({}) + 0j",
    ),
    *("arcsin({})", "arccos({})", "arctan({})", "arcsinh({})", "arccosh({})", "arctanh({})"),
    "cond(z.real > 0, log, sqrt, {})",
]
_NAMES = vars(jnp) | {"jit": jax.jit, "checkpoint": jax.checkpoint}
_NAMES |= {"rsqrt": jax.lax.rsqrt, "cond": jax.lax.cond}

# Both axes, on them with either zero and just beside them. Short mantissas keep products exact.
_AXES = list(itertools.product([-2.75, -0.625, 0.375, 1.75], [0.0, -0.0, 2.0**-30, -(2.0**-30)]))
POINTS = np.array([complex(x, y) for x, y in _AXES] + [complex(y, x) for x, y in _AXES])
PARAMETERS = np.array([2.25, -1.25, 1.5j])


def expression(choose, leaves, depth=3):
    """Source code of a function of z and a. `choose` picks one item of a list."""

    def operand(depth):
        if depth == 0:
            return choose(leaves)
        return filled(choose(choose([UNARY, UNARY, BINARY, CUTS])), depth - 1)

    def filled(form, depth):
        return form.format(*(f"({operand(depth)})" for _ in range(form.count("{}"))))

    return f"z * ({filled(choose(CUTS), choose(range(depth + 1)))})"


def disagreements(source):
    """The (z, a) at which the value or the gradient is that of neither jitted nor eager JAX."""

    def function(z, a):
        value, pullback = jax.vjp(lambda z: eval(source, _NAMES | {"z": z, "a": a}), z)
        return jnp.stack([value, pullback(jnp.ones_like(value))[0]])

    fast = jax.jit(lambda z, a: over_walkers(lambda w: function(w, a))(z))
    eager = jax.vmap(function, in_axes=(0, None), out_axes=-1)
    jitted, points = jax.jit(eager), []
    for a in PARAMETERS:
        found, expected = np.asarray(fast(POINTS, a)), np.asarray(jitted(POINTS, a))
        wrong = _differs(found, expected)
        for nudge in 1 + 1e-13 * np.arange(1, 17):  # in z / z, rounding alone picks the side
            nudged = (POINTS.view(float) * nudge).view(complex)
            wrong &= ~_differs(jitted(nudged, a), expected).any(axis=0)
        if wrong.any():
            wrong &= _differs(found, eager(jnp.asarray(POINTS), jnp.asarray(a)))
        points += [(z, a) for z in POINTS[wrong.any(axis=0)]]
    return points


def _differs(found, expected):
    """The wrong side of a cut is far off. At a pole or an overflow, no value is expected."""
    expected = np.asarray(expected)
    is_regular = (np.abs(expected) < 1e6).all(axis=0)
    return is_regular & ~np.isclose(found, expected, rtol=1e-5, atol=1e-5)
