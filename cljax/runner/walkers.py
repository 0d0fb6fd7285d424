"""One ensemble at one parameter point: where it starts, how far it runs, what it has summed."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from cljax.ensemble.noise import derive
from cljax.ensemble.program import INTERVAL, ROUND, Frame, Program
from cljax.ensemble.scheduler import Outcome, Segment
from cljax.errors import NumericalError
from cljax.records.record import ARRAYS
from cljax.samplers.langevin import Conditions, Walker
from cljax.settings import Params, step_count
from cljax.spaces.space import Flat

FIRST_EPOCH = INTERVAL * ROUND
RUNAWAY = (
    "The walkers run away: the drift does not hold them, so there is no stationary distribution "
    "to average over. Check that exp(−S) decays along the real axis. If it does, try a smaller "
    "dt, a kernel or reweighting."
)


@dataclass(frozen=True)
class Job:
    """What does not change while an ensemble runs.

    Attributes:
        start: The user's start, of shape (1 or walkers, *shape).
    """

    program: Program
    params: Params
    seed: int
    walkers: int
    start: np.ndarray | None
    imaginary_noise: float

    def conditions(self, dt: float) -> Conditions:
        real = np.finfo(self.program.model.dtype).dtype
        numbers = (np.asarray(number, real) for number in (dt, self.imaginary_noise))
        return Conditions(self.program.model.arguments(self.params), *numbers)

    def initial_walkers(self, dt: float) -> Walker:
        """Angles start all over the circle, other numbers within one step's noise of 0."""
        model, process = self.program.model, self.program.process
        space, shape = model.space, (self.walkers, *model.space.tangent_shape)
        position, noise = (np.random.default_rng(derive(self.seed, use)) for use in ("z", "kick"))
        if self.start is not None:
            z = np.resize(self.start, (self.walkers, *space.shape))
        elif not isinstance(space, Flat):
            z = np.broadcast_to(space.origin, (self.walkers, *space.shape))
        elif space.period is not None:
            z = position.uniform(-space.period / 2, space.period / 2, shape)
        else:
            z = position.normal(0, math.sqrt(dt), shape)
        kick = noise.standard_normal(shape, np.float32) * np.float32(math.sqrt(dt / 2))
        if model.kernel is not None:  # the first half-kick would need H, and decays anyway
            kick *= 0
        arrays = zip((z, kick), (model.dtype, process.kick_dtype), strict=True)
        return Walker(*(np.moveaxis(a, 0, -1).astype(dtype, order="C") for a, dtype in arrays))


@dataclass(frozen=True)
class Progress:
    """The state of an ensemble between two segments.

    Attributes:
        steps: Steps taken in this phase, thermalisation or measurement.
        clock: The Langevin time of an average walker in this phase.
        best_pace: The largest mean of h / dt that a segment has had.
    """

    walker: Walker
    measuring: bool = False
    steps: int = 0
    clock: float = 0.0
    best_pace: float = 0.0
    lost: int = 0
    sums: dict[str, np.ndarray] = field(default_factory=dict)


