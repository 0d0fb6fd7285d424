"""Walkers that floating point has lost or frozen."""

from collections.abc import Iterator

from cljax.analysis.checks.check import Check
from cljax.analysis.estimate import FAILED, INCONCLUSIVE, Finding
from cljax.records.record import Record
from cljax.records.sums import Resolution


class LostWalkers(Check):
    def of_run(self, record: Record) -> Iterator[Finding]:
        if record.main.lost:
            reason = (
                f"{record.main.lost:,} of {record.settings.walkers:,} walkers overflowed or turned "
                "NaN, so the averages over the rest miss the tail that they were in: use step "
                "control or a smaller dt."
            )
            yield Finding("lost_walkers", FAILED, reason)


class UnresolvedSteps(Check):
    reads = (Resolution,)

    def of_run(self, record: Record) -> Iterator[Finding]:
        counts = record.main.sums[Resolution]
        if (share := counts.unresolved / counts.inspected) > 1e-3:
            is_single = record.settings.precision == "complex64"
            reason = (
                f"{share:.1%} of the walkers are so far from 0 that rounding distorts or swallows "
                f"their steps: {'use complex128, or ' * is_single}shift z so that they are nearer."
            )
            yield Finding("rounding", FAILED if share > 0.1 else INCONCLUSIVE, reason)
