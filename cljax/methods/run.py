"""The verbs `run` and `reweight`."""

from typing import Unpack

import jax

from cljax.backend.scope import double_precision
from cljax.common.defaults import CHECKPOINT_SECONDS
from cljax.common.inputs import Params, checked_params
from cljax.common.settings import Options
from cljax.results.result import Result
from cljax.runner.checkpointer import checked_interval, signals_deferred
from cljax.runner.point import Point
from cljax.runner.progress import Listener, shown
from cljax.runner.request import Request
from cljax.runner.single import run_in_memory, run_to_file
from cljax.runner.snapshots import check_room
from cljax.runner.solving.single import solve_in_memory, solve_to_file
from cljax.storage.files import Place, as_path
from cljax.theory.factory import ModelOrFactory

Key = int | jax.Array


def run(
    model: ModelOrFactory,
    params: Params | None = None,
    *,
    key: Key,
    out: Place | None = None,
    checkpoint_every: float = CHECKPOINT_SECONDS,
    progress: Listener = None,
    **options: Unpack[Options],
) -> Result:
    """Simulate z ← z + ε K(z) + √ε η, with K = −dS/dz and Var η = 2, and judge the averages.

    Args:
        model: A model, or a factory whose sizes are among `params`.
        params: Numbers or arrays by name, which the model sees as `p`.
        key: A JAX PRNG key or an integer.
        out: A result file. Beside it, `<out>.checkpoint` lets the same call resume, and lets a
            call with a longer `t_measure` extend the run.
        checkpoint_every: Seconds between checkpoints.
        progress: True for a bar, or a function to call with the share of the work that is done.
        **options: The fields of `Settings`, such as `walkers`, `dt`, `t_therm` and `t_measure`;
            `observables`, the names to measure; `start`, a position for one walker or for each,
            or a result with snapshots; and `kernel`, the factor H as "auto", a number, a matrix
            or a function of (z, p).

    Returns:
        An estimate with a verdict for each observable.

    Raises:
        InputError: The model, a parameter or an option cannot be used.
        NumericalError: The walkers run away, or all are lost.
        OutputError: `out` cannot be written, or another job is writing it.
        Interrupted: With `out`, SIGTERM or Ctrl-C stopped the run.

    Example:
        >>> result = cljax.run(cljax.models.gaussian(), {"sigma": 2}, key=1)
        >>> round(result["z2"].mean.real, 2), result["z2"].verdict
        (0.5, 'passed')
    """
    params, interval = checked_params(params), checked_interval(checkpoint_every)
    with double_precision(), signals_deferred(out), shown(progress) as bar:
        point = Point(Request.checked(model, params, key, options), params)
        is_solving = point.request.settings.is_solving
        if out is not None:
            to_file = solve_to_file if is_solving else run_to_file
            return to_file(point, as_path(out), interval, bar)
        check_room([point.request], None)
        return solve_in_memory(point, bar) if is_solving else Result(run_in_memory(point, bar))


def reweight(
    model: ModelOrFactory,
    params: Params | None = None,
    *,
    key: Key,
    out: Place | None = None,
    checkpoint_every: float = CHECKPOINT_SECONDS,
    progress: Listener = None,
    **options: Unpack[Options],
) -> Result:
    """⟨O exp(−i Im S)⟩ / ⟨exp(−i Im S)⟩ over real x with weight exp(−Re S).

    Hybrid Monte Carlo has no step-size bias, and sees jumps and walls in the action. Walkers are
    annealed from a broad start, which gives separated wells their true weights.

    Args:
        model, params, key, out, checkpoint_every, progress, **options: As for `run`.

    Returns:
        Estimates that are exact, and noisy where `result.average_phase` is small.

    Example:
        >>> result = cljax.reweight(cljax.models.gaussian(), {"sigma": 2}, key=1)
        >>> round(result["z2"].mean.real, 2), round(abs(result.average_phase.mean), 9)
        (0.5, 1.0)
    """
    options["method"] = "reweight"
    return run(
        model,
        params,
        key=key,
        out=out,
        checkpoint_every=checkpoint_every,
        progress=progress,
        **options,
    )
