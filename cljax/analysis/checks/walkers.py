"""Walkers that were lost, restarted or frozen."""

from collections.abc import Iterator

from cljax.analysis.checks.check import Check
from cljax.analysis.estimate import FAILED, INCONCLUSIVE, Finding
from cljax.records.record import Record
from cljax.records.sums import Convergence, Resolution


class LostWalkers(Check):
    def of_run(self, record: Record) -> Iterator[Finding]:
        if record.main.lost:
            reason = (
                f"{record.main.lost:,} of {record.settings.walkers:,} walkers overflowed or turned "
                "NaN, so the averages over the rest miss the tail that they were in: use step "
                "control or a smaller dt."
            )
            yield Finding("lost_walkers", FAILED, reason)


class UnsolvedSteps(Check):
    reads = (Convergence,)

    def of_run(self, record: Record) -> Iterator[Finding]:
        if (counts := record.main.sums[Convergence]).unsolved:
            reason = (
                f"The implicit integrator did not converge in {counts.unsolved:,.0f} of "
                f"{counts.posed:.1e} steps. Those walkers started over, so the averages miss where "
                "they were going: use a smaller dt, and if that does not help, another kernel."
            )
            is_usual = record.main.unsolved_share > 0.01
            yield Finding("convergence", FAILED if is_usual else INCONCLUSIVE, reason)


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
