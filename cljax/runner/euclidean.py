"""Exact sampling of a real-time model's Euclidean part, before the run itself."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from cljax.analysis.estimate import PASSED
from cljax.common.inputs import Params
from cljax.ensemble.noise import subseed
from cljax.errors import CljaxError, InputError
from cljax.records.kernel import EuclideanValues
from cljax.results.result import Result
from cljax.runner.plan import Plan
from cljax.runner.point import Point
from cljax.runner.request import Request
from cljax.runner.wave import Wave
from cljax.theory.model import Model
from cljax.theory.tracing import UnknownParameter

Planner = Callable[[Sequence[Point], Mapping[Point, Any]], Mapping[Point, Plan | CljaxError]]


def euclidean_values(point: Point, planner: Planner) -> EuclideanValues | None:
    request, shapes = point.request, point.request.reference.shapes
    if request.euclidean is None or not (
        request.is_watched and request.sampler.sampling.is_complex
    ):
        return None
    means, errors = np.full((2, request.reference.column_count), np.nan, complex)
    if names := [name for name in shapes if name in request.euclidean.observables]:
        part = _part(point, request.euclidean, names, point.params)
        if any(part.request.reference.shapes[name] != shapes[name] for name in names):
            raise InputError("An observable has another shape in the model's Euclidean part.")
        outcome = Wave(planner([part], {})).run()[part]
        for name, found in ({} if isinstance(outcome, CljaxError) else Result(outcome)).items():
            if found.verdict == PASSED:
                columns = point.subject.columns(name)
                means[columns], errors[columns] = found.mean, found.err_re + 1j * found.err_im
    return EuclideanValues(means, errors)


def _part(point: Point, model: Model, names: list[str], params: Params) -> Point:
    """With the parameters that it knows, and enough walkers to be the more precise."""
    request = point.request
    options = {"method": "reweight", "observables": names, "device": request.settings.device}
    options["walkers"] = max(2**10, 4 * request.walkers)  # type: ignore[assignment]
    try:
        return Point(Request.checked(model, params, subseed(point.seed, "part"), options), params)
    except UnknownParameter as error:
        return _part(point, model, names, {k: v for k, v in params.items() if k != error.name})