class Ensemble:
    """Thermalises, then measures. A `Task` for the scheduler.

    Segments start at step counts that do not depend on t_measure, and only the last ones are
    cut to fit it. `anchor` is the state before those: a run resumed or extended from there
    repeats the arithmetic of an undisturbed run, bit for bit.
    """

    def __init__(
        self,
        job: Job,
        dt: float,
        durations: tuple[float, float],
        frame: Frame,
        *,
        checking: bool,
        resume: Progress | None = None,
    ) -> None:
        self.job, self.dt, self.durations, self.frame = job, dt, durations, frame
        self.checking = checking and job.program.checks
        self.nominal_steps = [step_count(duration, dt) for duration in durations]
        self.progress = self.anchor = resume or Progress(job.initial_walkers(dt))
        self.failure: NumericalError | None = None
        self._at = job.conditions(dt)
        self._start_size = math.sqrt(dt) + (0 if job.start is None else np.abs(job.start).max())

    @property
    def remaining_work(self) -> int:
        """Walker-steps still to do, if step control stays idle."""
        steps = sum(self.nominal_steps[self.progress.measuring :]) - self.progress.steps
        return max(0, steps) * self.job.walkers

    def next_segment(self) -> Segment | None:
        if self.failure is not None:
            return None
        if not (self.progress.measuring or self._steps_due()):
            self.progress = self.anchor = replace(self.progress, measuring=True, steps=0, clock=0.0)
        if not (steps := self._steps_due()):
            return None
        now = self.progress
        seed = derive(self.job.seed, now.measuring, now.steps)
        checking = self.checking and now.measuring
        return Segment(self.job.program, now.walker, self._at, self.frame, seed, steps, checking)

    def _whole_segment(self) -> int:
        """Measurement starts with short segments, which give the early epochs."""
        longest = self.job.program.longest_segment
        return (
            min(longest, max(FIRST_EPOCH, self.progress.steps))
            if self.progress.measuring
            else longest
        )

    def _steps_due(self) -> int:
        now = self.progress
        duration, nominal = self.durations[now.measuring], self.nominal_steps[now.measuring]
        if now.steps < nominal:
            return min(self._whole_segment(), nominal - now.steps)
        if now.clock >= 0.98 * duration:
            return 0
        # Step control has slowed the walkers down: make the time up, within a limit.
        most = nominal * (2 if now.measuring else 8)
        missing = now.steps * (duration / max(now.clock, duration / 2) - 1)
        return min(self._whole_segment(), math.ceil(missing), most - now.steps)

    def absorb(self, segment: Segment, outcome: Outcome) -> None:
        before, sums = self.progress, dict(outcome.sums)
        alive = int(sums.pop("alive"))
        if not alive:
            self.failure = NumericalError(
                f"All {self.job.walkers:,} walkers were lost to overflow or NaN at dt = "
                f"{self.dt:g}. Use a smaller dt with step control on, check that exp(−S) decays "
                "along the real axis, and start away from poles."
            )
            return
        sums["steps"] = np.array(alive * segment.steps)
        pace = float(sums["time"].sum() / sums["steps"])
        if pace < 0.1 * before.best_pace or self._has_escaped(outcome.sample["z"]):
            self.failure = NumericalError(RUNAWAY)
            return
        is_whole = before is self.anchor and segment.steps == self._whole_segment()
        is_whole &= before.steps + segment.steps <= self.nominal_steps[1]
        self.progress = Progress(
            walker=outcome.walker,
            measuring=before.measuring,
            steps=before.steps + segment.steps,
            clock=before.clock + pace * segment.steps * self.dt,
            best_pace=max(pace, before.best_pace),
            lost=self.job.walkers - alive,
            sums=_merged(before, sums) if before.measuring else {},
        )
        if is_whole or not before.measuring:
            self.anchor = self.progress

    def _has_escaped(self, sample: np.ndarray) -> bool:
        size = np.abs(sample[np.isfinite(sample)])
        return bool(size.size and np.median(size) > 1e8 * max(self._start_size, self._unit))

    @property
    def _unit(self) -> float:
        space = self.job.program.model.space
        return (space.period or 0.0) if isinstance(space, Flat) else 1.0


def _merged(before: Progress, sums: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    if "shell_time" in sums:
        sums["excursion_time"] = sums["shell_time"].sum(axis=1)
    epoch = (before.steps // FIRST_EPOCH).bit_length()
    merged = {}
    with np.errstate(all="ignore"):
        for name, added in sums.items():
            earlier = before.sums.get(name)
            if "epoch" not in ARRAYS[name][0]:
                merged[name] = added if earlier is None else np.asarray(earlier + added)
                continue
            merged[name] = np.zeros((epoch + 1, *added.shape), added.dtype)
            if earlier is not None:
                merged[name][: len(earlier)] = earlier
            merged[name][epoch] += added
    return merged
