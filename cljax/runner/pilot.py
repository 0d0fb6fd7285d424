"""A short run of a few walkers, which finds an action's scales before the real run.

The stiffness λ is the variance of the drift, which for a real action is ⟨S″⟩. The relaxation
time τ is the variance of x, which for a Gaussian is exact. Defaults are multiples of 1/λ and τ,
so they follow any rescaling of z.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from cljax.ensemble.noise import derive
from cljax.ensemble.program import SAMPLE, Frame
from cljax.ensemble.scheduler import Outcome, Segment
from cljax.errors import NumericalError
from cljax.records.record import SHELLS
from cljax.runner.walkers import RUNAWAY, Job
from cljax.settings import Settings
from cljax.spaces.space import Flat, Links, Space, component_count
from cljax.theory.tracing import TracedModel

_FIRST_STEP, _STEPS, _ROUNDS = 0.01, 128, 40
_LARGEST_STEP = 1e30
_STEP_TIMES_STIFFNESS = 0.15
_LONGEST_RELAXATION = 50  # in units of 1/λ; this bounds the cost of a default run

# dt λ for 4,096 walkers, by the integrator's order. It keeps the bias below the error bar.
_DEFAULT_STEP = {2: 0.05, 1: 0.005}
_METROPOLIS_STEP = 0.3
_THERMALISATION, _MEASUREMENT = 15, 50  # in units of τ
_ROUND_NUMBERS = np.array([1, 1.25, 1.6, 2, 2.5, 3.2, 4, 5, 6.4, 8])
_NO_FRAME = Frame(np.ones(SHELLS), np.array([0.0, 1, 0, 1]))


@dataclass(frozen=True)
class Scales:
    stiffness: float
    relaxation: float
    frame: Frame
    is_expanding: bool  # the drift still pushes nearly every walker outwards


class Pilot:
    """Adapts its step to the stiffness that it finds, until that settles. A scheduler `Task`."""

    def __init__(self, job: Job) -> None:
        walkers = max(8, min(SAMPLE, 2**14 // component_count(job.program.model.space)))
        self.job = replace(job, seed=derive(job.seed, "pilot"), walkers=walkers)
        self.history: list[Scales] = []
        self.settled = False
        self._dt, self._rounds, self._calm_time = _FIRST_STEP, 0, 0.0
        self._growth = 16  # of the step, from one round to the next
        self._walker = self.job.initial_walkers(self._dt)

    def next_segment(self) -> Segment | None:
        if self.settled or self._rounds == _ROUNDS:
            return None
        job, steps = self.job, min(_STEPS, self.job.program.longest_segment)
        seed, at = derive(job.seed, self._rounds), job.conditions(self._dt)
        return Segment(job.program, self._walker, at, _NO_FRAME, seed, steps, checking=False)

    def absorb(self, segment: Segment, outcome: Outcome) -> None:
        self._rounds += 1
        alive, dt = int(outcome.sums["alive"]), self._dt
        scales = _measure(self.job.program.model, outcome.sample, dt)
        wanted = 0.0 if scales is None else _STEP_TIMES_STIFFNESS / scales.stiffness
        if scales is None or 2 * alive < self.job.walkers or wanted < dt / 8:
            # A step far too large has thrown walkers where they do not belong, or the user's
            # start is far out: begin again, from the default start.
            self.job = replace(self.job, start=None)
            self._dt, self._growth = max(dt / 64, 1 / _LARGEST_STEP), 2
            self._walker, self._calm_time = self.job.initial_walkers(self._dt), 0.0
            return
        self.history.append(scales)
        self._dt = min(wanted, self._growth * dt, _LARGEST_STEP)
        self._walker = outcome.walker._replace(kick=np.zeros_like(outcome.walker.kick))
        pace = outcome.sums["time"].sum() / (alive * segment.steps)
        is_calm = 0.5 < wanted / dt < 2 and pace > 0.5 and not scales.is_expanding
        self._calm_time = self._calm_time + segment.steps * dt if is_calm else 0.0
        self.settled = self._calm_time > 5 * scales.relaxation

    def resolve(self, settings: Settings) -> tuple[Settings, Frame]:
        """`settings` with dt and the durations filled in, and where the checks should look."""
        if None not in (settings.dt, settings.t_therm, settings.t_measure):
            return settings, self.history[-1].frame if self.history else _NO_FRAME
        if not self.history:
            raise NumericalError(
                "Walkers are lost to overflow or NaN at any step size. Start away from poles, "
                "and check that the drift is finite on the real axis."
            )
        scales = self.history[-1]
        if not self.settled and (scales.is_expanding or scales.relaxation > _LARGEST_STEP):
            raise NumericalError(RUNAWAY)
        order = self.job.program.process.order
        step = _METROPOLIS_STEP
        if order is not None:  # the error bar falls as 1/√walkers, and the bias must follow
            assert settings.walkers is not None
            step = _DEFAULT_STEP[order] * min(1, 4096 / settings.walkers) ** (0.5 / order)
            space, is_euler = self.job.program.model.space, settings.integrator == "euler"
            if isinstance(space, Links):
                # The first-order term is small on one link. Links that share a loop move it
                # together, which makes it stiffer than any one drift shows.
                step *= (1 if is_euler else 4) / min(math.prod(space.links), 8)
        if settings.second_boundary_term:  # B₂ comes from far out, where the drift is large
            step /= 4
        defaults = {
            "dt": min(_rounded(step / scales.stiffness), settings.t_measure or math.inf),
            "t_therm": _rounded(_THERMALISATION * scales.relaxation),
            "t_measure": _rounded(_MEASUREMENT * scales.relaxation),
        }
        missing = {name: v for name, v in defaults.items() if getattr(settings, name) is None}
        return replace(settings, **missing), scales.frame  # type: ignore[arg-type]


def _rounded(number: float) -> float:
    """The nearest round number, so that a default reads well and survives rounding."""
    exponent = math.floor(math.log10(number) + 0.05)
    nearest = np.abs(np.log(_ROUND_NUMBERS * 10.0**exponent / number)).argmin()
    return float(f"{_ROUND_NUMBERS[nearest]}e{exponent}")


def _variance(values: np.ndarray) -> float:
    """The variance of a Gaussian with the same 90% range, for rows of (components, walkers)."""
    deviations = values - np.median(values.real, axis=1, keepdims=True)
    deviations -= 1j * np.median(values.imag, axis=1, keepdims=True)
    # Few walkers cannot tell components apart, so then all are pooled.
    spreads = np.quantile(np.abs(deviations), 0.9, axis=1 if values.shape[1] >= 64 else None)
    return float(np.max(spreads) ** 2 / 2.7)


def _measure(model: TracedModel, sample: dict[str, np.ndarray], dt: float) -> Scales | None:
    space = model.space
    z, drift = (sample[k].reshape(-1, sample[k].shape[-1]).astype(complex) for k in ("z", "drift"))
    alive = (np.abs(z).max(axis=0) < 1e100) & np.isfinite(drift).all(axis=0)
    noise_scale = float(np.median(sample["noise_scale"][alive])) if alive.any() else 0.0
    if not 0 < noise_scale < math.inf:
        return None
    z, drift = z[:, alive], drift[:, alive]
    if isinstance(space, Links):
        # The inverse of the slowest rate of free diffusion, the fundamental Casimir.
        relaxation = space.group.n / (2 * (space.group.n**2 - 1))
    else:
        relaxation = _spread(space, z) / noise_scale
    relaxation = max(relaxation, dt)
    stiffness = max(_variance(drift), 1 / relaxation)
    is_expanding = model.kernel is None and _is_expanding(space, z, drift)
    if is_expanding:  # then the variance of the drift says how far walkers are, and not how stiff
        stiffness = math.sqrt(stiffness / relaxation)
    relaxation = min(relaxation, _LONGEST_RELAXATION / stiffness)
    return Scales(stiffness, relaxation, _frame(space, z), is_expanding)


def _is_expanding(space: Space, z: np.ndarray, drift: np.ndarray) -> bool:
    if isinstance(space, Links) or space.period is not None:
        return False
    outwards = z - np.median(z.real, axis=1, keepdims=True)
    return bool(np.mean(np.sum(outwards.conj() * drift, axis=0).real > 0) > 0.8)


def _spread(space: Flat, z: np.ndarray) -> float:
    """The variance of a component or of the uniform mode, which is often a field's slowest."""
    if space.period is None:
        return max(_variance(z), _variance(z.sum(axis=0, keepdims=True)) / len(z))
    radius = space.period / (2 * np.pi)
    centre = np.angle(np.exp(1j * z.real / radius).mean(axis=1, keepdims=True))
    angles = (z.real / radius - centre + np.pi) % (2 * np.pi) - np.pi
    return radius**2 * min(1, _variance(angles.astype(complex)))


def _frame(space: Space, z: np.ndarray) -> Frame:
    ladder = np.append(2 ** ((np.arange(SHELLS - 1) - 3) / 3), np.inf)
    if isinstance(space, Links):
        return _NO_FRAME._replace(cutoffs=0.3 * ladder)
    x_low, x_high = np.quantile(z[0].real, [0.02, 0.98])
    y_low, y_high = np.quantile(z[0].imag, [0.02, 0.98])
    margin = 0.5 * (x_high - x_low) or 1.0
    x_low, x_high = x_low - margin, x_high + margin
    least = 0.05 * margin
    if space.period is not None:
        x_low, x_high, least = -space.period / 2, space.period / 2, space.period / (2 * np.pi)
    unit = max(np.quantile(np.abs(z.imag).max(axis=0), 0.9), least)
    margin = max(0.75 * (y_high - y_low), 0.05 * (x_high - x_low))
    return Frame(unit * ladder, np.array([x_low, x_high, y_low - margin, y_high + margin]))
