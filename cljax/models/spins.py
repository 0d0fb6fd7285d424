"""The XY model at finite chemical potential."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
import scipy
from jax import Array

from cljax.common.inputs import Params, whole_number
from cljax.spaces.lattice import Lattice
from cljax.theory.model import Model


def xy(size: int = 4, dimensions: int = 3) -> Model:
    """S = −β Σₓ Σ_ν cos(zₓ − zₓ₊ν − iμ δ_ν0). `action` and `density` = ∂ ln Z / ∂μ are per site."""
    lattice = Lattice((size,) * whole_number("dimensions", dimensions, limit=22))

    def twists(z: Array, p: Params) -> list[Array]:
        first, *others = (z - lattice.shift(z, axis) for axis in range(lattice.dimensions))
        return [first - 1j * p["mu"], *others]

    def action(z: Array, p: Params) -> Array:
        return -p["beta"] * jnp.sum(sum(map(jnp.cos, twists(z, p))))

    def on_a_ring(p: Params) -> dict[str, Any]:
        """Z = Σₙ (Iₙ(β) e^(nμ))^V."""
        if lattice.dimensions > 1 or not p["beta"]:
            return {}
        beta, most = p["beta"], 30 + int(abs(p["beta"]) * math.exp(abs(p["mu"])))
        n = np.arange(-most, most + 1)
        terms, below, above = (
            scipy.special.ive(n + k, beta) * np.exp(n * p["mu"]) for k in (0, -1, 1)
        )
        powers = (terms / np.abs(terms).max()) ** (lattice.volume - 1)
        return {
            "action": -beta * powers @ (below + above) / 2 / (powers @ terms),
            "density": powers @ (n * terms) / (powers @ terms),
        }

    return Model(
        action,
        {
            "action": lambda z, p: action(z, p) / lattice.volume,
            "density": lambda z, p: 1j * p["beta"] * jnp.sin(twists(z, p)[0]).mean(),
        },
        shape=tuple(lattice.sizes),
        period=2 * math.pi,
        name="xy",
        exact=on_a_ring,
    )
