"""How far control variates may be trusted at a point."""

import numpy as np

from cljax.errors import NumericalError
from cljax.records.terrain import Leeway
from cljax.runner.point import Point
from cljax.theory.consistency import find_jump, roughness
from cljax.theory.derivatives import is_piecewise
from cljax.theory.evaluation import Evaluator

_UNPROVEN_SHARE = 0.1  # the checks were made for the plain error, and can bear this much less


def leeway(point: Point, walkers: np.ndarray) -> Leeway:
    """From where the run's `walkers` are going to be."""
    request, evaluate, share, rough = point.request, point.evaluate, _UNPROVEN_SHARE, 0.0
    if not request.sampler.sampling.is_complex:  # for Langevin, a jump in the action is a finding
        if not (len(walkers) and _has_identities(evaluate, walkers)):
            share = 1.0
        elif request.has_few_components:
            share, rough = 0.0, roughness(evaluate, walkers)
    return Leeway(np.array(share), np.array(rough))


def _has_identities(evaluate: Evaluator, walkers: np.ndarray) -> bool:
    """At a jump or a wall of the action, integration by parts leaves a term behind."""
    try:
        is_whole = not is_piecewise(evaluate.model.undeformed.action)
        return is_whole and find_jump(evaluate, walkers) is None
    except NumericalError:  # the drift is undefined somewhere
        return False
