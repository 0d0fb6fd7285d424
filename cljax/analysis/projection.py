"""The cure for the seam: ⟨O⟩ = Σ c_k ⟨exp(ikz)⟩, with c_k the Fourier coefficients of O.

The modes are holomorphic on the cylinder, so the method gets them right where it works at all.
Their variance grows quickly with k, so the series is cut where its terms sink into the noise.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cljax.analysis import jackknife
from cljax.analysis.estimate import Estimate

_LARGEST_SHARE = 0.3  # of a mode's variance, that one batch may carry


class Projection(NamedTuple):
    estimate: Estimate | None
    cutoff: int
    note: str


def partial_sum(coefficients: np.ndarray, modes: Estimate, cutoff: int) -> Estimate:
    """The series for |k| ≤ cutoff. Coefficients have the shape (..., 1 + modes)."""

    def summed(values: np.ndarray) -> np.ndarray:
        terms = np.tensordot(
            values[..., : 2 * cutoff], coefficients[..., 1 : 1 + 2 * cutoff], (-1, -1)
        )
        return coefficients[..., 0] + terms

    with np.errstate(all="ignore"):
        return jackknife.from_samples(summed(modes.mean), summed(modes.samples))


def project(coefficients: np.ndarray, modes: Estimate) -> Projection:
    """The cutoff with the least error, among those by which the terms have visibly died out.

    The terms left out are bounded by a geometric series through the last two. That bound joins
    the error, and every later term that can be measured must agree with it.
    """
    is_usable = np.isfinite(modes.error) & (jackknife.largest_share(modes) < _LARGEST_SHARE)
    usable = int(np.cumprod(is_usable.reshape(-1, 2).all(axis=1)).sum())
    sums = [partial_sum(coefficients, modes, k) for k in range(len(is_usable) // 2 + 1)]
    terms = [jackknife.difference(sums[k], sums[max(k - 1, 0)]) for k in range(len(sums))]
    sizes = np.array([np.abs(term.mean) for term in terms])
    errors = np.array([term.error for term in terms]) + 1e-12 * sizes.max(axis=0)
    is_noise = ~(sizes > 3 * errors)
    candidates = []
    for cutoff in range(2, usable + 1):
        bound = np.hypot(sizes[cutoff], errors[cutoff])
        with np.errstate(all="ignore"):
            decay = np.fmin(0.5, bound / sizes[cutoff - 1])
        truncation, later = bound * decay / (1 - decay), slice(cutoff + 1, usable + 1)
        has_died_out = 2 * bound <= 0.1 * sizes[:cutoff].max(axis=0)
        has_died_out |= is_noise.all(axis=0) & (cutoff == len(sums) - 1)
        is_confirmed = (sizes[later] <= truncation + 3 * errors[later]).all(axis=0)
        if np.all(has_died_out & is_confirmed & (is_noise[cutoff] | (cutoff < usable))):
            total = sums[cutoff]
            err_re, err_im = (np.hypot(part, truncation) for part in (total.err_re, total.err_im))
            estimate = replace(total, err_re=err_re, err_im=err_im)
            candidates.append(Projection(estimate, cutoff, f"Fourier modes |k| ≤ {cutoff}."))
    if candidates:
        return min(
            candidates, key=lambda found: np.max(found.estimate.error) if found.estimate else 0
        )
    if usable == len(sums) - 1:
        return Projection(None, 0, f"The Fourier series has not converged by |k| = {usable}.")
    return Projection(
        None,
        0,
        f"The Fourier modes from |k| = {usable + 1} on have no usable variance, and the series "
        "has not converged before them.",
    )
