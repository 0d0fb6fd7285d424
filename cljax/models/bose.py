"""The relativistic Bose gas: complex φ⁴ theory at finite chemical potential."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from cljax.common.inputs import MAX_COMPONENTS, Params, whole_number
from cljax.theory.model import Model


def bose_gas(size: int = 4, dimensions: int = 4) -> Model:
    """S = Σ (2d + m²) φ*φ + λ (φ*φ)² − Σ_ν (φ*ₓ e^(−μ δ_ν0) φₓ₊ν + φ*ₓ₊ν e^(μ δ_ν0) φₓ).

    z has the shape (2, size, ..., size), time first, with φ and φ* = (z[0] ± i z[1]) / √2.
    `density` is ∂ ln Z / (V ∂μ), `phi2` is ⟨φ*φ⟩, and `correlator[t]` is ⟨φ(t) φ*(0)⟩ at zero
    spatial momentum.
    """
    size = whole_number("size", size, limit=MAX_COMPONENTS)
    dimensions = whole_number("dimensions", dimensions, limit=22)
    volume, turn = size**dimensions, np.reshape([1j, -1j], (2, *[1] * dimensions))

    def hops(z: Array, axis: int) -> tuple[Array, Array]:
        """Σ (φ*ₓ φₓ₊ν ± φ*ₓ₊ν φₓ)."""
        ahead = jnp.roll(z, -1, axis + 1)
        return jnp.sum(z * ahead), jnp.sum(z * turn * ahead[::-1])

    def action(z: Array, p: Params) -> Array:
        square = jnp.sum(z**2, axis=0) / 2
        local = jnp.sum((2 * dimensions + p["m"] ** 2) * square + p["lam"] * square**2)
        even, odd = hops(z, 0)
        spatial = sum(hops(z, axis)[0] for axis in range(1, dimensions))
        return local - spatial - jnp.cosh(p["mu"]) * even + jnp.sinh(p["mu"]) * odd

    def density(z: Array, p: Params) -> Array:
        even, odd = hops(z, 0)
        return (jnp.sinh(p["mu"]) * even - jnp.cosh(p["mu"]) * odd) / volume

    def correlator(z: Array, p: Params) -> Array:
        first, second = z.reshape(2, size, -1).sum(axis=-1)
        field, conjugate = first + 1j * second, first - 1j * second
        products = [jnp.sum(jnp.roll(field, -t) * conjugate) for t in range(size)]
        return jnp.stack(products) / (2 * volume)

    def free_field(p: Params) -> dict[str, Any]:
        if p["lam"] != 0 or np.real(2 + p["m"] ** 2 - 2 * np.cosh(p["mu"])) <= 0:
            return {}
        momenta = 2 * np.pi * np.indices((size,) * dimensions) / size
        shifted = p["mu"] - 1j * momenta[0]
        inverse = 2 * dimensions + p["m"] ** 2 - 2 * np.cos(momenta[1:]).sum(axis=0)
        propagator = 1 / (inverse - 2 * np.cosh(shifted))
        return {
            "density": np.mean(2 * np.sinh(shifted) * propagator),
            "phi2": np.mean(propagator),
            "correlator": np.fft.ifft(propagator.reshape(size, -1)[:, 0]),
        }

    return Model(
        action,
        {
            "density": density,
            "phi2": lambda z, p: jnp.sum(z**2) / (2 * volume),
            "correlator": correlator,
        },
        shape=(2,) + (size,) * dimensions,
        name="bose_gas",
        exact=free_field,
    )
