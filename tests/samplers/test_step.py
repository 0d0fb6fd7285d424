"""One walker and one step, with the noise given."""

import jax.numpy as jnp
import numpy as np
import pytest
from scipy.linalg import expm

import cljax
from cljax.samplers.cooling import cool
from cljax.samplers.drift import force
from cljax.samplers.identities import langevin_operator
from cljax.samplers.langevin import Conditions, Langevin, Walker
from cljax.spaces.space import gell_mann
from cljax.theory.tracing import trace

pytestmark = pytest.mark.usefixtures("x64")
SIGMA = {"sigma": 1 + 1j}


def gaussian(kernel=None):
    model = trace(cljax.models.gaussian(), SIGMA, kernel=kernel)
    return model, model.arguments(SIGMA)


def stepped(integrator, control, z, kick=0.0, noise=0.0):
    model, params = gaussian()
    process, at = (
        Langevin(model, integrator, control, False),
        Conditions(params, jnp.array(0.02), 0),
    )
    z = jnp.array(z, complex)
    return process.step(Walker(z, jnp.float32(kick)), process.force(z, at), jnp.float32(noise), at)


def test_the_drift_is_not_conjugated():
    model, params = gaussian()
    assert force(model, jnp.array(1 + 2j), params).drift == 1 - 3j


def test_euler_is_the_papers_step():
    expected = 1 + 2j + 0.02 * (1 - 3j) + (2 * 0.02) ** 0.5 * 0.7
    assert stepped("euler", False, 1 + 2j, noise=0.7).z == pytest.approx(expected, abs=1e-7)


def test_leimkuhler_matthews_applies_each_noise_in_two_halves():
    z, kick = stepped("leimkuhler_matthews", True, 0, kick=0.05, noise=0.7)
    assert (z, kick) == pytest.approx((0.05 + 0.07, 0.07), abs=1e-7)


def test_step_control_caps_the_push():
    assert abs(stepped("euler", True, 1e6).z - 1e6) == pytest.approx(2 * 0.04**0.5, rel=1e-5)


def test_a_kernel_is_transposed_and_brings_its_divergence():
    matrix = np.array([[1, 2j], [0.5, 1]])
    model = cljax.Model(lambda z, p: jnp.sum(z**2) / 2, {"z": lambda z, p: z}, shape=(2,))
    z = jnp.array([0.3 + 1j, -0.4])
    square = matrix @ matrix.T
    assert force(trace(model, {}, kernel=matrix), z, {}).velocity == pytest.approx(-square @ z)
    found = force(trace(model, {}, kernel=lambda z: z[0] * matrix), z, {}).velocity
    assert found == pytest.approx(-(z[0] ** 2) * square @ z + 2 * z[0] * square[:, 0])


def test_the_langevin_operator():
    model, params = gaussian()
    z = jnp.array(1 + 2j)
    (found,) = langevin_operator(
        model.space, lambda w: [w**3], z, force(model, z, params), jnp.ones(())
    )
    assert found == pytest.approx(6 * z + (1 - 3j) * 3 * z**2)


def test_a_group_move_is_the_exponential():
    delta = np.random.default_rng(1).normal(size=(8, 2)) @ [0.04, 0.02j]
    moved = cljax.models.su3_link().space.move(jnp.eye(3, dtype=complex), jnp.array(delta))
    assert np.asarray(moved) == pytest.approx(
        expm(1j * np.tensordot(delta, gell_mann(3), 1)), abs=1e-8
    )


def test_cooling_lowers_the_unitarity_norm_and_keeps_the_loop():
    model = cljax.models.polyakov_chain(links=3)
    deltas = np.random.default_rng(2).normal(size=(3, 8, 2)) @ [1, 0.05j]
    links = jnp.array(expm(1j * np.tensordot(deltas, gell_mann(3), 1)))
    cooled = cool(model.space, links)
    assert model.space.excursion(cooled) < 0.7 * model.space.excursion(links)
    assert model.observables["P"](cooled, {}) == pytest.approx(
        np.trace(links[0] @ links[1] @ links[2]), abs=1e-6
    )
