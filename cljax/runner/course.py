"""One ensemble's way through thermalisation and measurement."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cljax.common.inputs import step_count
from cljax.ensemble.noise import subseed
from cljax.ensemble.population import Harvest, Population
from cljax.ensemble.slabs import Ensemble, Segment
from cljax.errors import NumericalError
from cljax.records import history
from cljax.records.checkpoint import Clock, Pieces
from cljax.records.record import MAIN, Tally
from cljax.records.snapshots import Snapshot
from cljax.records.sums import Averages, Fluctuations, Importance, Marks, Steps, Sums, Totals
from cljax.runner import marks
from cljax.runner.plan import FEWEST_EFFECTIVE, RUNAWAY, Plan, no_answer
from cljax.runner.point import as_origin
from cljax.runner.snapshots import snapshot_steps
from cljax.samplers.sampler import Stage
from cljax.storage.spool import Spool

# Annealing weights apply if they are worth enough walkers, and this share of all. Otherwise the
# walkers count alike, which is right if they mix, and that is then checked.
_LEAST_SHARE = 0.05


class Anchor(NamedTuple):
    """A state that a run can go on from."""

    clock: Clock
    tally: Tally
    walkers: Pieces


class Course:
    """Says which segment is next, and takes in what it gave.

    Segments start at step counts that do not depend on t_measure, and only the last ones are
    cut to fit it. The anchor is the state before those: a run resumed or extended from there
    repeats the arithmetic of an undisturbed run, bit for bit.
    """

    def __init__(self, plan: Plan, role: str) -> None:
        self.plan, self.role = plan, role
        self.member = member = plan.members[role]
        self.durations = member.t_therm, member.t_measure
        self.nominal_steps = [step_count(duration, member.dt) for duration in self.durations]
        self.clock = Clock(is_annealed=member.heading == 1)
        sampling = member.program.sampler.sampling._replace(interval=member.interval)
        self.tally = Tally(sampling, member.dt, 0, Totals())
        standing = plan.checkpoint and plan.checkpoint.standings.get(role)
        if plan.checkpoint and standing:
            self.clock, self.tally = standing.clock, plan.checkpoint.record.ensembles[role]
        self._snapshot_steps = snapshot_steps(
            member.snapshots, self.nominal_steps[1], self._interval
        )
        self.failure: NumericalError | None = None
        self._anchor: Anchor | None = None
        seed = subseed(plan.point.seed, role, plan.settings.dt)

        # A method would tie the course into a cycle, which keeps its sums long after its wave.
        def origin(indices: np.ndarray) -> Sequence[np.ndarray]:
            if standing is not None:
                return [array[:, indices] for array in standing.arrays]
            return as_origin(member.start(seed, indices))

        self.ensemble = Ensemble(
            member.program, member.walkers, seed, member.at, plan.setup.frame, origin
        )
        if role == MAIN and standing is None:
            points = member.start(seed, np.arange(min(member.walkers, member.program.glimpse)))
            self.tally = replace(self.tally, history=marks.at_start(plan.point.evaluate, points))

    @property
    def remaining_work(self) -> int:
        """Drifts still to evaluate, if step control stays idle."""
        steps = sum(self.nominal_steps[self.clock.measuring :]) - self.clock.steps
        return max(0, steps) * self.ensemble.walkers * self.ensemble.program.sampler.cost

    def next_segment(self) -> Segment | None:
        if self.failure is not None:
            return None
        if not (self.clock.measuring or self._steps_due()):
            self.clock = self.clock._replace(measuring=True, steps=0, time=0.0)
        if not (steps := self._steps_due()):
            return None
        now, heading, stride = self.clock, self.member.heading, self._stride(steps)
        skipped, misfit = divmod(now.steps - self._segment_start, self._interval)
        skipped = 0 if misfit else skipped
        seed = subseed(self.ensemble.seed, now.measuring, now.steps - skipped * self._interval)
        sampled = self._interval, stride, skipped
        if now.measuring:
            checking = self.member.checking
            return Segment(seed, steps, checking, self._stage, 0.0, *sampled, comparing=True)
        pace = heading / self.nominal_steps[0]
        progress = now.steps * pace + (0 if heading > 0 else 1 - pace)
        return Segment(seed, steps, False, Stage(progress), pace, *sampled)

    @property
    def is_snapshot_due(self) -> bool:
        step = self._next_snapshot
        if step is None or self.clock.steps < step or self.failure is not None:
            return False
        return step < self.nominal_steps[1] or not self._steps_due()

    def take_snapshot(self, population: Population, spool: Spool) -> None:
        arrays = population.snapshot(self.ensemble, self._stage)
        kept = {k: spool.keep(a) for k, a in arrays.items() if self.role == MAIN or k != "drift"}
        snapshot = Snapshot(self.member.t_therm + self.clock.time, kept)
        self.tally = replace(self.tally, snapshots=(*self.tally.snapshots, snapshot))

    @property
    def _next_snapshot(self) -> int | None:
        taken = len(self.tally.snapshots)
        is_left = self.clock.measuring and taken < len(self._snapshot_steps)
        return self._snapshot_steps[taken] if is_left else None

    @property
    def _stage(self) -> Stage:
        """During the measurement."""
        log_norm = self.tally.log_norm
        return Stage(float(self.member.heading >= 0), np.nan if log_norm is None else log_norm)

    def _stride(self, steps: int) -> int:
        if self.tally.history is None:
            return 0
        horizon = max(self.nominal_steps[self.clock.measuring], self.clock.steps + steps)
        columns = self.member.program.sampler.model.column_count
        return history.stride(marks.phase_of(self.clock), horizon / self._interval, columns)

    @property
    def _interval(self) -> int:
        return self.tally.sampling.interval

    def anchor(self, fetch: Callable[[Ensemble], Pieces]) -> Anchor:
        return self._anchor or Anchor(self.clock, self.tally, fetch(self.ensemble))

    def drop_anchor_before(self, segment: Segment, fetch: Callable[[Ensemble], Pieces]) -> None:
        """Keep the present state, if a longer run would take another segment from here."""
        is_whole = segment.steps == self._whole_segment(self.clock.steps)
        is_whole &= self.clock.steps + segment.steps <= self.nominal_steps[1]
        if self.clock.measuring and not (is_whole or self.plan.settings.snapshots):
            self._anchor = self.anchor(fetch)

    @property
    def _segment_start(self) -> int:
        """A snapshot cuts a segment in two, and the second part goes on with the same noise."""
        steps, start, longest = self.clock.steps, 0, self.member.program.longest_segment
        if self._next_snapshot is None or steps >= self.nominal_steps[1]:
            return steps
        while start + (length := self._whole_segment(start)) <= steps and length < longest:
            start += length
        return steps - (steps - start) % length

    def _whole_segment(self, start: int) -> int:
        """Measurement starts with short segments, which give the early epochs."""
        first, longest = self.member.program.first_epoch, self.member.program.longest_segment
        return min(longest, max(first, start)) if self.clock.measuring else longest

    def _steps_due(self) -> int:
        now = self.clock
        duration, nominal = self.durations[now.measuring], self.nominal_steps[now.measuring]
        if now.steps < nominal:
            end = self._segment_start + self._whole_segment(self._segment_start)
            return min(end, self._next_snapshot or nominal) - now.steps
        if now.time >= 0.98 * duration:
            return 0
        # Step control has slowed the walkers down: make the time up, within a limit.
        most = nominal * (2 if now.measuring else 8)
        missing = now.steps * (duration / max(now.time, duration / 2) - 1)
        return min(self._whole_segment(now.steps), math.ceil(missing), most - now.steps)

    def absorb(self, segment: Segment, harvest: Harvest) -> None:
        before, dt, walkers = self.clock, self.tally.dt, self.ensemble.walkers
        if not harvest.alive:
            reason = (
                f"All {walkers:,} walkers were lost to overflow or NaN at dt = {dt:g}. Use a "
                "smaller dt with step control on, check that exp(−S) decays along the real axis, "
                "and start away from poles."
            )
            self.failure = no_answer(reason, self.plan.setup.jump)
            return
        pace = float(harvest.sums[Averages].time.sum() / harvest.sums[Steps].steps)
        if self._runs_away(pace, harvest):
            self.failure = no_answer(RUNAWAY, self.plan.setup.jump)
            return
        self.clock = before._replace(
            steps=before.steps + segment.steps,
            time=before.time + pace * segment.steps * dt,
            best_pace=max(pace, before.best_pace),
        )
        self.tally = replace(self.tally, lost=walkers - harvest.alive)
        if (earlier := self.tally.history) is not None:
            found, clocks = harvest.sums[Marks], (before, self.clock)
            longer = marks.after_segment(earlier, found, segment, clocks, self._interval)
            self.tally = replace(self.tally, history=longer)
        if before.measuring:
            epoch = (before.steps // self.member.program.first_epoch).bit_length()
            sums = Totals(part for part in harvest.sums if self._keeps(type(part)))
            self.tally = replace(self.tally, sums=sums.continued(self.tally.sums, epoch))
        elif before.is_annealed:
            self.tally = replace(self.tally, log_norm=_log_norm(harvest.sums[Importance]))

    def _keeps(self, kind: type[Sums]) -> bool:
        if kind in (Marks, Fluctuations):
            return kind is Fluctuations and self.tally.history is not None
        return self.member.kept is None or kind in self.member.kept

    def _runs_away(self, pace: float, harvest: Harvest) -> bool:
        """Where the pilot came to rest, a large drift is only the way there."""
        is_slowing = pace < 0.1 * self.clock.best_pace
        if self.plan.setup.is_confined:
            return is_slowing and self.clock.measuring
        sizes = np.abs(harvest.glimpse.z)
        sizes = sizes[np.isfinite(sizes)]
        return is_slowing or bool(sizes.size and np.median(sizes) > 1e8 * self._start_size)

    @functools.cached_property
    def _start_size(self) -> float:
        start = self.plan.point.request.start
        if start is None:
            start = self.member.start(self.ensemble.seed, np.arange(8))
        return math.sqrt(self.tally.dt) + float(np.abs(start).max())


@np.errstate(all="ignore")
def _log_norm(weights: Importance) -> float | None:
    is_even = weights.effective_share >= max(_LEAST_SHARE, FEWEST_EFFECTIVE / weights.weighed)
    return float(weights.log_total - np.log(weights.weighed)) if is_even else None
