"""What panels cannot reach: the far tails, the surroundings of poles, and where f is undefined."""

from typing import NamedTuple

import numpy as np

from cljax.theory.quadrature.mesh import FARTHEST, is_narrowest
from cljax.theory.quadrature.panels import Integrand, Panels, between, nodes

_OCTAVES = 8  # over which a power law is measured
_SLOWEST_RATIO = 1 - 1e-4  # octaves that shrink by less count as a divergence


class Remainder(NamedTuple):
    """∫f and its error, and ∫|f|, which is infinite if it diverges."""

    value: complex
    error: float
    size: float


def tail(integrand: Integrand, side: int, scale: float) -> Remainder:
    """From ±`FARTHEST` to infinity, in units of exp(`scale`)."""
    return _power_law(integrand, side * FARTHEST / 2.0 ** np.arange(_OCTAVES + 1), scale)


def beside_pole(integrand: Integrand, pole: float, side: int, scale: float) -> Remainder:
    """From a pole to its `clearance` on one side, in units of exp(`scale`)."""
    distances = clearance(pole) * 2.0 ** np.arange(_OCTAVES + 1)
    return _power_law(integrand, pole + side * distances, scale)


def clearance(pole: float) -> float:
    """How far panels keep from a pole. Any closer, the rounding of x would blur its power law."""
    return max(2.0**-28 * abs(pole), 2.0**16 / FARTHEST)


def _power_law(integrand: Integrand, edges: np.ndarray, scale: float) -> Remainder:
    """Continue the octaves between `edges` past the first. For a power, their sum is geometric."""
    octaves = Panels.sample(integrand, np.sort(between(edges)))
    units = octaves.units(top := octaves.scale.max())
    values, sizes = units * octaves.value, units * octaves.size
    if sizes[0] == 0:
        return Remainder(0, 0, 0)
    decay = (sizes[0] / sizes[-1]) ** (1 / (_OCTAVES - 1))
    if decay > _SLOWEST_RATIO:
        return Remainder(0, np.inf, np.inf)
    unit = np.exp(top - scale)
    size = unit * sizes[0] * decay / (1 - decay)
    ratios = values[[0, 3]] / values[[1, 4]]
    if not np.all(np.abs(ratios) < 1):
        return Remainder(0, size, size)
    value, check = unit * values[0] * ratios / (1 - ratios)
    # A ratio that still drifts goes on doing so over all the octaves that count, and may do
    # so ever faster, where a slower power takes over.
    return Remainder(value, 10 * abs(value - check) / (1 - decay), size)


def poles(integrand: Integrand, panels: Panels) -> list[float]:
    """The points towards which |f| still grows in the narrowest panels."""
    rows = np.flatnonzero(is_narrowest(panels.bounds) & (panels.scale > -np.inf))
    if not len(rows):
        return []
    rows = rows[np.argsort(-panels.scale[rows])]
    level = np.where(panels.is_undefined[rows], np.inf, panels.level[rows])
    tops = nodes(panels.bounds[rows])[np.arange(len(rows)), level.argmax(axis=1)]
    gaps = np.array([clearance(top) for top in tops])
    action, factor = integrand(np.concatenate([tops - gaps, tops + gaps]))
    around = np.fmax(*(np.log(np.abs(factor)) - action.real).reshape(2, -1))
    found: list[float] = []
    for top in tops[panels.scale[rows] > around + 0.5]:
        if all(abs(top - pole) > 2 * clearance(pole) for pole in found):
            found.append(float(top))
    return found


def undefined_part(integrand: Integrand, panels: Panels, scale: float) -> tuple[float, float]:
    """A guess at ∫|f| where f is undefined, in units of exp(`scale`), and where the worst begins.

    Far out, an overflow is harmless if f has died away before it and shows no sign of return.
    """
    x, level, action, is_undefined = map(
        panels.along_the_axis,
        (nodes(panels.bounds), panels.level, panels.action, panels.is_undefined),
    )
    peak, total, worst = x[level.argmax()], 0.0, (0.0, 0.0)
    stretches = np.flatnonzero(np.diff(is_undefined, prepend=False, append=False)).reshape(-1, 2)
    for start, stop in stretches:
        ends, inside = [max(start - 1, 0), min(stop, len(x) - 1)], action[start:stop]
        for border, first in ((start - 1, start), (stop, stop - 1)):
            if not 0 <= border < len(x):
                continue
            if not np.isfinite(inside).any() and _is_wall(integrand, x[border], x[first]):
                continue
            reach = min(np.ptp(x[ends]), 100 * max(abs(x[border]), 1))
            # Not at the border alone, where f may happen to have a zero, as √x has.
            margin = min(reach, abs(x[border] - peak)) / 100
            near = np.searchsorted(x, [x[border] - margin, x[border] + margin])
            height = level[near[0] : near[1] + 1].max()
            part = reach * np.exp(height - scale) if height > -np.inf else 0
            has_well = np.any(np.isfinite(inside) & (inside < np.fmin(*action[ends]) - 1))
            is_endless = np.abs(x[ends]).max() == FARTHEST
            if has_well or (is_endless and _outgrows_the_weight(integrand, peak, x[border])):
                part = np.inf
            total, worst = total + part, max(worst, (part, x[first]))
    return total, worst[1]


def _outgrows_the_weight(integrand: Integrand, peak: float, border: float) -> bool:
    """Whether ln |O| grows as a higher power of x than S does, from `peak` out to `border`."""
    action, factor = integrand(np.linspace((peak + border) / 2, border, 3))
    falls, rises = np.diff(action.real), np.diff(np.log(np.abs(factor)))
    earlier, later = rises / falls
    return bool(np.all(falls > 0) and np.all(rises > 10) and later > 1.2 * earlier)


def _is_wall(integrand: Integrand, before: float, behind: float) -> bool:
    """Whether a jump of S to +∞ between two points is meant, and not an overflow.

    No overflow starts at a round number. Elsewhere, one shows as a NaN in Im S, or ends a straight
    rise of S, as that of log cosh x does.
    """
    action = integrand(np.array([0.8 * before, 0.9 * before, before, behind]))[0]
    low, high = sorted((before, behind))
    is_round = high - low < 1e-7 and low <= round(behind, 4) <= high
    earlier, later = np.diff(action[:3].real)
    is_straight = abs(later - earlier) < 1e-6 * later
    is_overflow = not is_round and (np.isnan(action[-1].imag) or is_straight)
    return action[-1].real == np.inf and not is_overflow
