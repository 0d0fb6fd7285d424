"""Can the error bar itself be believed?"""

from collections.abc import Iterator

import numpy as np

from cljax.analysis import averages, jackknife
from cljax.analysis.checks.check import FEWEST_BATCHES, Check
from cljax.analysis.estimate import INCONCLUSIVE, Estimate, Finding
from cljax.records.record import Record

_LARGEST_SHARE = 0.4  # of the variance, that one of 64 batches may carry


class FewBatches(Check):
    def of_run(self, record: Record) -> Iterator[Finding]:
        if record.main.batches < FEWEST_BATCHES:
            reason = (
                f"An error bar needs at least {FEWEST_BATCHES} independent walkers, and this run "
                f"has {record.main.batches}, so its error is unreliable or unavailable: use more "
                "walkers."
            )
            yield Finding("error", INCONCLUSIVE, reason)


class VanishingPhase(Check):
    def of_run(self, record: Record) -> Iterator[Finding]:
        if not record.main.sampling.has_phase:
            return
        if abs((phase := averages.phase(record.main)).mean) < 5 * phase.error:
            reason = (
                f"The average phase, {phase.text}, is within 5 errors of zero, so ratios over it "
                "have unreliable errors: use far more walkers."
            )
            yield Finding("error", INCONCLUSIVE, reason)


class Concentration(Check):
    def of_estimate(self, record: Record, name: str, estimate: Estimate) -> Iterator[Finding]:
        allowed = min(0.99, _LARGEST_SHARE * (64 / len(estimate.samples)) ** 0.5)
        fluctuates = estimate.error > record.rounding * np.abs(estimate.mean)
        if np.any((jackknife.largest_share(estimate) > allowed) & fluctuates):
            reason = (
                "A few walkers carry most of the variance, so the error bar is unreliable and may "
                "not shrink with more of them: compare with reweighting, or choose a milder "
                "observable."
            )
            yield Finding("error", INCONCLUSIVE, reason)
