"""An order of `solve`, as a point that can be planned and run like any other."""

import functools
from dataclasses import dataclass, replace
from typing import Self

from cljax.common.settings import Settings
from cljax.ensemble.noise import subseed
from cljax.records.contour import Contour
from cljax.records.record import Subject
from cljax.records.traits import Traits
from cljax.runner.point import Point
from cljax.runner.request import Request
from cljax.runner.solving.strategy import Order
from cljax.samplers.hybrid import Hybrid
from cljax.theory.deformation import deformed


@dataclass(frozen=True, eq=False)
class Attempt(Point):
    """
    Attributes:
        origin: The point as the user asked for it.
        labels: They set its random numbers apart. Without any, those are the same as in `run`.
    """

    origin: Point
    labels: tuple[object, ...]

    @classmethod
    def of(cls, origin: Point, order: Order, number: int) -> Self:
        build = _for_langevin if order.method == "langevin" else _for_exact_sampling
        request = replace(build(origin.request, order), walkers=order.walkers)
        attempt = cls(request, origin.params, origin, ("attempt", number) if number else ())
        contour = order.like.setup.contour if order.like else None
        return attempt if contour is None else attempt.on(contour)

    def on(self, contour: Contour) -> Self:
        request = self.request
        sampler = Hybrid(deformed(request.sampler.model.undeformed, contour))
        reference = deformed(request.reference.undeformed, contour)
        changed = replace(request, sampler=sampler, reference=reference, controlled=(sampler,))
        return replace(self, request=replace(changed, contour=contour))

    @functools.cached_property
    def seed(self) -> int:
        return subseed(self.origin.seed, *self.labels) if self.labels else self.origin.seed

    @functools.cached_property
    def subject(self) -> Subject:
        return self.origin.subject

    def probe(self) -> Traits:
        return self.origin.probe()


def _settings(asked: Settings, order: Order) -> Settings:
    settings = replace(asked, method=order.method, walkers=order.walkers, error=None, budget=None)
    if order.like is None:
        return settings
    earlier = order.like.settings
    dt = settings.dt if order.method == "langevin" else earlier.dt
    t_therm, t_measure = earlier.t_therm * order.patience, earlier.t_measure * order.stretch
    return replace(settings, dt=dt, t_therm=t_therm, t_measure=t_measure, snapshots=None)


def _for_langevin(request: Request, order: Order) -> Request:
    """With few components, exact sampling will gain far more from controls than this would.

    The witness then carries them, so that its program serves that attempt too.
    """
    is_brief = request.has_few_components and order.like is None
    controlled = request.exact_sampler if is_brief else request.sampler
    return replace(request, settings=_settings(request.settings, order), controlled=(controlled,))


def _for_exact_sampling(request: Request, order: Order) -> Request:
    """What the user chose for complex Langevin does not apply."""
    asked, start = request.settings, request.start
    if asked.method == "auto":
        kept = ("precision", "device", "piece", "checks", "snapshots")
        asked, start = Settings.from_options({name: getattr(asked, name) for name in kept}), None
    sampler = Hybrid(request.sampler.model.without_kernel())
    return replace(
        request,
        sampler=sampler,
        reference=request.reference.without_kernel(),
        settings=_settings(asked, order),
        start=start,
        has_auto_kernel=False,
        controlled=(sampler,),
    )
