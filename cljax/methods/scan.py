"""The verb `scan`: one model over a grid of parameters, in memory or in a folder."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cljax.ensemble import hosts
from cljax.ensemble.devices import double_precision
from cljax.errors import CljaxError, InputError, NumericalError, OutputError
from cljax.records.record import Record
from cljax.results.scan import Scan, in_memory, load_folder
from cljax.runner.points import Point, Study
from cljax.runner.waves import CHECKPOINT_SECONDS, Wave, checked_interval
from cljax.settings import Params, Settings, check_memory, whole_number
from cljax.storage import checkpoints
from cljax.storage.folder import Manifest, ScanFolder
from cljax.storage.grid import MAX_POINTS, Grid
from cljax.storage.records import point_id, write_records
from cljax.theory.factory import ModelFactory, ModelOrFactory


def scan(
    model: ModelOrFactory,
    params: Params | None = None,
    *,
    over: Mapping[str, Sequence[Any]],
    key: Any,
    out: str | os.PathLike[str] | None = None,
    shard: tuple[int, int] = (1, 1),
    checkpoint_every: float = CHECKPOINT_SECONDS,
    progress: Callable[[float], None] | None = None,
    **options: Any,
) -> Scan:
    """`run` at every combination of the values in `over`. Each point gives what `run` gives.

    A point without an answer is listed in `Scan.failed`, and the others go on.

    Args:
        model: A model, or a factory whose sizes are among the parameters.
        out: A folder. The same call resumes there; it may also add points or raise `t_measure`.
        shard: (i, n), with i from 1 to n: run only every n-th point, from the i-th.
    """
    return ScanJob(model, params, over, key, options, shard).run(out, checkpoint_every, progress)


class _Finished(NamedTuple):
    records: list[Record]
    failures: list[tuple[Params, str]]


class ScanJob:
    """A checked scan, ready to run."""

    def __init__(
        self,
        model: ModelOrFactory,
        params: Params | None,
        over: Mapping[str, Sequence[Any]],
        key: Any,
        options: Mapping[str, Any],
        shard: tuple[int, int] = (1, 1),
    ) -> None:
        self.grid = Grid.checked({} if params is None else params, over)
        count = whole_number("The number of shards", shard[1], limit=MAX_POINTS)
        if shard[0] not in range(1, count + 1):
            raise InputError(f"Shards are numbered from 1 to {count}; got {shard[0]!r}.")
        self.points = list(self.grid)[int(shard[0]) - 1 :: count]
        self._size_names = list(ModelFactory(model).sizes)
        self._studies: dict[str, Study] = {}
        with double_precision():
            for point in self.grid:
                if (sizes := self._sizes(point)) not in self._studies:
                    self._studies[sizes] = Study.prepare(model, point, key, options, len(self.grid))
        first = next(iter(self._studies.values()))
        # The default number of walkers depends on the size, so the manifest keeps what was asked.
        settings = dataclasses.replace(
            first.settings, walkers=options.get("walkers") and first.walkers
        )
        self.manifest = Manifest(first.name, first.seed, settings, self.grid)

    def _sizes(self, params: Params) -> str:
        return point_id({name: params[name] for name in self._size_names if name in params})

    def _point(self, params: Params) -> Point:
        return Point(self._studies[self._sizes(params)], params)

    def run(
        self,
        out: str | os.PathLike[str] | None,
        checkpoint_every: float,
        progress: Callable[[float], None] | None,
    ) -> Scan:
        interval = checked_interval(checkpoint_every)
        with double_precision():
            if out is None:
                return self._in_memory(progress)
            return self._in_folder(ScanFolder(Path(out)), interval, progress)

    def forecast(self, out: Path | None) -> list[tuple[Params, Settings | str, float]]:
        """Each point's resolved settings, or why it has none, and its likely seconds.

        A short trial at the first point of each size gives the speed.
        """
        with double_precision():
            return list(
                self._forecasts(self.points if out is None else self._remaining(ScanFolder(out)))
            )

    def _forecasts(self, todo: Sequence[Params]) -> Iterator[tuple[Params, Settings | str, float]]:
        rates: dict[str, float] = {}
        for wave, unusable in self._waves(todo):
            yield from ((params, reason, 0.0) for params, reason in unusable)
            if wave.points:
                wave.plan({})
            for point in wave.points:
                if point in wave.failures:
                    yield point.params, str(wave.failures[point]), 0.0
                    continue
                if (sizes := self._sizes(point.params)) not in rates:
                    rates[sizes] = point.measured_rate()
                work = sum(ensemble.remaining_work for ensemble in point.ensembles.values())
                yield point.params, point.settings, work / rates[sizes]

    @property
    def peak_bytes(self) -> int:
        """Host memory for the walkers and sums of the largest wave."""
        return max(
            s.bytes_per_point * min(s.wave_size, len(self.points)) for s in self._studies.values()
        )

    def _in_memory(self, progress: Callable[[float], None] | None) -> Scan:
        size = len(self.points) * max(study.bytes_per_record for study in self._studies.values())
        check_memory(f"The sums of {len(self.points):,} points", size, "Give a folder with out=.")
        records: list[Record] = []
        failures: dict[str, str] = {}
        for wave, unusable in self._waves(self.points, progress):
            finished = _finish(wave, unusable, {})
            records += finished.records
            failures |= {point_id(params): reason for params, reason in finished.failures}
        return Scan(self.manifest, in_memory(records), failures)

    def _remaining(self, folder: ScanFolder) -> list[Params]:
        """The points still to run there. Refuses a folder whose points are of another model."""
        folder.check(self.manifest)
        for path, _, record in folder.finished(None)[0].values():
            now = self._point(record.params).description()
            checkpoints.refuse_if_different(path, checkpoints.changed_model(record, now))
        done = folder.finished(self.manifest.settings.t_measure)[0]
        return [params for params in self.points if point_id(params) not in done]

    def _in_folder(
        self, folder: ScanFolder, interval: float, progress: Callable[[float], None] | None
    ) -> Scan:
        todo, under_way = self._remaining(folder), folder.under_way()
        hosts.wait_for_all()
        if hosts.is_first():
            folder.claim(self.manifest)
        pending = set(map(point_id, todo))
        ours = set(map(point_id, self.points))
        for wave, unusable in self._waves(todo, progress):
            points = [point.params for point in wave.points]
            wave.checkpoint, wave.checkpoint_every = folder.file_for("checkpoint", points), interval
            keys = set(map(point_id, points))
            finished = _finish(wave, unusable, _saved(under_way, keys))
            under_way[wave.checkpoint] = list(keys)
            pending -= keys
            if hosts.is_first():
                self._store(folder, finished)
                _remove_spent(under_way, ours - pending)
        if hosts.is_first():
            _remove_spent(under_way, ours)
        hosts.wait_for_all()
        return load_folder(folder)

    def _store(self, folder: ScanFolder, finished: _Finished) -> None:
        records = finished.records
        try:
            if records:
                path = folder.file_for(
                    "points", [r.params for r in records], self.manifest.settings.t_measure
                )
                write_records(path, records, overwrite=True)
            for params, reason in finished.failures:
                folder.record_failure(params, reason)
        except OutputError as error:
            error.result = Scan(self.manifest, in_memory(records), {})
            raise

    def _waves(
        self, todo: Sequence[Params], progress: Callable[[float], None] | None = None
    ) -> Iterator[tuple[Wave, list[tuple[Params, str]]]]:
        """Waves that fill the devices, each with the points that its probes found unusable."""

        def report(before: int, count: int, share: float) -> None:
            if progress is not None:
                progress((before + share * count) / len(todo))

        done = 0
        for sizes, study in self._studies.items():
            alike = [params for params in todo if self._sizes(params) == sizes]
            for start in range(0, len(alike), study.wave_size):
                chosen, points, unusable = alike[start : start + study.wave_size], [], []
                for params in chosen:
                    try:
                        points.append(self._point(params))
                    except NumericalError as error:
                        unusable.append((params, str(error)))
                yield Wave(points, progress=functools.partial(report, done, len(chosen))), unusable
                done += len(chosen)


def _finish(wave: Wave, unusable: list[tuple[Params, str]], saved: Mapping[str, Any]) -> _Finished:
    finished = _Finished([], list(unusable))
    if wave.points:
        wave.plan(saved)
        for point, outcome in zip(wave.points, wave.run(), strict=True):
            if isinstance(outcome, CljaxError):
                finished.failures.append((point.params, str(outcome)))
            else:
                finished.records.append(outcome)
    return finished


def _saved(under_way: Mapping[Path, list[str]], keys: set[str]) -> dict[str, Any]:
    saved: dict[str, Any] = {}
    for path, held in under_way.items():
        if keys.intersection(held):
            with contextlib.suppress(InputError):  # another job finished it, and removed the file
                found = checkpoints.read_checkpoints(path)
                saved |= {point_id(c.description.params): (path, c) for c in found}
    return saved


def _remove_spent(under_way: dict[Path, list[str]], done: set[str]) -> None:
    for path in [path for path, held in under_way.items() if done.issuperset(held)]:
        path.unlink(missing_ok=True)
        del under_way[path]
