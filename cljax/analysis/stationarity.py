"""Early against late. Sums have the shape (epochs, batches, ...)."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cljax.analysis import jackknife
from cljax.analysis.estimate import Estimate, in_errors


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


def transient(cuts: list[Split], whole: Estimate, floor: Any) -> float:
    """The largest shift of the average, in its errors, that a significant early excess causes."""
    shifts = [0.0]
    for early, late, share in cuts:
        change = jackknife.difference(early, late)
        if jackknife.significance(change, floor) > 5:
            shifts.append(float(np.max(in_errors(share * change.mean, whole, floor))))
    return max(shifts)


def remembers(split: Split, floor: Any) -> bool:
    """Whether batches that are high early stay high late: their walkers have not mixed."""
    count = len(split.early.samples)
    with np.errstate(all="ignore"):
        a, b = (part.samples - part.samples.mean(axis=0) for part in split[:2])
        a, b = (d / np.linalg.norm(d, axis=0) for d in (a, b))
        correlation = np.clip(np.sum(a * b.conj(), axis=0).real, -0.999, 0.999)
        score = np.arctanh(correlation) * np.sqrt(max(count - 3, 0))
    threshold = np.sqrt(25 + 2 * np.log(np.size(score)))
    return bool(np.any((score > threshold) & (split.late.error > floor)))
