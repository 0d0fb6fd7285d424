"""Stationary points of the action that the walkers do not come near.

Complex Langevin finds the attractive ones. The integral may owe more to one that repels, and under
a severe sign problem no exact sampling shows that.
"""

import numpy as np

from cljax.theory.evaluation import Evaluator

_STARTS, _ITERATIONS = 24, 25
_VISIBLE_PHASE = 0.15  # among a few hundred real points; the witness then sees for itself
_FAINT = 5  # in Re S above the walkers
_APART = 3  # widths from the nearest walker


@np.errstate(all="ignore")
def has_rival(evaluate: Evaluator, real: np.ndarray, walkers: np.ndarray) -> bool:
    """Whether one of them could count, by Newton's method from `real` points of a flat space.

    One with a larger weight than any on the real manifold cannot.
    """
    on_manifold = evaluate(real[:256]).value[:, 0]
    if abs(np.nanmean(np.exp(-1j * on_manifold.imag))) > _VISIBLE_PHASE:
        return False
    rows, space = walkers.reshape(len(walkers), -1), evaluate.space
    widths = np.maximum(rows.std(axis=0), 1e-12)
    starts = real.reshape(len(real), -1)[np.linspace(0, len(real) - 1, _STARTS).astype(int)]
    # A real start would keep to the real manifold wherever S is purely imaginary.
    saddles = _stationary(evaluate, starts + 0.3j * widths, widths)
    if not len(saddles):
        return False
    offsets = saddles[:, None] - rows
    offsets -= np.nan_to_num(space.periods * np.round(offsets.real / space.periods))
    is_apart = np.abs(offsets / widths).max(axis=2).min(axis=1) > _APART
    height = evaluate(saddles.reshape(-1, *space.shape)).value[:, 0].real
    lowest = np.nanmin(on_manifold.real) - 1 - space.components
    highest = np.nanmedian(evaluate(walkers).value[:, 0].real) + _FAINT
    return bool(np.any(is_apart & (lowest < height) & (height < highest)))


def _stationary(evaluate: Evaluator, points: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Where the iterations from `points` come to rest. They work in units of `widths`."""
    size, shape, nudge = len(widths), evaluate.space.shape, 1e-4
    axes, found = np.diag(widths), []
    for _ in range(_ITERATIONS):
        around = points[:, None] + nudge * np.vstack([np.zeros(size), axes])
        places = np.repeat(around.reshape(-1, *shape), size, axis=0)
        slopes = evaluate(places, np.resize(axes, places.shape)).slope[:, 0]
        slopes = np.nan_to_num(slopes.reshape(len(points), size + 1, size), posinf=0, neginf=0)
        gradient, curvature = slopes[:, 0], (slopes[:, 1:] - slopes[:, :1]) / nudge
        steps = np.einsum("pjk,pk->pj", np.linalg.pinv(curvature), gradient)
        is_at_rest = np.abs(steps).max(axis=1) < 1e-2
        found.append(points[is_at_rest & curvature.any(axis=(1, 2))])
        if not len(points := (points - steps * widths)[~is_at_rest]):
            break
    return np.concatenate(found)
