"""How a push h K and a kick √(h/2) η, which is half a step's noise, move a walker."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

from jax import Array

from cljax.samplers.sampler import Info, Lift, Walker
from cljax.spaces.space import Space


class Forcing(NamedTuple):
    """What acts on a walker in a step of length `h`. `diffusion` is that of its `Force`."""

    push: Array
    kick: Array
    h: Array
    diffusion: Array


class Dynamics(Protocol):
    """The Langevin equation of one walker."""

    @property
    def space(self) -> Space: ...

    def forcing(self, z: Array, noise: Array) -> Forcing: ...

    def push(self, z: Array, h: Array) -> Array: ...


class Integrator(Protocol):
    name: ClassVar[str]
    order: ClassVar[int]  # of the stationary error, with additive noise
    slack: ClassVar[float] = 0  # on a group of curvature R, the push is (1 − slack · h R) h K

    def init(self, z: Array, kick: Array) -> Walker: ...

    def steps(
        self, lift: Lift, dynamics: Dynamics, walkers: Walker, noise: Array
    ) -> tuple[Walker, Info]: ...


class Explicit(Integrator):
    """One that needs the drift only where the walker is."""

    @abstractmethod
    def step(self, space: Space, walker: Walker, push: Array, kick: Array) -> Walker: ...

    def steps(
        self, lift: Lift, dynamics: Dynamics, walkers: Walker, noise: Array
    ) -> tuple[Walker, Info]:
        def step(walker: Walker, noise: Array) -> Walker:
            forcing = dynamics.forcing(walker.z, noise)
            return self.step(dynamics.space, walker, forcing.push, forcing.kick)

        return lift(step)(walkers, noise), Info()


@dataclass(frozen=True)
class Euler(Explicit):
    """The noise is √(2h) ηₙ."""

    name, order = "euler", 1

    def init(self, z: Array, kick: Array) -> Walker:
        return Walker(z)

    def step(self, space: Space, walker: Walker, push: Array, kick: Array) -> Walker:
        return Walker(space.move(walker.z, push + 2 * kick))


@dataclass(frozen=True)
class LeimkuhlerMatthews(Explicit):
    """The noise is √(2h) (ηₙ + ηₙ₊₁)/2.

    Each η is scaled once, when it is drawn, and applied in two halves. No step size or kernel
    thus depends on the noise that it multiplies, which would add a spurious drift.

    On a group, kicks do not commute. To first order in h, all that does is to multiply the action
    by 1 + h R/24, which `slack` undoes.
    """

    name, order, slack = "leimkuhler_matthews", 2, 1 / 24

    def init(self, z: Array, kick: Array) -> Walker:
        return Walker(z, kick)

    def step(self, space: Space, walker: Walker, push: Array, kick: Array) -> Walker:
        return Walker(space.move(walker.z, push + (walker.memory + kick)), kick)
