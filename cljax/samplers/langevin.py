"""The complex Langevin step, with its integrators and step control."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cljax.samplers.drift import Force, force
from cljax.settings import DRIFT_LIMIT, Params
from cljax.spaces.space import Links
from cljax.theory.tracing import TracedModel


class Walker(NamedTuple):
    """A position, and the half of the last step's noise that is still to be applied."""

    z: Any
    kick: Any


class Conditions(NamedTuple):
    """The numbers that a step depends on. They change without a recompilation."""

    params: Params
    dt: Any
    imaginary_noise: Any


@dataclass(frozen=True)
class Langevin:
    """z ← z + h K + noise, with h ≤ dt.

    Euler's noise is √(2h) ηₙ. Leimkuhler and Matthews use √(2h) (ηₙ + ηₙ₊₁)/2, which makes the
    stationary error second order. Here each η is scaled once, when it is drawn, and applied in
    two halves. No step size or kernel thus depends on the noise that it multiplies, which would
    add a spurious drift.
    """

    model: TracedModel
    integrator: str
    step_control: bool
    has_imaginary_noise: bool

    @property
    def order(self) -> int:
        """The power of dt in the stationary error. Noise that depends on z lowers it."""
        is_additive = not (self.model.kernel_varies or isinstance(self.model.space, Links))
        return 2 if self.integrator != "euler" and is_additive else 1

    @property
    def reuses_force(self) -> bool:
        """Whether the noise, and not only the push, depends on the force."""
        return self.step_control or self.model.kernel_varies

    @property
    def noise_shape(self) -> tuple[int, ...]:
        """The standard normals that one step takes."""
        shape = self.model.space.tangent_shape
        return (2, *shape) if self.has_imaginary_noise else shape

    @property
    def kick_dtype(self) -> np.dtype:
        if self.model.kernel is not None:
            return self.model.dtype
        return np.dtype(np.complex64 if self.has_imaginary_noise else np.float32)

    def force(self, z: Array, at: Conditions) -> Force:
        return force(self.model, z, at.params)

    def step_fraction(self, here: Force, at: Conditions) -> Array:
        """h / dt: the Langevin time that a sample at this point stands for."""
        if not self.step_control:
            return jnp.ones((), jnp.float32)
        square = jnp.max(here.drift.real**2 + here.drift.imag**2) * at.dt
        # A single-precision root is enough, and far cheaper.
        return jnp.minimum(1, DRIFT_LIMIT * lax.rsqrt(square.astype(jnp.float32)))

    def weight(self, z: Array, here: Force, at: Conditions) -> Array:
        """The weight of a sample in the averages."""
        return self.step_fraction(here, at)

    def step(self, walker: Walker, here: Force, noise: Array, at: Conditions) -> Walker:
        fraction = self.step_fraction(here, at)
        if self.has_imaginary_noise:
            variance = at.imaginary_noise.astype(jnp.float32)
            noise = lax.complex(jnp.sqrt(1 + variance) * noise[0], jnp.sqrt(variance) * noise[1])
        half = here.shaped(jnp.sqrt(at.dt / 2).astype(jnp.float32) * jnp.sqrt(fraction) * noise)
        push = (at.dt * fraction) * here.velocity
        if self.integrator == "euler":
            return Walker(self.model.space.move(walker.z, push + 2 * half), walker.kick)
        return Walker(self.model.space.move(walker.z, push + (walker.kick + half)), half)
