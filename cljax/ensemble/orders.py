"""What the compiled loop is told about a block of walkers, and what it reports."""

from typing import Any, NamedTuple

from jax import Array

from cljax.samplers.sampler import Conditions, Stage


class Seat(NamedTuple):
    """What stays the same for one block.

    Attributes:
        frame: The arrays of the run's `Frame`.
        first: The index of its first walker in its ensemble.
        size: Walkers from here on are padding.
    """

    at: Conditions
    frame: dict[str, Any]
    first: Array
    size: Array


class Order(NamedTuple):
    """What one block is to do in a segment.

    Attributes:
        checking: Costly accumulators run too.
        stage: Before the first step. Each adds `pace` to its progress.
        interval: The steps between two samples: the sampler's `burst` times a power of two.
        stride: The intervals between two marks of the history, or 0.
        skipped: The intervals of this key's noise that earlier segments have used.
    """

    key: Array
    steps: Array
    checking: Array
    stage: Stage
    pace: Array
    interval: Array
    stride: Array
    skipped: Array

    def ends_a_stretch(self, burst: Any, length: int, every: Any) -> Any:
        """Whether a sample is due after that `burst` of `length` steps, one in `every` steps."""
        end = (burst + 1) * length
        return (end - length < self.steps) & ((end & (every - 1) == 0) | (end >= self.steps))


class Glimpse(NamedTuple):
    """The first few walkers after a segment."""

    z: Any
    drift: Any
    diffusion: Any
    memory: Any


class Report(NamedTuple):
    """What the host learns from a block. Its size does not depend on the number of walkers.

    Attributes:
        sums: For each accumulator, the arrays of its `Sums`.
    """

    sums: list[dict[str, Any]]
    alive: Any
    glimpse: Glimpse
