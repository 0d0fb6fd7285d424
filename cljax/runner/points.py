"""A study is a model with settings; a point is that study at one set of parameters."""

import math
import platform
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np

import cljax
from cljax.ensemble import hosts
from cljax.ensemble.devices import Devices
from cljax.ensemble.noise import derive, point_seed, seed_of
from cljax.ensemble.program import Frame, Program, power_of_two
from cljax.ensemble.scheduler import drive
from cljax.errors import InputError
from cljax.records.record import BATCHES, COARSE_FACTOR, SHELLS, Record
from cljax.runner.walkers import Ensemble, Job, Progress
from cljax.settings import Params, Settings, check_memory, finite_array, step_count
from cljax.spaces.space import Flat, Links, component_count
from cljax.theory.factory import ModelFactory, ModelOrFactory
from cljax.theory.probes import check_gauge_invariance, evaluate, probe
from cljax.theory.tracing import TracedModel, trace

MAX_COLUMNS = 10_000
FLOW_POINTS = 24


@dataclass(frozen=True)
class Study:
    """Everything about a run but its parameters' values, checked. Needs `double_precision`.

    Attributes:
        reference: The model in double precision, for the probes.
        points: How many points will run side by side.
    """

    name: str
    model: TracedModel
    reference: TracedModel
    settings: Settings
    seed: int
    start: np.ndarray | None
    devices: Devices
    points: int

    @classmethod
    def prepare(
        cls,
        source: ModelOrFactory,
        params: Params,
        key: Any,
        options: Mapping[str, Any],
        points: int = 1,
    ) -> "Study":
        options = dict(options)
        observables, kernel, start = (
            options.pop(k, None) for k in ("observables", "kernel", "start")
        )
        settings, seed = Settings.from_options(options), seed_of(key)
        for duration in (settings.t_therm, settings.t_measure):
            step_count(duration or 0, settings.dt or math.inf)
        if not settings.is_langevin and (kernel is not None or settings.imaginary_noise):
            raise InputError(
                "Reweighting stays on the real axis: it takes no kernel or imaginary noise."
            )
        devices = Devices.find(settings.device)
        model, params = ModelFactory(source).build(params)
        traced = reference = trace(model, params, observables, kernel)
        if settings.precision != "complex128":
            traced = trace(model, params, observables, kernel, settings.precision)
        if traced.column_count > MAX_COLUMNS:
            raise InputError(
                f"The observables have {traced.column_count:,} elements, beyond the limit of "
                f"{MAX_COLUMNS:,}. Average over the lattice inside the observable."
            )
        if settings.walkers is None:
            components = 2**15 if isinstance(traced.space, Links) else 2**16
            walkers = max(BATCHES, power_of_two(components // component_count(traced.space)))
            settings = replace(settings, walkers=walkers)
        study = cls(model.name, traced, reference, settings, seed, None, devices, points)
        check_memory(f"{study.walkers:,} walkers", study.bytes_per_point, "Use fewer, for longer.")
        return study if start is None else replace(study, start=study._checked_start(start))

    @property
    def walkers(self) -> int:
        assert self.settings.walkers is not None
        return self.settings.walkers

    @property
    def bytes_per_point(self) -> int:
        """Host memory: three states of the walkers and their companions, and the sums."""
        model = self.model
        walker = math.prod(model.space.shape) * model.dtype.itemsize
        walker += component_count(model.space) * (4 if model.kernel is None else 16)
        return int(3.75 * walker * self.walkers) + 4 * self.bytes_per_record

    @property
    def bytes_per_record(self) -> int:
        return 2**16 + 32 * BATCHES * SHELLS * self.model.column_count

    @property
    def wave_size(self) -> int:
        """How many points run side by side: enough to fill the devices, within 256 MB."""
        per_thread = 2**16 if self.devices.platform == "cpu" else 2**21
        components = self.walkers * component_count(self.model.space)
        filling = per_thread * self.devices.threads * hosts.count() // components
        return max(1, min(filling, 2**28 // self.bytes_per_point))

    def _checked_start(self, given: Any) -> np.ndarray:
        start, space = finite_array("start", given), self.model.space
        if start.shape == () and isinstance(space, Flat):
            start = np.full(space.shape, start)
        if start.shape not in (space.shape, (self.walkers, *space.shape)):
            raise InputError(
                f"start has shape {start.shape}. Give one walker's shape, {space.shape}, or "
                f"every walker's, {(self.walkers, *space.shape)}."
            )
        start = start.reshape(-1, *space.shape)
        off_manifold = start.imag
        if isinstance(space, Links):
            off_manifold = start @ np.swapaxes(start, -1, -2).conj() - space.origin
        if not self.settings.is_langevin and np.abs(off_manifold).max() > 1e-9:
            raise InputError("Reweighting needs a real start, or on a group a unitary one.")
        return start


class Point:
    """The main ensemble, and a smaller companion at a coarser step that exposes step-size bias."""

    def __init__(self, study: Study, params: Params) -> None:
        self.study, self.params = study, params
        self.traits = probe(study.reference, params)
        settings = study.settings
        if settings.cooling and settings.is_langevin:
            check_gauge_invariance(study.reference, params)
        program = Program.build(
            study.model,
            settings,
            study.devices.platform,
            fourier_modes=self.traits.fourier is not None,
            points=study.points,
        )
        seed = point_seed(study.seed, params)
        self.job = Job(program, params, seed, study.walkers, study.start, settings.imaginary_noise)
        self.settings = settings
        self.ensembles: dict[str, Ensemble] = {}

    def launch(self, frame: Frame, resume: Mapping[str, Progress] | None = None) -> None:
        """Create the ensembles, once `settings` are resolved."""
        resolved: Any = self.settings
        dt, t_therm, t_measure = resolved.dt, resolved.t_therm, resolved.t_measure
        plans = {"main": (dt, self.job.walkers)}
        if self.job.program.checks and (order := self.job.program.process.order):
            # A first-order bias grows less with the step, and takes more walkers to see.
            share = 4 if order == 2 else 1
            walkers = max(self.job.walkers // share, min(self.job.walkers, BATCHES))
            plans["coarse"] = (COARSE_FACTOR[order] * dt, walkers)
        for role, (step, walkers) in plans.items():
            self.ensembles[role] = Ensemble(
                replace(self.job, seed=derive(self.job.seed, role, dt), walkers=walkers),
                step,
                (t_therm, t_measure),
                frame,
                checking=role == "main",
                resume=None if resume is None else resume[role],
            )

    def measured_rate(self) -> float:
        """Walker-steps per second, from a short measurement that fills the devices."""
        main, program = self.ensembles["main"], self.job.program
        job = replace(
            self.job, walkers=2 * program.block * program.rows * self.study.devices.threads
        )
        durations = (0, program.longest_segment * main.dt)
        trial = Ensemble(job, main.dt, durations, main.frame, checking=True)
        work, began = trial.remaining_work, time.perf_counter()
        drive([trial], self.study.devices)
        return work / (time.perf_counter() - began)

    def description(self, seconds: float = 0.0) -> Record:
        """The record without its sums: what identifies this run."""
        study, traits = self.study, self.traits
        arrays = {
            name: getattr(traits, name)
            for name in ("holomorphic", "jumps_at_seam", "jumps_inside", "fingerprint", "fourier")
        } | {"start": None if study.start is None else study.start.ravel()}
        if self.ensembles:
            arrays |= self.ensembles["main"].frame._asdict()
        kernel = "complex" if traits.complex_kernel else "real"
        return Record(
            model=study.name,
            params=self.params,
            seed=study.seed,
            settings=self.settings,
            shapes=study.model.shapes,
            period=study.model.space.period,
            on_group=isinstance(study.model.space, Links),
            order=self.job.program.process.order,
            kernel="none" if study.model.kernel is None else kernel,
            lost_walkers=0,
            device=str(study.devices),
            seconds=seconds,
            versions={
                "cljax": cljax.__version__,
                "jax": jax.__version__,
                "numpy": np.__version__,
                "python": platform.python_version(),
            },
            arrays={name: array for name, array in arrays.items() if array is not None},
        )

    def record(self, seconds: float) -> Record:
        """The finished run. Raises `NumericalError` if it has no answer."""
        main, coarse = self.ensembles["main"], self.ensembles.get("coarse")
        if main.failure is not None:
            raise main.failure
        described = self.description(seconds)
        arrays = {**described.arrays, **main.progress.sums}
        if coarse is not None and coarse.failure is None:
            sums = coarse.progress.sums
            with np.errstate(all="ignore"):
                arrays |= {f"coarse_{name}": sums[name].sum(axis=0) for name in ("weight", "value")}
            arrays |= {
                f"coarse_{name}": sums[name]
                for name in ("steps", "limited", "modes")
                if name in sums
            }
        if "density" in arrays and component_count(self.study.model.space) == 1:
            arrays["flow"] = self._flow(main.frame.window)
        return replace(described, lost_walkers=main.progress.lost, arrays=arrays)

    def _flow(self, window: Sequence[float]) -> np.ndarray:
        model = self.study.reference
        x, y = (np.linspace(window[i], window[i + 1], FLOW_POINTS) for i in (0, 2))
        grid = x[:, None] + 1j * y
        found = evaluate(model, self.params, grid.reshape(-1, *model.space.shape))
        with np.errstate(all="ignore"):
            return (-found.slope[:, 0] * found.kernel[:, 0]).reshape(grid.shape)
