"""One walker and one Langevin step, with the noise given."""

import jax.numpy as jnp
import numpy as np
import pytest

import cljax
from cljax.samplers.identities import langevin_operator
from cljax.samplers.langevin import Langevin
from cljax.samplers.sampler import Conditions, Walker
from cljax.theory.tracing import trace

pytestmark = pytest.mark.usefixtures("x64")
GAUSSIAN, SIGMA = cljax.models.gaussian(), {"sigma": 1 + 1j}


def langevin(model=GAUSSIAN, params=SIGMA, kernel=None, **options):
    traced = trace(model, params, kernel=kernel)
    at = Conditions(traced.arguments(params), *jnp.array([0.02, 0, 8**0.5]))
    return Langevin.from_settings(traced, cljax.Settings.from_options(options)), at


def force(z, *args, **options):
    sampler, at = langevin(*args, **options)
    return sampler.weight(Walker(jnp.array(z, complex)), at).force


def stepped(z, kick=None, noise=0.0, **options):
    sampler, at = langevin(**options)
    return sampler.step(Walker(jnp.array(z, complex), kick), jnp.float32(noise), at)[0]


def test_the_drift_is_not_conjugated():
    assert force(1 + 2j).drift == 1 - 3j


def test_euler_is_the_papers_step():
    expected = 1 + 2j + 0.02 * (1 - 3j) + (2 * 0.02) ** 0.5 * 0.7
    assert stepped(1 + 2j, noise=0.7, integrator="euler").z == pytest.approx(expected, abs=1e-7)


def test_leimkuhler_matthews_applies_each_noise_in_two_halves():
    assert stepped(0, kick=0.05, noise=0.7) == pytest.approx((0.05 + 0.07, 0.07), abs=1e-7)


def test_step_control_caps_the_push():
    moved = stepped(1e6, integrator="euler", step_control=True).z
    assert abs(moved - 1e6) == pytest.approx(2 * 0.04**0.5, rel=1e-5)


def test_a_kernel_is_transposed_and_brings_its_divergence():
    matrix = np.array([[1, 2j], [0.5, 1]])
    model = cljax.Model(lambda z, p: jnp.sum(z**2) / 2, {"z": lambda z, p: z}, shape=(2,))
    z, square = np.array([0.3 + 1j, -0.4]), matrix @ matrix.T
    assert force(z, model, {}, matrix).velocity == pytest.approx(-square @ z)
    found = force(z, model, {}, lambda z: z[0] * matrix).velocity
    assert found == pytest.approx(-(z[0] ** 2) * square @ z + 2 * z[0] * square[:, 0])


def test_the_langevin_operator():
    z = jnp.array(1 + 2j)
    (found,) = langevin_operator(GAUSSIAN.domain, lambda w: [w**3], z, force(z), jnp.ones(()))
    assert found == pytest.approx(6 * z + (1 - 3j) * 3 * z**2)
