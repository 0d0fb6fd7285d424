"""Gauge theories, spins and random matrices."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import ive

import cljax
from cljax import models
from tests.support import assert_agrees, checks

SU2 = {"colours": 2, "dimensions": 2}
DECOUPLED = {"size": 1, "time": 2, "beta": 0, "kappa": 0.12, "mu": 1.2}


@pytest.mark.parametrize(
    ("model", "params", "name", "value"),
    [
        (models.yang_mills, SU2 | {"beta": 4 + 0.4j}, "plaquette", 0.660437 + 0.029301j),
        (models.yang_mills, SU2 | {"beta": 2 + 1j}, "plaquette", 0.464196 + 0.160956j),
        (models.heavy_dense_qcd, DECOUPLED, "P", 0.228222),
        (models.heavy_dense_qcd, DECOUPLED, "P_inv", 0.280957),
        (models.random_matrix, {"size": 2, "m": 0.2, "mu": 0.6}, "condensate", 0.421836),
        (models.random_matrix, {"size": 6, "m": 0.5, "mu": 0.4}, "condensate", 0.778664),
    ],
)
def test_closed_forms(model, params, name, value):
    assert cljax.exact(model, params)[name] == pytest.approx(value, abs=1e-6)


def test_the_random_matrix_density_against_an_integral():
    def log_z(mu, n=3, m=0.7):
        def integrand(u):
            return np.exp(-n * (u**0.5 - m) ** 2) * ive(0, 2 * m * n * u**0.5) * (u - mu**2) ** n

        return np.log(quad(integrand, 0, np.inf)[0])

    density = cljax.exact(models.random_matrix, {"size": 3, "m": 0.7, "mu": 0.5})["density"]
    assert density == pytest.approx((log_z(0.5001) - log_z(0.4999)) / 2e-4 / 6, abs=1e-6)


def test_the_xy_ring_against_a_sum_over_two_angles():
    first, second = 2 * np.pi * np.indices((64, 64)) / 64
    twists = np.array([first, second, -first - second]) - 0.4j
    weight = np.exp(1.3 * np.cos(twists).sum(axis=0))
    terms = {"action": -1.3 * np.cos(twists), "density": 1.3j * np.sin(twists)}
    found = cljax.exact(models.xy, {"size": 3, "dimensions": 1, "beta": 1.3, "mu": 0.4})
    assert found == pytest.approx(
        {k: np.mean(v * weight) / weight.mean() for k, v in terms.items()}
    )


@pytest.mark.parametrize(
    ("model", "params", "name", "parameter", "volume"),
    [
        (models.heavy_dense_qcd(2, 3), {"beta": 5, "kappa": 0.3, "mu": 0.4}, "density", "mu", 24),
        (models.xy(3, 2), {"beta": 0.7, "mu": 0.3}, "density", "mu", 9),
        (models.random_matrix(3), {"m": 0.5, "mu": 0.4}, "density", "mu", 6),
        (models.random_matrix(3), {"m": 0.5, "mu": 0.4}, "condensate", "m", 6),
    ],
)
def test_densities_are_derivatives_of_the_action(model, params, name, parameter, volume, x64):
    @jax.jit
    def both(z):
        def action(value):
            return model.action(z, params | {parameter: value})

        slope = jax.grad(action, holomorphic=True)(jnp.asarray(params[parameter], complex))
        return model.observables[name](z, params), -slope / volume

    assert np.isclose(*both(model.domain.trial_points(1)[0]))


@pytest.mark.slow
def test_su2_on_a_torus():
    params = SU2 | {"size": 2, "beta": 4 + 0.4j}
    found = cljax.run(models.yang_mills, params, key=1, walkers=256, t_measure=6)["plaquette"]
    assert_agrees(found, cljax.exact(models.yang_mills, params)["plaquette"], error_below=3e-3)
    assert checks(found) <= {"drift_tail", "excursion_tail"}


@pytest.mark.slow
def test_solve_mends_the_random_matrix_model():
    params = {"size": 2, "m": 1, "mu": 0.8}
    solution = cljax.solve(models.random_matrix, params, key=1, walkers=2048)
    assert solution.verdict == "passed"
    assert solution["density"].langevin.verdict == "failed"
    for name, value in cljax.exact(models.random_matrix, params).items():
        assert_agrees(solution[name], value, error_below=0.005)


@pytest.mark.slow
def test_a_determinant_that_vanishes_at_the_origin_can_be_sampled():
    params = {"size": 3, "m": 1, "mu": 1}
    found = cljax.reweight(models.random_matrix, params, key=1, walkers=2048)["condensate"]
    assert_agrees(found, cljax.exact(models.random_matrix, params)["condensate"], error_below=0.02)
    assert "real_weight" not in checks(found)


@pytest.mark.slow
def test_hot_and_cold_starts_are_disordered_and_ordered():
    params, options = SU2 | {"size": 2, "beta": 1}, {"walkers": 256, "t_measure": 0.1}
    first = {
        start: cljax.run(models.yang_mills, params, key=1, start=start, t_therm=0, **options)
        .history("plaquette")
        .values[0]
        for start in ("hot", "cold")
    }
    assert first == {"hot": pytest.approx(0, abs=0.06), "cold": pytest.approx(1)}


@pytest.mark.parametrize(("strength", "is_felt"), [(1e-3, False), (1e9, True)])
@pytest.mark.slow
def test_dynamic_stabilisation_passes_only_if_it_is_not_felt(strength, is_felt):
    model, params = models.polyakov_chain(links=1), {"beta": 2, "kappa": 0.1, "mu": 1}
    options = {"walkers": 512, "stabilisation": strength, "observables": ["P", "P_inv"]}
    result, exact = cljax.run(model, params, key=1, **options), cljax.exact(model, params)
    asymmetry = result.derive(lambda o: o["P_inv"] - o["P"])
    assert (asymmetry.distance(exact["P_inv"] - exact["P"]) > 4.5) == is_felt
    assert ("stabilisation" in checks(result["P"])) == is_felt
    assert (asymmetry.verdict == "passed") != is_felt


def test_dynamic_stabilisation_needs_links():
    with pytest.raises(cljax.InputError, match="has none"):
        cljax.run(models.gaussian(), {"sigma": 1}, key=1, stabilisation=1)
