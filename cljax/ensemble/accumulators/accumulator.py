"""The protocol of an accumulator, and the sample of a block of walkers that it is shown."""

import functools
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, ClassVar, Protocol, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cljax.arithmetic import over_walkers
from cljax.backend.fusion import barrier, computed_once
from cljax.records.sums import BATCHES, Sums
from cljax.records.traits import Frame
from cljax.samplers.sampler import Conditions, Info, Sampler, Weight

ROUND = 4  # intervals
LONGEST_SEGMENT = 1024  # steps


class Turn(Enum):
    """What has to end for an accumulator to take a sample. Those that coincide go in this order."""

    INTERVAL = auto()
    BIN = auto()  # of the history
    ROUND = auto()
    CHECKED_ROUND = auto()  # for costly checks


@dataclass(frozen=True, eq=False)
class Sample:
    """A block at one moment. Walkers lie along the last axis of `z`, `weight`, `info` and `alive`.

    Attributes:
        info: Summed over the steps since the last sample.
        span: The number of steps that the sample stands for.
        interval: The steps between two samples, as a float.
        first: The index of the block's first walker in its ensemble, a multiple of its length.
        number: Counts the samples of a segment.
        stride: The intervals between two marks of the history. 0 if the ensemble keeps none.
        totals: Those of all accumulators, before this turn.
        signs: For each number, two other arrays of ±1 in the space's tangent shape.
    """

    sampler: Sampler
    z: Array
    weight: Weight
    info: Info
    alive: Array
    span: Array
    interval: Array
    first: Array
    at: Conditions
    frame: Frame
    number: Array
    stride: Array
    totals: Mapping["Accumulator", Any]
    signs: Callable[[Array], list[Array]]

    @property
    def indices(self) -> Array:
        """Of the walkers in their ensemble."""
        return self.first + jnp.arange(len(self.alive), dtype=np.uint32)

    @functools.cached_property
    def time(self) -> Array:
        """The Langevin time that each walker's sample stands for, in units of dt."""
        fraction = jnp.ones(len(self.alive)) if self.weight.time is None else self.weight.time
        time = fraction.astype(np.float64) * self.span
        return time if self.weight.importance is None else time * self.weight.importance

    @functools.cached_property
    def living_time(self) -> Array:
        """In memory, or a GPU's kernel for the checks runs out of registers."""
        return barrier(jnp.where(self.alive, self.time, 0))

    @functools.cached_property
    def distance(self) -> Array:
        """From the real manifold; 0 for a lost walker."""
        distance = over_walkers(self.sampler.model.space.excursion)(self.z)
        return jnp.where(self.alive, distance, 0).astype(np.float64)

    @functools.cached_property
    def offsets(self) -> Array:
        """On an unbounded space, (x − usual x) / unit, of shape (components, walkers)."""
        x = over_walkers(self.sampler.model.space.coordinates)(self.z).reshape(-1, len(self.alive))
        usual, unit = (jnp.asarray(a)[:, None] for a in (self.frame.usual_x, self.frame.unit_x))
        return computed_once((x - usual) * computed_once(1 / unit))

    def of_first(self, walkers: int) -> Self:
        """With at most that many walkers. Its `totals` and `signs` stay those of all."""
        z, weight, info, alive = jax.tree.map(
            lambda array: array[..., :walkers], (self.z, self.weight, self.info, self.alive)
        )
        return replace(self, z=z, weight=weight, info=info, alive=alive)

    def by_batch(self, values: Array) -> Array:
        """Sums over the living walkers, from the shape (..., walkers) to (batches, ...)."""
        padding = [(0, 0)] * (values.ndim - 1) + [(0, -len(self.alive) % BATCHES)]
        kept = jnp.pad(jnp.where(self.alive, values, 0), padding)
        sums = kept.reshape(*values.shape[:-1], -1, BATCHES).sum(axis=-2)
        return self.in_batch_order(jnp.moveaxis(sums, -1, 0))

    def in_batch_order(self, rows: Array) -> Array:
        """From rows that begin with the batch of the block's first walker."""
        if len(self.alive) % BATCHES == 0:  # then so does every block
            return rows
        order = (np.arange(BATCHES, dtype=np.uint32) - self.first) % BATCHES
        return rows.at[order].get(mode="promise_in_bounds")

    def total(self, values: Array) -> Array:
        """The sum over the living walkers, in double precision. One number stands for each."""
        if not values.ndim:
            return values * self.alive.sum()
        return jnp.where(self.alive, values, 0).sum(dtype=np.float64)


class Accumulator(Protocol):
    """Adds one kind of `Sums` up over a segment, on the device. Their `merge` does the rest.

    An accumulator is hashable, and equal ones share compiled code.

    Attributes:
        kind: What `finish` returns.
        is_check: Only the main ensemble and the witness need it.
        turn: When it takes a sample.
    """

    kind: ClassVar[type[Sums]]
    is_check: ClassVar[bool] = False
    turn: ClassVar[Turn] = Turn.INTERVAL

    def zeros(self, walkers: int) -> Any:
        """A pytree of running totals, for a block of that many walkers. By default, none."""
        return None

    def add(self, totals: Any, sample: Sample) -> Any:
        return totals

    @abstractmethod
    def finish(self, totals: Any, last: Sample) -> Sums:
        """The segment's sums. Totals kept for each walker can leave out those lost by `last`."""
