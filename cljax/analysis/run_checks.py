"""Findings about a run as a whole. Every observable of the run inherits them."""

import numpy as np

from cljax.analysis import jackknife, stationarity, step_size, tails
from cljax.analysis.estimate import FAILED, INCONCLUSIVE, Estimate, Finding
from cljax.records.record import Record

FEWEST_BATCHES = 16


def findings(record: Record, used: np.ndarray) -> list[Finding]:
    """`used` marks the batches that hold a walker."""
    found = _bookkeeping(record, int(used.sum())) + _mixing(record, used)
    if not record.settings.is_langevin:
        return found + _phase(average_phase(record, used))
    if record.kernel == "complex":
        reason = (
            "A complex kernel can move the walkers to another integration cycle, which no check "
            "here can see: confirm the value by reweighting, or by its continuity in the kernel."
        )
        found.append(Finding("kernel", INCONCLUSIVE, reason))
    if not record.settings.checks:
        reason = "The checks were switched off, so nothing is known: run again with checks on."
        return [*found, Finding("checks_off", INCONCLUSIVE, reason)]
    return (
        found + tails.findings(record) + _spreading(record, used) + step_size.run_findings(record)
    )


def average_phase(record: Record, used: np.ndarray) -> Estimate:
    return jackknife.ratio(*(record.arrays[name].sum(axis=0)[used] for name in ("weight", "time")))


def _bookkeeping(record: Record, batches: int) -> list[Finding]:
    found = []
    if record.lost_walkers:
        reason = (
            f"{record.lost_walkers:,} of {record.settings.walkers:,} walkers overflowed or turned "
            "NaN, so the averages over the rest miss the tail that they were in: use step control "
            "or a smaller dt."
        )
        found.append(Finding("lost_walkers", FAILED, reason))
    if batches < FEWEST_BATCHES:
        reason = (
            f"An error bar needs at least {FEWEST_BATCHES} independent walkers, and this run has "
            f"{batches}, so its error is unreliable or unavailable: use more walkers."
        )
        found.append(Finding("error", INCONCLUSIVE, reason))
    return found


def _mixing(record: Record, used: np.ndarray) -> list[Finding]:
    value, weight, time = (record.arrays[name][:, used] for name in ("value", "weight", "time"))
    cuts = list(stationarity.splits(value, weight, time))
    if not cuts:
        reason = (
            "The measurement is too short to compare its early and late parts, so it may not be "
            "stationary: use a t_measure of at least 80 steps."
        )
        return [Finding("stationarity", INCONCLUSIVE, reason)]
    halves = [cuts[-1]]
    if not record.settings.is_langevin:  # a walker that keeps its sign has not crossed a zero
        halves.append(list(stationarity.splits(weight, time, time))[-1])
    if any(stationarity.remembers(h, record.rounding * np.abs(h.late.mean)) for h in halves):
        reason = (
            "Walkers end where they began, without crossing some barrier or zero of the weight, so "
            "the averages depend on the start: use a much longer t_therm and t_measure."
        )
        return [Finding("mixing", INCONCLUSIVE, reason)]
    return []


def _phase(phase: Estimate) -> list[Finding]:
    if not abs(phase.mean) < 5 * phase.error:
        return []
    reason = (
        f"The average phase, {phase.text}, is within 5 errors of zero, so ratios over it have "
        "unreliable errors: use far more walkers."
    )
    return [Finding("error", INCONCLUSIVE, reason)]


def _spreading(record: Record, used: np.ndarray) -> list[Finding]:
    """Observables can look stationary while the walkers keep drifting off the real manifold."""
    sums, time = (record.arrays[name][:, used] for name in ("excursion", "excursion_time"))
    cuts = list(stationarity.splits(sums, time, time))
    if record.on_group and not (norm := sums[-1].sum() / time[-1].sum()) < 1:
        remedy = "compare with reweighting" if record.settings.cooling else "switch cooling on"
        reason = (
            f"The unitarity norm has grown to {norm:.2g}, so the links are far from SU(N), where "
            f"the method goes wrong: {remedy}."
        )
        return [Finding("unitarity", FAILED, reason)]
    if not cuts:
        return []
    early, late, _ = cuts[-1]
    change = jackknife.difference(late, early)
    negligible = 0.1 * abs(late.mean) + (0.1 * record.arrays["cutoffs"][0]) ** 2
    if abs(change.mean) > max(5 * change.error, negligible):
        what = "The unitarity norm" if record.on_group else "The mean of y²"
        reason = (
            f"{what} went from {early.mean.real:.2g} to {late.mean.real:.2g} during the "
            "measurement, so the distribution is not stationary: use a longer t_therm, and if "
            "the change goes on, reweighting."
        )
        return [Finding("unitarity" if record.on_group else "stationarity", FAILED, reason)]
    return []
