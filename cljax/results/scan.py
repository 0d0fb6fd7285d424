"""What a user holds after a scan, and `load`, which brings results and scans back."""

import functools
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, overload

import numpy as np

from cljax.analysis.estimate import Estimate, worst
from cljax.errors import InputError, suggestion
from cljax.records.record import Record
from cljax.results import export
from cljax.results.result import Result
from cljax.settings import Params
from cljax.storage.folder import Manifest, ScanFolder
from cljax.storage.records import point_id, read_records, write_records
from cljax.text import format_params, printable


class Scan(Sequence[Result]):
    """The finished points of a grid, in its order. Points on disk are read when they are used."""

    def __init__(
        self,
        manifest: Manifest,
        records: Mapping[str, Callable[[], Record]],
        failures: Mapping[str, str],
    ) -> None:
        self.manifest, self.grid = manifest, manifest.grid
        self._records, self._failures = records, failures
        self._finished = [key for key in map(point_id, self.grid) if key in records]

    def __len__(self) -> int:
        return len(self._finished)

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> list[Result]: ...
    def __getitem__(self, index: int | slice) -> Result | list[Result]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        return Result(self._records[self._finished[index]]())

    def at(self, **values: complex) -> Result:
        """The one point with these parameter values, as in `scan.at(beta=1, mu=0.2)`."""
        for name in values:
            if name not in self.grid.names:
                raise InputError(f"Unknown parameter {name!r}. {suggestion(name, self.grid.names)}")
        matches = [
            params
            for params in self.grid
            if all(np.allclose(params[k], v, rtol=1e-14, atol=0) for k, v in values.items())
        ]
        if len(matches) != 1:
            raise InputError(f"{format_params(values)} matches {len(matches)} points, not one.")
        if (key := point_id(matches[0])) not in self._records:
            reason = self._failures.get(key, "It has not run yet.")
            raise InputError(f"{format_params(values)} has no result. {reason}")
        return Result(self._records[key]())

    def _unfinished(self) -> Iterator[tuple[Params, str | None]]:
        for params in self.grid:
            if (key := point_id(params)) not in self._records:
                yield params, self._failures.get(key)

    @property
    def failed(self) -> list[tuple[Params, str]]:
        """The points that have no answer, each with the reason."""
        return [(params, reason) for params, reason in self._unfinished() if reason is not None]

    @property
    def missing(self) -> list[Params]:
        """The points that have not run yet."""
        return [params for params, reason in self._unfinished() if reason is None]

    @property
    def verdict(self) -> str:
        """The worst verdict among the finished points."""
        return worst(result.verdict for result in self)

    def derive(self, function: Callable[[Mapping[str, Any]], Any]) -> list[Estimate]:
        """`Result.derive` at each finished point."""
        return [result.derive(function) for result in self]

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the whole scan as one netCDF-4 file."""
        results = list(self)
        header = {"manifest": self.manifest.to_json(), "failures": dict(self._failures)}
        records = [result.record for result in results]
        write_records(Path(path), records, results, overwrite=overwrite, header=header)

    def to_csv(self) -> str:
        return export.to_csv(self.grid.names, ((result.record, result) for result in self))

    def to_json(self) -> str:
        return export.to_json((result.record, result) for result in self)

    def to_xarray(self) -> Any:
        """`mean`, `err_re`, `err_im` and `verdict` over the scanned parameters and `observable`."""

        def point(params: Params) -> export.Point | None:
            read = self._records.get(point_id(params))
            return None if read is None else (record := read(), Result(record))

        return export.to_xarray(self.grid.fixed, self.grid.over, map(point, self.grid))

    def __repr__(self) -> str:
        return (
            printable(f"Scan of {self.manifest.model} over {', '.join(self.grid.over)}: ")
            + f"{len(self)} of {len(self.grid)} points done, "
            f"{len(self.failed)} without an answer, "
            f"{len(self.missing)} missing"
        )


def in_memory(records: Sequence[Record]) -> dict[str, Callable[[], Record]]:
    return {
        point_id(r.params): functools.partial(records.__getitem__, i) for i, r in enumerate(records)
    }


def load(path: str | os.PathLike[str]) -> Result | Scan:
    """A result from its file, or a scan from its file or folder. The model's code is not needed."""
    path = Path(path)
    if path.is_dir():
        return load_folder(ScanFolder(path))
    records, header = read_records(path)
    if header is not None:
        return Scan(Manifest.from_json(header["manifest"]), in_memory(records), header["failures"])
    if len(records) != 1:
        raise InputError(f"{path} holds part of a scan. Load the folder that it is in.")
    return Result(records[0])


def load_folder(folder: ScanFolder) -> Scan:
    manifest = folder.manifest()
    finished, damaged = folder.finished(manifest.settings.t_measure)
    for path in damaged:
        warnings.warn(f"{path} cannot be read, so its points count as missing.", stacklevel=3)
    read_file = functools.lru_cache(maxsize=2)(read_records)

    def read(path: Path, position: int) -> Record:
        return read_file(path)[0][position]

    records = {
        k: functools.partial(read, s.path.resolve(), s.position) for k, s in finished.items()
    }
    return Scan(manifest, records, folder.failures())
