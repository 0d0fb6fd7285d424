import math

import jax.numpy as jnp
import numpy as np
import pytest

import cljax
from cljax import models
from tests.support import (
    QUARTIC,
    QUARTIC_Z2,
    SHORT,
    arrays,
    assert_agrees,
    assert_same,
    checks,
    compilations,
    python,
)

BARE = {"checks": False}


@pytest.mark.slow
def test_euler_has_its_known_stationary_state():
    sigma, dt = 1 + 1j, 0.1
    found = cljax.run(
        models.gaussian(), {"sigma": sigma}, key=1, walkers=32768, dt=dt, integrator="euler"
    )
    assert_agrees(found["z2"], 1 / (sigma * (1 - dt * sigma / 2)), error_below=2e-3)


@pytest.mark.slow
def test_the_default_integrator_has_almost_no_bias_at_a_large_step():
    found = cljax.run(models.quartic(), QUARTIC, key=1, walkers=2**17, dt=0.05, t_measure=400)["z2"]
    assert found.error < 1e-4
    assert abs(found.mean - QUARTIC_Z2) < 3e-4


def test_averages_are_weighted_by_time_where_step_control_acts():
    """Under z²/2, dy/dt = −y, so ∫y dt is y(0). Short steps, unweighted, would give 710."""
    options = {"walkers": 1024, "dt": 0.01, "t_therm": 0, "t_measure": 30, "start": 200j}
    result = cljax.run(models.gaussian(), {"sigma": 1}, key=1, **options)
    assert result.limited_share > 0.1
    assert result["z"].mean.imag * result.measured_time == pytest.approx(200, rel=0.03)


def test_time_lost_to_step_control_is_made_up():
    result = cljax.run(
        models.quartic(),
        {"sigma": 25, "lam": 0},
        key=1,
        walkers=1024,
        dt=0.1,
        t_therm=2,
        t_measure=40,
    )
    assert result.limited_share > 0.1
    assert result.measured_time == pytest.approx(40, rel=0.03)


@pytest.mark.slow
def test_one_standard_error_covers_the_truth_two_times_in_three():
    options = {"walkers": 1024, "dt": 0.1, "t_therm": 6, "t_measure": 3.2, "observables": ["z2"]}
    runs = [
        cljax.run(models.gaussian(), {"sigma": 1}, key=k, **options, **BARE)["z2"]
        for k in range(200)
    ]
    assert 0.58 <= np.mean([abs(run.mean - 1) < run.err_re for run in runs]) <= 0.78


def test_nothing_but_the_model_and_the_walkers_recompiles():
    cljax.run(models.quartic(), QUARTIC, key=0, **SHORT)
    with compilations() as compiled:
        for n in range(50):
            lam = [1, 1.0, np.float64(1), np.int32(2), 1 + 0.1j][n % 5]
            options = SHORT | {"dt": 0.02 + n / 1e4, "t_measure": 1 + n / 10}
            cljax.run(models.quartic(), {"sigma": n + 1, "lam": lam}, key=n, **options)
    assert not compiled


def test_a_key_fixes_the_numbers():
    first, again, other = (
        cljax.run(models.quartic(), QUARTIC, key=k, **SHORT) for k in (1, 1, 1 + 2**32)
    )
    assert_same(first, again)
    assert first["z2"].mean != other["z2"].mean


def test_the_answer_follows_a_changed_global():
    centre = np.array([1.0])
    model = cljax.Model(lambda z, p: jnp.sum((z - centre) ** 2) / 2, {"z": lambda z, p: z})
    for centre[0] in (1.0, 2.0):
        assert_agrees(
            cljax.run(model, key=1, walkers=1024, **BARE)["z"], centre[0], error_below=0.01
        )


def test_a_fresh_process_is_in_double_precision_and_keeps_its_configuration():
    done = python(
        "-c",
        "import jax; before = dict(jax.config.values); import cljax\n"
        "model = cljax.Model(lambda z, p: z**2, {'b': lambda z, p: p['beta']})\n"
        "result = cljax.run(model, {'beta': 1 + 1e-12}, key=1, walkers=64, checks=False)\n"
        "print(result.settings.precision, f\"{result['b'].mean.real - 1:.1e}\")\n"
        "print(before.items() <= jax.config.values.items())",
    )
    assert done.stdout.split() == ["complex128", "1.0e-12", "True"], done.stderr


def test_single_precision_sums_in_double():
    model = cljax.Model(lambda z, p: z**2 / 2, {"tenth": lambda z, p: 0.1, "z2": lambda z, p: z**2})
    steps = 2**15 + 16
    result = cljax.run(
        model,
        key=1,
        walkers=2**16,
        dt=0.125,
        t_therm=10,
        t_measure=steps / 8,
        precision="complex64",
        step_control=False,
        **BARE,
    )
    assert result["tenth"].mean == pytest.approx(0.1, rel=1e-7)
    assert arrays(result)["steps"] == arrays(result)["time"].sum() == 2**16 * steps > 2**31
    assert_agrees(result["z2"], 1, error_below=2e-4)


def test_every_walker_counts():
    sums = arrays(cljax.run(models.quartic(), QUARTIC, key=1, **SHORT | {"walkers": 1003}))
    assert sums["steps"] == 1003 * 300
    assert sums["time"].sum(axis=0) == pytest.approx(300 * np.bincount(np.arange(1003) % 64))


def test_one_walker_has_no_error():
    found = cljax.run(models.quartic(), QUARTIC, key=1, **SHORT | {"walkers": 1}, **BARE)["z2"]
    assert np.isfinite(found.mean)
    assert math.isnan(found.err_re)
    assert not found.reliable


def test_a_lost_walker_is_counted_and_leaves_the_others_alone(tmp_path):
    start = np.zeros(1024)
    whole = cljax.run(models.quartic(), QUARTIC, key=1, start=start, **SHORT)
    start[5] = 1e200
    damaged = cljax.run(models.quartic(), QUARTIC, key=1, start=start, **SHORT)
    assert "lost_walkers" in checks(damaged["z2"])
    others = np.arange(64) != 5
    np.testing.assert_array_equal(*(arrays(r)["value"][:, others] for r in (whole, damaged)))
    damaged.save(tmp_path / "run.nc")
    assert cljax.load(tmp_path / "run.nc").lost_walkers == damaged.lost_walkers == 1
    assert "1 walkers lost" in str(damaged)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"dt": 0.01, "t_therm": 10, "t_measure": 1e6},
        {"dt": 0.01, "t_therm": 10, "t_measure": 1e6, "integrator": "euler"},
    ],
)
@pytest.mark.parametrize("sigma", [-1, -0.2 + 1j])
def test_a_runaway_stops_early(sigma, options):
    with pytest.raises(cljax.NumericalError, match=r"run away|were lost"):
        cljax.run(models.gaussian(), {"sigma": sigma}, key=1, walkers=1024, **options)


def test_losing_every_walker():
    with pytest.raises(cljax.NumericalError, match="All 1,024 walkers were lost"):
        cljax.run(models.quartic(), QUARTIC, key=1, start=1e200, **SHORT)


def test_derive_keeps_correlations(quartic_result):
    """The Schwinger–Dyson identity σ⟨z²⟩ + λ⟨z⁴⟩ = 1."""
    identity = quartic_result.derive(lambda o: (1 + 1j) * o["z2"] + o["z4"])
    assert_agrees(identity, 1, error_below=5e-3)
    assert quartic_result.derive(lambda o: o["z2"] - o["z2"]).error == 0
    with pytest.raises(cljax.InputError, match="Did you mean 'z2'"):
        quartic_result.derive(lambda o: o["z22"])
