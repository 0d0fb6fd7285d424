"""How long a step h ≤ dt a walker takes."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import jax.numpy as jnp
from jax import Array, lax

from cljax.samplers.drift import Force
from cljax.samplers.sampler import Conditions


class StepControl(Protocol):
    varies: ClassVar[bool]  # with the force

    def fraction(self, force: Force, at: Conditions) -> Array:
        """h / dt, in single precision."""


@dataclass(frozen=True)
class FixedStep(StepControl):
    varies = False

    def fraction(self, force: Force, at: Conditions) -> Array:
        return jnp.ones((), jnp.float32)


@dataclass(frozen=True)
class DriftLimited(StepControl):
    """h = dt · min(1, limit / (|K| √dt))."""

    varies = True

    def fraction(self, force: Force, at: Conditions) -> Array:
        # A single-precision root is enough, and far cheaper.
        inverse = lax.rsqrt((force.largest_square * at.dt).astype(jnp.float32))
        return jnp.minimum(1, at.drift_limit.astype(jnp.float32) * inverse)
