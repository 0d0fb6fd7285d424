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
    assert exact["thermal"][0] == pytest.approx(exact["correlator"][0])


def test_the_free_propagator_is_found_and_is_the_exact_correlator(x64):
    free = {"m": 1.3, "lam": 0}
    gaussian = closest_gaussian(evaluator(MODEL, free))
    row, exact = (gaussian.factor @ gaussian.factor.T)[0], cljax.exact(MODEL, free)
    assert row[:5] == pytest.approx(exact["correlator"], abs=1e-6)
    assert row[[0, -1, -2]] == pytest.approx(exact["thermal"], abs=1e-6)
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


def test_the_fitted_kernel_is_right_and_passes(saved):
    result, exact = saved[0], cljax.exact(MODEL, PARAMS)
    assert_agrees(result["correlator"], exact["correlator"], error_below=0.006)
    assert (result.verdict, result.settings.integrator) == ("passed", "implicit")


def test_the_kernel_is_stored_and_a_longer_run_keeps_it(saved):
    result, path = saved
    assert_same(cljax.load(path), result)
    longer = cljax.run(MODEL, PARAMS, out=path, t_measure=120, **SMALL)
    np.testing.assert_array_equal(longer.kernel, result.kernel)
    with pytest.raises(cljax.InputError, match="kernel"):
        cljax.run(MODEL, PARAMS, out=path, integrator="implicit", **SMALL | {"kernel": np.eye(12)})


def test_it_passes_only_with_a_euclidean_part_that_agrees(saved):
    def verdict(euclidean):
        model = dataclasses.replace(MODEL, euclidean=euclidean)
        options = SMALL | {"kernel": saved[0].kernel, "integrator": "implicit", "t_measure": 100}
        found = cljax.run(model, PARAMS, **options)["correlator"]
        return found.verdict, checks(found) & {"kernel", "euclidean"}

    assert verdict(None) == ("inconclusive", {"kernel"})
    assert verdict(cljax.models.oscillator(beta=0.6).euclidean) == ("failed", {"euclidean"})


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
