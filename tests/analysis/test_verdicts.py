"""Each check fires on a run that deserves it, and on its sound neighbour it does not."""

import jax.numpy as jnp
import numpy as np
import pytest

import cljax
from cljax import models
from tests.support import QUARTIC, QUARTIC_Z2, altered, arrays, assert_agrees, checks

POLYNOMIAL = cljax.Model(
    lambda z, p: p["a"] * z + p["b"] * z**2 / 2 + p["c"] * z**4 / 4,
    {
        "z": lambda z, p: z,
        "z2": lambda z, p: z**2,
        "modulus": lambda z, p: jnp.abs(z) ** 2,
        "wild": lambda z, p: jnp.exp(p["d"] * z**2),
    },
)


def polynomial(a=0, b=1, c=0, d=0, **options):
    return cljax.run(
        POLYNOMIAL, {"a": a, "b": b, "c": c, "d": d}, **{"key": 1, "walkers": 4096, **options}
    )


def test_a_sound_run_passes(quartic_result):
    assert quartic_result.verdict == "passed"
    assert quartic_result["z2"].reasons == []
    assert_agrees(quartic_result["z2"], QUARTIC_Z2, error_below=2e-3)


@pytest.mark.slow
@pytest.mark.parametrize("scale", [0.01, 100])
def test_thresholds_and_defaults_follow_the_scale_of_z(scale):
    sound = polynomial(b=(1 + 1j) / scale**2, c=scale**-4)["z2"]
    assert sound.verdict == "passed"
    assert_agrees(sound, QUARTIC_Z2 * scale**2, error_below=2e-3 * scale**2)
    assert "drift_tail" in checks(polynomial(b=2j / scale**2, c=scale**-4)["z2"])


@pytest.mark.parametrize("scale", [0.01, 100])
def test_the_automatic_step_survives_walkers_that_the_pilot_throws_far_out(scale):
    options = {"walkers": 1024, "t_therm": 0, "t_measure": 1e-3 * scale**2}
    result = polynomial(b=(-1 + 4j) / scale**2, c=scale**-4, **options)
    assert 2e-5 < result.settings.dt / scale**2 <= 1e-3


def test_a_transient_is_flagged_until_it_is_thermalised_away():
    options = {"start": 10, "dt": 0.02, "t_measure": 50}
    assert "stationarity" in checks(polynomial(t_therm=0, **options)["z"])
    assert polynomial(t_therm=20, **options)["z"].verdict == "passed"


def test_parts_that_do_not_fluctuate_raise_no_alarm():
    assert polynomial().verdict == "passed"
    shifted = polynomial(a=1j)["z"]
    assert shifted.verdict == "passed"
    assert shifted.mean.imag == pytest.approx(-1, abs=1e-6)


@pytest.mark.slow
def test_rounding_in_y_raises_no_alarm():
    def action(z, p):
        return -(jnp.exp(1j * z + 0.3j) * jnp.exp(-0.3j) + 1 / jnp.exp(1j * z))

    model = cljax.Model(action, {"x2": lambda z, p: z**2}, period=2 * np.pi)
    result = cljax.run(model, key=1, walkers=1024)
    assert arrays(result)["excursion"].any()
    assert result.verdict == "passed"


def test_a_peak_far_from_the_start():
    found = polynomial(a=-300)["z"]
    assert found.verdict == "passed"
    assert_agrees(found, 300, error_below=0.01)


def test_an_observable_that_is_not_holomorphic_fails_only_off_the_real_axis():
    result = polynomial(b=1 + 1j)
    assert "holomorphy" in checks(result["modulus"])
    assert result["z2"].verdict == "passed"
    assert result.derive(lambda o: o["modulus"] + o["z2"]).verdict == "failed"
    assert result.derive(lambda o: 1 / o["z2"]).verdict == "passed"
    assert not result.derive(lambda o: 1 / o["z"]).reliable


def test_one_observable_overflows():
    result = polynomial(d=200)
    assert "overflow" in checks(result["wild"])
    assert result["z2"].verdict == "passed"


def test_a_few_walkers_carry_the_variance():
    assert not polynomial(d=2)["wild"].reliable


def test_walkers_stuck_in_two_wells():
    assert "mixing" in checks(polynomial(a=0.1, b=-10, c=1, t_therm=2, t_measure=10)["z2"])


def test_step_size_bias_beyond_the_error_bar():
    for dt in (0.1, 0.15, 0.2):  # near 0.15 the companion's own bias changes sign
        assert "step_size" in checks(polynomial(b=0, c=1, dt=dt, walkers=32768)["z2"])
    stiff = polynomial(b=1000, dt=0.01, t_therm=1, t_measure=10)["z2"]
    assert "step_control" in checks(stiff)
    assert polynomial(b=1000)["z2"].verdict == "passed"


@pytest.mark.slow
def test_the_step_bias_of_euler_is_measured():
    result = cljax.run(
        models.gaussian(), {"sigma": 1}, key=1, walkers=8192, dt=0.02, integrator="euler"
    )
    assert result["z2"].verdict == "failed"
    assert_agrees(result["z2"].step_bias, 1 / 0.99 - 1, error_below=1e-3, allowance=1e-3)


def test_too_little_data_is_inconclusive():
    assert {"stationarity", "drift_tail"} <= checks(
        polynomial(walkers=1024, dt=0.01, t_therm=0, t_measure=0.3)["z"]
    )


@pytest.mark.slow
def test_the_boundary_term_corrects_the_cosine_model():
    options = {"walkers": 16384, "t_therm": 40, "t_measure": 60, "second_boundary_term": True}
    found = cljax.run(models.cosine(), {"beta": 0.5}, key=1, observables=["U"], **options)["U"]
    assert "boundary_term" in checks(found)
    assert_agrees(found.boundary_term, -0.25j, error_below=0.01, allowance=0.01)
    assert abs(found.corrected.mean + 0.258153j) < 0.15 * 0.258153
    assert 0 < found.corrected.error < 0.02
    assert found.corrected.verdict != "passed"


def test_a_dyson_residual_fails_its_observable(quartic_result):
    def shift(facts, sums):
        sums["dyson"] = sums["dyson"] + np.outer(sums["shell_time"].sum(axis=1), [0, 0.1])

    shifted = altered(quartic_result, shift)
    assert (checks(shifted["z2"]), checks(shifted["z4"])) == (set(), {"dyson"})


@pytest.mark.parametrize("verb", [cljax.run, cljax.reweight])
def test_nothing_passes_without_the_checks(verb):
    result = verb(models.quartic(), QUARTIC, key=1, walkers=1024, checks=False)
    assert checks(result["z2"]) == {"checks_off"}
