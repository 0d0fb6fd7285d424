"""Does the drift belong to the action? Along a line, S must change by the integral of its slope.

The walkers feel only the drift. Where the two disagree, at a jump, a wall or a wrong derivative
rule, they sample another weight than exp(−S), and nothing in their paths shows it.
"""

from typing import NamedTuple

import numpy as np

from cljax.errors import InputError, NumericalError
from cljax.records.record import Jump
from cljax.theory.derivatives import is_plainly_smooth
from cljax.theory.evaluation import Evaluator
from cljax.theory.probes import UNDEFINED_DRIFT

_REACH = 7  # of a line to either side, in widths of the ensemble
_INTERVALS = 15  # on a line, and on each stretch that is looked at more closely
_ZOOMS, _STRETCHES = 4, 8
_NEGLIGIBLE = 1e-6  # a change of the weight, relative to its value at a walker


class _Lines(NamedTuple):
    """Each runs through a base point along a real direction, from `low` to `high` times that.

    Weights are relative to `base_action`, by default Re S in the middle of the line.
    """

    base: np.ndarray
    direction: np.ndarray
    low: np.ndarray
    high: np.ndarray
    base_action: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "_Lines":
        return _Lines(*(None if part is None else part[rows] for part in self))  # type: ignore[arg-type]


class _Comparison:
    """ΔS against Simpson's rule for the slope. Arrays have the shape (lines, intervals)."""

    def __init__(self, evaluate: Evaluator, lines: _Lines) -> None:
        self.nodes = np.linspace(lines.low, lines.high, 2 * _INTERVALS + 1, axis=1)
        each = lines.take(np.repeat(np.arange(len(self.nodes)), self.nodes.shape[1]))
        found = evaluate(each.base, each.direction, self.nodes.ravel())
        action, slope = (a[:, 0].reshape(self.nodes.shape) for a in (found.value, found.slope))
        middle = np.nan_to_num(action[:, _INTERVALS].real, nan=np.inf, posinf=np.inf)
        level = middle if lines.base_action is None else lines.base_action
        self.lines = lines._replace(base_action=level)
        weight = np.nan_to_num(np.exp(np.minimum(0, level[:, None] - action.real)))
        self.is_drift_undefined = np.isnan(slope) & (weight > _NEGLIGIBLE)

        width = (lines.high - lines.low)[:, None] / _INTERVALS
        slope = np.where(np.isfinite(slope), slope, 0) * width
        left, middle, right = slope[:, :-1:2], slope[:, 1::2], slope[:, 2::2]
        self.integral = (left + 4 * middle + right) / 6
        self.doubt = np.abs(left - 2 * middle + right) / 3
        self.steepness = np.abs([left, middle, right]).max(axis=0)
        self.bend = np.abs(right - left)

        before, after = action[:, :-1:2], action[:, 2::2]
        self.weight = np.maximum(weight[:, :-1:2], weight[:, 2::2])
        self.is_wall = np.isfinite(before) != np.isfinite(after)
        gap = after - before - self.integral
        gap -= 2j * np.pi * np.round(gap.imag / (2 * np.pi))  # the weight ignores a log's branch
        is_rounding = ~(np.abs(gap) > 1e-11 * np.minimum(np.abs(before), np.abs(after)))
        self.gap = np.where(self.is_wall, 1, np.where(is_rounding, 0, gap))

        # The same for exp(−S), relative to its size. That is smooth at a zero, where S is not.
        ends = np.exp(np.minimum(before.real, after.real) - [before, action[:, 1::2], after])
        rise = -(left * ends[0] + 4 * middle * ends[1] + right * ends[2]) / 6
        self.weight_gap = ends[2] - ends[0] - rise

    @property
    def has_wrong_slope(self) -> bool:
        """The gap is spread evenly over a line, and is far beyond the error of the quadrature."""
        size = np.abs(self.gap)
        is_even = np.abs(self.gap.mean(axis=1)) > 0.5 * size.max(axis=1)
        is_clear = (size > 100 * self.doubt + 1e-4 * np.abs(self.integral)).all(axis=1)
        return bool(np.any(is_even & is_clear & (self.weight.min(axis=1) > _NEGLIGIBLE)))

    @property
    def strength(self) -> np.ndarray:
        """The change of the weight that the drift leaves unexplained."""
        return self.weight * np.minimum(1, np.abs(self.gap))

    def closer(self) -> _Lines:
        """The most suspicious intervals, as lines of their own."""
        size = np.abs(self.gap)
        score = np.where(self.strength > _NEGLIGIBLE, self.strength * size / (size + self.doubt), 0)
        best = np.argsort(-np.nan_to_num(score), axis=None)[:_STRETCHES]
        rows, intervals = np.unravel_index(best[score.ravel()[best] > 0], score.shape)
        low, high = self.nodes[rows, 2 * intervals], self.nodes[rows, 2 * intervals + 2]
        return self.lines.take(rows)._replace(low=low, high=high)

    def jump(self, *, is_real: bool) -> Jump | None:
        """A gap in one interval alone, with no pole of the drift to account for it."""
        size = np.abs(self.gap)
        is_jump = (size > 1e3 * np.median(size, axis=1, keepdims=True)) & (
            size > 100 * self.steepness
        )
        if not is_real:  # there the drift may follow a power smoothly across its cut
            usual = np.median(self.bend, axis=1, keepdims=True)
            is_jump &= self.bend > 100 * usual + 1e-6 * self.steepness
        strength = np.where(is_jump, self.strength, 0)
        if not strength.max() > _NEGLIGIBLE:
            return None
        row, interval = np.unravel_index(strength.argmax(), strength.shape)
        step = self.nodes[row, 2 * interval + 1] * self.lines.direction[row].ravel()
        element = np.abs(step).argmax()
        return Jump(
            size=None if self.is_wall[row, interval] else float(size[row, interval]),
            place=float((self.lines.base[row].ravel()[element] + step[element]).real),
            is_real=is_real,
        )


