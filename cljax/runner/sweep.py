"""The points of a grid that one job is to run, in waves that fill the devices."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from cljax.common.inputs import Params
from cljax.errors import CljaxError
from cljax.records.dossier import Work
from cljax.records.grid import Grid
from cljax.records.manifest import Manifest
from cljax.records.schema import point_id
from cljax.results.scan import Scan
from cljax.runner.plan import Plan
from cljax.runner.planning import plan
from cljax.runner.point import Point
from cljax.runner.request import Request
from cljax.runner.solving.solver import Solver
from cljax.runner.wave import Progress, Wave
from cljax.system.memory import check_memory
from cljax.theory.factory import ModelFactory, ModelOrFactory


class Outcomes(NamedTuple):
    """Of one wave. A point has a record, or the reason why it has no answer."""

    records: list[Work]
    failures: list[tuple[Params, str]]

    @staticmethod
    def of(planned: Mapping[Point, Plan | CljaxError], wave: Wave | None) -> "Outcomes":
        ran = {} if wave is None else {each.point: found for each, found in wave.run().items()}
        return Outcomes.sorted({**planned, **ran})

    @staticmethod
    def sorted(found: Mapping[Point, object]) -> "Outcomes":
        return Outcomes(
            [work for work in found.values() if isinstance(work, Work)],
            [(p.params, str(error)) for p, error in found.items() if isinstance(error, CljaxError)],
        )


def plans_among(planned: Mapping[Point, Plan | CljaxError]) -> list[Plan]:
    return [each for each in planned.values() if isinstance(each, Plan)]


class Sweep:
    """A checked scan, with a request for each size of the model. Needs `double_precision`."""

    def __init__(
        self,
        model: ModelOrFactory,
        grid: Grid,
        key: object,
        options: Mapping[str, Any],
        shard: tuple[int, int] = (1, 1),
    ) -> None:
        self.grid, self.own = grid, grid.shard(shard)
        self._size_names = list(ModelFactory(model).sizes)
        self.by_size = self._by_size(list(grid))
        self.requests = {
            size: replace(Request.checked(model, alike[0], key, options), points=len(alike))
            for size, alike in self.by_size.items()
        }
        for params in grid:  # a value of the wrong type is refused before any point runs
            self.point(params).request.reference.arguments(params)
        first = next(iter(self.requests.values()))
        self.manifest = Manifest(first.name, first.seed, first.settings, grid)

    def _size(self, params: Params) -> str:
        return point_id({name: params[name] for name in self._size_names if name in params})

    def _by_size(self, points: Sequence[Params]) -> dict[str, list[Params]]:
        groups: dict[str, list[Params]] = {}
        for params in points:
            groups.setdefault(self._size(params), []).append(params)
        return groups

    def point(self, params: Params) -> Point:
        return Point(self.requests[self._size(params)], params)

    def waves(
        self, todo: Sequence[Params], progress: Progress | None = None
    ) -> Iterator[tuple[list[Point], Progress]]:
        """The points of each wave, and where to report its own progress."""

        def report(before: int, count: int, share: float) -> None:
            if progress is not None:
                progress((before + share * count) / len(todo))

        done = 0
        for size, alike in self._by_size(todo).items():
            length = self.requests[size].wave_size
            for start in range(0, len(alike), length):
                points = list(map(self.point, alike[start : start + length]))
                yield points, functools.partial(report, done, len(points))
                done += len(points)

    def in_memory(self, progress: Progress | None) -> Scan:
        size = len(self.own) * max(request.bytes_per_record for request in self.requests.values())
        check_memory(f"The sums of {len(self.own):,} points", size, "Give a folder with out=.")
        records: list[Work] = []
        failures: dict[str, str] = {}
        for points, report in self.waves(self.own, progress):
            if self.manifest.settings.is_solving:
                outcomes = Outcomes.sorted(Solver(points, report).run())
            else:
                plans = plans_among(planned := plan(points, {}))
                outcomes = Outcomes.of(planned, Wave(plans, progress=report) if plans else None)
            records += outcomes.records
            failures |= {point_id(params): reason for params, reason in outcomes.failures}
        return Scan.in_memory(self.manifest, records, failures)
