"""What a scan was asked to do."""

import dataclasses
from dataclasses import dataclass
from typing import Self

from cljax.common.settings import Settings
from cljax.records import comparison
from cljax.records.grid import Grid
from cljax.records.schema import FORMAT_VERSION, Facts


@dataclass(frozen=True)
class Manifest:
    model: str
    seed: int
    settings: Settings
    grid: Grid

    def to_json(self) -> Facts:
        return {
            "cljax_format": FORMAT_VERSION,
            "model": self.model,
            "seed": self.seed,
            "settings": dataclasses.asdict(self.settings),
            "grid": self.grid.to_json(),
        }

    @classmethod
    def from_json(cls, stored: Facts) -> Self:
        settings, grid = Settings(**stored["settings"]), Grid.from_json(stored["grid"])
        return cls(stored["model"], stored["seed"], settings, grid)

    def changes_to(self, now: "Manifest") -> list[str]:
        """What stops `now` from continuing this scan. It may add points."""
        found = comparison.changes({"the seed": self.seed}, {"the seed": now.seed})
        found += comparison.changed_settings(self.settings, now.settings)
        return found or next(filter(None, map(now.grid.lacks, self.grid)), [])
