"""The anharmonic oscillator in real time, on a Schwinger–Keldysh contour."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from cljax.common.inputs import Params, real_number, whole_number
from cljax.theory.model import Model


def oscillator(extent: float = 1, steps: int = 8, thermal_steps: int = 4, beta: float = 1) -> Model:
    """S = −i Σⱼ [(xⱼ₊₁ − xⱼ)²/2aⱼ − (aⱼ + aⱼ₋₁) V(xⱼ)/2], with V = m²x²/2 + λx⁴/24.

    The aⱼ are `steps` of extent/steps, as many back, and `thermal_steps` down to −iβ.
    `correlator[j]` is x₀xⱼ, for j = 0 … steps.
    """
    steps = whole_number("steps", steps, limit=2**16)
    thermal_steps = whole_number("thermal_steps", thermal_steps, limit=2**16)
    forward = np.full(steps, real_number("extent", extent) / steps)
    down = np.full(thermal_steps, -1j * real_number("beta", beta) / thermal_steps)
    spacings = np.concatenate([forward, -forward, down])
    kinetic, potential = -0.5j / spacings, 0.5j * (spacings + np.roll(spacings, 1))

    def action(x: Array, p: Params) -> Array:
        return jnp.sum(kinetic * (jnp.roll(x, -1) - x) ** 2 + potential * _potential(x, p))

    return Model(
        action,
        {"correlator": lambda x, p: x[0] * x[: steps + 1]},
        shape=spacings.shape,
        name="oscillator",
        exact=lambda p: _by_transfer_matrices(p, forward, down),
        euclidean=[0] * 2 * steps + list(range(thermal_steps)),
    )


def _potential(x: Any, p: Params) -> Any:
    return p["m"] ** 2 * x**2 / 2 + p["lam"] * x**4 / 24


def _by_transfer_matrices(p: Params, forward: np.ndarray, down: np.ndarray) -> dict[str, Any]:
    """Split-operator steps on a grid, if two grids agree."""
    if np.imag([p["m"] ** 2, p["lam"]]).any() or np.real(p["lam"]) < 0:
        return {}
    reach = np.geomspace(1e-3, 1e3, 400)
    heights = np.real(_potential(reach, p))
    rise = (heights - heights.min()) * abs(down[0])  # of the action, from one site alone
    if not (is_beyond := (rise > 40) & (reach > reach[heights.argmin()])).any():
        return {}
    width = reach[is_beyond][0]
    coarse, fine = (_on_grid(p, forward, down, k * width, n) for k, n in ((1, 256), (1.2, 512)))
    return {"correlator": fine} if np.abs(fine - coarse).max() < 1e-6 * abs(fine[0]) else {}


def _on_grid(
    p: Params, forward: np.ndarray, down: np.ndarray, width: float, points: int
) -> np.ndarray:
    x, spacing = np.linspace(-width, width, points, endpoint=False, retstep=True)
    momenta = 2 * np.pi * np.fft.fftfreq(points, spacing)

    def transfer(a: complex) -> np.ndarray:
        half = np.exp(-0.5j * a * _potential(x, p))
        return np.fft.ifft(np.fft.fft(np.diag(half)) * np.exp(-0.5j * a * momenta**2)) * half

    step, density = transfer(forward[0]), np.linalg.matrix_power(transfer(down[0]), len(down))
    sides, correlator = np.stack([x[:, None] * density, np.eye(points)]), []
    for _ in range(len(forward) + 1):
        correlator.append(x @ np.sum(sides[0] * sides[1].conj(), axis=1))
        sides = step @ sides
    return correlator / np.trace(density)
