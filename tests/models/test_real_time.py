import cmath
import dataclasses

import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cljax
from cljax.theory.propagator import closest_gaussian, symmetric_factor
from tests.support import Z, assert_agrees, assert_same, checks, evaluator

PARAMS = {"m": 1, "lam": 24}
MODEL = cljax.models.oscillator(extent=0.5, steps=4)
SMALL = {"key": 1, "kernel": "auto", "walkers": 512}


@pytest.mark.parametrize(
    ("extent", "last"),
    [(0.5, 0.161030 - 0.206656j), (1.5, -0.295183 - 0.008694j), (2, -0.168278 + 0.178230j)],
)
def test_exact_values(extent, last):
    exact = cljax.exact(cljax.models.oscillator(extent, round(8 * extent)), PARAMS)
    assert exact["correlator"][-1] == pytest.approx(last, abs=1e-6)


def test_the_free_propagator_is_found_and_is_the_exact_correlator(x64):
    free = {"m": 1.3, "lam": 0}
    gaussian = closest_gaussian(evaluator(MODEL, free))
    row, exact = (gaussian.factor @ gaussian.factor.T)[0], cljax.exact(MODEL, free)
    assert row[:5] == pytest.approx(exact["correlator"], abs=1e-6)
    assert gaussian.is_exact


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_a_real_double_well_gets_a_real_kernel_of_its_own_scale(scale, x64):
    model = cljax.Model(lambda z, p: -2 * (z / scale) ** 2 + (z / scale) ** 4 / 4, Z)
    (factor,) = closest_gaussian(evaluator(model)).factor.ravel() / scale
    # M = −4 + 3/M, up to the fourth moment of a few hundred samples
    assert factor == pytest.approx((7**0.5 - 2) ** -0.5, rel=0.15)
    assert abs(factor.imag) < 1e-9


@given(st.integers(1, 6), st.integers(0, 2**32))
def test_a_symmetric_matrix_is_its_factor_times_the_transpose(size, seed):
    matrix = np.random.default_rng(seed).standard_normal((size, size, 2)).view(complex)[..., 0]
    factor = symmetric_factor(matrix + matrix.T)
    assert factor @ factor.T == pytest.approx(matrix + matrix.T, abs=1e-9)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("real_time") / "run.nc"
    return cljax.run(MODEL, PARAMS, out=path, t_measure=100, **SMALL), path


@pytest.mark.slow
def test_the_fitted_kernel_is_right_and_passes(saved):
    result, exact = saved[0], cljax.exact(MODEL, PARAMS)
    assert_agrees(result["correlator"], exact["correlator"], error_below=0.006)
    assert (result.verdict, result.settings.integrator) == ("passed", "implicit")


@pytest.mark.slow
def test_the_kernel_is_stored_and_a_longer_run_keeps_it(saved):
    result, path = saved
    assert_same(cljax.load(path), result)
    longer = cljax.run(MODEL, PARAMS, out=path, t_measure=120, **SMALL)
    np.testing.assert_array_equal(longer.kernel, result.kernel)
    with pytest.raises(cljax.InputError, match="kernel"):
        cljax.run(MODEL, PARAMS, out=path, integrator="implicit", **SMALL | {"kernel": np.eye(12)})


@pytest.mark.slow
def test_without_a_euclidean_part_it_does_not_pass(saved):
    options = SMALL | {"kernel": saved[0].kernel, "integrator": "implicit", "t_measure": 100}
    found = cljax.run(dataclasses.replace(MODEL, euclidean=None), PARAMS, **options)["correlator"]
    assert "kernel" in checks(found)


def closed_path(x, p):
    a = np.array([0.1, -0.1, -1j, -1j, -1j])
    potential = (a + np.roll(a, 1)) / 2 * p["g"] * x**2 * (x - p["c"]) ** 2
    return -1j * jnp.sum((jnp.roll(x, -1) - x) ** 2 / (2 * a) - potential)


CLOSED = cljax.Model(closed_path, {"x": lambda x, p: x[0]}, shape=(5,), euclidean=[0, 0, 0, 1, 2])


@pytest.mark.slow
def test_one_variable_on_another_cycle_fails_the_run():
    params = {"g": 10, "c": 0}
    fitted = cljax.run(CLOSED, params, **SMALL)
    assert not checks(fitted["x"]) & {"kernel", "euclidean"}
    turned = {
        "kernel": fitted.kernel * np.array([[1], [1], [1], [1], [1j]]),
        "integrator": "implicit",
    }
    assert "euclidean" in checks(cljax.run(CLOSED, params, **SMALL | turned)["x"])


@pytest.mark.slow
def test_a_far_well_of_the_euclidean_part_is_not_overlooked():
    found = cljax.run(CLOSED, {"g": 4 / 144, "c": 24}, **SMALL)["x"]  # it is 12, by symmetry
    assert found.distance(12) < 4.5 or found.verdict != "passed"


@pytest.mark.parametrize("damping", [0, 0.002])
@pytest.mark.slow
def test_walkers_on_a_faint_saddle_do_not_pass(damping):
    """The real stationary point at −1.32 gives nearly all of the integral, and repels them."""
    model = cljax.Model(lambda z, p: p["a"] * z**2 - 300j * (z**4 / 4 - z**2 / 2 + z), Z)
    found = cljax.run(model, {"a": damping}, key=1, walkers=1024)["z"]
    assert found.mean == pytest.approx(0.66 + 0.56j, abs=0.02)
    assert "cycle" in checks(found)


def test_labels_must_fit_the_field():
    with pytest.raises(cljax.InputError, match="whole number for each"):
        dataclasses.replace(MODEL, euclidean=[0, 0, 1])


@pytest.mark.slow
def test_a_quartic_is_turned_to_the_nearer_cycle_and_nothing_vouches():
    params = {"sigma": 0, "lam": cmath.exp(5j * cmath.pi / 6)}
    found = cljax.run(cljax.models.quartic(), params, **SMALL)["z2"]
    assert_agrees(found, 0.174956 - 0.652945j, error_below=0.01)
    assert "kernel" in checks(found)


@pytest.mark.parametrize("options", [{"shape": (300,)}, {"group": cljax.SU(2)}])
def test_what_cannot_be_fitted_is_refused(options):
    model = cljax.Model(lambda z, p: jnp.sum(z), {"z": lambda z, p: jnp.sum(z)}, **options)
    with pytest.raises(cljax.InputError, match="up to 256 numbers or angles"):
        cljax.run(model, key=1, kernel="auto")
