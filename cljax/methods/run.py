"""The verbs `run` and `reweight`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cljax.ensemble import hosts
from cljax.ensemble.devices import double_precision
from cljax.errors import CljaxError, InputError, OutputError
from cljax.results.result import Result
from cljax.runner.points import Point, Study
from cljax.runner.waves import CHECKPOINT_SECONDS, Wave, checked_interval
from cljax.settings import Params, checked_params
from cljax.storage import checkpoints
from cljax.storage.files import check_writable
from cljax.storage.records import point_id, read_records
from cljax.theory.factory import ModelOrFactory


def run(
    model: ModelOrFactory,
    params: Params | None = None,
    *,
    key: Any,
    out: str | os.PathLike[str] | None = None,
    checkpoint_every: float = CHECKPOINT_SECONDS,
    progress: Callable[[float], None] | None = None,
    **options: Any,
) -> Result:
    """Simulate z ← z + ε K(z) + √ε η, with K = −dS/dz and Var η = 2, and judge the averages.

    Args:
        model: A model, or a factory whose sizes are among `params`.
        key: A JAX PRNG key or an integer.
        out: A result file. Beside it, `<out>.checkpoint` lets the same call resume, and lets a
            call with a longer `t_measure` extend the run.
        checkpoint_every: Seconds between checkpoints.
        progress: Called with the share of the work that is done.
        **options: The fields of `Settings`, such as `walkers`, `dt`, `t_therm` and `t_measure`;
            `observables`, the names to measure; `start`, a position for one walker or for each;
            and `kernel`, the factor H as a number, a matrix or a function of (z, p).

    Raises:
        InputError: The model, a parameter or an option cannot be used.
        NumericalError: The walkers run away, or all are lost.
    """
    params = checked_params({} if params is None else params)
    with double_precision():
        point = Point(Study.prepare(model, params, key, options), params)
        wave = Wave([point], None, checked_interval(checkpoint_every), progress)
        if out is not None:
            return _run_to_file(wave, Path(out))
        wave.plan({})
        return _only_result(wave)


def reweight(
    model: ModelOrFactory, params: Params | None = None, *, key: Any, **options: Any
) -> Result:
    """⟨O exp(−i Im S)⟩ / ⟨exp(−i Im S)⟩ over real x with weight exp(−Re S). Arguments as `run`.

    A Metropolis test removes all step-size bias. The answer is exact, and noisy where
    `result.average_phase` is small.
    """
    return run(model, params, key=key, **{**options, "method": "reweight"})


def _only_result(wave: Wave) -> Result:
    (outcome,) = wave.run()
    if isinstance(outcome, CljaxError):
        raise outcome
    return Result(outcome)


def _run_to_file(wave: Wave, out: Path) -> Result:
    (point,) = wave.points
    check_writable(out.parent)
    earlier = _earlier_result(out) if out.exists() else None
    wave.checkpoint = path = out.with_name(f"{out.name}.checkpoint")
    saved = checkpoints.read_checkpoints(path) if path.exists() else []
    wave.plan({point_id(point.params): (path, checkpoint) for checkpoint in saved})
    if earlier is not None and point.ensembles:
        checkpoints.refuse_if_different(
            out, checkpoints.differences(earlier.record, point.description())
        )
        if earlier.settings.t_measure == point.settings.t_measure:
            return earlier
    result = _only_result(wave)
    wave.save_or_warn()
    try:
        if hosts.is_first():
            # Another job may have finished this very run meanwhile; anything else stays.
            is_ours = out.exists() and not checkpoints.differences(
                _earlier_result(out).record, result.record
            )
            result.save(out, overwrite=is_ours)
    except OutputError as error:
        error.result = result
        raise
    return result


def _earlier_result(out: Path) -> Result:
    try:
        records, header = read_records(out)
    except InputError as error:
        raise OutputError(f"The output is occupied, and stays as it is. {error}") from error
    if header is not None or len(records) != 1:
        raise OutputError(f"{out} holds a scan, and stays as it is. Choose another name.")
    return Result(records[0])
