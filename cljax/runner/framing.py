"""The frame of a run: where its checks look, and in which units."""

from dataclasses import replace

import numpy as np

from cljax.records.traits import SHELLS, Frame
from cljax.runner.point import Point
from cljax.spaces.scatter import centre
from cljax.spaces.space import Space
from cljax.theory.evaluation import Evaluator
from cljax.theory.probes import has_valley

_FLOW_POINTS = 24


@np.errstate(all="ignore")
def frame_around(point: Point, walkers: np.ndarray, evaluate: Evaluator) -> Frame:
    space, request, frame = evaluate.space, point.request, point.blank_frame
    if not len(walkers):
        return frame
    ladder = np.append(2 ** ((np.arange(SHELLS - 1) - 3) / 3), np.inf)
    cutoffs, window = space.excursion_unit(walkers) * ladder, np.array(space.window(walkers))
    frame = replace(frame, cutoffs=cutoffs, window=window)
    if not request.settings.checks:
        return frame
    usual, unit = usual_and_unit(evaluate(walkers).value[:, 1:])
    frame = replace(frame, usual_value=usual, unit_value=unit)
    if not space.is_compact:
        usual = np.median(space.coordinates(walkers), axis=0).ravel()
        unit = space.widths(walkers).ravel()
        if has_valley(evaluate):  # the mean square of x must not change along it
            usual, unit = np.zeros_like(usual), _by_factor(space, unit)
        frame = replace(frame, usual_x=usual, unit_x=np.where(unit > 0, unit, 1))
    if request.sampler.sampling.is_complex and space.is_flat and space.components == 1:
        return replace(frame, flow=_flow(evaluate, window))
    return frame


def _by_factor(space: Space, values: np.ndarray) -> np.ndarray:
    """For each component, the mean over its field."""
    numbers = space.factor_numbers
    return (np.bincount(numbers, values) / np.bincount(numbers))[numbers]


def usual_and_unit(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By column. The mean leaves the outermost values out, and the unit is never 0."""
    values = np.where(np.isfinite(values), values, 0)
    deviations = np.abs(values - centre(values))
    unit = np.quantile(deviations, 0.9, axis=0)
    is_usual = deviations <= 3 * unit
    usual = np.sum(values * is_usual, axis=0) / is_usual.sum(axis=0)
    unit = np.maximum(unit, 1e-9 * np.abs(usual))
    return usual, np.where(unit > 0, unit, 1)


def _flow(evaluate: Evaluator, window: np.ndarray) -> np.ndarray:
    x, y = (np.linspace(window[i], window[i + 1], _FLOW_POINTS) for i in (0, 2))
    grid = x[:, None] + 1j * y
    found = evaluate(grid.reshape(-1, *evaluate.space.shape))
    return (-found.slope[:, 0] * found.kernel).reshape(grid.shape)
