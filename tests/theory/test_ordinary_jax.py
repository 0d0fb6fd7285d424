"""Actions as users write them are accepted, and run."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.special

import cljax
from cljax.theory.probes import probe
from tests.support import Z, assert_agrees, checks, evaluator

SQUARE = {"z2": lambda z, p: z**2}
FEW = {"key": 1, "walkers": 256, "dt": 0.05, "t_therm": 5, "t_measure": 20}


@pytest.mark.parametrize("period", [None, 2 * math.pi])
@pytest.mark.parametrize("slices", [8, 12])
@pytest.mark.slow
def test_an_ill_conditioned_determinant_is_holomorphic(slices, period, x64):
    hopping = np.eye(4) + 0.3 * (np.roll(np.eye(4), 1, 0) + np.roll(np.eye(4), -1, 0))

    def matrix(z):
        factors = [hopping * (1 + 0.5 * jnp.sin(row)) for row in z]
        return np.eye(4) + jnp.linalg.multi_dot(factors)

    model = cljax.Model(
        lambda z, p: -jnp.log(jnp.linalg.det(matrix(z))),
        {"G": lambda z, p: jnp.linalg.inv(matrix(z))},
        shape=(slices, 4),
        period=period,
    )
    traits = probe(evaluator(model))
    assert traits.is_smooth(np.arange(16))


@pytest.mark.parametrize(
    "observable",
    [
        lambda z, p: 1 / (jnp.exp(z) + 1),
        lambda z, p: 1 / jnp.cosh(z) ** 2,
        lambda z, p: jnp.tanh(5 * z),
        lambda z, p: jnp.exp(-(z**2)),
        lambda z, p: jnp.cos(40 * z) * jnp.exp(-(z**4)),
        lambda z, p: jnp.cos(z) ** 2 + jnp.sin(z) ** 2,
        lambda z, p: z / (jnp.exp(z) - 1),
        lambda z, p: z.real + 1j * z.imag,
    ],
)
def test_observables_that_overflow_or_cancel_far_out_are_holomorphic(observable, x64):
    traits = probe(evaluator(cljax.Model(lambda z, p: z**2, {"O": observable})))
    assert traits.is_smooth(np.arange(1))


@jax.custom_vjp
def backward_square(z):
    return z**2


backward_square.defvjp(lambda z: (z**2, z), lambda z, cotangent: (2 * z * cotangent,))


def test_a_check_that_lacks_a_derivative_says_so():
    observables = SQUARE | {
        "backward": lambda z, p: backward_square(z),
        "spectrum": lambda z, p: jnp.sum(jnp.linalg.eigvals(jnp.array([[z, 1], [2, -z]])) ** 2),
    }
    model = cljax.Model(lambda z, p: (1 + 0.3j) * backward_square(z) / 2, observables)
    result = cljax.run(model, **FEW)
    assert_agrees(result["z2"], 1 / (1 + 0.3j), error_below=0.04)
    assert result["spectrum"].mean == pytest.approx(2 * result["z2"].mean + 4)
    assert [checks(estimate) for estimate in result.values()] == [set(), *[{"derivative"}] * 2]
    assert result["backward"].verdict == "inconclusive"


def from_scipy(function, z):
    return jax.pure_callback(function, jax.ShapeDtypeStruct(z.shape, z.dtype), z)


@jax.custom_jvp
def log_gamma(z):
    return from_scipy(scipy.special.loggamma, z)


log_gamma.defjvp(lambda z, dz: (log_gamma(*z), from_scipy(scipy.special.psi, *z) * dz[0]))


@pytest.mark.slow
def test_a_callback_to_scipy_runs_in_double_precision():
    observables = {
        "ratio": lambda z, p: jnp.exp(log_gamma(z + 11) - log_gamma(z + 10)) - z,
        "z": lambda z, p: z,
    }
    model = cljax.Model(lambda z, p: z**2 / 2 + log_gamma(z + 10), observables)
    result = cljax.run(model, **FEW)
    assert result["ratio"].mean == pytest.approx(10, abs=1e-12)
    assert checks(result["ratio"]) == {"derivative"}
    x = np.linspace(-9.5, 8, 4001)
    exact = np.average(x, weights=np.exp(-(x**2) / 2) * scipy.special.rgamma(x + 10))
    assert_agrees(result["z"], exact, error_below=0.04)
    assert cljax.exact(model, observables=["z"])["z"] == pytest.approx(exact, rel=1e-6)


@pytest.mark.slow
def test_a_debug_callback_and_a_captured_key():
    key, seen = jax.random.key(3), []

    def action(z, p):
        jax.debug.callback(lambda _: seen.append(1), z)
        return (z - jax.random.normal(key)) ** 2 / 2

    result = cljax.run(cljax.Model(action, Z), **FEW | {"walkers": 32, "t_measure": 10})
    with jax.enable_x64(True):
        assert_agrees(result["z"], float(jax.random.normal(key)), error_below=0.15)
    assert seen
