"""Options under which no check can vouch for a complex Langevin run."""

from collections.abc import Iterator

from cljax.analysis.checks.check import Check
from cljax.analysis.estimate import INCONCLUSIVE, Finding
from cljax.records.record import Record


class ComplexKernel(Check):
    def of_run(self, record: Record) -> Iterator[Finding]:
        if record.setup.kernel == "complex":
            reason = (
                "A complex kernel can move the walkers to another integration cycle, which no "
                "check here can see: confirm the value by reweighting, or by its continuity in the "
                "kernel."
            )
            yield Finding("kernel", INCONCLUSIVE, reason)


class ChecksOff(Check):
    def of_run(self, record: Record) -> Iterator[Finding]:
        if record.main.sampling.is_complex and not record.settings.checks:
            reason = "The checks were switched off, so nothing is known: run again with checks on."
            yield Finding("checks_off", INCONCLUSIVE, reason)