def find_jump(evaluate: Evaluator, walkers: np.ndarray) -> Jump | None:
    """Follow lines through some `walkers`, on the real manifold and at their own distance from it.

    Raises:
        InputError: The derivative that JAX gives is not that of the action's values.
        NumericalError: That derivative is NaN where the weight matters.
    """
    if is_plainly_smooth(evaluate.model.action):
        return None
    space = evaluate.space
    directions = _directions(space.widths(walkers))
    bases = np.resize(walkers, (len(directions), *space.shape))
    real = space.real_part(bases)
    with np.errstate(all="ignore"):
        jump = _jump_along(evaluate, real, directions, is_real=True)
        if jump is None and np.abs(bases - real).max() > 1e-9 * np.abs(directions).max():
            return _jump_along(evaluate, bases, directions, is_real=False)
    return jump


@np.errstate(all="ignore")
def roughness(evaluate: Evaluator, walkers: np.ndarray) -> float:
    """The largest change of the weight that is too abrupt for its drift to be sampled well.

    It is relative to the weight at a walker. A steep step counts, though it is no jump.
    """
    directions = _directions(evaluate.space.widths(walkers))
    bases = np.resize(walkers, (len(directions), *evaluate.space.shape))
    level, found = np.nanmedian(evaluate(bases).value[:, 0].real), 0.0
    for pieces, smooth in ((2, 1e-2), (32, 1e-6)):  # a smooth action leaves smaller gaps
        rows, edges = np.repeat(np.arange(len(bases)), pieces), np.linspace(-1, 1, pieces + 1)
        low, high = (np.tile(ends, len(bases)) for ends in (edges[:-1], edges[1:]))
        lines = _Lines(bases[rows], directions[rows], low, high, np.full(len(rows), level))
        comparison = _Comparison(evaluate, lines)
        is_rough = np.fmin(np.abs(comparison.gap), np.abs(comparison.weight_gap)) > smooth
        found = max(found, np.nanmax(comparison.strength * is_rough, initial=0))
    return found


def _directions(widths: np.ndarray) -> np.ndarray:
    """Half of them along single axes, and half at random."""
    size, rng = widths.size, np.random.default_rng(0)
    count = max(2, min(4 * size, 16, 2**13 // size))
    units = np.zeros((2 * count, size))
    units[np.arange(count), np.resize(rng.permutation(size), count)] = 1
    units[count:] = rng.standard_normal((count, size))
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    return _REACH * units.reshape(-1, *widths.shape) * widths


def _jump_along(
    evaluate: Evaluator, bases: np.ndarray, directions: np.ndarray, *, is_real: bool
) -> Jump | None:
    ends = np.ones(len(bases))
    # Off centre, so that no node is a walker that sits on the jump.
    comparison = _Comparison(evaluate, _Lines(bases, directions, -0.998 * ends, ends))
    if (comparison.is_drift_undefined.sum(axis=1) > 2).any():
        raise NumericalError(UNDEFINED_DRIFT)
    for _ in range(_ZOOMS):
        if not len((lines := comparison.closer()).base):
            return None
        comparison = _Comparison(evaluate, lines)
        if comparison.has_wrong_slope:
            raise InputError(
                "The derivative that JAX gives for the action disagrees with the action's own "
                "values, so the walkers would sample another weight. Correct its custom_jvp or "
                "custom_vjp rule, or remove its stop_gradient."
            )
    return comparison.jump(is_real=is_real)
