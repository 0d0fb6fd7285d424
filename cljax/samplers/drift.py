"""The drift K = −∂S, and what a kernel makes of it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from cljax.settings import Params
from cljax.theory.tracing import TracedModel


class Force(NamedTuple):
    """What pushes a walker at one point. Vectors have the space's tangent shape.

    Attributes:
        drift: K, or with a kernel Hᵀ K: the drift in units of the noise.
        factor: The kernel's factor H, if there is one.
        divergence: ∂·(H Hᵀ), if H depends on z.
    """

    drift: Array
    factor: Array | None = None
    divergence: Array | None = None

    def shaped(self, vector: Array) -> Array:
        """H times `vector`."""
        return vector if self.factor is None else _apply(self.factor, vector)

    @property
    def velocity(self) -> Array:
        """H Hᵀ K + ∂·(H Hᵀ)."""
        pushed = self.shaped(self.drift)
        return pushed if self.divergence is None else pushed + self.divergence


def action_and_drift(model: TracedModel, z: Array, params: Params) -> tuple[Array, Array]:
    """S and K = −dS/dz, not conjugated. On a group the derivative is along the generators."""
    action, gradient = jax.value_and_grad(model.action, holomorphic=True)(z, params)
    return action, -model.space.tangent_gradient(z, gradient)


def force(model: TracedModel, z: Array, params: Params) -> Force:
    drift = action_and_drift(model, z, params)[1]
    kernel = model.kernel
    if kernel is None:
        return Force(drift)
    factor = kernel(z, params)
    drift = _apply(factor, drift, transpose=True)
    if not model.kernel_varies:
        return Force(drift, factor)

    def derivative_of_column(unit: Array) -> Array:
        def column(at: Array) -> Array:
            local = kernel(at, params)
            return _apply(local, _apply(local, unit, transpose=True))

        return jax.jvp(column, (z,), (unit,))[1]

    if z.size == 1:
        return Force(drift, factor, derivative_of_column(jnp.ones_like(z)))
    units = jnp.eye(z.size, dtype=z.dtype).reshape(z.size, *z.shape)
    return Force(drift, factor, jax.vmap(derivative_of_column)(units).sum(axis=0))


def _apply(factor: Array, vector: Array, *, transpose: bool = False) -> Array:
    if factor.shape in ((), vector.shape):
        return factor * vector
    return ((factor.T if transpose else factor) @ vector.ravel()).reshape(vector.shape)
