"""The Thirring model in 0+1 dimensions, with its staggered fermions integrated out."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import ive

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
        hopping, mass = (ive(1, p["beta"]) / ive(0, p["beta"])) ** n, n * np.arcsinh(p["m"])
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
