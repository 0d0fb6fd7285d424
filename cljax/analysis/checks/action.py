"""The drift must see all of the action."""

from collections.abc import Iterator

from cljax.analysis.checks.check import Check
from cljax.analysis.estimate import INCONCLUSIVE, Finding
from cljax.records.record import Record


class ActionJump(Check):
    def of_run(self, record: Record) -> Iterator[Finding]:
        if (jump := record.setup.jump) is not None:
            reason = f"{jump}, so the walkers may sample another weight: use cljax.reweight."
            yield Finding("action_jump", INCONCLUSIVE, reason)
