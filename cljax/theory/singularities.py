"""Does a pole or a cut lie between the walkers and the real manifold?

Complex Langevin then integrates along another contour than the real one, and every identity holds
there. A slice is a strip of the complex line that joins a walker to its real part. Around it,
∮ O exp(−S) = 0 if there is none. It is cut into ever smaller cells until that can be told.
"""

from typing import NamedTuple

import numpy as np

from cljax.records.terrain import Residues
from cljax.theory.derivatives import is_plainly_entire
from cljax.theory.evaluation import Evaluator

_REACH = 7  # of a strip to either side, in widths of the ensemble
_LEVELS = 14
_TOLERANCES = 1e-12, 1e-6  # of analyticity: the former where the integrand dwarfs the integral
_STEEPEST = 7  # the range of Re S in a cell, beyond which a pole could hide in its faint part
_NEGLIGIBLE = 1e-9  # a shift, in units of the observable's spread
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)


class Search(NamedTuple):
    """How closely to look.

    Attributes:
        cells: Those kept for each slice and column.
        resolution: The shift that is to be seen, in units of an observable's spread.
        is_strict: What rounding could hide counts as found.
    """

    fewest_slices: int = 3
    cells: int = 16
    resolution: float = 1e-5
    is_strict: bool = False


USUAL_SEARCH = Search()


class _Slices(NamedTuple):
    """Point w is a leap from the base by w times the direction. At −i height, it is real."""

    bases: np.ndarray
    directions: np.ndarray
    heights: np.ndarray


class _Cells(NamedTuple):
    """Rectangles in w, from corner to corner. `is_open` has the shape (cells, columns)."""

    slices: np.ndarray
    low: np.ndarray
    high: np.ndarray
    is_open: np.ndarray

    def take(self, rows: np.ndarray) -> "_Cells":
        return _Cells(*(part[rows] for part in self))

    def split(self) -> "_Cells":
        """Into halves or quarters, whichever are nearer to squares."""
        cells = self
        for axis in (1, 1j):
            length = ((cells.high - cells.low) / axis).real
            is_long = length > 0.7 * np.abs(((cells.high - cells.low) / axis).imag)
            half = np.where(is_long, axis * length / 2, 0)
            upper = cells._replace(low=cells.low + half).take(is_long)
            parts = zip(cells._replace(high=cells.high - half), upper, strict=True)
            cells = _Cells(*map(np.concatenate, parts))
        return cells

    def contour(self) -> tuple[np.ndarray, np.ndarray]:
        """Gauss–Legendre nodes around each cell, and their dw, of shape (cells, nodes)."""
        low, size = self.low[:, None], (self.high - self.low)[:, None]
        corners = low + np.hstack([0 * size, size.real, size, 1j * size.imag])
        halves = (np.roll(corners, -1, axis=1) - corners)[..., None] / 2
        nodes = corners[..., None] + halves * (1 + _NODES)
        return nodes.reshape(len(low), -1), (halves * _WEIGHTS).reshape(len(low), -1)


def find_residues(
    evaluate: Evaluator,
    walkers: np.ndarray,
    is_smooth: np.ndarray,
    spreads: np.ndarray,
    search: Search = USUAL_SEARCH,
) -> Residues | None:
    """For each slice and column, about how far its singularities would shift the mean.

    Args:
        is_smooth, spreads: By column. One that is not holomorphic is left out.
    """
    model = evaluate.model
    if all(map(is_plainly_entire, [model.action, *model.observables.values()])):
        return None
    if not len((slices := _slices(evaluate, walkers, search.fewest_slices)).bases):
        return None
    # Deep down, the weight is large far to the sides as well.
    reach = _REACH + evaluate.space.is_flat * slices.heights
    is_open = np.tile(is_smooth, (len(reach), 1))
    cells = _Cells(np.arange(len(reach)), -reach - 1j * slices.heights, 1.01 * reach + 0j, is_open)
    at_bases, residues = evaluate(slices.bases).value, np.zeros(is_open.shape)
    unexamined = np.zeros(is_open.shape)
    # A walker in a tail would make everything look large.
    at_bases[:, 0] = np.fmin(
        at_bases[:, 0].real, np.nanmedian(evaluate(walkers[:64]).value[:, 0].real)
    )
    with np.errstate(all="ignore"):
        for _ in range(_LEVELS):
            if not len((cells := cells.split()).slices):
                break
            sizes, hidden = _unexplained(evaluate, slices, cells, at_bases, spreads, search)
            if search.is_strict:
                np.maximum.at(unexamined, cells.slices, hidden)
            before, residues = residues, np.zeros(is_open.shape)
            np.add.at(residues, cells.slices, sizes)
            residues = np.where(is_open, residues, before)
            # What the quadrature gets wrong changes with the cells, and a residue does not.
            is_open &= (residues > 0) & ~(np.abs(residues - before) < 0.02 * residues)
            sizes = sizes * is_open[cells.slices]
            # Along a cut the cells multiply. Those that we cannot afford count as they stand.
            ranks = np.argsort(np.argsort(-sizes, axis=0), axis=0)
            is_kept = ((sizes > 0) & (ranks < search.cells * len(reach))).any(axis=1)
            np.add.at(unexamined, cells.slices[~is_kept], sizes[~is_kept])
            cells = cells._replace(is_open=sizes > 0).take(np.flatnonzero(is_kept))
    return Residues(residues + unexamined)


