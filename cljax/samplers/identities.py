"""Quantities whose averages vanish when complex Langevin is right."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from cljax.samplers.drift import Force
from cljax.spaces.space import Space

Observables = Callable[[Array], list[Array]]


def langevin_operator(
    space: Space, observe: Observables, z: Array, here: Force, signs: Array
) -> list[Array]:
    """L O at z, with L = (∂ + K)·H Hᵀ ∂.

    The second derivative is taken along H `signs`. For one variable that is exact. For a field,
    independent random signs make it an unbiased estimate at the cost of one direction.
    """
    return second_order(space, observe, z, here.shaped(signs.astype(z.dtype)), here.velocity)


def second_order(
    space: Space, observe: Observables, z: Array, across: Array, velocity: Array
) -> list[Array]:
    """(across·∂)² O + velocity·∂ O."""
    zero, one = jnp.zeros((), z.dtype), jnp.ones((), z.dtype)

    def on_path(t: Array) -> list[Array]:
        return observe(space.move(z, t * across + t * t / 2 * velocity, order=2))

    return jax.jvp(lambda t: jax.jvp(on_path, (t,), (one,))[1], (zero,), (one,))[1]


def dyson_residual(observe: Observables, z: Array, drift: Array) -> list[Array]:
    """O′ + K O on a flat space. For a field the derivative is along the uniform direction."""
    direction = jnp.full(z.shape, 1 / math.sqrt(z.size), z.dtype)
    along = jnp.sum(drift * direction)
    values, slopes = jax.jvp(observe, (z,), (direction,))
    return [slope + along * value for value, slope in zip(values, slopes, strict=True)]
