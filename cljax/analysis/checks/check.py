"""The protocol of a check: from a record to findings. It never sees an exact value."""

from collections.abc import Iterable
from typing import ClassVar, Protocol

from cljax.analysis.estimate import Estimate, Finding
from cljax.records.record import Record
from cljax.records.sums import Sums

FEWEST_BATCHES = 16


class Check(Protocol):
    """Subclass this, and write one method or both.

    Attributes:
        reads: The sums that it needs. It is skipped for a record without them.
    """

    reads: ClassVar[tuple[type[Sums], ...]] = ()

    def of_run(self, record: Record) -> Iterable[Finding]:
        """Findings that every observable inherits."""
        return ()

    def of_estimate(self, record: Record, name: str, estimate: Estimate) -> Iterable[Finding]:
        """Findings about one observable, whose estimate is finite."""
        return ()
