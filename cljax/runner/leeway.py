"""How far control variates may be trusted at a point."""

import numpy as np

from cljax.errors import NumericalError
from cljax.records.terrain import Leeway
from cljax.runner.point import Point
from cljax.theory.consistency import find_jump
from cljax.theory.derivatives import is_piecewise
from cljax.theory.evaluation import Evaluator

_UNPROVEN_SHARE = 0.1  # the checks were made for the plain error, and can bear this much less
_BARRIER = 1.5  # in Re S


def leeway(point: Point, resting_places: np.ndarray, walkers: np.ndarray) -> Leeway:
    """From where scouts came to rest, and where the run's `walkers` are going to be."""
    request, evaluate = point.request, point.evaluate
    nothing = np.zeros(evaluate.model.column_count)
    if request.sampler.sampling.is_complex:  # a jump in the action is a finding there
        return Leeway(np.array(_UNPROVEN_SHARE), nothing)
    if not (len(walkers) and _has_identities(evaluate, walkers)):
        return Leeway(np.array(1.0), nothing)
    if not request.has_few_components:
        return Leeway(np.array(_UNPROVEN_SHARE), nothing)
    return Leeway(np.array(0.0), _from_side_wells(evaluate, resting_places, request.walkers))


def _has_identities(evaluate: Evaluator, walkers: np.ndarray) -> bool:
    """At a jump or a wall of the action, integration by parts leaves a term behind."""
    try:
        is_whole = not is_piecewise(evaluate.model.undeformed.action)
        return is_whole and find_jump(evaluate, walkers) is None
    except NumericalError:  # the drift is undefined somewhere
        return False


@np.errstate(all="ignore")
def _from_side_wells(evaluate: Evaluator, places: np.ndarray, walkers: int) -> np.ndarray:
    """Every identity holds in each well alone, so none shows that a faint well was missed.

    It can be missed if it is worth less than about one walker.
    """
    values = evaluate(places).value
    lowest = np.nanargmin(values[:, 0].real)
    weights = np.fmin(1 / walkers, np.exp(3 + values[lowest, 0].real - values[:, 0].real))
    is_apart = weights > 1e-9 / walkers
    if not evaluate.space.is_compact:  # there a straight way home shows the barrier
        way = np.multiply.outer(np.linspace(0, 1, 9)[:-1], places[lowest] - places[is_apart])
        heights = evaluate(np.concatenate(places[is_apart] + way)).value[:, 0].real.reshape(8, -1)
        is_apart[is_apart] = ~(heights.max(axis=0) < heights[0] + _BARRIER)
    deviations = np.abs(values[:, 1:] - np.nanmedian(values[weights == weights.max(), 1:], axis=0))
    return np.fmax.reduce((weights[:, None] * deviations)[is_apart], axis=0, initial=0)
