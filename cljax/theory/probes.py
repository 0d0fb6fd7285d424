"""Evaluate a model at trial points, to learn what its code does not say.

Is the action holomorphic and periodic? Which observables are, and which jump?
"""

import functools
import math
from typing import Literal

import numpy as np
import scipy

from cljax.errors import InputError, NumericalError
from cljax.records.traits import FOURIER_MODES, Traits
from cljax.spaces.scatter import scattered
from cljax.spaces.space import Gauge, Space
from cljax.theory.evaluation import Evaluator, Values

_TOLERANCE = 1e-6
_VAST = 1e100  # beyond this, and below its inverse, squares overflow or vanish

UNDEFINED_DRIFT = (
    "The action is finite where its gradient is NaN. jnp.where(c, a, b) does that if the unused "
    "branch is undefined, since JAX differentiates both. Guard that branch's input too, as in "
    "sin(a * z) / jnp.where(a == 0, 1, a)."
)


@functools.lru_cache(maxsize=4)
def trial_points(space: Space) -> np.ndarray:
    return space.trial_points(32 if space.components <= 2**12 else 8)


def probe(evaluate: Evaluator) -> Traits:
    """Refuse an action that the method cannot use, and classify the observables."""
    model, space = evaluate.model, evaluate.space
    points = trial_points(space)
    directions = scattered(len(points), space.tangent_shape, 1)
    trial = evaluate(points, directions)
    _check_defined(trial)
    holomorphic = _is_holomorphic(evaluate, points, directions, trial)
    if not holomorphic[0]:
        raise InputError(
            "The action is not holomorphic: it takes abs, conj, .real or .imag of z, or only the "
            "modulus from slogdet. Write a complex field as two real ones, φ = (z₁ + i z₂)/√2 and "
            "φ* = (z₁ − i z₂)/√2; write U† as the inverse; and use log(det(M))."
        )
    differentiable = np.repeat(
        [name in model.differentiable for name in model.shapes],
        [math.prod(shape) for shape in model.shapes.values()],
    )
    at_seam = inside = np.zeros(model.column_count, bool)
    fourier = None
    if space.periods.any():
        at_seam = _jumps_at_seam(evaluate)
    if space.is_flat and space.components == 1:
        inside = _jumps_inside(evaluate) & differentiable
        if space.period is not None and at_seam.any():
            fourier = _fourier_coefficients(evaluate, space.period)
    return Traits(holomorphic[1:], differentiable, at_seam, inside, fourier)


def kind_of_kernel(evaluate: Evaluator) -> Literal["none", "real", "complex"]:
    if evaluate.model.kernel is None:
        return "none"
    angles = evaluate(trial_points(evaluate.space).real).kernel_angle
    return "complex" if (angles > 1e-12).any() else "real"