def _slices(evaluate: Evaluator, walkers: np.ndarray, fewest: int) -> _Slices:
    """Through walkers from the nearest to the farthest. For one variable, three cover the plane."""
    space = evaluate.space
    y = space.imaginary_part(walkers).reshape(len(walkers), -1)
    lengths = np.linalg.norm(y, axis=1)
    count = max(fewest, max(4, min(32, 2**14 // space.components)) * (space.components > 1))
    order = np.argsort(y[:, 0] if space.components == 1 else lengths)
    chosen = order[np.linspace(0, len(order) - 1, min(count, len(order))).astype(int)]
    units = y[chosen] / np.maximum(lengths[chosen, None], 1e-300)
    widths = np.linalg.norm(units * space.widths(walkers).ravel(), axis=1)
    is_off = lengths[chosen] > 1e-6 * widths
    chosen, units, widths = chosen[is_off], units[is_off], widths[is_off]
    directions = (units * widths[:, None]).reshape(-1, *space.tangent_shape)
    return _Slices(walkers[chosen], directions, lengths[chosen] / widths)


def _unexplained(
    evaluate: Evaluator,
    slices: _Slices,
    cells: _Cells,
    at_bases: np.ndarray,
    spreads: np.ndarray,
    search: Search,
) -> tuple[np.ndarray, np.ndarray]:
    """|∮ O exp(−S)| over the weight of the walkers' line, or 0 where a cell is clear.

    And for those that are clear, how large it could be and still pass for rounding.
    """
    w, dw = cells.contour()
    rows = np.repeat(cells.slices, w.shape[1])
    found = evaluate(slices.bases[rows], (slices.directions[rows].T * w.ravel()).T, 1)
    values = found.value.reshape(*w.shape, -1) - at_bases[cells.slices, None]
    slope = found.slope[:, :1].reshape(*w.shape, 1) / w[..., None]

    action, observables = values[..., :1], values[..., 1:]
    lowest = np.fmin.reduce(action.real, axis=1, keepdims=True)
    # A shift by the spread keeps a pole of the weight in sight where O happens to vanish.
    integrand = (observables + spreads) * np.exp(lowest - action)
    scale = np.exp(np.minimum(-lowest[:, 0], 500)) / np.sqrt(2 * np.pi)
    bound = scale * np.einsum("cn,cnf->cf", np.abs(dw), np.abs(integrand)) / spreads
    # Under a sign problem, a pole that barely shows in the integrand can outweigh the integral.
    tolerance = np.clip(search.resolution / bound, *_TOLERANCES)
    local = (2 * w - (cells.low + cells.high)[:, None]) / np.abs(cells.high - cells.low)[:, None]

    def is_analytic(function: np.ndarray, floor: np.ndarray | float = 0.0) -> np.ndarray:
        """Its first moments vanish. A pair of poles can cancel in one of them."""
        moments = np.abs([np.einsum("cn,cnf->cf", dw * local**k, function) for k in range(3)])
        size = np.abs(function - function.mean(axis=1, keepdims=True)) + 0.01 * np.abs(function)
        size, floor = (np.sum(np.abs(dw)[..., None] * a, axis=1) for a in (size, floor))
        return moments.max(axis=0) <= tolerance * size + floor

    rounding = 1e-13 * np.abs(at_bases[cells.slices, None, 1:])
    is_gentle = np.median(action.real, axis=1) - lowest[:, 0] < _STEEPEST
    is_clear = is_analytic(slope, 1e-12) & is_analytic(observables, rounding)
    is_clear |= is_gentle & is_analytic(integrand)  # the drift's poles are then zeros of the weight
    is_clear |= ~np.isfinite(integrand).all(axis=1) | ~(bound > _NEGLIGIBLE)
    sizes = scale * np.abs(np.einsum("cn,cnf->cf", dw, integrand))
    hidden = np.nan_to_num(_TOLERANCES[0] * bound * spreads)
    return np.where(cells.is_open & ~is_clear, sizes, 0), np.where(
        cells.is_open & is_clear, hidden, 0
    )
