"""Early against late. Sums have the shape (epochs, batches, ...)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cljax.analysis import jackknife
from cljax.analysis.estimate import Estimate


class Split(NamedTuple):
    early: Estimate
    late: Estimate
    early_share: float


def splits(values: np.ndarray, weights: np.ndarray, time: np.ndarray) -> Iterator[Split]:
    """Each cut between epochs that leaves a fifth of the time or more in the late part."""
    shares = np.cumsum(time.sum(axis=1)) / time.sum()
    for cut in range(1, len(time)):
        if shares[cut - 1] <= 0.8:
            with np.errstate(all="ignore"):
                parts = [
                    (values[p].sum(axis=0), weights[p].sum(axis=0))
                    for p in (slice(cut), slice(cut, None))
                ]
            early, late = (jackknife.ratio(*part) for part in parts)
            yield Split(early, late, float(shares[cut - 1]))
