"""Everything that `solve` has tried at one parameter point."""

from dataclasses import dataclass
from typing import NamedTuple

from cljax.common.settings import Settings
from cljax.records.record import Record, Setup, Subject


class Setback(NamedTuple):
    """An attempt that came to nothing."""

    method: str
    reason: str


@dataclass(frozen=True, eq=False)
class Dossier:
    """
    Attributes:
        settings: As they were asked for.
        attempts: Ordinary runs, in the order in which they were made. A stored dossier has one.
    """

    settings: Settings
    attempts: tuple[Record, ...] = ()
    setbacks: tuple[Setback, ...] = ()

    @property
    def subject(self) -> Subject:
        return self.attempts[0].subject

    @property
    def setup(self) -> Setup:
        return self.attempts[0].setup

    def by(self, method: str) -> list[Record]:
        return [record for record in self.attempts if record.settings.method == method]

    def has_tried(self, method: str) -> bool:
        return bool(self.by(method)) or self.was_set_back(method)

    def was_set_back(self, method: str) -> bool:
        return any(setback.method == method for setback in self.setbacks)

    @property
    def repeated_steps(self) -> float:
        """What counts against the budget: the walker-steps of all but each method's first run."""
        repeats = (r for r in self.attempts if r is not self.by(r.settings.method)[0])
        return sum(record.settings.steps for record in repeats)


Work = Record | Dossier  # what is stored of one point


def runs_of(work: Work) -> tuple[Record, ...]:
    return work.attempts if isinstance(work, Dossier) else (work,)
