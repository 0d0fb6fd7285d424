"""Gauge cooling: pull SL(N, ℂ) links towards SU(N) by gauge transformations."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from cljax.spaces.space import Links, exponential


def cool(space: Links, z: Array) -> Array:
    """One step of steepest descent on Σ Tr UU†, with gₓ = exp(−rate · Gₓ).

    Gₓ is the traceless part of Σ UU† over links that leave x, minus Σ U†U over those that arrive.
    """
    n, (tails, heads) = space.group.n, space.ends.T
    links = z.reshape(-1, n, n)
    adjoint = jnp.swapaxes(links, -1, -2).conj()
    sites = jnp.zeros((space.ends.max() + 1, n, n), z.dtype)
    gradient = sites.at[tails].add(links @ adjoint).at[heads].add(-adjoint @ links)
    trace = jnp.trace(gradient, axis1=-2, axis2=-1)[:, None, None]
    gradient -= trace / n * np.eye(n, dtype=z.dtype)
    # Stable for any lattice: the curvature grows with a site's links and with their size.
    size = jnp.max(jnp.sum(links.real**2 + links.imag**2, axis=(-2, -1))) / n
    element = gradient * (0.4 / int(np.bincount(space.ends.ravel()).max()) / size)
    return (exponential(-element)[tails] @ links @ exponential(element)[heads]).reshape(z.shape)


def unit_determinant(z: Array) -> Array:
    """Remove the rounding and truncation that steps leave in det U."""
    return z * (jnp.linalg.det(z) ** (-1 / z.shape[-1]))[..., None, None]
