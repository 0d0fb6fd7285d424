"""Run a wave, a few points side by side, with progress, checkpoints and signals."""

import contextlib
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cljax.ensemble import hosts
from cljax.ensemble.program import Frame
from cljax.ensemble.scheduler import Observer, drive
from cljax.errors import CljaxError, InputError, Interrupted, OutputError
from cljax.records.record import Record
from cljax.runner.pilot import Pilot
from cljax.runner.points import Point
from cljax.runner.walkers import Progress
from cljax.samplers.langevin import Walker
from cljax.storage import checkpoints
from cljax.storage.checkpoints import Checkpoint
from cljax.storage.netcdf import Entry
from cljax.storage.records import point_id

CHECKPOINT_SECONDS = 120.0


def checked_interval(seconds: Any) -> float:
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not seconds >= 0:
        raise InputError(f"checkpoint_every must be a number of seconds; got {seconds!r}.")
    return seconds


@dataclass
class Wave(Observer):
    """Call `plan`, then `run`.

    Attributes:
        checkpoint: The file to save to, every `checkpoint_every` seconds and on a signal.
        progress: Called with the share of the work that is done.
    """

    points: Sequence[Point]
    checkpoint: Path | None = None
    checkpoint_every: float = CHECKPOINT_SECONDS
    progress: Callable[[float], None] | None = None

    def __post_init__(self) -> None:
        self._began = self._saved_at = time.perf_counter()
        self.failures: dict[Point, CljaxError] = {}
        self._earlier_seconds: dict[Point, float] = {}
        self._work = self._done = 0
        self._signalled = False
        self._save_seconds = 0.0

    def plan(self, saved: Mapping[str, tuple[Path, Checkpoint]]) -> None:
        """Resolve the automatic settings, and pick up the points that `saved` holds."""
        pilots = [Pilot(point.job) for point in self.points]
        drive(pilots, self.points[0].study.devices)
        for point, pilot in zip(self.points, pilots, strict=True):
            try:
                point.settings, frame = pilot.resolve(point.settings)
                if point_id(point.params) not in saved:
                    point.launch(frame)
                    continue
            except CljaxError as error:
                self.failures[point] = error
                continue
            path, (description, ensembles) = saved[point_id(point.params)]
            checkpoints.refuse_if_different(
                path, checkpoints.differences(description, point.description())
            )
            self._earlier_seconds[point] = description.seconds
            frame = Frame(*(description.arrays[name] for name in Frame._fields))
            point.launch(
                frame, {role: _restored(point, entry) for role, entry in ensembles.items()}
            )

    def run(self) -> list[Record | CljaxError]:
        """Each point's record, or the reason why it has none."""
        ensembles = [ensemble for point in self._live for ensemble in point.ensembles.values()]
        self._began = self._saved_at = time.perf_counter()  # the pilots have compiled the loop
        self._work = sum(ensemble.remaining_work for ensemble in ensembles)
        try:
            with self._catching_signals():
                drive(ensembles, self.points[0].study.devices, self)
        except Interrupted:
            self.save()
            raise
        return [self._outcome(point) for point in self.points]

    @property
    def _live(self) -> list[Point]:
        return [point for point in self.points if point not in self.failures]

    def _seconds(self, point: Point) -> float:
        share = (time.perf_counter() - self._began) / len(self.points)
        return self._earlier_seconds.get(point, 0.0) + share

    def _outcome(self, point: Point) -> Record | CljaxError:
        try:
            return self.failures.get(point) or point.record(self._seconds(point))
        except CljaxError as error:
            return error

    def after_call(self, walker_steps: int) -> None:
        if self._work and self.progress is not None:
            self._done += walker_steps * hosts.count()
            self.progress(min(1, self._done / self._work))

    def after_segments(self) -> None:
        if self.checkpoint is None:
            return
        if hosts.anywhere(self._signalled):
            raise Interrupted
        # Saving a huge ensemble to a slow disk must not eat the run.
        wait = self.checkpoint_every * max(1, 60 * self._save_seconds / CHECKPOINT_SECONDS)
        if hosts.anywhere(time.perf_counter() - self._saved_at >= wait):
            self.save_or_warn()

    def save(self) -> None:
        began = time.perf_counter()
        states = [
            Checkpoint(
                point.description(self._seconds(point)),
                {role: _stored(point, e.anchor) for role, e in point.ensembles.items()},
            )
            for point in self._live
        ]
        try:
            if self.checkpoint is not None and states and hosts.is_first():
                checkpoints.write_checkpoints(self.checkpoint, states)
        finally:
            self._saved_at = time.perf_counter()
            self._save_seconds = self._saved_at - began

    def save_or_warn(self) -> None:
        try:
            self.save()
        except OutputError as error:
            warnings.warn(f"No checkpoint was saved; the run goes on. {error}", stacklevel=2)

    @contextlib.contextmanager
    def _catching_signals(self) -> Iterator[None]:
        if self.checkpoint is None or threading.current_thread() is not threading.main_thread():
            yield
            return

        def stop(*_: Any) -> None:
            self._signalled = True
            if hosts.count() == 1:  # several hosts must stop together, after a segment
                raise Interrupted

        before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, signal.SIG_DFL if handler is None else handler)


def _stored(point: Point, progress: Progress) -> Entry:
    counters = {k: v for k, v in vars(progress).items() if k not in ("walker", "sums")}
    walkers = {
        name: hosts.gathered(np.reshape(array, (-1, array.shape[-1])), point.job.program.block)
        for name, array in progress.walker._asdict().items()
    }
    return Entry(counters, progress.sums | walkers)


def _restored(point: Point, entry: Entry) -> Progress:
    space, sums = point.study.model.space, dict(entry.arrays)
    z, kick = sums.pop("z"), sums.pop("kick")
    walker = Walker(z.reshape(*space.shape, -1), kick.reshape(*space.tangent_shape, -1))
    return Progress(walker, sums=sums, **entry.facts)
