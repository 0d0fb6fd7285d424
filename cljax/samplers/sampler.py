"""The protocol of a sampler: one walker, one step. Noise comes in as an argument."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from jax import Array

from cljax.common.inputs import Params
from cljax.records.record import Sampling
from cljax.samplers.drift import Force, action_and_drift
from cljax.theory.tracing import TracedModel


class Walker(NamedTuple):
    """A position, and a pytree of whatever its sampler carries from step to step."""

    z: Array
    memory: Any = None


class Stage(NamedTuple):
    """How far an ensemble's annealing has come.

    Attributes:
        progress: From 0 at the broad start to 1 at the action itself.
        log_norm: What to divide the annealing weights by, as a log. NaN means to leave them out.
    """

    progress: Any = 1.0
    log_norm: Any = np.nan


class Conditions(NamedTuple):
    """The numbers that a step depends on. They change without a recompilation.

    Attributes:
        drift_limit: The largest |K| √dt that a step follows in full.
        tuning: Arrays like those of the sampler's `untuned`.
        stage: The loop sets this, step by step.
    """

    params: Params
    dt: Array
    imaginary_noise: Array
    drift_limit: Array
    tuning: Mapping[str, Array] = {}
    stage: Stage | None = None


class Info(NamedTuple):
    """What happened in a step. A field that a sampler leaves out costs nothing."""

    accepted: Array | None = None
    unsolved: Array | None = None


class Weight(NamedTuple):
    """What a sample at a walker's position counts for, and the force there.

    Attributes:
        time: h / dt, the Langevin time that it stands for. None means a whole step.
        phase: A complex factor on top of that. None means 1.
        importance: The annealing weight that applies, which averages 1.
        log_weight: The annealing weight as the walker has gathered it.
        action: S, if the sampler has it at hand.
    """

    force: Force
    time: Array | None = None
    phase: Array | None = None
    importance: Array | None = None
    log_weight: Array | None = None
    action: Array | None = None


Lift = Callable[[Callable[..., Any]], Callable[..., Any]]  # from one walker to many


class Stabiliser(Protocol):
    """Moves a walker between measurements without changing the action or an observable."""

    @property
    def repeats(self) -> int: ...

    def __call__(self, walker: Walker) -> Walker: ...


class Sampler(Protocol):
    """A sampler is hashable, and equal ones share compiled code. Subclass this for the defaults.

    Attributes:
        burst: The fewest steps between two samples: a power of two, from 2 up.
    """

    model: TracedModel
    burst: ClassVar[int] = 16

    def __hash__(self) -> int:
        return id(self)

    @property
    @abstractmethod
    def sampling(self) -> Sampling: ...

    @property
    def noise_shape(self) -> tuple[int, ...]:
        """The standard normals, in single precision, that `init` and `step` take."""
        return self.model.space.tangent_shape

    @property
    def cost(self) -> int:
        """Of one step, in evaluations of the drift."""
        return 1

    @property
    def untuned(self) -> Mapping[str, np.ndarray]:
        """The numbers that it takes from scouts, as they are before any scouting."""
        return {}

    @property
    def stabilisers(self) -> Sequence[Stabiliser]:
        return ()

    def default_step(self, walkers: int) -> float:
        """The automatic dt, in units of the inverse stiffness, for one that scouts do not tune."""
        return 0.3

    def position(self, z: Array) -> Array:
        """z, in a form that tells the fast path what is known of it, such as y = 0."""
        return z

    def init(self, z: Array, noise: Array, at: Conditions) -> Walker:
        return Walker(z)

    @abstractmethod
    def step(self, walker: Walker, noise: Array, at: Conditions) -> tuple[Walker, Info]: ...

    def steps(
        self, lift: Lift, walkers: Walker, noise: Array, at: Conditions
    ) -> tuple[Walker, Info]:
        """`step` for a block."""
        return lift(partial(self.step, at=at))(walkers, noise)

    def weight(self, walker: Walker, at: Conditions) -> Weight:
        return Weight(Force(action_and_drift(self.model, walker.z, at.params)[1]))


class BlockSampler(Sampler):
    """One whose step has a loop. It is written for a block, to keep the loop outside `lift`."""

    @abstractmethod
    def steps(
        self, lift: Lift, walkers: Walker, noise: Array, at: Conditions
    ) -> tuple[Walker, Info]: ...

    def step(self, walker: Walker, noise: Array, at: Conditions) -> tuple[Walker, Info]:
        return self.steps(lambda function: function, walker, noise, at)
