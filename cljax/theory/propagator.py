"""The Gaussian closest to exp(−S): z = centre + H ξ for real normals ξ, with H Hᵀ = ⟨S″⟩⁻¹."""

from typing import NamedTuple

import numpy as np

from cljax.theory.evaluation import Evaluator

_MOST_ROUNDS = 400
_TRUST = 0.3  # the largest relative change in a round


class Gaussian(NamedTuple):
    """Over the flattened z. `is_exact` says that the drift is real along ξ."""

    centre: np.ndarray
    factor: np.ndarray
    is_exact: bool


@np.errstate(all="ignore")
def closest_gaussian(evaluate: Evaluator) -> Gaussian:
    """Let M flow from 1 towards ⟨S″⟩ in the Gaussian of M itself.

    Short steps keep M from crossing 0, to a solution that belongs to another integration cycle.
    The average needs only the drift, since ⟨Hᵀ S′ ξᵀ⟩ = Hᵀ ⟨S″⟩ H.
    """
    space, size = evaluate.space, evaluate.space.components
    normals, identity = _whitened_normals(size), np.eye(size)
    # An angle spreads no wider than its circle.
    least = np.diag(np.where(space.periods > 0, 2 * np.pi / space.periods, 0) ** 2)
    centre, curvature = np.zeros(size, complex), identity.astype(complex)
    for _ in range(_MOST_ROUNDS):
        factor = symmetric_factor(np.linalg.inv(curvature))
        points = (centre + normals @ factor.T).reshape(-1, *space.shape)
        slopes = evaluate.gradients(points)[1].reshape(-1, size) @ factor
        if not np.isfinite(slopes).all():
            curvature *= 4
            continue
        found = slopes.T @ normals / len(normals) + factor.T @ least @ factor
        misfit, shift = (found + found.T) / 2 - identity, slopes.mean(axis=0)
        if (worst := np.maximum(np.linalg.norm(misfit, 2), np.linalg.norm(shift))) < 1e-9:
            break
        inverse, share = np.linalg.inv(factor), _TRUST / max(1, worst)
        curvature = inverse.T @ (identity + share * misfit) @ inverse
        centre -= share * factor @ shift
    return Gaussian(centre, factor, bool(np.abs(slopes.imag).max() < 1e-6))


def symmetric_factor(matrix: np.ndarray) -> np.ndarray:
    """The smallest H with H Hᵀ = `matrix`, which is symmetric: Takagi's, in a continuous form.

    Its columns are fixed only up to a real rotation, so the one nearest to 1 is taken.
    """
    size, re, im = len(matrix), matrix.real, matrix.imag
    values, vectors = np.linalg.eigh(np.block([[re, im], [im, -re]]))
    factor = (vectors[:size, size:] + 1j * vectors[size:, size:]) * np.sqrt(values[size:])
    left, _, right = np.linalg.svd(factor.real)
    return factor @ (left @ right).T


def _whitened_normals(size: int) -> np.ndarray:
    """Rows whose mean is exactly 0 and whose covariance is exactly 1."""
    count = 128 + 8 * size
    half = np.linalg.qr(np.random.default_rng(0).standard_normal((count, size)))[0] * count**0.5
    return np.concatenate([half, -half])
