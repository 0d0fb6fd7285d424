"""Does a distribution end fast, or in a power law? See arXiv:1606.07627 for why it matters.

Hill's estimator gives the exponent α of P(> u) ∝ u^(−α) from the k largest of n samples. For an
exponential tail α is about ln(n/k), and for faster ones it is larger, on any scale of u.
"""

import math
from typing import NamedTuple

import numpy as np

from cljax.analysis.checks.check import Check
from cljax.analysis.estimate import FAILED, INCONCLUSIVE, Finding
from cljax.records.record import Record
from cljax.records.sums import DriftTail, ExcursionTail

FEWEST_SAMPLES = 4096


class Tail(NamedTuple):
    """A histogram on `edges` times `unit`: raw counts, and counts weighted by time."""

    counts: np.ndarray
    weighted: np.ndarray
    edges: np.ndarray
    unit: float = 1.0

    def survival(self) -> tuple[np.ndarray, np.ndarray]:
        """u, and the share of Langevin time spent above it."""
        above = np.cumsum(self.weighted[::-1])[::-1]
        return self.unit * self.edges[:-1], above / above[0]

    def _first_bin(self, top: int) -> int:
        """Where the `top` largest samples begin, counted by time: step control repeats them."""
        return int(np.flatnonzero(np.cumsum(self.weighted[::-1])[::-1] >= top)[-1])

    def _reach(self, top: int) -> float:
        """The largest sample, over the smallest of the `top` largest."""
        last = np.flatnonzero(self.counts)[-1]
        return float(self.edges[last] / self.edges[self._first_bin(top) + 1])

    def exponent(self, top: int) -> float:
        first = self._first_bin(top)
        excess = np.log(_centres(self.edges)[first:]) - math.log(self.edges[first])
        return float(1 / np.average(excess, weights=self.weighted[first:]))

    def is_power_law(self, top: int) -> bool:
        """Whether the exponent is far below an exponential tail's, and the samples bear it out."""
        total = self.weighted.sum()
        if total < 50 * top:
            return False
        exponent = self.exponent(top)
        is_slow = exponent * (1 + 2.5 / top**0.5) < min(8, 0.6 * math.log(total / top))
        return is_slow and self._reach(top) > top ** (0.5 / exponent)

    def has_outliers(self) -> bool:
        """Whether the largest sample lies beyond what an exponential tail would allow."""
        return self._reach(32) > 1 + 15 / math.log(self.weighted.sum() / 32)


def _centres(edges: np.ndarray) -> np.ndarray:
    return np.sqrt(edges[:-1] * edges[1:])


def drift_tail(record: Record) -> Tail:
    counts, constants = (
        record.main.sums[DriftTail].drift_counts.astype(float),
        record.setup.constants,
    )
    limit = constants.drift_limit if record.settings.step_control else np.inf
    fraction = np.minimum(1, limit / _centres(constants.tail_edges))
    return Tail(counts, counts * fraction, constants.tail_edges, record.settings.dt**-0.5)


def excursion_tail(record: Record) -> Tail:
    counts, setup = record.main.sums[ExcursionTail].excursion_counts, record.setup
    return Tail(counts, counts, setup.constants.tail_edges, float(setup.frame.cutoffs[0]))


class Tails(Check):
    reads = (DriftTail, ExcursionTail)

    def of_run(self, record: Record) -> list[Finding]:
        drift, excursion = drift_tail(record), excursion_tail(record)
        if drift.weighted.sum() < FEWEST_SAMPLES:
            reason = (
                f"Only {drift.weighted.sum():.0f} samples of the drift were taken, too few to rule "
                "out a slowly falling tail: use more walkers or a longer t_measure."
            )
            return [Finding("drift_tail", INCONCLUSIVE, reason)]
        found = _judged(drift, "drift_tail", "drift")
        # Below the first cutoff, y is too small beside x to matter.
        if not found and excursion.counts[excursion.edges[:-1] >= 1].sum() >= FEWEST_SAMPLES:
            return _judged(excursion, "excursion_tail", "distance from the real manifold")
        return found


def _judged(tail: Tail, check: str, what: str) -> list[Finding]:
    for top in (256, 64):
        if tail.is_power_law(top):
            reason = (
                f"The distribution of the {what} has a power-law tail, so walkers reach poles or "
                "infinity and the averages may be biased by an unknown amount: compare with "
                "reweighting, or try a kernel."
            )
            return [Finding(check, FAILED, reason)]
    if tail.is_power_law(16) or tail.has_outliers():
        reason = (
            f"A few samples of the {what} lie far beyond the rest, which may be the start of a "
            "power-law tail and its bias: use more walkers to tell, or compare with reweighting."
        )
        return [Finding(check, INCONCLUSIVE, reason)]
    return []
