"""Does a distribution end fast, or in a power law? See arXiv:1606.07627 for why it matters.

Hill's estimator gives the exponent α of P(> u) ∝ u^(−α) from the k largest of n samples. For an
exponential tail α is about ln(n/k), and for faster ones it is larger, on any scale of u.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cljax.analysis.checks.advice import remedies
from cljax.analysis.checks.check import Check
from cljax.analysis.checks.cycles import is_vouched_for
from cljax.analysis.estimate import FAILED, INCONCLUSIVE, Estimate, Finding
from cljax.records.record import Record, Tally
from cljax.records.sums import DriftTail, ExcursionTail, ObservableTails, PositionTail
from cljax.records.terrain import Terrain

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

    def power(self, *tops: int) -> float | None:
        """The exponent, from the first of `tops` that shows a power law."""
        return next((self.exponent(top) for top in tops if self.is_power_law(top)), None)

    @property
    def carriers(self) -> float:
        """How many samples carry the mean square: (Σ u²)² / Σ u⁴."""
        squares = _centres(self.edges) ** 2
        return float((self.counts @ squares) ** 2 / (self.counts @ squares**2))

    def has_hump(self, top: int) -> bool:
        """Whether the `top` samples thin out and then thicken again, as in a second well."""
        counts = np.convolve(self.weighted[self._first_bin(top) :], np.ones(3), "full")[2:]
        return bool(np.any(counts > 4 * np.minimum.accumulate(counts) + 8))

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


def position_tail(record: Record, tally: Tally) -> Tail:
    counts = tally.sums[PositionTail].position_counts
    return Tail(counts, counts, record.setup.constants.tail_edges)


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
        found = _judged(record, drift, "drift_tail", "drift")
        # Below the first cutoff, y is too small beside x to matter.
        if not found and excursion.counts[excursion.edges[:-1] >= 1].sum() >= FEWEST_SAMPLES:
            return _judged(record, excursion, "excursion_tail", "distance from the real manifold")
        return found


def _judged(record: Record, tail: Tail, check: str, what: str) -> list[Finding]:
    if (exponent := tail.power(256, 64)) is not None:
        reason = (
            f"The {what} has a power-law tail of exponent {exponent:.1f}, so walkers reach poles "
            f"or infinity and the average may be biased: {remedies(record, kernel=True)}."
        )
        # A run from before the witness keeps the verdict that it had.
        return [Finding(check, FAILED if record.setup.predates else INCONCLUSIVE, reason)]
    if tail.is_power_law(16) or tail.has_outliers():
        reason = (
            f"A few samples of the {what} lie far beyond the rest, which may be the start of a "
            f"power-law tail and its bias: {remedies(record, 'use more walkers to tell')}."
        )
        return [Finding(check, INCONCLUSIVE, reason)]
    return []


class PositionTails(Check):
    reads = (PositionTail,)

    def of_run(self, record: Record) -> Iterator[Finding]:
        if (exponent := power_in_x(record, record.main)) is not None:
            reason = (
                f"Re z has a power-law tail of exponent {exponent:.1f}, whose far end no run has "
                "the time to fill: change to a variable in which the weight falls faster."
            )
            yield Finding("position_tail", INCONCLUSIVE, reason)


def _real_terrain(record: Record) -> Terrain | None:
    """None in real time, where the phase and not the weight's modulus makes integrals converge."""
    terrain = record.setup.terrain
    return None if terrain and terrain.decay == "level" and is_vouched_for(record) else terrain


def power_in_x(record: Record, tally: Tally) -> float | None:
    """A run cuts the end of such a tail off, so scouts look there, and this at its middle too."""
    if (terrain := _real_terrain(record)) is not None and terrain.power is not None:
        return terrain.power - 1
    if PositionTail not in tally.sums:
        return None
    tail = position_tail(record, tally)
    top = max(32, int(tail.weighted.sum() / 100))
    if tail.weighted.sum() < 50 * top or tail.has_hump(top):
        return None
    return tail.power(top, 256, 32)


class ObservableTail(Check):
    reads = (ObservableTails,)

    def of_estimate(self, record: Record, name: str, estimate: Estimate) -> Iterator[Finding]:
        fluctuates = np.any(estimate.error > record.rounding * np.abs(estimate.mean))
        if fluctuates and (exponent := power_in_observable(record, record.main, name)) is not None:
            reason = (
                f"This observable has a tail of exponent {exponent:.1f}, too heavy for an error "
                "bar, and its rarest values are missing: choose a milder one, or use more walkers."
            )
            yield Finding("observable_tail", INCONCLUSIVE, reason)
        elif (terrain := _real_terrain(record)) is not None:
            missed = terrain.outskirts.outskirts[record.subject.columns(name)]
            if np.any(missed > 3 * estimate.error + record.rounding * np.abs(estimate.mean)):
                reason = (
                    "This observable grows faster than the weight falls where no walker comes, so "
                    "the average misses those places, and may diverge: choose a milder one."
                )
                yield Finding("observable_tail", INCONCLUSIVE, reason)


def power_in_observable(record: Record, tally: Tally, name: str) -> float | None:
    """The exponent, if it is too low for a variance and a few samples indeed carry that."""
    row = list(record.subject.shapes).index(name)
    counts = tally.sums[ObservableTails].deviation_counts[row].astype(float)
    tail, top = Tail(counts, counts, record.setup.constants.tail_edges), counts.sum() / 25
    if top < 8 or tail.carriers > 20:
        return None
    exponent = tail.exponent(int(np.clip(top, 24, 256)))
    return exponent if exponent < 2 else None
