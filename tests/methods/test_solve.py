import itertools
import logging
import math

import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import iv

import cljax
from tests.support import assert_agrees, assert_same, checks, compilations

pytestmark = pytest.mark.slow

FEW = {"key": 1, "walkers": 1024}
TILTED = cljax.Model(
    lambda z, p: z**2 / 2 + p["lam"] * z**4 / 4 - 1j * p["h"] * z,
    {"z2": lambda z, p: z**2, "pole": lambda z, p: 1 / (z - 1j * p["at"])},
)


def assert_right(estimate, value, *, error_below):
    assert estimate.verdict == "passed", estimate.reasons
    assert_agrees(estimate, value, error_below=error_below)


def test_the_link_is_put_right():
    model, params = cljax.models.u1_link(), {"beta": 1, "kappa": 2, "mu": 1}
    options = {"observables": ["U", "x2", "exp_x"], **FEW}
    solution, exact = cljax.solve(model, params, **options), cljax.exact(model, params)
    for name, estimate in solution.items():
        assert_right(estimate, exact[name], error_below=0.02)
        assert estimate.method == "reweight"
        assert estimate.langevin.verdict != "passed"
    assert solution["x2"].error < solution.attempts[1]["x2"].error / 2
    alone = cljax.run(model, params, **options)["U"]
    assert (solution["U"].langevin.mean, solution["U"].langevin.reasons) == (
        alone.mean,
        alone.reasons,
    )

    forced = cljax.solve(model, params, method="contour", **options)
    assert (forced["U"].method, forced["x2"].method) == ("contour", "reweight")  # x2 has a seam
    assert_right(forced["U"], exact["U"], error_below=0.003)
    assert abs(forced.average_phase.mean) > 0.9
    assert forced["U"].langevin is None


def test_a_contour_lifts_the_phase_out_of_the_noise_without_compiling_again():
    cljax.solve(TILTED, {"lam": 1, "h": 3, "at": -5}, **FEW)
    params = {"lam": 1, "h": 14, "at": -5}
    with compilations() as seen:
        solution = cljax.solve(TILTED, params, **FEW)
    assert seen == []
    assert solution.attempts[1].verdict != "passed"
    assert solution["z2"].method == "contour"
    assert_right(solution["z2"], cljax.exact(TILTED, params)["z2"], error_below=0.1)


def test_a_shift_of_many_widths():
    solution = cljax.solve(TILTED, {"lam": 0, "h": 40, "at": -5}, method="contour", **FEW)
    assert_right(solution["z2"], 1 - 40**2, error_below=0.1)


def test_what_has_a_pole_in_the_way_stays_real_and_derives_with_the_rest():
    params = {"lam": 0, "h": 1.5, "at": 0.5}
    solution, exact = (
        cljax.solve(TILTED, params, method="contour", **FEW),
        cljax.exact(TILTED, params),
    )
    assert (solution["z2"].method, solution["pole"].method) == ("contour", "reweight")
    assert solution.attempts[-1]["pole"].distance(exact["pole"]) > 20
    assert_right(solution["pole"], exact["pole"], error_below=0.02)

    weight = solution["pole"].error / solution["z2"].error
    total = solution.derive(lambda o: weight * o["z2"] + o["pole"])
    assert total.method == "contour+reweight"
    assert_right(total, weight * exact["z2"] + exact["pole"], error_below=0.03)
    assert total.error == pytest.approx(2**0.5 * solution["pole"].error, rel=0.2)
    assert solution.derive(lambda o: o["z2"] - o["z2"]).error == 0


def test_error_bars_cover_the_truth():
    params = {"lam": 1, "h": 1, "at": -5}
    exact, pulls = cljax.exact(TILTED, params)["z2"], []
    for key in range(24):
        solution = cljax.solve(TILTED, params, method="contour", key=key, walkers=1024)
        miss = solution["z2"].mean - exact
        pulls += [miss.real / solution["z2"].err_re, miss.imag / solution["z2"].err_im]
    assert solution["z2"].error < solution.attempts[-1]["z2"].error / 3
    assert 0.6 < np.sqrt(np.mean(np.square(pulls))) < 1.45


def test_a_target_error_and_its_budget(caplog):
    params = {"lam": 1, "h": 0.5, "at": -5}
    with caplog.at_level(logging.INFO, "cljax"):
        solution = cljax.solve(TILTED, params, error=1e-5, **FEW)
    assert max(estimate.largest_error for estimate in solution.values()) <= 1e-5
    assert_right(solution["z2"], cljax.exact(TILTED, params)["z2"], error_below=2e-5)
    assert "walker-steps" in caplog.messages[0]
    assert solution.notes == []

    short = cljax.solve(TILTED, params, error=1e-12, budget=3e6, **FEW)
    assert 1e6 < short.work.repeated_steps <= 3e6
    assert "budget ran out" in short.notes[0]
    assert caplog.records[-1].levelname == "WARNING"
    assert_same(short, cljax.solve(TILTED, params, error=1e-12, budget=3e6, **FEW))


