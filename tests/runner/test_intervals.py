"""With a small step, large runs and first-order ones take samples further apart than 16 steps."""

import numpy as np
import pytest

import cljax
from tests.support import assert_agrees, assert_same

pytestmark = pytest.mark.slow

SIGMA = {"sigma": 1}


def run(**options):
    options = {"walkers": 2**17, "dt": 0.008, "t_therm": 6, "t_measure": 12.3, **options}
    return cljax.run(cljax.models.gaussian(), SIGMA, key=1, observables=["z2"], **options)


@pytest.fixture(scope="module")
def result():
    return run()


def test_the_average_and_its_history_and_autocorrelation_are_right(result):
    """From rest, ⟨z²⟩ = 1 − exp(−2t), and it forgets at that rate."""
    assert result.record.main.sampling.interval == 64
    assert_agrees(result["z2"], 1, error_below=2e-3)
    assert result["z2"].tau_int == pytest.approx(0.5, rel=0.1)
    history = result.history("z2")
    np.testing.assert_allclose(history[1:].real, 1 - np.exp(-2 * history.time[1:]), atol=0.025)


@pytest.mark.parametrize("change", [{"walkers": 2**15}, {"dt": 0.03}])
def test_fewer_walkers_or_a_larger_step_keep_every_sample(change):
    assert run(t_therm=0, t_measure=1, **change).record.main.sampling.interval == 16


def test_a_first_order_run_takes_fewer_at_any_size():
    """Euler's stationary variance is 1 / (1 − dt/2)."""
    result = run(walkers=4096, integrator="euler", dt=0.004, t_measure=40)
    assert result.record.main.sampling.interval == 128
    assert_agrees(result["z2"], 1 / (1 - 0.002), error_below=8e-3)


def test_a_run_goes_on_at_its_own_interval(result, tmp_path):
    run(out=tmp_path / "run.nc", t_measure=4.3)
    assert_same(run(out=tmp_path / "run.nc"), result)


def test_snapshots_leave_it_as_it_is(result):
    assert run(snapshots=5)["z2"].mean == pytest.approx(result["z2"].mean, rel=1e-12)
