"""The claims of docs/paper.md, numbered as there, at low statistics."""

import functools

import numpy as np
import pytest

import cljax
from experiments.figures import Sheet
from experiments.paper.runs import LINK, SHIFTED_COSINE, exact, seam_integral, taylor_series
from tests.support import assert_agrees, checks

pytestmark = pytest.mark.slow


@functools.cache
def link(beta=1, kappa=0.5, mu=1, **options):
    params = {"beta": beta, "kappa": kappa, "mu": mu}
    return cljax.run(LINK, params, **{"key": 1, "walkers": 8192, "t_measure": 50, **options})


def miss(result, name):
    return result[name].mean - exact(**result.params)[name]


@pytest.mark.parametrize(("beta", "mu"), [(1, 0.5), (1, 2), (2, 1), (3, 3)])
def test_1_the_four_observables_agree_to_about_a_percent(beta, mu):
    for name in ("U", "U_inv", "plaquette", "density"):
        value = exact(beta, 0.5, mu)[name]
        assert_agrees(
            link(beta=beta, mu=mu)[name], value, error_below=4e-3, allowance=0.012 * abs(value)
        )


def test_2_the_plaquette_is_smooth_through_zero():
    below, at, above = (link(mu=mu)["plaquette"].mean for mu in (0.5j, 0, 0.5))
    assert (above - below).real > 0.025
    assert abs(above + below - 2 * at) < 0.008


def test_3_large_kappa_fails_at_small_mu_where_reweighting_works():
    assert miss(link(kappa=2, mu=0.5), "U").real < -0.05
    assert_agrees(link(kappa=2, mu=4)["U"], exact(1, 2, 4)["U"], error_below=5e-4)
    assert_agrees(link(kappa=1, mu=0.5)["U"], exact(1, 1, 0.5)["U"], error_below=2e-3)
    reweighted = link(kappa=2, mu=0.5, method="reweight", observables=("U", "x"))
    assert_agrees(reweighted["U"], exact(1, 2, 0.5)["U"], error_below=5e-3)


def test_4_odd_moments_are_imaginary_and_even_ones_real():
    for n in range(2, 8):
        estimate = link()[f"x{n}"]
        part, error = (
            (estimate.mean.real, estimate.err_re)
            if n % 2
            else (estimate.mean.imag, estimate.err_im)
        )
        assert abs(part) < 4.5 * error < 0.1 * abs(estimate.mean)


def test_5_the_moments_miss_one_way_and_then_the_other():
    for n, name in enumerate(["x", *(f"x{n}" for n in range(2, 8))], 1):
        part = np.imag if n % 2 else lambda value: -np.real(value)
        assert part(miss(link(mu=0.5), name)) > 0 > part(miss(link(mu=4), name)), name
    assert abs(miss(link(beta=3, mu=3), "x")) < 0.1 * abs(miss(link(mu=3), "x"))


def test_6_reweighting_gets_the_first_moment():
    found = link(mu=3, method="reweight", observables=("U", "x"))["x"]
    assert_agrees(found, exact(1, 0.5, 3)["x"], error_below=0.01)


def test_7_the_wrong_moments_sum_to_the_right_loop():
    result, value = link(mu=4), exact(1, 0.5, 4)["U"]
    assert abs(result.derive(taylor_series(3)).mean - value) > 0.05
    assert_agrees(result.derive(taylor_series(7)), value, error_below=2e-3, allowance=3e-3)


def test_8_the_real_exponentials_are_wrong_and_conjugate():
    result = link(mu=4)
    assert min(abs(miss(result, "exp_x").real), abs(miss(result, "exp_x").imag)) > 0.4
    assert_agrees(
        result.derive(lambda o: o["exp_x"] - np.conj(o["exp_minus_x"])), 0, error_below=0.01
    )


@pytest.mark.parametrize("dt", [0.005, 0.08])
def test_9_the_offset_does_not_depend_on_the_step(dt):
    result = link(dt=dt, walkers=16384, t_measure=100)
    assert 0.004 < miss(result, "U_inv").real < 0.009
    assert "drift_tail" in checks(result["U_inv"])


def test_10_the_seam_integral_is_the_whole_error():
    result = cljax.run(SHIFTED_COSINE, {"mu": 1}, key=1, walkers=8192, t_therm=40)
    assert result["x"].mean.imag == pytest.approx(1, abs=1e-3)
    assert 1j + seam_integral(SHIFTED_COSINE.observables["x"], 1) == pytest.approx(
        0.753106j, abs=1e-6
    )
    mended = cljax.exact(SHIFTED_COSINE, {"mu": 1})["x2"] - seam_integral(
        SHIFTED_COSINE.observables["x2"], 1
    )
    assert_agrees(result["x2"], mended, error_below=0.01)


def test_11_the_projection_cures_the_moments_or_says_why_not():
    result = link(kappa=1, walkers=16384, t_measure=200)
    assert miss(result, "x").imag == pytest.approx(-0.029, abs=0.001)
    for name in ("x", "x2"):
        assert "seam" in checks(result[name]) - checks(result[name].projected)
        assert_agrees(result[name].projected, exact(1, 1, 1)[name], error_below=0.004)
    assert result["U"].projected is None
    for mu in (0.5, 2, 4):
        assert link(mu=mu)["x"].projected is None
        assert "no usable variance" in link(mu=mu)["x"].projection_note


@pytest.mark.parametrize(("kappa", "name"), [(5, "U"), (0.5, "x2"), (0.5, "exp_x")])
def test_12_solve_puts_the_failures_right(kappa, name):
    params, names = {"beta": 1, "kappa": kappa, "mu": 1}, ["U", "x2", "exp_x"]
    found = cljax.solve(LINK, params, key=1, walkers=4096, observables=names)[name]
    assert found.langevin.distance(exact(**params)[name]) > 8
    assert found.verdict == "passed"
    assert_agrees(found, exact(**params)[name], error_below=0.002)


def test_a_figure_is_saved_with_its_data(tmp_path):
    sheet = Sheet(1, 1)
    sheet.points(0, r"$\beta$ = 1", [1], [link()["U"]])
    sheet.save(tmp_path, "figure")
    assert (tmp_path / "figure.png").stat().st_size > 1000
    assert f"a,beta = 1,1,{link()['U'].mean.real:.7g}," in (tmp_path / "figure.csv").read_text()
