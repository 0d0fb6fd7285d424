"""Choose the panels: a first cover of the axis, and its refinement for one integrand."""

import numpy as np

from cljax.theory.quadrature.panels import Integrand, Panels, between, nodes

FARTHEST = 2.0**64  # beyond it, a tail is extrapolated
_PIECES = 4  # that a panel is cut into
_MOST_PANELS = 2**15
_MOST_ROUNDS = 150
_SEARCH_ROUNDS = 40  # enough to follow a peak down to the narrowest panel
_PEAKS_PER_ROUND = 256
_RESOLVED = 0.25  # a peak of ln |f| is resolved if it can rise no more than this between nodes
_NEGLIGIBLE = 200.0  # and is ignored if it stays this far below the highest
_SHARP = 20.0  # a rise of ln |f| between nodes that mere oscillation does not give
_COMB = 16  # more peaks than this suggest a pattern that goes on


def first_cover(period: float | None) -> np.ndarray:
    """The bounds of panels over a period, or over the line with widths that grow as |x|.

    For 1/4 < |x| < 2¹⁴, nodes are at most 0.3% of x apart. A spike that leaves no trace on any
    of them goes unseen.
    """
    if period is not None:
        return between(np.linspace(-period / 2, period / 2, 193))
    near = np.outer(2.0 ** np.arange(-2, 14), 1 + np.arange(32) / 32).ravel()
    far = 2.0 ** np.arange(14, np.log2(FARTHEST) + 1)
    edges = np.concatenate([np.arange(1, 32) / 128, near, far])
    return between(np.concatenate([-edges[::-1], [0], edges]))


def is_narrowest(bounds: np.ndarray) -> np.ndarray:
    """Whether a panel's nodes are as close as floats allow."""
    return np.diff(bounds)[:, 0] <= np.maximum(2.0**-44 * np.abs(bounds[:, 0]), 1 / FARTHEST)


def refined(integrand: Integrand, panels: Panels, tolerance: float, floor: float) -> Panels:
    """Cut panels until the error is below `tolerance` × max(|∫f|, `floor` ∫|f|), if it can be."""
    for done in range(_MOST_ROUNDS):
        is_open = ~is_narrowest(panels.bounds)
        is_cut = _worst(panels, is_open, tolerance, floor)
        if done < _SEARCH_ROUNDS and len(panels.bounds) < _MOST_PANELS / 2:
            is_cut[_unresolved(panels, is_open)] = True
        if not is_cut.any() or len(panels.bounds) > _MOST_PANELS:
            break
        low, high = panels.bounds[is_cut].T
        pieces = between(np.linspace(low, high, _PIECES + 1, axis=1))
        panels = panels.replaced(is_cut, Panels.sample(integrand, pieces))
    return panels


def _worst(panels: Panels, is_open: np.ndarray, tolerance: float, floor: float) -> np.ndarray:
    """The panels with the largest errors that a cut can reduce, or none if the sum is small."""
    units = panels.units(panels.scale.max())
    can_improve = is_open & (panels.truncation > 4 * panels.rounding)
    errors = np.where(can_improve, units * panels.truncation, 0)
    goal = tolerance * max(abs(np.sum(units * panels.value)), floor * np.sum(units * panels.size))
    return (errors > errors.max() / 30) & (errors.sum() > goal)


def _unresolved(panels: Panels, is_open: np.ndarray) -> np.ndarray:
    """The panels around the highest maxima that may hide a narrow peak or a pole."""
    heights, gains, sides = _maxima(panels)
    matters = (gains > _RESOLVED) & (heights + gains > panels.scale.max() - _NEGLIGIBLE)
    matters &= is_open[sides].any(axis=1)
    highest = sides[matters][np.argsort(-heights[matters])[:_PEAKS_PER_ROUND]].ravel()
    return highest[is_open[highest]]


def hides_peaks(panels: Panels) -> bool:
    """Whether f is a comb of sharp peaks, of which the search has found only some."""
    heights, gains, sides = _maxima(panels)
    lowest = panels.scale.max() - _SHARP
    is_hidden = (gains > _SHARP) & (heights + gains > lowest)
    is_hidden &= ~is_narrowest(panels.bounds)[sides].any(axis=1)
    return bool(is_hidden.sum() > _COMB and np.sum(heights > lowest) > _COMB)


def _maxima(panels: Panels) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The maxima of ln |f| among the nodes, how much higher each may be, and its two panels.

    A concave function stays below the continuation of its chord on either side of a node.
    """
    level = panels.along_the_axis(panels.level)
    rise = np.diff(np.pad(level, 1, mode="reflect"))
    step = np.pad(np.diff(panels.along_the_axis(nodes(panels.bounds))), 1, mode="edge")
    peaks = np.flatnonzero((rise[:-1] > 0) & (rise[1:] <= 0))
    stretch = step[peaks + 1] / step[peaks]
    gains = np.maximum(rise[peaks] * stretch, -rise[peaks + 1] / stretch)
    return level[peaks], gains, panels.panel_of(np.stack([np.maximum(peaks - 1, 0), peaks], axis=1))
