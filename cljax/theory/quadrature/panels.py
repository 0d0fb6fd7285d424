"""The Clenshaw–Curtis rule for f = O exp(−S), on many intervals at once.

Each interval has its own scale, so f may span any range. The rule samples both ends of an
interval, so no step can hide between two of them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

Integrand = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # x → S(x) and O(x)

_DEGREE = 16
_NODES = chebyshev.chebpts2(_DEGREE + 1)
_TO_SERIES: np.ndarray = np.linalg.inv(chebyshev.chebvander(_NODES, _DEGREE))
_WEIGHTS = np.asarray(chebyshev.chebval(1, chebyshev.chebint(_TO_SERIES, lbnd=-1)))
_ROUNDOFF = 2.0**-53


def nodes(bounds: np.ndarray) -> np.ndarray:
    """The nodes of each (low, high) in `bounds`, one row for each."""
    return bounds[:, :1] + np.diff(bounds) * (1 + _NODES) / 2


def between(edges: np.ndarray) -> np.ndarray:
    """The (low, high) of neighbours along the last axis of `edges`."""
    return np.stack([edges[..., :-1].ravel(), edges[..., 1:].ravel()], axis=1)


class Panels(NamedTuple):
    """Intervals in ascending order, and the integral of f over each, in units of exp(scale).

    Attributes:
        bounds: The (low, high) of each.
        action: Re S at each node.
        level: ln |f| at each node, and −∞ where f is undefined.
        is_undefined: Where S or O is infinite or NaN. There f counts as zero.
        scale: The highest level of each.
        value: ∫f.
        size: ∫|f|.
        truncation: The rule's error, from the last terms of the Chebyshev series of f.
        rounding: The error from the last bits of S, O and x, which no refinement removes.
    """

    bounds: np.ndarray
    action: np.ndarray
    level: np.ndarray
    is_undefined: np.ndarray
    scale: np.ndarray
    value: np.ndarray
    size: np.ndarray
    truncation: np.ndarray
    rounding: np.ndarray

    @classmethod
    def sample(cls, integrand: Integrand, bounds: np.ndarray) -> "Panels":
        return cls.from_samples(bounds, *integrand(nodes(bounds).ravel()))

    @classmethod
    def from_samples(cls, bounds: np.ndarray, action: np.ndarray, factor: np.ndarray) -> "Panels":
        """From S and O at `nodes(bounds)`."""
        action, factor = action.reshape(len(bounds), -1), factor.reshape(len(bounds), -1)
        is_defined = np.isfinite(action) & np.isfinite(modulus := np.abs(factor))
        level = np.where(is_defined, np.log(modulus) - action.real, -np.inf)
        scale = level.max(axis=1)
        height = np.exp(level - scale[:, None])
        counts = height > 0
        f = np.zeros(level.shape, complex)
        f[counts] = height[counts] * np.sign(factor[counts]) * np.exp(-1j * action.imag[counts])
        height = np.where(counts, height, 0)
        noise = np.where(counts, height * (2 + np.abs(action) + np.abs(level)), 0)
        half_width = np.diff(bounds)[:, 0] / 2
        jitter = np.abs(bounds).max(axis=1) * np.abs(np.diff(f)).sum(axis=1)
        return cls(
            bounds=bounds,
            action=action.real,
            level=level,
            is_undefined=~is_defined,
            scale=scale,
            value=half_width * _weighted_sums(f, _WEIGHTS),
            size=half_width * _weighted_sums(height, _WEIGHTS),
            truncation=half_width * sum(np.abs(_weighted_sums(f, row)) for row in _TO_SERIES[-4:]),
            rounding=_ROUNDOFF * (half_width * _weighted_sums(noise, _WEIGHTS) + jitter / 2),
        )

    def units(self, scale: float) -> np.ndarray:
        """The factors that convert each panel's integrals to units of exp(`scale`)."""
        return np.where(self.scale > -np.inf, np.exp(self.scale - scale), 0)

    def along_the_axis(self, at_nodes: np.ndarray) -> np.ndarray:
        """One sequence of values, without the repeats where panels meet."""
        return np.append(at_nodes[:, :-1], at_nodes[-1, -1])

    def panel_of(self, position: np.ndarray) -> np.ndarray:
        """The panel that holds each position of such a sequence."""
        return np.minimum(position // _DEGREE, len(self.bounds) - 1)

    def replaced(self, is_old: np.ndarray, new: "Panels") -> "Panels":
        kept = np.flatnonzero(~is_old)
        rows = np.append(kept, len(is_old) + np.arange(len(new.bounds)))
        rows = rows[np.argsort(np.append(self.bounds[kept, 0], new.bounds[:, 0]), kind="stable")]
        return Panels(*(np.concatenate(pair)[rows] for pair in zip(self, new, strict=True)))


def _weighted_sums(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.einsum("ij,j->i", rows, weights)  # BLAS would spend longer waking its threads
