"""The running state of a wave: a few plans side by side."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence

from cljax.ensemble import hosts
from cljax.ensemble.population import Population
from cljax.ensemble.slabs import Segment
from cljax.errors import CljaxError, Interrupted
from cljax.records.record import MAIN, Record, Tally
from cljax.runner.checkpointer import Checkpointer, Unfinished
from cljax.runner.course import Course
from cljax.runner.plan import Plan

Progress = Callable[[float], None]


class Wave:
    """
    Attributes:
        progress: Called with the share of the work that is done.
    """

    def __init__(
        self,
        plans: Sequence[Plan],
        checkpointer: Checkpointer | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.checkpointer, self.progress = checkpointer, progress
        self.courses = {plan: {role: Course(plan, role) for role in plan.members} for plan in plans}
        self._every = [course for courses in self.courses.values() for course in courses.values()]
        roles = dict.fromkeys(course.role for course in self._every)
        groups = [[c.ensemble for c in self._every if c.role == role] for role in roles]
        request = plans[0].point.request
        self.population = Population(groups, request.devices, request.settings.piece)
        self._work, self._done = sum(course.remaining_work for course in self._every), 0
        self._began = time.perf_counter()  # the loop is compiled by now

    def run(self) -> dict[Plan, Record | CljaxError]:
        """Each plan's record, or the reason why it has none."""
        try:
            while segments := dict(self._next_segments()):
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
        return {plan: self._outcome(plan) for plan in self.courses}

    def unfinished(self) -> list[Unfinished]:
        """What a checkpoint holds of each plan that has not failed."""
        found = []
        for plan, courses in self.courses.items():
            if courses[MAIN].failure is None:
                anchors = {role: c.anchor(self.population.fetch) for role, c in courses.items()}
                tallies = {role: anchor.tally for role, anchor in anchors.items()}
                found.append(Unfinished(self._record(plan, tallies), anchors))
        return found

    def _next_segments(self) -> Iterator[tuple[Course, Segment]]:
        for course in self._every:
            is_wanted = self.courses[course.plan][MAIN].failure is None
            if is_wanted and (segment := course.next_segment()):
                if self.checkpointer is not None:
                    course.drop_anchor_before(segment, self.population.fetch)
                yield course, segment

    def _report(self, walker_steps: int) -> None:
        if self._work and self.progress is not None:
            self._done += walker_steps * hosts.count()
            self.progress(min(1, self._done / self._work))

    def _outcome(self, plan: Plan) -> Record | CljaxError:
        courses = self.courses[plan]
        tallies = {role: c.tally for role, c in courses.items() if c.failure is None}
        return courses[MAIN].failure or self._record(plan, tallies)

    def _record(self, plan: Plan, tallies: Mapping[str, Tally]) -> Record:
        seconds = (time.perf_counter() - self._began) / len(self.courses)
        seconds += 0 if plan.checkpoint is None else plan.checkpoint.record.seconds
        point = plan.point
        return Record(point.subject, plan.setup, tallies, str(point.request.devices), seconds)
