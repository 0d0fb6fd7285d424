"""Boundary terms B₁(Y) = ⟨θ(Y − |y|) L O⟩, after arXiv:1808.05187."""

import numpy as np

from cljax.analysis import jackknife
from cljax.analysis.estimate import Estimate

_BULK = 0.95  # a plateau lies beyond the cutoff that holds this share of the time


def against_cutoff(sums: np.ndarray, time: np.ndarray) -> Estimate:
    """Shape (shells, ...), from sums of shape (batches, shells, ...) and their times."""
    with np.errstate(all="ignore"):
        return jackknife.ratio(np.cumsum(sums, axis=1), time.sum(axis=1))


def plateau(sums: np.ndarray, time: np.ndarray) -> Estimate:
    """For each element, the value at the cutoff where the curve is flattest and best measured.

    Further in, the bulk of the walkers is still being cut. Further out, noise and step-size
    effects take over. The cutoff minimises the change to the next one plus that one's error.
    """
    curve = against_cutoff(sums, time)
    inside = np.cumsum(time.sum(axis=0)) / time.sum()
    with np.errstate(all="ignore"):
        change = np.abs(np.diff(curve.mean, axis=0, append=curve.mean[-1:]))
        doubt = change + np.concatenate([curve.error[1:], curve.error[-1:]])
    doubt[inside < _BULK] = np.inf
    chosen = np.argmin(np.nan_to_num(doubt, nan=np.inf, posinf=np.inf)[::-1], axis=0)
    chosen = np.asarray(len(inside) - 1 - chosen)
    return jackknife.from_samples(
        np.take_along_axis(curve.mean, chosen[None], 0)[0],
        np.take_along_axis(curve.samples, chosen[None, None], 1)[:, 0],
    )
