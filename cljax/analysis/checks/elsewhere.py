"""Is there anything that matters where the walkers never come?"""

import math
from collections.abc import Iterator

import numpy as np

from cljax.analysis import averages, epochs, jackknife
from cljax.analysis.checks.advice import remedies
from cljax.analysis.checks.check import Check
from cljax.analysis.estimate import INCONCLUSIVE, Estimate, Finding
from cljax.records.record import DISPERSED, RESIDENT, RETURNING, WITNESS, Record, Tally
from cljax.records.sums import Importance, Landmarks


class DispersedStarts(Check):
    reads = (Landmarks,)

    def of_run(self, record: Record) -> Iterator[Finding]:
        if (peer := record.peer) and _live_apart(record, peer, record.ensembles[DISPERSED]):
            yield _ended_elsewhere(record)

    def of_estimate(self, record: Record, name: str, estimate: Estimate) -> Iterator[Finding]:
        if peer := record.peer:
            columns = record.subject.columns(name)
            ours = estimate if peer is record.main else averages.mean(peer, columns)
            if _differ(record, ours, averages.mean(record.ensembles[DISPERSED], columns)):
                yield _ended_elsewhere(record)


def _live_apart(record: Record, tally: Tally, others: Tally | None) -> bool:
    """Whether the `others` differ in their landmarks, from `tally` or among themselves."""
    if others is None:
        return False
    ours, theirs = (averages.landmarks(record, each) for each in (tally, others))
    is_split = epochs.remembers(epochs.splits(*theirs), record.rounding)
    return is_split or _differ(record, averages.pooled(*ours), averages.pooled(*theirs))


def _differ(record: Record, ours: Estimate, theirs: Estimate) -> bool:
    floor = record.rounding * np.abs(ours.mean)
    return jackknife.significance(jackknife.gap(ours, theirs), floor, len(theirs.samples)) > 4.5


def _ended_elsewhere(record: Record) -> Finding:
    reason = (
        "Walkers that start far and wide do not all end where these are, so the average depends "
        f"on the start: {remedies(record, 'use a much longer t_therm')}."
    )
    return Finding("dispersed", INCONCLUSIVE, reason)


class MissedWell(Check):
    reads = (Landmarks,)

    def of_run(self, record: Record) -> Iterator[Finding]:
        if misses_a_well(record):
            reason = (
                "Scouts found a well that annealing cannot weigh, as at a first-order transition, "
                "so the walkers may be in the wrong phase: reweight with a much longer t_therm."
            )
            yield Finding("missed_well", INCONCLUSIVE, reason)


def misses_a_well(record: Record) -> bool:
    """Whether annealing would give some path a far larger weight than any walker has.

    A path that returns from a well to the broad start is such a path backwards, and its weight is
    the inverse. In wells that the walkers do reach, log w is about normal, with the mean σ²/2.
    Where the weights are of no use, any second well is too much.
    """
    tally = record.ensembles.get(WITNESS, record.main)
    if tally.log_norm is None:
        return _live_apart(record, tally, record.ensembles.get(RESIDENT))
    if RETURNING not in record.ensembles:
        return False
    variance = max(0, -math.log(tally.sums[Importance].effective_share))
    largest = -record.ensembles[RETURNING].sums[Importance].log_least - tally.log_norm
    return bool(largest > variance / 2 + 4 * variance**0.5 + 2.5)


class RealWeight(Check):
    def of_run(self, record: Record) -> Iterator[Finding]:
        decay = "decays" if record.setup.terrain is None else record.setup.terrain.decay
        if decay == "grows" or (decay == "level" and not record.main.sampling.is_complex):
            reason = (
                "|exp(−S)| does not decay along the real manifold, so the integral exists at best "
                "as a continuation, which the walkers need not follow: check the action's signs."
            )
            yield Finding("real_weight", INCONCLUSIVE, reason)