def has_valley(evaluate: Evaluator) -> bool:
    """Whether a field has a continuous symmetry, along which walkers may wander at any pace."""
    space = evaluate.space
    points = trial_points(space)[::2]
    if space.components <= 8 or not (steps := space.symmetries(points)[: len(points) // 2]):
        return False
    generic = np.abs(steps).max(axis=0) * scattered(len(points), space.tangent_shape, 1)
    found = evaluate(np.concatenate([points] * (1 + len(steps))), np.concatenate([generic, *steps]))
    usual, *slopes = found.slope[:, 0].reshape(-1, len(points))
    with np.errstate(all="ignore"):
        relative = np.nan_to_num(slopes / np.abs(usual), posinf=0, neginf=0)
    return bool(np.linalg.svd(relative, compute_uv=False)[-1] < _TOLERANCE)


def check_gauge_invariance(evaluate: Evaluator, gauge: Gauge) -> None:
    """Cooling moves along gauge orbits, which would bias whatever is not constant on them."""
    points = trial_points(evaluate.space)[:4]
    before, after = (evaluate(z).value for z in (points, gauge.transformed(points)))
    with np.errstate(all="ignore"):  # a logarithm in the action may change its branch
        after[:, 0], before[:, 0] = np.exp(before[:, 0] - after[:, 0]), 1
    if (changed := _differ(before, after, 1e-12)).any():
        raise InputError(
            f"{'The action' if changed[:, 0].any() else 'An observable'} changes under a gauge "
            "transformation, so gauge cooling would bias it. Say which sites each link joins, "
            "with cljax.Lattice or SU(n, ends=...), or pass cooling=False. Matter fields need the "
            "latter, since cooling transforms only links."
        )


def _check_defined(trial: Values) -> None:
    action, slope = trial.value[:, 0], trial.slope[:, 0]
    if (np.isfinite(action) & np.isfinite(slope)).any():
        return
    if (np.abs(action) < _VAST).any():
        raise NumericalError(UNDEFINED_DRIFT)
    raise NumericalError(
        "The action or its drift overflows, or is undefined, at every trial point. Take the "
        "large factor out of it, or use smaller parameters."
    )


def _differ(a: np.ndarray, b: np.ndarray, slack: np.ndarray | float = 0.0) -> np.ndarray:
    """Where a and b, of shape (points, functions), differ beyond rounding."""
    with np.errstate(all="ignore"):
        size = np.where(np.isfinite(a) & np.isfinite(b), np.abs(a) + np.abs(b), 0)
        # The median covers points where the terms of a value happen to cancel.
        allowed = _TOLERANCE * (size + np.median(size, axis=0)) + slack
        return (np.abs(a - b) > allowed) & (size > 0)


def _stays(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether a discrepancy survives a nudge of its input. One due to rounding does not."""
    with np.errstate(all="ignore"):
        return np.abs(first - second) < 1e-4 * np.abs(first)


def _is_holomorphic(
    evaluate: Evaluator, points: np.ndarray, directions: np.ndarray, trial: Values
) -> np.ndarray:
    """For each function, whether the Cauchy–Riemann equations hold where they can be judged."""
    with np.errstate(all="ignore"):
        size = np.abs(trial.slope) + np.abs(trial.defect)
        is_off = _differ(trial.slope, trial.slope + trial.defect, 1e-12 * np.abs(trial.value))
        is_off &= (size > 1 / _VAST) & (size < _VAST)
        if is_off.any():
            nudged = evaluate(points * (1 + 1e-11), directions * math.e)
            is_off &= _stays(trial.defect, nudged.defect / math.e)
    return is_off.sum(axis=0) == 0


def _jumps_at_seam(evaluate: Evaluator) -> np.ndarray:
    """Compare both sides of the seam, one component at a time. The action must not jump."""
    space, periods, period = evaluate.space, evaluate.space.periods, evaluate.space.periods.max()
    count, is_angle = len(others := trial_points(space)), periods > 0
    offsets = scattered(count, periods.shape, 2)
    points = periods * (offsets.real / 2 + 0.1j * offsets.imag)
    points += ~is_angle * others.reshape(count, -1)
    # Each angle is at the seam in one of the pairs.
    turns = np.cumsum(is_angle) - 1 - np.arange(count)[:, None]
    at_seam = is_angle & (turns % min(is_angle.sum(), count) == 0)

    edges = np.outer([1 - 1e-12, 1 - 3e-12], [-0.5, 0.5]).reshape(4, 1, 1) * periods
    moved = np.where(at_seam, edges + 1j * points.imag, points).reshape(-1, *space.shape)
    directions = scattered(count, space.tangent_shape, 3)
    sides = evaluate(moved, np.concatenate([directions] * 4)).split(4)
    near, nudged = sides[:2], sides[2:]

    def jumps(left: Values, right: Values) -> list[tuple[np.ndarray, np.ndarray]]:
        """The values, the drift and the weight on the two sides."""
        ratio = np.exp(left.value[:, :1] - right.value[:, :1])
        slopes = left.slope[:, :1], right.slope[:, :1]
        return [(left.value, right.value), slopes, (ratio, np.ones_like(ratio))]

    with np.errstate(all="ignore"):
        rounding = 1e-10 * (np.abs(near[0].value) + period * np.abs(near[0].slope))
        slacks = (rounding, rounding[:, :1] / period, rounding[:, :1])
        values, drift, weight = (
            (_differ(a, b, slack) & _stays(a - b, c - d)).any(axis=0)
            for (a, b), (c, d), slack in zip(jumps(*near), jumps(*nudged), slacks, strict=True)
        )
    if drift[0] or weight[0]:
        raise InputError(
            f"period = {' or '.join(f'{each:g}' for each in np.unique(periods[is_angle]))} is set, "
            "but the weight exp(−S) or its drift does not repeat with that period. Correct the "
            "period, or leave it out."
        )
    return values[1:]


def _jumps_inside(evaluate: Evaluator) -> np.ndarray:
    """Along a line, a smooth function changes by no more than its slope allows."""
    space = evaluate.space
    if space.period is None:
        x, unit = 1e-4 * np.sinh(np.linspace(-19, 19, 128)), 1.0
    else:
        x, unit = space.period * np.linspace(-0.4999, 0.4999, 128), space.period / (2 * np.pi)
    # A pole beside one line can look like a jump; a real jump crosses both.
    heights = 1j * unit * np.array([[0.37], [-0.23]])

    def excess(nodes: np.ndarray) -> np.ndarray:
        """By interval and column, how far the change exceeds what the slopes allow."""
        found = evaluate((nodes + heights).reshape(-1, *space.shape))
        value, slope = (a[:, 1:].reshape(2, len(nodes), -1) for a in (found.value, found.slope))
        steepest = np.maximum(np.abs(slope[:, 1:]), np.abs(slope[:, :-1]))
        allowed = 3 * np.diff(nodes)[:, None] * steepest + _TOLERANCE * np.abs(value[:, 1:])
        change = np.abs(np.diff(value, axis=1))
        return np.nan_to_num(np.where(change > 1 / _VAST, change - allowed, 0)).min(axis=0)

    def persists(column: int, nodes: np.ndarray, found: np.ndarray) -> bool:
        """A steep or oscillating function is smooth on a finer grid, and a jump is not."""
        for _ in range(4):
            interval = found[:, column].argmax()
            nodes = np.linspace(nodes[interval], nodes[interval + 1], 128)
            if not (found := excess(nodes))[:, column].max() > 0:
                return False
        return True

    with np.errstate(all="ignore"):
        found = excess(x)
        suspects = np.argwhere(found > 0)
        jumps = np.zeros(found.shape[1], bool)
        for interval, column in suspects:
            jumps[column] = jumps[column] or persists(column, x[interval:], found[interval:][:1])
    return jumps


def _fourier_coefficients(evaluate: Evaluator, period: float) -> np.ndarray:
    """c_k in O(x) = Σ c_k exp(2πikx / period) on the real interval, by Gauss–Legendre."""
    nodes, weights = _legendre()
    points = (nodes * period / 2).reshape(-1, *evaluate.space.shape)
    waves = np.exp(-1j * np.pi * np.outer(nodes, np.append(0, FOURIER_MODES)))
    with np.errstate(all="ignore"):
        return np.einsum("n,nc,nk->ck", weights / 2, evaluate(points).value[:, 1:], waves)


@functools.cache
def _legendre() -> tuple[np.ndarray, np.ndarray]:
    return scipy.special.roots_legendre(256)
