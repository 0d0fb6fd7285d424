"""Fits of estimates against the step size: value + slope · dtᵖ."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy

from cljax.analysis.estimate import Estimate


class Fit(NamedTuple):
    """Real and imaginary parts are fitted apart, and `chi2` and `dof` add up over them."""

    value: Estimate
    slope: Any
    order: float
    chi2: float
    dof: int

    @property
    def p_value(self) -> float:
        return float(scipy.special.chdtrc(self.dof, self.chi2)) if self.dof else np.nan


def fit_power(dts: Sequence[float], estimates: Sequence[Estimate], order: float) -> Fit:
    """Weighted least squares over independent runs."""
    means = np.array([estimate.mean for estimate in estimates])
    x = (np.asarray(dts) / max(dts)).reshape(-1, *[1] * (means.ndim - 1)) ** order
    least = np.array([1e-6 * e.error + 1e-13 * np.abs(e.mean) + 1e-100 for e in estimates])
    values, slopes, errors, shares = [], [], [], []
    misfit, dof = 0.0, 0
    with np.errstate(all="ignore"):
        for y, name in ((means.real, "err_re"), (means.imag, "err_im")):
            error = np.array([getattr(estimate, name) for estimate in estimates])
            weight = np.maximum(error, least) ** -2.0
            weight_share = weight / weight.sum(axis=0)
            centred = x - np.sum(weight_share * x, axis=0)
            slope_share = weight_share * centred / np.sum(weight_share * centred**2, axis=0)
            share = weight_share - slope_share * (x - centred)  # the intercept is Σ share · y
            values.append(np.sum(share * y, axis=0))
            slopes.append(np.sum(slope_share * y, axis=0))
            errors.append(np.sqrt(np.sum((share * error) ** 2, axis=0)))
            shares.append(share)
            fluctuates = (error > least).all(axis=0)  # else the residuals are rounding
            misfit += float(np.sum(fluctuates * weight * (y - values[-1] - slopes[-1] * x) ** 2))
            dof += int(np.sum(fluctuates)) * (len(dts) - 2)
        covariance = np.sum(shares[0] * shares[1] * [e.covariance for e in estimates], axis=0)
    value = Estimate(values[0] + 1j * values[1], errors[0], errors[1], covariance)
    return Fit(value, (slopes[0] + 1j * slopes[1]) / max(dts) ** order, order, misfit, dof)


def fit_order(dts: Sequence[float], estimates: Sequence[Estimate]) -> tuple[float, float] | None:
    """The best order and its error, from Δχ² = 1; None if the data do not pin it down."""
    orders = np.arange(0.2, 5, 0.02)
    misfits = np.array([fit_power(dts, estimates, order).chi2 for order in orders])
    allowed = orders[misfits <= misfits.min() + 1]
    if not allowed.size or allowed[0] == orders[0] or allowed[-1] == orders[-1]:
        return None
    return float(orders[misfits.argmin()]), float(max(allowed[-1] - allowed[0], 0.02) / 2)
