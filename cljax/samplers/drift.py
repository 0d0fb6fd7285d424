"""The drift K = −∂S, and the force that a kernel makes of it."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from cljax.backend.fusion import computed_once
from cljax.common.inputs import Params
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

    def stored(self) -> "Force":
        """Computed once. H is left out, or each walker would get its own copy."""
        drift, divergence = computed_once((self.drift, self.divergence))
        return self._replace(drift=drift, divergence=divergence)

    def shaped(self, vector: Array) -> Array:
        """H times `vector`."""
        return vector if self.factor is None else times(self.factor, vector)

    @property
    def velocity(self) -> Array:
        """H Hᵀ K + ∂·(H Hᵀ)."""
        pushed = self.shaped(self.drift)
        return pushed if self.divergence is None else pushed + self.divergence

    @property
    def largest_square(self) -> Array:
        """|K|² of the largest component."""
        return jnp.max(self.drift.real**2 + self.drift.imag**2)

    @property
    def diffusion(self) -> Array:
        """The mean variance of H η over the components, for η of variance 1."""
        if self.factor is None:
            return jnp.ones(())
        square = self.factor.real**2 + self.factor.imag**2
        return square.sum() / self.drift.size if square.shape else square


@functools.partial(jax.jit, static_argnums=0)  # a loop needs it in several places: trace it once
def action_and_drift(model: TracedModel, z: Array, params: Params) -> tuple[Array, Array]:
    """S and K = −dS/dz, not conjugated. On a group the derivative is along the generators."""
    action, gradient = jax.value_and_grad(model.action, holomorphic=True)(z, params)
    return action, -model.space.tangent_gradient(z, gradient)


def times(factor: Array, vector: Array, *, transpose: bool = False) -> Array:
    """A number, a diagonal of the vector's shape, or a matrix over its elements, times it."""
    if factor.shape in ((), vector.shape):
        return factor * vector
    column = vector.ravel().astype(factor.dtype)
    return ((factor.T if transpose else factor) @ column).reshape(vector.shape)
