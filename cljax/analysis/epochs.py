"""Early against late. Sums have the shape (epochs, batches, ...)."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from cljax.analysis import jackknife
from cljax.analysis.estimate import Estimate, in_errors


class Split(NamedTuple):
    early: Estimate
    late: Estimate
    early_share: float


def splits(values: np.ndarray, weights: np.ndarray, time: np.ndarray) -> Iterator[Split]:
    """Each cut between epochs that leaves a fifth of the time or more in the late part."""
    shares = np.cumsum(time.sum(axis=1)) / (time.sum() or np.nan)
    for cut in range(1, len(time)):
        if shares[cut - 1] <= 0.8:
            with np.errstate(all="ignore"):
                parts = [
                    (values[p].sum(axis=0), weights[p].sum(axis=0))
                    for p in (slice(cut), slice(cut, None))
                ]
            early, late = (jackknife.ratio(*part) for part in parts)
            yield Split(early, late, float(shares[cut - 1]))


def transient(cuts: Iterable[Split], whole: Estimate, rounding: float) -> float:
    """By how many error bars an early part that differs from the rest shifts the `whole`."""
    floor, shift = rounding * np.abs(whole.mean), 0.0
    for early, late, share in cuts:
        change = jackknife.difference(early, late)
        if jackknife.significance(change, floor) > 5:
            shift = max(shift, float(np.max(in_errors(share * change.mean, whole, floor))))
    return shift


def remembers(cuts: Iterable[Split], rounding: float) -> bool:
    """Whether batches that are high early stay high late: their walkers have not mixed."""
    for early, late, _ in list(cuts)[-1:]:
        with np.errstate(all="ignore"):
            a, b = (part.samples - part.samples.mean(axis=0) for part in (early, late))
            a, b = (d / np.linalg.norm(d, axis=0) for d in (a, b))
            correlation = np.clip(np.sum(a * b.conj(), axis=0).real, -0.999, 0.999)
            score = np.arctanh(correlation) * np.sqrt(max(len(a) - 3, 0))
        threshold = np.sqrt(25 + 2 * np.log(np.size(score)))
        return bool(np.any((score > threshold) & (late.error > rounding * np.abs(late.mean))))
    return False
