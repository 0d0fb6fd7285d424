"""The protocol of a sampler: one walker, one step. Noise comes in as an argument."""

from abc import abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Protocol

from jax import Array

from cljax.common.inputs import Params
from cljax.records.record import Sampling
from cljax.samplers.drift import Force, action_and_drift
from cljax.theory.tracing import TracedModel


class Walker(NamedTuple):
    """A position, and a pytree of whatever its sampler carries from step to step."""

    z: Array
    memory: Any = None


class Conditions(NamedTuple):
    """The numbers that a step depends on. They change without a recompilation.

    Attributes:
        drift_limit: The largest |K| √dt that a step follows in full.
    """

    params: Params
    dt: Array
    imaginary_noise: Array
    drift_limit: Array


class Info(NamedTuple):
    """What happened in a step. A field that a sampler leaves out costs nothing."""

    accepted: Array | None = None


class Weight(NamedTuple):
    """What a sample at a walker's position counts for, and the force there.

    Attributes:
        time: h / dt, the Langevin time that it stands for. None means a whole step.
        phase: A complex factor on top of that. None means 1.
    """

    force: Force
    time: Array | None = None
    phase: Array | None = None


class Stabiliser(Protocol):
    """Moves a walker between measurements without changing the action or an observable."""

    @property
    def repeats(self) -> int: ...

    def __call__(self, z: Array) -> Array: ...


class Sampler(Hashable, Protocol):
    """A sampler is hashable, and equal ones share compiled code. Subclass this for the defaults."""

    model: TracedModel

    @property
    @abstractmethod
    def sampling(self) -> Sampling: ...

    @property
    def noise_shape(self) -> tuple[int, ...]:
        """The standard normals, in single precision, that `init` and `step` take."""
        return self.model.space.tangent_shape

    @property
    def stabilisers(self) -> Sequence[Stabiliser]:
        return ()

    @abstractmethod
    def default_step(self, walkers: int) -> float:
        """The automatic dt, in units of the inverse stiffness."""

    def init(self, z: Array, noise: Array, at: Conditions) -> Walker:
        return Walker(z)

    @abstractmethod
    def step(self, walker: Walker, noise: Array, at: Conditions) -> tuple[Walker, Info]: ...

    def weight(self, walker: Walker, at: Conditions) -> Weight:
        return Weight(Force(action_and_drift(self.model, walker.z, at.params)[1]))
