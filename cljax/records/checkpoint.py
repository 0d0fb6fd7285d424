"""A run that can go on: its record so far, and where each ensemble stands."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cljax.common.inputs import step_count
from cljax.records.record import COMPANION, MAIN, Record

Pieces = dict[int, list[np.ndarray]]  # the walkers of blocks, by the index of their first


class Clock(NamedTuple):
    """How far an ensemble has come.

    Attributes:
        steps: Steps taken in this phase, thermalisation or measurement.
        time: The Langevin time of an average walker in this phase.
        best_pace: The largest mean of h / dt that a segment has had.
        is_annealed: The walkers set out from the broad start, and thermalise by annealing.
    """

    measuring: bool = False
    steps: int = 0
    time: float = 0.0
    best_pace: float = 0.0
    is_annealed: bool = False


class Standing(NamedTuple):
    """One ensemble between two segments.

    Attributes:
        arrays: The positions, then what the sampler remembers, each of shape (elements, walkers).
            If only the positions are there, the sampler starts afresh from them.
    """

    clock: Clock
    arrays: Sequence[np.ndarray]


class Checkpoint(NamedTuple):
    record: Record
    standings: Mapping[str, Standing]

    def can_end_at(self, t_measure: float) -> bool:
        """Whether no ensemble that is to measure for that long has gone beyond it already."""
        return all(
            clock.steps <= step_count(t_measure, self.record.ensembles[role].dt)
            for role, (clock, _) in self.standings.items()
            if clock.measuring and role in (MAIN, COMPANION)
        )
