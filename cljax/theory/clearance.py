"""Does a contour give the same integrals as the real manifold?

By Cauchy's theorem it does, if O exp(−S) is holomorphic between the two and vanishes far out there.
"""

import math

import numpy as np

from cljax.records.contour import Contour
from cljax.records.traits import Traits
from cljax.spaces.scatter import flung
from cljax.theory.derivatives import is_piecewise
from cljax.theory.evaluation import Evaluator
from cljax.theory.singularities import find_residues

_FAINT = -30  # the logarithm of an integrand that does not matter


def movable_columns(evaluate: Evaluator, traits: Traits) -> np.ndarray:
    """Those that some contour might leave as they are. Any would move a seam."""
    model = evaluate.model
    is_whole = [not is_piecewise(each) for each in model.observables.values()]
    sizes = [math.prod(shape) for shape in model.shapes.values()]
    is_smooth = traits.holomorphic & ~traits.jumps_at_seam & ~traits.jumps_inside
    return np.repeat(is_whole, sizes) & is_smooth & traits.differentiable


def on_contour(evaluate: Evaluator, contour: Contour, x: np.ndarray) -> np.ndarray:
    """The points above `x`, which has the shape (points, components)."""
    y = contour.height(x, is_periodic=evaluate.space.period is not None)[0]
    return (x + 1j * y).reshape(-1, *evaluate.space.shape)


@np.errstate(all="ignore")
def doubts(
    evaluate: Evaluator, contour: Contour, x: np.ndarray, movable: np.ndarray, spreads: np.ndarray
) -> np.ndarray:
    """For each column, about how far the contour would shift its mean. `x` are typical points."""
    if not evaluate.space.is_compact:
        movable = movable & _keeps_the_ends(evaluate, contour, x)
        x = np.concatenate([x, 2 * x[::4] - x.mean(axis=0)])  # few walkers see the tails
    found = find_residues(evaluate, on_contour(evaluate, contour, x), movable, spreads, 8)
    return np.where(movable, 0 if found is None else found.residues.max(axis=0), np.inf)


def _keeps_the_ends(evaluate: Evaluator, contour: Contour, x: np.ndarray) -> np.ndarray:
    """Where the integrand has died out on both manifolds, it must have done so between them."""
    usual = np.median(evaluate(on_contour(evaluate, contour, x[:64])).value[:, 0].real)
    offsets, _ = flung(np.random.default_rng(0), 128, x.shape[1:], 8, 1000)
    far = on_contour(evaluate, contour, x.mean(axis=0) + offsets * x.std(axis=0))
    between = far.real + 1j * np.multiply.outer(np.linspace(0, 1, 17), far.imag)
    values = evaluate(np.concatenate(between)).value.reshape(len(between), len(far), -1)
    logs = usual - values[..., :1].real + np.log1p(np.abs(values[..., 1:]))
    has_died_out = (logs[0] < 2 * _FAINT) & (logs[-1] < 2 * _FAINT)
    return ~np.any(has_died_out & (logs > _FAINT), axis=(0, 1))
