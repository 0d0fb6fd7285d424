"""What the compiled loop is told about a block of walkers, and what it reports."""

from typing import Any, NamedTuple

from jax import Array

from cljax.ensemble.accumulators.accumulator import ROUND, Turn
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
        checking: Its rounds count for all checks.
        stage: Before the first step. Each adds `pace` to its progress.
        interval: The steps between two samples: the sampler's `burst` times a power of two.
        stride: The intervals between two marks of the history: a power of two, or 0.
        skipped: The intervals of this key's noise that earlier segments have used.
        comparing: Its rounds count for the landmarks, even if it is not `checking`.
    """

    key: Array
    steps: Array
    checking: Array
    stage: Stage
    pace: Array
    interval: Array
    stride: Array
    skipped: Array
    comparing: Array

    def due_after(self, burst: Any, length: int) -> dict[Turn, Any]:
        """After the `burst` of that number, and of `length` steps. This works on the host too."""
        end = (burst + 1) * length
        is_running, is_last = end - length < self.steps, end >= self.steps
        since_mark = (end + self.skipped * self.interval) & (self.stride * self.interval - 1)
        ends_round = is_running & (is_last | (end & (self.interval * ROUND - 1) == 0))
        return {
            Turn.INTERVAL: is_running & (is_last | (end & (self.interval - 1) == 0)),
            Turn.BIN: ~is_last & (self.stride > 0) & (since_mark == 0),
            Turn.ROUND: ends_round & (self.comparing + self.checking > 0),
            Turn.CHECKED_ROUND: ends_round & (self.checking > 0),
        }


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
