"""Real Langevin on Re S, made exact by a Metropolis test, for reweighting."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from cljax.backend.fusion import computed_once
from cljax.common.settings import Settings
from cljax.errors import InputError
from cljax.records.record import Sampling
from cljax.samplers.drift import Force, action_and_drift
from cljax.samplers.sampler import Conditions, Info, Sampler, Walker, Weight
from cljax.theory.tracing import TracedModel


class _Known(NamedTuple):
    """S and Re K at the walker's position. Beyond a wall, Re S is infinite."""

    action: Array
    drift: Array


@dataclass(frozen=True)
class Metropolis(Sampler):
    """Samples exp(−Re S) on the real manifold, and weighs each sample by exp(−i Im S).

    Each proposal draws its own step, dt exp(spread · η). The draw does not depend on the walker,
    so detailed balance holds, and the long steps jump over zeros of the weight.
    """

    model: TracedModel

    @classmethod
    def from_settings(cls, model: TracedModel, settings: Settings) -> Self:
        if model.kernel is not None or settings.imaginary_noise:
            raise InputError(
                "Reweighting stays on the real axis: it takes no kernel or imaginary noise."
            )
        return cls(model)

    @property
    def sampling(self) -> Sampling:
        return Sampling("reweighting", order=None, is_complex=False, has_phase=True)

    @property
    def noise_shape(self) -> tuple[int, ...]:
        """A normal for each component, one for the step size and two for the test."""
        return (self.model.space.components + 3,)

    def default_step(self, walkers: int) -> float:
        return 0.3

    def init(self, z: Array, noise: Array, at: Conditions) -> Walker:
        action, drift = action_and_drift(self.model, z, at.params)
        action = jnp.where(jnp.isnan(action.real + action.imag), jnp.inf, action)
        return Walker(z, _Known(action, jnp.where(jnp.isfinite(drift.real), drift.real, 0)))

    def step(self, walker: Walker, noise: Array, at: Conditions) -> tuple[Walker, Info]:
        space, normals = self.model.space, noise.astype(at.dt.dtype)
        h = at.dt * jnp.exp(2 / math.sqrt(space.components) * normals[0])
        threshold = -(normals[1] ** 2 + normals[2] ** 2) / 2  # the logarithm of a uniform number

        def push(known: _Known) -> Array:
            limit = at.drift_limit * jnp.sqrt(h)
            return jnp.clip(h * known.drift, -limit, limit)

        kick = jnp.sqrt(2 * h) * normals[3:].reshape(space.tangent_shape)
        delta = push(walker.memory) + kick
        proposal = computed_once(self.init(computed_once(space.leap(walker.z, delta)), noise, at))
        gain = walker.memory.action.real - proposal.memory.action.real
        asymmetry = jnp.sum(kick**2 - (delta + push(proposal.memory)) ** 2) / (4 * h)
        is_accepted = computed_once(gain + asymmetry > threshold)
        chosen = jax.tree.map(lambda new, old: jnp.where(is_accepted, new, old), proposal, walker)
        return chosen, Info(is_accepted)

    def weight(self, walker: Walker, at: Conditions) -> Weight:
        action, drift = walker.memory
        phase = jnp.where(action.real < jnp.inf, jnp.exp(-1j * action.imag), 0)
        return Weight(Force(drift.astype(walker.z.dtype)), phase=phase)
