"""Cut many ensembles into blocks, pack the blocks into calls, and add up what comes back.

Walkers rest in host memory between segments, so an ensemble need not fit on a device. Blocks
are added in a fixed order, so sums do not depend on threads, or on what else shared a call.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

import jax
import numpy as np

from cljax.ensemble import hosts
from cljax.ensemble.devices import Devices
from cljax.ensemble.loop import Output
from cljax.ensemble.noise import as_key
from cljax.ensemble.program import SAMPLE, Block, Frame, Program
from cljax.records.record import ARRAYS, BATCHES
from cljax.samplers.langevin import Conditions, Walker


@dataclass(frozen=True)
class Segment:
    """A request to run all of an ensemble's walkers, which lie along the last axis."""

    program: Program
    walker: Walker
    at: Conditions
    frame: Frame
    seed: int
    steps: int
    checking: bool

    @property
    def walkers(self) -> int:
        return self.walker.z.shape[-1]


@dataclass
class Outcome:
    """A segment's walkers, batch sums, and a sample of the first walkers."""

    walker: Walker
    sums: dict[str, np.ndarray] = field(default_factory=dict)
    sample: dict[str, np.ndarray] = field(default_factory=dict)


class Task(Protocol):
    def next_segment(self) -> Segment | None:
        """The segment to run now, or None when the task is over."""

    def absorb(self, segment: Segment, outcome: Outcome) -> None: ...


class Observer:
    """Hears how the work goes. Either method may raise, to stop it."""

    def after_call(self, walker_steps: int) -> None:
        pass

    def after_segments(self) -> None:
        pass


def drive(tasks: Sequence[Task], devices: Devices, observer: Observer | None = None) -> None:
    """Run tasks side by side to their ends."""
    observer = observer or Observer()
    while due := [(task, segment) for task in tasks if (segment := task.next_segment())]:
        for program in dict.fromkeys(segment.program for _, segment in due):
            alike = [pair for pair in due if pair[1].program == program]
            outcomes = _run([segment for _, segment in alike], devices, observer.after_call)
            for (task, segment), outcome in zip(alike, outcomes, strict=True):
                task.absorb(segment, outcome)
        observer.after_segments()


def _run(segments: list[Segment], devices: Devices, notify: Callable[[int], None]) -> list[Outcome]:
    program = segments[0].program
    outcomes = [Outcome(jax.tree.map(np.zeros_like, segment.walker)) for segment in segments]
    rows = [
        (number, first)
        for number, segment in enumerate(segments)
        for first in range(0, segment.walkers, program.block)
        if hosts.owns(first // program.block)
    ]
    size = program.rows
    if program.platform == "cpu":  # short calls, rather than idle cores
        size = max(1, min(size, len(rows) // devices.threads))
    # A process without a block still makes one empty call, to learn the shapes of the sums.
    calls = [rows[start : start + size] for start in range(0, len(rows), size)] or [[]]
    outputs = devices.run(program, (partial(pack, segments, call) for call in calls))
    for call, output in zip(calls, outputs, strict=True):
        for outcome in outcomes if call is calls[0] else ():
            _allocate(outcome, output)
        for row, (number, first) in enumerate(call):
            _add_row(outcomes[number], output, row, first)
        notify(
            sum(segments[n].steps * min(program.block, segments[n].walkers - f) for n, f in call)
        )
    shared = hosts.summed([(outcome.sums, outcome.sample) for outcome in outcomes])
    return [Outcome(outcome.walker, *rest) for outcome, rest in zip(outcomes, shared, strict=True)]


def pack(segments: Sequence[Segment], call: Sequence[tuple[int, int]]) -> Block:
    """The input of one call, from (segment number, first walker) pairs. Spare rows do nothing."""
    blocks = [_block(segments[number], first) for number, first in call]
    idle = (blocks[0] if blocks else _block(segments[0], 0))._replace(steps=np.int32(0))
    blocks += [idle] * (segments[0].program.rows - len(blocks))
    return jax.tree.map(lambda *rows: np.array(rows), *blocks)


def _block(segment: Segment, first: int) -> Block:
    size = segment.program.block
    count = min(size, segment.walkers - first)
    chosen = slice(first, first + size) if count == size else first + np.arange(size) % count
    return Block(
        walker=Walker(*(array[..., chosen] for array in segment.walker)),
        at=segment.at,
        frame=segment.frame,
        key=as_key(segment.seed),
        first=np.uint32(first),
        count=np.int32(count),
        steps=np.int32(segment.steps),
        checking=np.int32(segment.checking),
    )


def _is_by_batch(name: str) -> bool:
    return name in ARRAYS and "batch" in ARRAYS[name][0]


def _allocate(outcome: Outcome, output: Output) -> None:
    for name, rows in output.sums.items():
        shape = (BATCHES, *rows.shape[2:]) if _is_by_batch(name) else rows.shape[1:]
        outcome.sums[name] = np.zeros(shape, np.result_type(rows.dtype, np.int64))
    seen = min(SAMPLE, outcome.walker.z.shape[-1])
    for name, rows in output.sample.items():
        outcome.sample[name] = np.zeros((*rows.shape[1:-1], seen), rows.dtype)


def _add_row(outcome: Outcome, output: Output, row: int, first: int) -> None:
    wholes, parts = [*outcome.walker], [*output.walker]
    if first < SAMPLE:
        wholes, parts = [*wholes, *outcome.sample.values()], [*parts, *output.sample.values()]
    for whole, rows in zip(wholes, parts, strict=True):
        part = np.asarray(whole)[..., first : first + rows.shape[-1]]
        part[...] = rows[row, ..., : part.shape[-1]]
    lane = first % BATCHES
    with np.errstate(all="ignore"):  # an observable may overflow; its verdict says so
        for name, rows in output.sums.items():
            where = slice(lane, lane + rows.shape[1]) if _is_by_batch(name) else ...
            outcome.sums[name][where] += rows[row]
