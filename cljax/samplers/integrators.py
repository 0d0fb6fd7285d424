"""How a push h K and a kick √(h/2) η, which is half a step's noise, move a walker."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

from jax import Array

from cljax.samplers.sampler import Walker
from cljax.spaces.space import Space


class Integrator(Protocol):
    name: ClassVar[str]
    order: ClassVar[int]  # of the stationary error, on a flat space with additive noise

    def init(self, z: Array, kick: Array) -> Walker: ...

    def step(self, space: Space, walker: Walker, push: Array, kick: Array) -> Walker: ...


@dataclass(frozen=True)
class Euler(Integrator):
    """The noise is √(2h) ηₙ."""

    name, order = "euler", 1

    def init(self, z: Array, kick: Array) -> Walker:
        return Walker(z)

    def step(self, space: Space, walker: Walker, push: Array, kick: Array) -> Walker:
        return Walker(space.move(walker.z, push + 2 * kick))


@dataclass(frozen=True)
class LeimkuhlerMatthews(Integrator):
    """The noise is √(2h) (ηₙ + ηₙ₊₁)/2.

    Each η is scaled once, when it is drawn, and applied in two halves. No step size or kernel
    thus depends on the noise that it multiplies, which would add a spurious drift.
    """

    name, order = "leimkuhler_matthews", 2

    def init(self, z: Array, kick: Array) -> Walker:
        return Walker(z, kick)

    def step(self, space: Space, walker: Walker, push: Array, kick: Array) -> Walker:
        return Walker(space.move(walker.z, push + (walker.memory + kick)), kick)


INTEGRATORS: dict[str, Integrator] = {each.name: each for each in (Euler(), LeimkuhlerMatthews())}
