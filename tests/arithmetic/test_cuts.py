"""The fast path takes JAX's side of every branch cut."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cljax
from cljax.arithmetic import faithful, over_walkers
from cljax.backend.scope import double_precision
from tests.arithmetic.expressions import POINTS, disagreements, expression


@pytest.mark.parametrize(
    "source",
    [
        "z**2 / 2 + sqrt(1 - a) * z",
        "log(1 - z) + z * log(1 - a)",
        "sqrt(-4 * z)",
        "(1 - z**2) ** 1.5",
        "log(-sqrt(z) ** 2)",
        "log(cos(z - a) - cos(z) - 3)",
        "log(z.real * complex(-1, -0.0))",
        "complex(-2, -0.0) ** z",
        "jit(log)(jit(lambda w: 1 - w)(z))",
    ],
)
def test_known_traps(source, x64):
    assert not disagreements(source)


@pytest.mark.parametrize("leaves", [["z", "z", "a"], ["a"]], ids=["walkers", "parameters"])
@settings(max_examples=12)
@given(data=st.data())
@pytest.mark.slow
def test_random_compositions(leaves, data):
    source = expression(lambda items: data.draw(st.sampled_from(items)), leaves, depth=2)
    with double_precision():
        assert not disagreements(source), source


@pytest.mark.parametrize("name", faithful.FUNCTIONS)
def test_faithful_functions_have_the_signs_of_jax(name, x64):
    found = jax.jit(lambda z: vars(faithful.FUNCTIONS[name](z.real, z.imag)))(POINTS)
    expected = np.asarray(jax.jit(getattr(jnp, name))(POINTS))
    np.testing.assert_array_equal(np.signbit(found["re"]), np.signbit(expected.real))
    np.testing.assert_array_equal(np.signbit(found["im"]), np.signbit(expected.imag))


def test_a_logarithm_that_the_gradient_drops_costs_no_complex_arithmetic(x64):
    action = jax.jit(lambda z: -jnp.log(1 + 0.5 * jnp.cos(z - 1j)))
    jaxpr = jax.make_jaxpr(over_walkers(jax.grad(action, holomorphic=True)))(POINTS)
    makers = {e.primitive.name for e in jaxpr.eqns if e.outvars[0].aval.dtype.kind == "c"}
    assert makers == {"complex"}


def test_a_run_takes_the_principal_root_of_a_parameter():
    model = cljax.Model(lambda z, p: z**2 / 2 + jnp.sqrt(1 - p["a"]) * z, {"z": lambda z, p: z})
    estimate = cljax.run(model, {"a": 2}, key=1, walkers=1024)["z"]
    assert estimate.mean == pytest.approx(-1j, abs=0.05)
