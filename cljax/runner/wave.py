"""The running state of a wave: a few plans side by side."""

import time
from collections.abc import Iterator, Mapping

from cljax.ensemble import hosts
from cljax.ensemble.population import Population
from cljax.ensemble.slabs import Segment
from cljax.errors import CljaxError, Interrupted
from cljax.records.record import COMPANION, MAIN, Record, Tally
from cljax.runner.checkpointer import Checkpointer, Unfinished
from cljax.runner.course import Course
from cljax.runner.plan import Plan
from cljax.runner.point import Point
from cljax.runner.progress import SILENT, Progress
from cljax.storage.spool import Spool


class Wave:
    """Takes each point's plan. A point that has an error in its place keeps that."""

    def __init__(
        self,
        planned: Mapping[Point, Plan | CljaxError],
        checkpointer: Checkpointer | None = None,
        progress: Progress = SILENT,
    ) -> None:
        self.planned, self.checkpointer, self.progress = planned, checkpointer, progress
        plans = [each for each in planned.values() if isinstance(each, Plan)]
        self.courses = {plan: {role: Course(plan, role) for role in plan.members} for plan in plans}
        self._every = [course for courses in self.courses.values() for course in courses.values()]
        # The companion's many short calls come last, so that the cores finish together.
        roles = sorted(dict.fromkeys(c.role for c in self._every), key=COMPANION.__eq__)
        groups = [[c.ensemble for c in self._every if c.role == role] for role in roles]
        if plans:
            request = plans[0].point.request
            self.population = Population(groups, request.devices, request.settings.piece)
        self._spool = Spool(checkpointer.path.parent if checkpointer else None)
        self._work, self._done = sum(course.remaining_work for course in self._every), 0
        self._began = time.perf_counter()  # the loop is compiled by now

    def run(self) -> dict[Point, Record | CljaxError]:
        """Each point's record, or the reason why it has none."""
        try:
            while segments := dict(self._next_segments()):
                is_measuring = all(c.clock.measuring for c in segments if c.role == MAIN)
                self.progress.announce("measuring" if is_measuring else "thermalising")
                orders = {course.ensemble: segment for course, segment in segments.items()}
                harvests = self.population.run(orders, self._report)
                for (course, segment), harvest in zip(segments.items(), harvests, strict=True):
                    course.absorb(segment, harvest)
                if self.checkpointer is not None:
                    self.checkpointer.between_segments(self.unfinished)
        except Interrupted:
            if self.checkpointer is not None:
                self.checkpointer.save(self.unfinished())
            raise
        return {point: self._outcome(plan) for point, plan in self.planned.items()}

    def unfinished(self) -> list[Unfinished]:
        """What a checkpoint holds of each plan that has not failed."""
        found = []
        for plan, courses in self.courses.items():
            if courses[MAIN].failure is None:
                anchors = {role: c.anchor(self.population.fetch) for role, c in courses.items()}
                tallies = {role: anchor.tally for role, anchor in anchors.items()}
                found.append(Unfinished(self._record(plan, tallies), anchors))
        return found

    def extensible(self) -> list[Unfinished]:
        """What a longer run can go on from. With snapshots, it would want them at other times."""
        return [] if any(plan.settings.snapshots for plan in self.courses) else self.unfinished()

    def _next_segments(self) -> Iterator[tuple[Course, Segment]]:
        for course in self._every:
            if self.courses[course.plan][MAIN].failure is not None:
                continue
            if course.is_snapshot_due:
                course.take_snapshot(self.population, self._spool)
            if segment := course.next_segment():
                if self.checkpointer is not None:
                    course.drop_anchor_before(segment, self.population.fetch)
                yield course, segment

    def _report(self, walker_steps: int) -> None:
        if self._work:
            self._done += walker_steps * hosts.count()
            self.progress(min(1, self._done / self._work))

    def _outcome(self, plan: Plan | CljaxError) -> Record | CljaxError:
        if isinstance(plan, CljaxError):
            return plan
        courses = self.courses[plan]
        tallies = {role: c.tally for role, c in courses.items() if c.failure is None}
        return courses[MAIN].failure or self._record(plan, tallies)

    def _record(self, plan: Plan, tallies: Mapping[str, Tally]) -> Record:
        seconds = (time.perf_counter() - self._began) / len(self.courses)
        seconds += 0 if plan.checkpoint is None else plan.checkpoint.record.seconds
        point = plan.point
        return Record(point.subject, plan.setup, tallies, str(point.request.devices), seconds)
