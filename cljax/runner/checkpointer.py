"""When and how a wave is saved."""

import contextlib
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cljax.common.defaults import CHECKPOINT_SECONDS
from cljax.common.inputs import real_number
from cljax.ensemble import hosts
from cljax.errors import Interrupted, OutputError
from cljax.records.checkpoint import Checkpoint, Pieces, Standing
from cljax.records.record import Record
from cljax.runner.course import Anchor
from cljax.storage.checkpoints import read_pieces, write_checkpoints, write_pieces
from cljax.system import signals

_LARGEST_SHARE = 1 / 60  # of the time that saving may take, at the default interval


class Unfinished(NamedTuple):
    """A checkpoint with this host's walkers only."""

    record: Record
    anchors: Mapping[str, Anchor]


def checked_interval(seconds: float) -> float:
    is_never = np.ndim(seconds) == 0 and seconds == np.inf
    return np.inf if is_never else real_number("checkpoint_every", seconds, may_be_zero=True)


def signals_deferred(out: object) -> contextlib.AbstractContextManager[None]:
    """With an output, a signal waits until the work can be saved."""
    return (
        contextlib.nullcontext()
        if out is None
        else signals.deferred(stops_alone=hosts.count() == 1)
    )


class Checkpointer:
    """Saves to `path` every `interval` seconds, and stops the wave on a signal."""

    def __init__(self, path: Path, interval: float) -> None:
        self.path, self.interval = path, interval
        self._due = time.perf_counter() + interval

    def between_segments(self, unfinished: Callable[[], Sequence[Unfinished]]) -> None:
        if hosts.anywhere(signals.has_arrived()):
            raise Interrupted
        if hosts.anywhere(time.perf_counter() >= self._due):
            began = time.perf_counter()
            self.save_or_warn(unfinished())
            # Saving a huge ensemble to a slow disk must not eat the run.
            stretch = (time.perf_counter() - began) / (_LARGEST_SHARE * CHECKPOINT_SECONDS)
            self._due = time.perf_counter() + self.interval * max(1, stretch)

    def save_or_warn(self, unfinished: Sequence[Unfinished]) -> None:
        try:
            self.save(unfinished)
        except OutputError as error:
            warnings.warn(f"No checkpoint was saved; the run goes on. {error}", stacklevel=2)

    def save(self, unfinished: Sequence[Unfinished]) -> None:
        if not unfinished:
            return
        pieces = [anchor.walkers for each in unfinished for anchor in each.anchors.values()]

        def write(others: Sequence[Path]) -> None:
            for path in others:
                theirs = zip(pieces, read_pieces(path, len(pieces)), strict=True)
                pieces[:] = [own | more for own, more in theirs]
            write_checkpoints(self.path, list(_joined(unfinished, iter(pieces))))

        with self._handed_to_first_host(pieces) as others:
            hosts.on_first(lambda: write(others))

    @contextlib.contextmanager
    def _handed_to_first_host(self, pieces: Sequence[Pieces]) -> Iterator[list[Path]]:
        """The others' walkers go through files, so that only the writer ever holds them all."""
        own = self.path.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            hosts.together(lambda: write_pieces(own, pieces) if hosts.index() else None)
            yield [self.path.with_name(name) for name in hosts.from_each(own.name)[1:]]
        finally:
            own.unlink(missing_ok=True)


def _joined(unfinished: Sequence[Unfinished], pieces: Iterator[Pieces]) -> Iterator[Checkpoint]:
    def standing(anchor: Anchor) -> Standing:
        blocks = [arrays for _, arrays in sorted(next(pieces).items())]
        return Standing(anchor.clock, [np.hstack(parts) for parts in zip(*blocks, strict=True)])

    for record, anchors in unfinished:
        yield Checkpoint(record, {role: standing(anchor) for role, anchor in anchors.items()})
