"""Exact sampling of a real-time model's Euclidean part, before the run itself.

The way forwards in time and the way back cancel. What is left is the action on a folded contour.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from jax import Array

from cljax.analysis.estimate import PASSED
from cljax.common.inputs import Params
from cljax.ensemble.noise import subseed
from cljax.errors import CljaxError
from cljax.records.kernel import EuclideanValues
from cljax.results.result import Result
from cljax.runner.plan import Plan
from cljax.runner.point import Point
from cljax.runner.request import Request
from cljax.runner.wave import Wave
from cljax.theory.model import Model

Planner = Callable[[Sequence[Point], Mapping[Point, Any]], Mapping[Point, Plan | CljaxError]]


def euclidean_values(point: Point, planner: Planner) -> EuclideanValues | None:
    if (labels := point.request.euclidean) is None or not point.request.has_euclidean_check:
        return None
    _, fold, counts = np.unique(labels, return_inverse=True, return_counts=True)
    part = _folded(point, fold)
    moments, errors = np.full((2, 2, len(counts)), np.nan, complex)
    outcome = Wave(planner([part], {})).run()[part]
    if not isinstance(outcome, CljaxError) and (result := Result(outcome)).verdict == PASSED:
        found = result.derive(lambda o: np.stack([o["x"], o["x2"] - o["x"] ** 2]))
        moments, errors = found.mean, found.err_re + 1j * found.err_im
    return EuclideanValues(moments[:, fold], errors[:, fold], counts[fold] == 1)


def _folded(point: Point, fold: np.ndarray) -> Point:
    """With enough walkers to be the more precise of the two."""
    request, whole = point.request, point.request.reference

    def action(x: Array, p: Params) -> Array:
        return whole.action(x[fold].reshape(whole.space.shape), p)

    observables = {"x": lambda x, p: x, "x2": lambda x, p: x**2}
    model = Model(action, observables, shape=(fold.max() + 1,))
    params = {name: point.params[name] for name in whole.action.inputs}
    walkers = max(2**10, 4 * request.walkers)
    options = {"method": "reweight", "walkers": walkers, "device": request.settings.device}
    return Point(Request.checked(model, params, subseed(point.seed, "part"), options), params)
