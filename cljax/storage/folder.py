"""A scan's folder. Files appear whole and are named by their points, so jobs need no locks.

scan.json          the grid and the settings as asked for
points-*.nc        finished points, a few to a file
checkpoint-*.nc    points under way
failed-*.json      a point without an answer, and why
"""

import dataclasses
import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from cljax.errors import InputError, OutputError
from cljax.records.record import Record
from cljax.settings import Params, Settings
from cljax.storage import checkpoints, netcdf
from cljax.storage.files import check_writable, write_atomically
from cljax.storage.grid import Grid
from cljax.storage.records import params_to_json, point_id, read_records
from cljax.text import format_number


@dataclass(frozen=True)
class Manifest:
    model: str
    seed: int
    settings: Settings
    grid: Grid

    def to_json(self) -> dict[str, Any]:
        return {
            "cljax_format": netcdf.FORMAT_VERSION,
            "model": self.model,
            "seed": self.seed,
            "settings": dataclasses.asdict(self.settings),
            "grid": self.grid.to_json(),
        }

    @classmethod
    def from_json(cls, stored: Any) -> "Manifest":
        settings, grid = Settings(**stored["settings"]), Grid.from_json(stored["grid"])
        return cls(stored["model"], stored["seed"], settings, grid)

    def changes_to(self, now: "Manifest") -> list[str]:
        """What stops `now` from continuing this scan. It may add points, and run longer."""
        found = checkpoints.changes({"the seed": self.seed}, {"the seed": now.seed})
        found += checkpoints.changes(
            {"the parameters": sorted(self.grid.names)}, {"the parameters": sorted(now.grid.names)}
        )
        found += checkpoints.changed_settings(self.settings, now.settings)
        if found:
            return found
        before, after = self._values(), now._values()
        return [
            f"{name} had the value {gone[0]} and now has {', '.join(after[name][:8])}"
            for name in before
            if (gone := sorted(set(before[name]) - set(after[name])))
        ]

    def _values(self) -> dict[str, list[str]]:
        axes = {name: [value] for name, value in self.grid.fixed.items()} | dict(self.grid.over)
        return {name: list(map(format_number, values)) for name, values in axes.items()}


class Stored(NamedTuple):
    """Where a finished point is. The record holds only the arrays that identify it."""

    path: Path
    position: int
    record: Record


class ScanFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._manifest = path / "scan.json"

    def manifest(self) -> Manifest:
        try:
            stored = json.loads(self._manifest.read_bytes())
            netcdf.check_format(self._manifest, stored["cljax_format"])
            return Manifest.from_json(stored)
        except InputError:
            raise
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self.path} is not a scan's folder: it has no readable scan.json."
            ) from error

    def check(self, manifest: Manifest) -> None:
        """Refuse a folder that holds another scan, or something else."""
        ours = ("scan.json", "points-*.nc", "checkpoint-*.nc", "failed-*.json")
        if self.path.is_file():
            raise OutputError(f"{self.path} is a file. A scan needs a folder.")
        if any(any(self.path.glob(pattern)) for pattern in ours):
            checkpoints.refuse_if_different(self.path, self.manifest().changes_to(manifest))

    def claim(self, manifest: Manifest) -> None:
        check_writable(self.path)
        _write_json(self._manifest, manifest.to_json())

    def file_for(self, kind: str, points: Iterable[Params], salt: object = None) -> Path:
        digest = hashlib.sha256(repr(([*map(point_id, points)], salt)).encode()).hexdigest()
        return self.path / f"{kind}-{digest[:16]}.{'json' if kind == 'failed' else 'nc'}"

    def finished(self, t_measure: float | None) -> tuple[dict[str, Stored], list[Path]]:
        """The longest run of each point, if it reaches `t_measure`, and any unreadable files."""
        found: dict[str, Stored] = {}
        damaged = []
        for path in sorted(self.path.glob("points-*.nc")):
            try:
                records = read_records(path, checkpoints.IDENTITY)[0]
            except InputError:
                damaged.append(path)
                continue
            for position, record in enumerate(records):
                rival = found.get(point_id(record.params))
                least = t_measure if rival is None else rival.record.settings.t_measure
                if (record.settings.t_measure or 0) >= (least or 0):
                    found[point_id(record.params)] = Stored(path, position, record)
        return found, damaged

    def under_way(self) -> dict[Path, list[str]]:
        """The points in each checkpoint. One that is damaged, or just removed, holds none."""
        found: dict[Path, list[str]] = {}
        for path in sorted(self.path.glob("checkpoint-*.nc")):
            try:
                saved = checkpoints.read_checkpoints(path, only=())
            except InputError:
                continue
            found[path] = [point_id(checkpoint.description.params) for checkpoint in saved]
        return found

    def failures(self) -> dict[str, str]:
        found = {}
        for path in sorted(self.path.glob("failed-*.json")):
            try:
                stored = json.loads(path.read_bytes())
                found[json.dumps(stored["params"], sort_keys=True)] = stored["reason"]
            except (OSError, ValueError, KeyError):
                continue  # the point counts as missing, and runs again
        return found

    def record_failure(self, params: Params, reason: str) -> None:
        _write_json(
            self.file_for("failed", [params]), {"params": params_to_json(params), "reason": reason}
        )


def _write_json(path: Path, content: Any) -> None:
    write_atomically(path, json.dumps(content, indent=1).encode(), overwrite=True)
