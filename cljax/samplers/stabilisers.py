"""What keeps walkers near the real manifold."""

from dataclasses import dataclass

from jax import Array

from cljax.samplers.sampler import Stabiliser
from cljax.spaces.space import Gauge


@dataclass(frozen=True)
class Cooling(Stabiliser):
    """Gauge cooling."""

    gauge: Gauge
    repeats: int = 4

    def __call__(self, z: Array) -> Array:
        return self.gauge.cool(z)
