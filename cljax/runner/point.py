"""A request at one set of parameters."""

import functools
import platform
from dataclasses import dataclass, field, replace

import jax
import numpy as np

import cljax
from cljax.common.inputs import Params
from cljax.common.settings import Settings
from cljax.ensemble import noise
from cljax.records import comparison
from cljax.records.dossier import Work
from cljax.records.kernel import FittedKernel
from cljax.records.record import Subject
from cljax.records.terrain import Annealing
from cljax.records.traits import Frame, Traits
from cljax.runner.request import Request
from cljax.samplers.sampler import Conditions
from cljax.theory.evaluation import Evaluator
from cljax.theory.identity import identify
from cljax.theory.probes import check_gauge_invariance, probe
from cljax.theory.tracing import KERNEL, TracedModel


@dataclass(frozen=True, eq=False)
class Point:
    """`kernel` is the one fitted here, in place of the stand-in that the request's models hold."""

    request: Request
    params: Params
    kernel: FittedKernel | None = field(default=None, kw_only=True)

    @functools.cached_property
    def seed(self) -> int:
        return noise.point_seed(self.request.seed, self.params)

    @property
    def coordinates(self) -> Params:
        """In a scan's grid."""
        return {**self.params, **self.request.scanned}

    @property
    def evaluate(self) -> Evaluator:
        return Evaluator(self.request.reference, self.params, self.request.devices.members[0])

    @property
    def evaluate_with_kernel(self) -> Evaluator:
        return replace(self.evaluate, model=self._with_kernel(self.request.reference))

    @functools.cached_property
    def subject(self) -> Subject:
        request, model = self.request, self.request.reference
        return Subject(
            model=request.name,
            params=self.params,
            seed=request.seed,
            shapes=model.shapes,
            period=model.space.period,
            excursion_limit=model.space.excursion_limit,
            versions={
                "cljax": cljax.__version__,
                "jax": jax.__version__,
                "numpy": np.__version__,
                "python": platform.python_version(),
            },
            identity=identify(self.evaluate, request.start),
            scanned=request.scanned,
            space=model.space.description if request.settings.snapshots else None,
        )

    def durations(self, work: Work) -> tuple[float, float]:
        """The t_measure of stored `work`, and the one that is asked for now."""
        return work.setup.duration_for(work.settings), work.setup.duration_for(
            self.request.settings
        )

    def is_as_long_as(self, work: Work) -> bool:
        return len(set(self.durations(work))) == 1

    def changes_from(self, subject: Subject, settings: Settings) -> list[str]:
        """What tells a stored run from this one, its length aside."""
        found = comparison.changed_subject(subject, self.subject)
        return found or comparison.changed_settings(settings, self.request.settings)

    def probe(self) -> Traits:
        """Refuse a model that the sampler cannot use here, and classify its observables."""
        traits, gauge = probe(self.evaluate), self.request.reference.space.gauge
        if gauge is not None and self.request.sampler.stabilisers:
            check_gauge_invariance(self.evaluate, gauge)
        return traits

    @property
    def blank_frame(self) -> Frame:
        model = self.request.reference
        return Frame.blank(model.space.components, model.column_count)

    def conditions(
        self, dt: float, drift_limit: float, annealing: Annealing | None = None
    ) -> Conditions:
        model = self._with_kernel(self.request.sampler.model)
        real = np.finfo(model.dtype).dtype
        numbers = np.array([dt, self.request.settings.imaginary_noise, drift_limit], real)
        tuning = (
            {} if annealing is None else {k: a.astype(real) for k, a in annealing.arrays().items()}
        )
        return Conditions(model.arguments(self.params), *numbers, tuning)  # type: ignore[call-arg]

    def positions(
        self, start: np.ndarray | None, seed: int, dt: float, indices: np.ndarray
    ) -> np.ndarray:
        """Shape (walkers, *shape): the rows of `start` in turn, or else the space's own start."""
        if start is not None:
            return start[indices % len(start)]
        space = self.request.reference.space
        draw = functools.partial(space.start, spread=dt**0.5)
        return noise.drawn_on_host(seed, indices, space.components, draw)

    def _with_kernel(self, model: TracedModel) -> TracedModel:
        if self.kernel is None:
            return model
        return replace(model, constants={**model.constants, KERNEL: self.kernel.kernel_factor})


def as_origin(positions: np.ndarray) -> list[np.ndarray]:
    """New walkers, in the form that `Ensemble.origin` gives."""
    return [positions.reshape(len(positions), -1).T]
