"""What a user asked for, checked: everything about a run but its parameters' values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import jax
import numpy as np

from cljax.analysis.checks.check import FEWEST_BATCHES
from cljax.common.inputs import Params, step_count
from cljax.common.settings import Settings, is_auto
from cljax.ensemble import hosts
from cljax.ensemble.accumulators.accumulator import Accumulator
from cljax.ensemble.devices import Devices
from cljax.ensemble.noise import seed_of
from cljax.ensemble.program import power_of_two
from cljax.errors import InputError
from cljax.records.contour import Contour
from cljax.records.sums import BATCHES
from cljax.records.traits import SHELLS
from cljax.results.result import Result
from cljax.runner import starts
from cljax.samplers import SAMPLERS
from cljax.samplers.hybrid import FEW_COMPONENTS, Hybrid
from cljax.samplers.sampler import Sampler
from cljax.system.memory import check_memory
from cljax.theory.derivatives import forward_trace
from cljax.theory.factory import ModelFactory, ModelOrFactory
from cljax.theory.tracing import TracedModel, trace

MAX_COLUMNS = 10_000


@dataclass(frozen=True, eq=False)
class Request:
    """
    Attributes:
        reference: The model in double precision, for the probes.
        start: The user's, as positions that the walkers take in turn.
        points: How many points the request is for.
        scanned: The options that a scan varies, with their values here.
        accumulators: Those to run beside the usual ones.
        controlled: The samplers whose ensembles add up control variates.
        contour: What `sampler` and `reference` are deformed to, if anything.
        has_auto_kernel: The models hold a stand-in for the kernel, which each point fits.
        euclidean: That of the model, flattened.
    """

    name: str
    sampler: Sampler
    reference: TracedModel
    settings: Settings
    walkers: int
    seed: int
    devices: Devices
    start: np.ndarray | None = None
    points: int = 1
    scanned: Params = field(default_factory=dict)
    accumulators: tuple[Accumulator, ...] = ()
    controlled: tuple[Sampler, ...] = ()
    contour: Contour | None = None
    has_auto_kernel: bool = False
    euclidean: np.ndarray | None = None

    @classmethod
    def checked(
        cls, source: ModelOrFactory, params: Params, key: object, options: Mapping[str, Any]
    ) -> Self:
        """Needs `double_precision`. Nothing compiles yet."""
        settings = Settings.from_options(options)
        for duration in (settings.t_therm, settings.t_measure):
            step_count(duration or 0, settings.dt or math.inf)
        devices, seed = Devices.find(settings.device), seed_of(key)
        with jax.default_device(devices.members[0]):  # for the constants that the model builds
            model, params = ModelFactory(source).build(params)
            chosen = options.get("observables"), options.get("kernel")
            traced = reference = trace(model, params, *chosen)
            if settings.precision != "complex128":
                traced = trace(model, params, *chosen, settings.precision)
        if traced.column_count > MAX_COLUMNS:
            raise InputError(
                f"The observables have {traced.column_count:,} elements, beyond the limit of "
                f"{MAX_COLUMNS:,}. Average over the lattice inside the observable."
            )
        sampler = SAMPLERS[settings.method](traced, settings)
        if settings.second_boundary_term:
            _check_second_boundary_term(sampler, settings)
        start, walkers = options.get("start"), settings.walkers
        if isinstance(start, Result):
            walkers = walkers or start.settings.walkers
        walkers = walkers or max(BATCHES, power_of_two(traced.space.default_walkers))
        request = cls(model.name, sampler, reference, settings, walkers, seed, devices)
        has_auto_kernel = is_auto(options.get("kernel"))
        euclidean = None if model.euclidean is None else np.ravel(model.euclidean)
        request = replace(request, has_auto_kernel=has_auto_kernel, euclidean=euclidean)
        check_memory(f"{walkers:,} walkers", request.bytes_per_point, "Use fewer, for longer.")
        if start is None:
            return request
        start = starts.positions(start, traced.space, walkers)
        if not sampler.sampling.is_complex:
            starts.check_real(start, traced.space)
        return replace(request, start=start)

    @property
    def exact_sampler(self) -> Sampler:
        return Hybrid(self.sampler.model)

    @property
    def has_few_components(self) -> bool:
        """Then exact walkers jump between wells, and control variates cancel nearly all noise."""
        return self.reference.space.components <= FEW_COMPONENTS

    @property
    def has_companion(self) -> bool:
        return self.settings.checks and self.sampler.sampling.order is not None

    @property
    def is_watched(self) -> bool:
        """Whether other ensembles check the main one. With too few walkers, nothing passes."""
        return self.settings.checks and self.walkers >= FEWEST_BATCHES

    @property
    def has_euclidean_check(self) -> bool:
        return self.euclidean is not None and self.is_watched and self.sampler.sampling.is_complex

    @property
    def is_tuned(self) -> bool:
        """Whether scouts, and not a pilot, settle how the main ensemble steps."""
        return bool(self.sampler.untuned)

    @property
    def is_scouted(self) -> bool:
        return self.is_tuned or self.is_watched

    @property
    def witness_walkers(self) -> int:
        """Where walkers are cheap, enough to find a well that few reach, however small the run."""
        return max(self._affordable(2**12, 1024), self.walkers // 16)

    @property
    def companion_walkers(self) -> int:
        """A first-order bias grows less with the step, and takes more walkers to see."""
        share = 1 if self.sampler.sampling.order == 1 else 4
        return max(self.walkers // share, min(self.walkers, BATCHES))

    @property
    def pilot_walkers(self) -> int:
        return max(8, min(256, 2**14 // self.reference.space.components))

    @property
    def scout_walkers(self) -> int:
        return self._affordable(2**13, 1024)

    @property
    def dispersed_walkers(self) -> int:
        return self._affordable(2**12, 256)

    def _affordable(self, budget: int, most: int) -> int:
        return max(FEWEST_BATCHES, min(most, power_of_two(budget // self.reference.heft)))

    @property
    def bytes_per_point(self) -> int:
        """Host memory: three states of the walkers and those beside them, and the sums."""
        model = self.sampler.model
        walker = math.prod(model.space.shape) * model.dtype.itemsize
        walker += model.space.components * (4 if model.kernel is None else 16)
        return int(4.25 * walker * self.walkers) + 4 * self.bytes_per_record

    @property
    def bytes_per_record(self) -> int:
        return 2**17 + 56 * BATCHES * SHELLS * self.reference.column_count

    @property
    def wave_size(self) -> int:
        """How many points run side by side: enough to fill the devices, within 256 MB."""
        per_thread = 2**17 if self.devices.platform == "cpu" else 2**21
        components = self.walkers * self.reference.space.components
        filling = per_thread * self.devices.threads * hosts.count() // components
        return max(1, min(filling, 2**28 // self.bytes_per_point, self.points))


def _check_second_boundary_term(sampler: Sampler, settings: Settings) -> None:
    if not (settings.checks and sampler.sampling.is_complex):
        raise InputError("second_boundary_term needs a complex Langevin run with checks on.")
    model = sampler.model
    needed = [forward_trace(model.observables[name], 4) for name in model.differentiable]
    if not all([forward_trace(model.action, 2, of_gradient=True), *needed]):
        raise InputError(
            "second_boundary_term needs three derivatives of the action and four of the "
            "observables, and JAX cannot take them. Leave it off, or write custom_jvp rules."
        )