def test_controls_leave_room_for_what_is_too_faint_to_be_sampled():
    def action(z, p):
        faint = p["share"] / p["width"] * jnp.exp(-(((z - p["at"]) / p["width"]) ** 2) / 2)
        return -jnp.log(jnp.exp(-(z**2) / 2) + faint)

    model = cljax.Model(action, {"z4": lambda z, p: z**4})
    for share, (at, width) in itertools.product((1e-5, 1e-6, 1e-7), [(14, 1), (5, 3), (0, 6)]):
        found = cljax.solve(model, {"share": share, "at": at, "width": width}, key=1, walkers=4096)
        exact = (3 + share * (at**4 + 6 * (at * width) ** 2 + 3 * width**4)) / (1 + share)
        assert found["z4"].verdict != "passed" or found["z4"].distance(exact) < 4.5
    assert found["z4"].verdict == "passed"


def test_controls_leave_room_for_a_step_that_is_too_steep_to_be_sampled():
    model = cljax.Model(
        lambda z, p: z**2 / 2 + jnp.tanh((z - p["at"]) / p["width"]), {"z2": lambda z, p: z**2}
    )
    x = np.linspace(-9, 9, 2_000_001)
    for at, width in itertools.product((3, 3.6, 4.2), (1e-4, 1e-2)):
        exact = np.average(x**2, weights=np.exp(-(x**2) / 2 - np.tanh((x - at) / width)))
        found = cljax.solve(model, {"at": at, "width": width}, key=1, walkers=4096)["z2"]
        assert_right(found, exact, error_below=0.005)


def test_a_jump_rules_controls_and_contours_out():
    def action(z, p):
        return z**2 / 2 - 1j * z + jnp.where(z.real > 3, 2, 0)

    model = cljax.Model(action, {"z": lambda z, p: z})
    solution = cljax.solve(model, method="contour", **FEW)
    assert solution["z"].mean == solution.attempts[-1]["z"].mean
    assert_right(solution["z"], cljax.exact(model, {})["z"], error_below=0.02)
    assert "may jump" in solution.notes[0]


def test_where_nothing_can_vouch():
    model = cljax.Model(lambda z, p: 1.2 * jnp.log(1 + z**2), {"z2": lambda z, p: z**2})
    found = cljax.solve(model, **FEW)["z2"]
    assert found.verdict != "passed"
    assert "no_method" in checks(found)


def test_langevin_stands_under_a_severe_sign_problem_and_gains_from_controls():
    def action(z, p):
        return jnp.sum((1 + 0.5j) * z**2 / 2 + (z - jnp.roll(z, 1)) ** 2 / 2 - 3j * z)

    model = cljax.Model(action, {"z2": lambda z, p: jnp.mean(z**2)}, shape=16)
    solution = cljax.solve(model, key=1, walkers=256)
    exact = np.mean(1 / (3 + 0.5j - 2 * np.cos(np.arange(16) * np.pi / 8))) + (3j / (1 + 0.5j)) ** 2
    assert solution["z2"].method == "langevin"
    assert "blinds" in solution.notes[0]
    assert_right(solution["z2"], exact, error_below=solution["z2"].langevin.error / 4)


def test_controls_on_a_group():
    model = cljax.Model(
        lambda z, p: -(1 + 1j) * jnp.trace(z) / 2,
        {"trace": lambda z, p: jnp.trace(z) / 2},
        group=cljax.SU(2),
    )
    solution = cljax.solve(model, method="contour", **FEW)
    plain = solution.attempts[0]["trace"]
    assert_right(solution["trace"], iv(2, 1 + 1j) / iv(1, 1 + 1j), error_below=plain.error / 1.5)
    assert "Links stay" in solution.notes[0]


def test_no_integral_is_no_answer():
    with pytest.raises(cljax.NumericalError, match="run away"):
        cljax.solve(cljax.models.gaussian(), {"sigma": -1}, **FEW)


@pytest.mark.parametrize(
    ("verb", "options", "message"),
    [
        (cljax.run, {"error": 1e-3}, "belong to solve"),
        (cljax.solve, {"error": 0}, "positive"),
        (cljax.solve, {"error": math.nan}, "finite"),
        (cljax.solve, {"budget": 0.5}, "whole number"),
        (cljax.solve, {"method": "langevin"}, "use run"),
        (cljax.solve, {"method": "contour", "kernel": 2}, "no kernel"),
        (cljax.extrapolate, {"method": "auto"}, "no step-size bias"),
    ],
)
def test_refusals(verb, options, message):
    with pytest.raises(cljax.InputError, match=message):
        verb(cljax.models.gaussian(), {"sigma": 1}, key=1, **options)
