"""What to try next. That depends on the dossier alone, so a resumed `solve` takes the same way."""

import math
from typing import NamedTuple

import numpy as np

from cljax.analysis import averages
from cljax.analysis.checks import CHECKS
from cljax.analysis.jury import Jury, Offer
from cljax.records.dossier import Dossier
from cljax.records.record import Record
from cljax.records.sums import Importance
from cljax.runner.request import Request

_ROUGH = 0.0025  # an error beyond this, in units of the observable's size or spread, is worth work
_GOOD_PHASE, _POOR_PHASE = 0.8, 0.5
_BUDGET = 4e9  # walker-steps of one component; a sixteenth of it if no error is asked for
_TRAJECTORY = 8  # roughly, its cost in Langevin steps
_AGAINST_NOISE = 5  # the growth of a run whose error bar is in doubt
_MOST_COMPONENTS = 2**24  # of all walkers; beyond that, a run grows longer and not wider


class Order(NamedTuple):
    """One attempt.

    Attributes:
        like: The smaller run that it repeats, with `stretch` times the measurement and
            `patience` times the annealing.
        growth_needed: Over that run, to reach the error that was asked for.
    """

    method: str
    walkers: int
    like: Record | None = None
    stretch: float = 1.0
    patience: float = 1.0
    growth_needed: float = 1.0


def next_order(request: Request, dossier: Dossier) -> Order | None:
    asked, is_few = dossier.settings, request.has_few_components
    is_forced = asked.method == "contour"
    if not (is_forced or dossier.has_tried("langevin")):
        return Order("langevin", request.walkers)
    on_real_manifold = Order("reweight", max(request.walkers, request.witness_walkers))
    if not dossier.attempts:
        return None if dossier.has_tried("reweight") else on_real_manifold
    if not (asked.checks or is_forced):
        return None
    jury = Jury(dossier, CHECKS)
    wanting = [name for name in dossier.subject.shapes if _shortfall(jury, name) > 1]
    if not dossier.has_tried("reweight") and _decays(dossier.attempts[0]) and (wanting or is_few):
        return on_real_manifold
    if not dossier.has_tried("contour") and (real := dossier.by("reweight")) and _decays(real[0]):
        phase = abs(averages.phase(real[0].main).mean)
        is_promising = phase < (_GOOD_PHASE if wanting else _POOR_PHASE)
        if is_forced or (is_promising and real[0].setup.is_flat):
            return on_real_manifold._replace(method="contour")
    return _repeat(request, jury, wanting)


def budget(request: Request, dossier: Dossier) -> float:
    if dossier.settings.budget is not None:
        return dossier.settings.budget
    usual = _BUDGET / request.reference.space.components
    if dossier.settings.error is None:
        return usual / 16
    return max(usual, 32 * dossier.attempts[0].settings.steps)


def steps_after(record: Record, growth: float, request: Request) -> float:
    """An automatic Langevin step shrinks with the error bar."""
    order = record.main.sampling.order
    finer = growth ** (0.5 / order) if order and not request.settings.dt else 1
    return record.settings.steps * growth * finer


def _decays(record: Record) -> bool:
    return record.setup.terrain is None or record.setup.terrain.decay == "decays"


def _shortfall(jury: Jury, name: str, offer: Offer | None = None) -> float:
    """The error over the one that would do. Infinite if the estimate has not passed."""
    offer = offer or jury.chosen(name)
    if not offer.has_passed:
        return math.inf
    spread = np.asarray(offer.record.setup.frame.unit_value)[offer.record.subject.columns(name)]
    wanted = jury.dossier.settings.error or _ROUGH * np.max([abs(offer.estimate.mean), spread])
    return offer.estimate.largest_error / wanted


def _repeat(request: Request, jury: Jury, wanting: list[str]) -> Order | None:
    """A larger run of the method that would serve some observable soonest, within the budget."""
    dossier, growths = jury.dossier, dict[str, float]()

    def cost(option: tuple[str, float]) -> float:
        record = dossier.by(option[0])[-1]
        price = 1 if record.main.sampling.is_complex else _TRAJECTORY
        return price * steps_after(record, option[1], request)

    for name in wanting:
        if options := _ways_to_grow(jury, name):
            method, growth = min(options, key=cost)
            growths[method] = max(growth, growths.get(method, 0))
    left = budget(request, dossier) - dossier.repeated_steps
    for method, needed in sorted(growths.items(), key=cost):
        record = dossier.by(method)[-1]
        # Errors can fall faster than by the root of the size, so a long way is taken in stages.
        at_once = 8 if len(dossier.by(method)) == 1 else 64
        growth = max(2, needed) if needed <= at_once else min(16, 1.5 * needed**0.5)
        while steps_after(record, growth, request) > left and growth >= 1.5:
            growth *= 0.95
        if growth >= 1.5:
            return _grown(request, record, growth)._replace(growth_needed=needed)
    return None


def _ways_to_grow(jury: Jury, name: str) -> list[tuple[str, float]]:
    """Methods, each with the factor on its size that would do. Noise alone may keep one back."""
    dossier, chosen = jury.dossier, jury.chosen(name)
    is_forced = dossier.settings.method == "contour"
    offers = [
        offer
        for offer in ([chosen] if is_forced else jury.offers(name))
        if offer.record.settings == dossier.by(method := offer.record.settings.method)[-1].settings
        and not dossier.was_set_back(method)
    ]
    found = [(o, 1.3 * _shortfall(jury, name, o) ** 2) for o in offers if o.has_passed]
    if found and not chosen.has_passed:  # methods disagree
        return []
    noisy = [offer for offer in offers if offer.checks == {"error"}]
    for offer in sorted(noisy, key=lambda offer: -offer.phase)[:1]:
        if not found or offer.estimate.largest_error < chosen.estimate.largest_error:
            found.append((offer, _AGAINST_NOISE))
    return [(offer.record.settings.method, min(growth, 1e30)) for offer, growth in found]


def _grown(request: Request, record: Record, growth: float) -> Order:
    """Where annealing left the weights uneven, part of the growth goes into that."""
    settings, weights = record.settings, record.main.sums.get(Importance)
    patience = min(4, growth) if weights and not weights.effective_share > 0.5 else 1
    duration = settings.t_therm + settings.t_measure
    growth *= duration / (duration + (patience - 1) * settings.t_therm)
    before = settings.walkers
    most = max(before, _MOST_COMPONENTS // request.reference.space.components)
    walkers = min(most, int(before * growth))
    stretch = before * growth / walkers if walkers == most else 1.0
    return Order(record.settings.method, walkers, record, stretch, patience)
