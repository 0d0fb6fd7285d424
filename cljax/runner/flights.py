"""Short runs before the real one, in rounds that each depend on the last."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np

from cljax.ensemble.population import Harvest, Population
from cljax.ensemble.program import Program
from cljax.ensemble.slabs import Ensemble, Segment
from cljax.runner.point import Point, as_origin
from cljax.samplers.sampler import Conditions


class Flight(Protocol):
    @property
    def point(self) -> Point: ...

    @property
    def is_over(self) -> bool: ...

    def next_round(self) -> tuple[Ensemble, Segment]: ...

    def absorb(self, segment: Segment, harvest: Harvest) -> None: ...


def ensemble_of(
    point: Point,
    program: Program,
    seed: int,
    at: Conditions,
    points: np.ndarray,
    *memory: np.ndarray,
) -> Ensemble:
    """Walkers at `points`, which no check looks at. `memory` holds a number for each of them."""
    rows = [*as_origin(points), *(numbers[None] for numbers in memory)]
    return Ensemble(
        program, len(points), seed, at, point.blank_frame, lambda i: [row[:, i] for row in rows]
    )


def fly(flights: Iterable[Flight | None]) -> None:
    """Run flights side by side to their ends."""
    active = list(filter(None, flights))
    while active := [flight for flight in active if not flight.is_over]:
        segments = dict(flight.next_round() for flight in active)
        population = Population([list(segments)], active[0].point.request.devices)
        rounds = zip(active, segments.values(), population.run(segments), strict=True)
        for flight, segment, harvest in rounds:
            flight.absorb(segment, harvest)
