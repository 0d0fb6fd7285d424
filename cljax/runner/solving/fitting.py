"""Fit a contour for an attempt, and clear it. The attempt then measures with walkers of its own."""

from dataclasses import replace

import numpy as np

from cljax.errors import NumericalError
from cljax.records.contour import Contour
from cljax.records.record import Record
from cljax.runner import tuning
from cljax.runner.flights import fly
from cljax.runner.programs import Programs
from cljax.runner.scouts import Scouts
from cljax.runner.solving.attempt import Attempt
from cljax.runner.solving.shapers import Shapers
from cljax.runner.solving.shapes import Shapes
from cljax.theory import clearance

_PASSES, _SMALL_GAIN = 8, 0.15
_CLEAR = 1e-6  # a doubt, in units of the observable's spread


def fitted(attempt: Attempt, real: Record) -> Attempt:
    """`attempt` on its contour. `real` is the run on the real manifold.

    Raises:
        NumericalError: No contour would be safe.
    """
    evaluate, setup = attempt.origin.evaluate, real.setup
    movable = clearance.movable_columns(evaluate, setup.traits)
    if not setup.is_flat:
        raise NumericalError("Links stay on the real manifold.")
    if (
        setup.terrain is None
        or setup.terrain.leeway is None
        or setup.terrain.leeway.least_share >= 1
    ):
        raise NumericalError("The action may jump, so a contour could change the integral.")
    if not movable.any():
        raise NumericalError("Every observable jumps or is not holomorphic.")
    rng = np.random.default_rng(attempt.seed)
    shapers = _shaped(
        attempt, real, tuning.broad_start(evaluate.space, setup.terrain.annealing, rng, 256)
    )
    spreads = np.asarray(setup.frame.unit_value)
    for share in (1, 0.5, 0.25):  # a lower contour may stay clear of a pole
        contour = shapers.shapes.contour(shapers.contour, share * shapers.theta)
        doubt = clearance.doubts(evaluate, contour, shapers.x, movable, spreads)
        if np.any(doubt < _CLEAR * spreads):
            return attempt.on(replace(contour, doubt=doubt))
    raise NumericalError("It would cross a pole or a cut, or change where the integral ends.")


def _shaped(attempt: Attempt, real: Record, points: np.ndarray) -> Shapers:
    """Each pass sends scouts anew, since a new contour can have new wells."""
    shapes = Shapes(
        attempt.origin.evaluate, points, 2**11 // attempt.request.reference.space.components
    )
    x = points.reshape(len(points), -1)
    y, passes = np.zeros_like(x), list[Shapers]()
    while len(passes) < _PASSES and not (passes and passes[-1].gain < _SMALL_GAIN):
        like = shapes.flat_around(x)
        theta = shapes.nearest(like, x, y)
        point = _on(attempt, shapes.contour(like, theta), len(passes))
        fly([scouts := Scouts(point, Programs(point.request, real.setup.traits).scouts)])
        if scouts.decay != "decays":
            raise NumericalError("The weight does not decay along it.")
        fly([shapers := Shapers(point, scouts, shapes, like, theta)])
        x, y = shapers.x, shapers.contour.height(shapers.x, is_periodic=shapes.is_periodic)[0]
        passes.append(shapers)
    return passes[-1]


def _on(attempt: Attempt, contour: Contour, number: int) -> Attempt:
    return replace(attempt.on(contour), labels=(*attempt.labels, "fit", number))
