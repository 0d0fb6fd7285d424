import numpy as np
import pytest

import cljax
from cljax.analysis.fits import fit_order, fit_power
from tests.support import QUARTIC, QUARTIC_Z2, assert_agrees, checks


def quartic(dts, **options):
    return cljax.extrapolate(cljax.models.quartic(), QUARTIC, key=1, dts=dts, t_therm=8, **options)


def test_the_fit_is_weighted_least_squares():
    rng, dts = np.random.default_rng(1), np.array([0.1, 0.2, 0.3, 0.5])
    errors = np.array([1, 2, 1, 3]) * 1e-4
    means = 1 + 2 * dts**2 + errors * rng.normal(size=4)
    estimates = [cljax.Estimate(complex(m), e, 0.0) for m, e in zip(means, errors, strict=True)]
    line, covariance = np.polyfit(dts**2, means, 1, w=1 / errors, cov="unscaled")
    fit = fit_power(dts, estimates, 2)
    assert (fit.slope, fit.value.mean, fit.value.err_re**2) == pytest.approx(
        (*line, covariance[1, 1])
    )
    assert (fit.chi2, fit.dof) == pytest.approx(
        (np.sum(((np.polyval(line, dts**2) - means) / errors) ** 2), 2)
    )
    assert fit_order(dts, estimates)[0] == pytest.approx(2, abs=0.03)


def test_euler_is_first_order_and_extrapolates_to_the_truth():
    limit = quartic([0.004, 0.008, 0.016, 0.024], walkers=16384, t_measure=60, integrator="euler")
    assert limit.results[-1].verdict == "failed"
    assert limit.verdict == "passed"
    assert_agrees(limit["z2"], QUARTIC_Z2, error_below=6e-4)
    order, error = limit.fitted_order("z2")
    assert abs(order - 1) < 3 * error < 1


@pytest.mark.slow
def test_leimkuhler_matthews_is_second_order():
    """For S = −cos z the fixed step is stable at any size, so the bias is large enough to fit."""
    params = {"beta": 1, "kappa": 0, "mu": 0}
    options = {"walkers": 2**15, "t_measure": 3000, "step_control": False, "checks": False}
    limit = cljax.extrapolate(
        cljax.models.u1_link(),
        params,
        key=1,
        dts=[0.1, 0.3, 0.5, 0.7],
        observables=["U"],
        **options,
    )
    order, error = limit.fitted_order("U")
    assert abs(order - 2) < 3 * error < 0.9


def test_step_control_and_a_bad_fit_are_noticed():
    assert {"step_control", "fit"} <= checks(
        quartic([0.1, 0.2, 0.4, 0.8], walkers=16384, t_measure=80)["z2"]
    )


def test_too_few_steps():
    with pytest.raises(cljax.InputError, match="three different steps"):
        quartic([0.1, 0.1, 0.2])
