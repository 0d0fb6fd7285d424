"""Real Langevin on Re S, made exact by a Metropolis test, for reweighting."""

import math
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array

from cljax.samplers.drift import Force, action_and_drift
from cljax.samplers.langevin import Conditions, Walker
from cljax.settings import DRIFT_LIMIT
from cljax.spaces.space import Links, component_count
from cljax.theory.tracing import TracedModel

# On a group, a move is refused if it is too long for this series to be exact to rounding.
_EXACT_ORDER, _LONGEST_MOVE = 24, 2.0


@dataclass(frozen=True)
class Metropolis:
    """Samples exp(−Re S) on the real manifold, and weighs each sample by exp(−i Im S).

    Each proposal draws its own step, dt exp(spread · η). The draw does not depend on the walker,
    so detailed balance holds, and the long steps jump over zeros of the weight.
    """

    model: TracedModel
    order = None
    reuses_force = True
    kick_dtype = np.dtype(np.float32)

    @property
    def noise_shape(self) -> tuple[int, ...]:
        """A normal for each component, one for the step size and two for the test."""
        return (component_count(self.model.space) + 3,)

    def force(self, z: Array, at: Conditions) -> Force:
        return Force(action_and_drift(self.model, z, at.params)[1].real.astype(z.dtype))

    def step_fraction(self, here: Force, at: Conditions) -> Array:
        return jnp.ones((), jnp.float32)

    def weight(self, z: Array, here: Force, at: Conditions) -> Array:
        return jnp.exp(-1j * self.model.action(z, at.params).imag)

    def step(self, walker: Walker, here: Force, noise: Array, at: Conditions) -> Walker:
        space = self.model.space
        noise = noise.astype(at.dt.dtype)
        spread = 2 / math.sqrt(component_count(space))
        h = at.dt * jnp.exp(spread * noise[0])
        threshold = -(noise[1] ** 2 + noise[2] ** 2) / 2  # the logarithm of a uniform number

        def push(drift: Array) -> Array:
            limit = DRIFT_LIMIT * jnp.sqrt(h)
            return jnp.clip(h * drift.real, -limit, limit)

        kick = jnp.sqrt(2 * h) * noise[3:].reshape(space.tangent_shape)
        delta = push(here.drift) + kick
        proposal = space.move(walker.z, delta, _EXACT_ORDER)
        action, drift = action_and_drift(self.model, proposal, at.params)
        gain = (self.model.action(walker.z, at.params) - action).real
        asymmetry = jnp.sum(kick**2 - (delta + push(drift)) ** 2) / (4 * h)
        is_accepted = gain + asymmetry > threshold
        if isinstance(space, Links):
            is_accepted &= jnp.max(jnp.sum(delta**2, axis=-1)) < _LONGEST_MOVE**2
        return Walker(jnp.where(is_accepted, proposal, walker.z), walker.kick)
