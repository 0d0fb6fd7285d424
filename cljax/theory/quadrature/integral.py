"""One integral ∫dx O exp(−S), over its own support and with its own tails."""

from typing import NamedTuple

import numpy as np

from cljax.errors import NumericalError
from cljax.theory.quadrature import remainders
from cljax.theory.quadrature.mesh import hides_peaks, refined
from cljax.theory.quadrature.panels import Integrand, Panels, between

_TOLERANCE = 1e-10
_NEGLIGIBLE = 3e-8  # of ∫|f|: the most that may lie where f is undefined


class Integral(NamedTuple):
    """∫f, its error and ∫|f|, in units of exp(scale), and the panels that resolve f."""

    value: complex
    error: float
    size: float
    scale: float
    bounds: np.ndarray

    @property
    def mean_phase(self) -> float:
        """|∫f| / ∫|f|."""
        return abs(self.value) / self.size


def integrate(
    integrand: Integrand, start: Panels, period: float | None, floor: float, subject: str
) -> Integral:
    """∫f over the line or a period. Cancellation is followed down to `floor` ∫|f|.

    Raises:
        NumericalError: ∫|f| diverges, or f is undefined where it matters. The message calls f
            by the name `subject`.
    """
    sides = (-1, 1) if period is None else ()
    if any(remainders.tail(integrand, side, np.inf).size == np.inf for side in sides):
        raise NumericalError(
            f"{subject} does not decay fast enough along the real axis, so its integral "
            "diverges, or converges only conditionally."
        )
    bounds = (panels := refined(integrand, start, _TOLERANCE, floor)).bounds
    if poles := remainders.poles(integrand, panels):
        panels = Panels.sample(integrand, _clear_of(poles, bounds))
        panels = refined(integrand, panels, _TOLERANCE, floor)
    if hides_peaks(panels):
        raise NumericalError(f"{subject} has too many peaks or oscillations to resolve.")
    scale = float(panels.scale.max())
    parts = [remainders.tail(integrand, side, scale) for side in sides]
    for pole in poles:
        for side in _open_sides(pole, bounds):
            parts.append(remainders.beside_pole(integrand, pole, side, scale))
            if parts[-1].size == np.inf:
                raise NumericalError(
                    f"{subject} has a pole at x = {round(pole, 9):.6g}, so its integral diverges."
                )

    units = panels.units(scale)
    size = np.sum(units * panels.size) + sum(part.size for part in parts)
    missing, where = remainders.undefined_part(integrand, panels, scale)
    if panels.is_undefined.all():
        raise NumericalError(f"{subject} overflows, or is undefined, all along the real axis.")
    if missing > _NEGLIGIBLE * size:
        raise NumericalError(
            f"{subject} overflows, or is undefined, from x = {where:.6g} on, where it may matter."
        )
    value = np.sum(units * panels.value) + sum(part.value for part in parts)
    error = np.sum(units * np.maximum(panels.truncation, panels.rounding))
    return Integral(value, error + missing + sum(part.error for part in parts), size, scale, bounds)


def _open_sides(pole: float, bounds: np.ndarray) -> list[int]:
    """The sides of a pole that count. At the end of a period, there is only one."""
    gap = remainders.clearance(pole)
    return [side for side in (-1, 1) if bounds[0, 0] < pole + side * gap < bounds[-1, 1]]


def _clear_of(poles: list[float], bounds: np.ndarray) -> np.ndarray:
    """The same cover, less the clearance of each pole."""
    gaps = np.array([pole + remainders.clearance(pole) * np.array([-1, 1]) for pole in poles])
    gaps = np.sort(gaps.clip(bounds[0, 0], bounds[-1, 1]).ravel())
    pieces = between(np.union1d(bounds, gaps))
    return pieces[np.searchsorted(gaps, pieces.mean(axis=1)) % 2 == 0]
