"""Have the walkers forgotten where they began?"""

from collections.abc import Iterator

import numpy as np

from cljax.analysis import averages, epochs, jackknife
from cljax.analysis.checks.check import FEWEST_BATCHES, Check
from cljax.analysis.estimate import FAILED, INCONCLUSIVE, Estimate, Finding, in_errors
from cljax.records.record import Record
from cljax.records.sums import Averages


class Mixing(Check):
    reads = (Averages,)

    def of_run(self, record: Record) -> Iterator[Finding]:
        value, weight, time = averages.by_epoch(record.main)
        if not (cuts := list(epochs.splits(value, weight, time))):
            reason = (
                "The measurement is too short to compare its early and late parts, so it may not "
                "be stationary: use a t_measure of at least 80 steps."
            )
            yield Finding("stationarity", INCONCLUSIVE, reason)
            return
        halves = [cuts[-1]]
        if record.main.sampling.has_phase:  # a walker that keeps its sign has not crossed a zero
            halves.append(list(epochs.splits(weight, time, time))[-1])
        if any(_remembers(half, record.rounding) for half in halves):
            reason = (
                "Walkers end where they began, without crossing some barrier or zero of the "
                "weight, so the averages depend on the start: use a much longer t_therm and "
                "t_measure."
            )
            yield Finding("mixing", INCONCLUSIVE, reason)


class Transient(Check):
    reads = (Averages,)

    def of_estimate(self, record: Record, name: str, estimate: Estimate) -> Iterator[Finding]:
        if record.main.batches < FEWEST_BATCHES:
            return
        floor, shift = record.rounding * np.abs(estimate.mean), 0.0
        sums = averages.by_epoch(record.main, record.subject.columns(name))
        for early, late, share in epochs.splits(*sums):
            change = jackknife.difference(early, late)
            if jackknife.significance(change, floor) > 5:
                shift = max(shift, float(np.max(in_errors(share * change.mean, estimate, floor))))
        if shift >= 0.5:
            reason = (
                "The early part of the measurement differs from the late part, which shifts the "
                f"average by about {min(shift, 1e6):.1f} error bars: use a longer t_therm."
            )
            yield Finding("stationarity", FAILED if shift > 3 else INCONCLUSIVE, reason)


def _remembers(split: epochs.Split, rounding: float) -> bool:
    """Whether batches that are high early stay high late: their walkers have not mixed."""
    count = len(split.early.samples)
    with np.errstate(all="ignore"):
        a, b = (part.samples - part.samples.mean(axis=0) for part in split[:2])
        a, b = (d / np.linalg.norm(d, axis=0) for d in (a, b))
        correlation = np.clip(np.sum(a * b.conj(), axis=0).real, -0.999, 0.999)
        score = np.arctanh(correlation) * np.sqrt(max(count - 3, 0))
    threshold = np.sqrt(25 + 2 * np.log(np.size(score)))
    fluctuates = split.late.error > rounding * np.abs(split.late.mean)
    return bool(np.any((score > threshold) & fluctuates))
