"""One point, in memory or to a file."""

import contextlib
from pathlib import Path
from typing import TypeVar

from cljax.ensemble import hosts
from cljax.errors import CljaxError, InputError, OutputError
from cljax.records import comparison
from cljax.records.checkpoint import Checkpoint
from cljax.records.record import Record
from cljax.results.result import Result
from cljax.runner.checkpointer import Checkpointer
from cljax.runner.planning import plan
from cljax.runner.point import Point
from cljax.runner.wave import Progress, Wave
from cljax.storage.checkpoints import checkpoint_beside, read_checkpoints
from cljax.storage.claims import claim_file
from cljax.storage.files import check_writable, writing
from cljax.storage.results import read_records

Value = TypeVar("Value")


def run_in_memory(point: Point, progress: Progress | None = None) -> Record:
    planned = _answer(plan([point], {})[point])
    return _answer(Wave([planned], progress=progress).run()[planned])


def run_to_file(point: Point, out: Path, interval: float, progress: Progress | None) -> Result:
    """A result in `out` stays until a longer one replaces it."""
    with contextlib.ExitStack() as held:
        hosts.on_first(lambda: check_writable(out.parent))
        hosts.on_first(lambda: held.enter_context(claim_file(out)))
        finished, asked = _finished(point, out), point.request.settings
        if finished and finished.settings.t_measure == finished.setup.duration_for(asked):
            return Result(finished)
        checkpointer = Checkpointer(checkpoint_beside(out), interval)
        earlier = _checkpoint(point, checkpointer.path) or (finished and finished.setup)
        planned = _answer(plan([point], {point: earlier} if earlier else {})[point])
        wave = Wave([planned], checkpointer, progress)
        result = Result(_answer(wave.run()[planned]))
        try:  # the result first: on a disk that is nearly full, it matters more
            hosts.on_first(lambda: result.save(out, overwrite=finished is not None))
        except OutputError as error:
            error.result = result
            raise
        finally:
            checkpointer.save_or_warn(wave.unfinished())
        return result


def _answer(outcome: Value | CljaxError) -> Value:
    if isinstance(outcome, CljaxError):
        raise outcome
    return outcome


def _finished(point: Point, out: Path) -> Record | None:
    with writing(out):
        if not out.exists():
            return None
    try:
        records, header = read_records(out)
    except InputError as error:
        raise OutputError(f"The output is occupied, and stays as it is. {error}") from error
    if header is not None or len(records) != 1:
        raise OutputError(f"{out} holds a scan, and stays as it is. Choose another name.")
    (record,) = records
    is_longer = record.settings.t_measure > record.setup.duration_for(point.request.settings)
    _refuse_if_different(point, out, record, is_longer)
    return record


def _checkpoint(point: Point, path: Path) -> Checkpoint | None:
    if not path.exists():
        return None
    checkpoint = read_checkpoints(path)[0]
    record = checkpoint.record
    is_longer = not checkpoint.can_end_at(record.setup.duration_for(point.request.settings))
    _refuse_if_different(point, path, record, is_longer)
    return checkpoint


def _refuse_if_different(point: Point, path: Path, record: Record, is_longer: bool) -> None:
    found = point.changes_from(record.subject, record.settings)
    if is_longer and not found:
        wanted = record.setup.duration_for(point.request.settings)
        found = [f"t_measure was {record.settings.t_measure} and is {wanted}, less than is stored"]
    comparison.refuse_if_different(path, found)
