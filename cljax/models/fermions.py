"""Models whose fermions have been integrated out, and have left a determinant."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
import scipy
from jax import Array

from cljax.common.inputs import MAX_COMPONENTS, Params, whole_number
from cljax.errors import InputError
from cljax.theory.model import Model


def thirring(sites: int = 8) -> Model:
    """exp(−S) = exp(β Σ cos zₜ) [cosh(Nμ + i Σ zₜ) + cosh(N asinh m)] on N sites.

    `density` and `condensate` are the derivatives of ln Z / N by μ and by m.
    """
    n = whole_number("sites", sites, limit=MAX_COMPONENTS)
    if n % 2:
        raise InputError(f"sites must be even for staggered fermions; got {n}.")

    def winding(z: Array, p: Params) -> Array:
        return n * p["mu"] + 1j * jnp.sum(z)

    def determinant(z: Array, p: Params) -> Array:
        return jnp.cosh(winding(z, p)) + jnp.cosh(n * jnp.arcsinh(p["m"]))

    def condensate(z: Array, p: Params) -> Array:
        return jnp.sinh(n * jnp.arcsinh(p["m"])) / jnp.sqrt(1 + p["m"] ** 2) / determinant(z, p)

    def exact(p: Params) -> dict[str, Any]:
        i0, i1 = scipy.special.ive([0, 1], p["beta"])
        hopping, mass = (i1 / i0) ** n, n * np.arcsinh(p["m"])
        partition = hopping * np.cosh(n * p["mu"]) + np.cosh(mass)
        return {
            "density": hopping * np.sinh(n * p["mu"]) / partition,
            "condensate": np.sinh(mass) / np.sqrt(1 + p["m"] ** 2) / partition,
        }

    return Model(
        lambda z, p: -p["beta"] * jnp.sum(jnp.cos(z)) - jnp.log(determinant(z, p)),
        {
            "density": lambda z, p: jnp.sinh(winding(z, p)) / determinant(z, p),
            "condensate": condensate,
        },
        shape=(n,),
        period=2 * math.pi,
        name="thirring",
        exact=exact,
    )


def random_matrix(size: int = 4) -> Model:
    """Stephanov's model: S = N Tr WW† − log det D, with D = [[m, iW + μ], [iW† + μ, m]].

    z has the shape (2, N, N), with W = z[0] + i z[1] and W† = z[0]ᵀ − i z[1]ᵀ. `condensate` and
    `density` are the derivatives of ln Z / 2N by m and by μ.
    """
    n = whole_number("size", size, limit=1024)

    def blocks(z: Array, p: Params) -> tuple[Array, Array]:
        diagonal = p["mu"] * np.eye(n)
        return diagonal + 1j * z[0] - z[1], diagonal + 1j * z[0].T + z[1].T

    def reduced(z: Array, p: Params) -> Array:
        """It has the determinant of D, and half its rows."""
        upper, lower = blocks(z, p)
        return p["m"] ** 2 * np.eye(n) - lower @ upper

    def density(z: Array, p: Params) -> Array:
        return -jnp.sum(jnp.linalg.inv(reduced(z, p)).T * sum(blocks(z, p))) / (2 * n)

    def exact(p: Params) -> dict[str, Any]:
        """Z ∝ Σₖ (−Nμ²)ᵏ / k! · L_(N−k)(−Nm²), with the Laguerre polynomials L."""
        m, mu, degrees = p["m"], p["mu"], np.arange(n, -1, -1)
        powers = np.cumprod([1, *(-n * mu**2 / np.arange(1, n + 1))])
        values, slopes = (
            scipy.special.eval_genlaguerre(degrees[: n + 1 - k] - k, k, -n * m**2) for k in (0, 1)
        )
        if not abs(partition := powers @ values) > 1e-8 * np.abs(powers * values).max():
            return {}  # rounding would show
        return {
            "condensate": m * (powers[:-1] @ slopes) / partition,
            "density": -mu * (powers[:-1] @ values[1:]) / partition,
        }

    return Model(
        lambda z, p: n * jnp.sum(z**2) - jnp.log(jnp.linalg.det(reduced(z, p))),
        {
            "condensate": lambda z, p: p["m"] * jnp.trace(jnp.linalg.inv(reduced(z, p))) / n,
            "density": density,
        },
        shape=(2, n, n),
        name="random_matrix",
        exact=exact,
    )
