"""Options under which no check can vouch for a run."""

from collections.abc import Iterator

from cljax.analysis.checks.check import Check
from cljax.analysis.estimate import INCONCLUSIVE, Finding
from cljax.records.record import Record


class ChecksOff(Check):
    def of_run(self, record: Record) -> Iterator[Finding]:
        had_no_checks = record.setup.predates and not record.main.sampling.is_complex
        if not (record.settings.checks or had_no_checks):
            reason = "The checks were switched off, so nothing is known: run again with checks on."
            yield Finding("checks_off", INCONCLUSIVE, reason)
