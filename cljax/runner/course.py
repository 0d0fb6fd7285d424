"""One ensemble's way through thermalisation and measurement."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cljax.common.inputs import step_count
from cljax.ensemble.accumulators.accumulator import INTERVAL, ROUND
from cljax.ensemble.noise import subseed
from cljax.ensemble.population import Harvest
from cljax.ensemble.slabs import Ensemble, Segment
from cljax.errors import NumericalError
from cljax.records.checkpoint import Clock, Pieces
from cljax.records.record import MAIN, Tally
from cljax.records.sums import Averages, Steps, Totals
from cljax.runner.plan import RUNAWAY, Plan, no_answer
from cljax.runner.point import as_origin

FIRST_EPOCH = INTERVAL * ROUND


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
        point, setup, (dt, walkers) = plan.point, plan.setup, plan.ensembles[role]
        self.durations = plan.settings.t_therm, plan.settings.t_measure
        self.nominal_steps = [step_count(duration, dt) for duration in self.durations]
        self.clock, self.tally = Clock(), Tally(point.request.sampler.sampling, dt, 0, Totals())
        if plan.checkpoint is not None:
            self.clock = plan.checkpoint.standings[role].clock
            self.tally = plan.checkpoint.record.ensembles[role]
        self.failure: NumericalError | None = None
        self._anchor: Anchor | None = None
        self.ensemble = Ensemble(
            program=point.program(setup.traits, setup.constants, None if role == MAIN else walkers),
            walkers=walkers,
            seed=subseed(point.seed, role, plan.settings.dt),
            at=point.conditions(dt, setup.constants.drift_limit),
            frame=setup.frame,
            origin=self._origin,
        )

    def _origin(self, indices: np.ndarray) -> Sequence[np.ndarray]:
        plan = self.plan
        if plan.checkpoint is not None:
            return [array[:, indices] for array in plan.checkpoint.standings[self.role].arrays]
        return as_origin(
            plan.point.positions(plan.start, self.ensemble.seed, self.tally.dt, indices)
        )

    @property
    def remaining_work(self) -> int:
        """Walker-steps still to do, if step control stays idle."""
        steps = sum(self.nominal_steps[self.clock.measuring :]) - self.clock.steps
        return max(0, steps) * self.ensemble.walkers

    def next_segment(self) -> Segment | None:
        if self.failure is not None:
            return None
        if not (self.clock.measuring or self._steps_due()):
            self.clock = Clock(measuring=True, best_pace=self.clock.best_pace)
        if not (steps := self._steps_due()):
            return None
        seed = subseed(self.ensemble.seed, self.clock.measuring, self.clock.steps)
        return Segment(seed, steps, checking=self.clock.measuring and self.role == MAIN)

    def anchor(self, fetch: Callable[[Ensemble], Pieces]) -> Anchor:
        return self._anchor or Anchor(self.clock, self.tally, fetch(self.ensemble))

    def drop_anchor_before(self, segment: Segment, fetch: Callable[[Ensemble], Pieces]) -> None:
        """Keep the present state, if a longer run would take another segment from here."""
        is_whole = segment.steps == self._whole_segment()
        is_whole &= self.clock.steps + segment.steps <= self.nominal_steps[1]
        if self.clock.measuring and not is_whole:
            self._anchor = self.anchor(fetch)

    def _whole_segment(self) -> int:
        """Measurement starts with short segments, which give the early epochs."""
        longest = self.ensemble.program.longest_segment
        return min(longest, max(FIRST_EPOCH, self.clock.steps)) if self.clock.measuring else longest

    def _steps_due(self) -> int:
        now = self.clock
        duration, nominal = self.durations[now.measuring], self.nominal_steps[now.measuring]
        if now.steps < nominal:
            return min(self._whole_segment(), nominal - now.steps)
        if now.time >= 0.98 * duration:
            return 0
        # Step control has slowed the walkers down: make the time up, within a limit.
        most = nominal * (2 if now.measuring else 8)
        missing = now.steps * (duration / max(now.time, duration / 2) - 1)
        return min(self._whole_segment(), math.ceil(missing), most - now.steps)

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
        self.clock = Clock(
            measuring=before.measuring,
            steps=before.steps + segment.steps,
            time=before.time + pace * segment.steps * dt,
            best_pace=max(pace, before.best_pace),
        )
        sums = self.tally.sums
        if before.measuring:
            sums = harvest.sums.continued(sums, epoch=(before.steps // FIRST_EPOCH).bit_length())
        self.tally = replace(self.tally, lost=walkers - harvest.alive, sums=sums)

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
        point, dt = self.plan.point, self.tally.dt
        start = point.request.start
        start = (
            point.positions(None, self.ensemble.seed, dt, np.arange(8)) if start is None else start
        )
        return math.sqrt(dt) + float(np.abs(start).max())
