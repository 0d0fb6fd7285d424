"""What the witness, a small ensemble of the exact sampler, says of an estimate."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from cljax.analysis import averages, jackknife
from cljax.analysis.checks.cycles import is_vouched_for
from cljax.analysis.checks.elsewhere import misses_a_well
from cljax.analysis.checks.error_bar import is_concentrated
from cljax.analysis.checks.stationarity import is_stuck, is_unsettled
from cljax.analysis.checks.tails import power_in_observable, power_in_x
from cljax.analysis.estimate import FAILED, INCONCLUSIVE, Estimate, Finding
from cljax.records.record import WITNESS, Record, Tally

_SUSPECT, _REFUTED, _GLARING = 3.7, 5, 8  # standard errors; the last holds for a shaky one too
# What these checks find is not shown to shift a value that a sharp witness confirms.
_INDIRECT = ("seam", "holomorphy", "boundary_term", "dyson")
# The coarsest error of a bias, in the estimate's, that vouches for a complex kernel.
_SAME_CYCLE = 8
_BOUND = " It agrees with exact sampling to"


def notes(record: Record) -> list[str]:
    """Why there is no comparison with exact sampling, where one would be expected."""
    terrain = record.setup.terrain
    if record.setup.predates:
        return [f"This run predates these checks: {', '.join(record.setup.predates)}."]
    if terrain is None or not record.main.sampling.is_complex or averages.sighted(record):
        return []
    if WITNESS in record.ensembles:
        cause = "The sign problem blinds the witness: its average phase is in the noise"
    else:
        cause = "There is no witness, since exp(−S) cannot be sampled on the real manifold"
    if is_vouched_for(record):
        return [f"{cause}. Its Euclidean part can, and each variable there was compared."]
    return [f"{cause}. The other checks decide."]


class Witness:
    """Compares estimates with the witness of a record, if it has one that can see."""

    def __init__(self, record: Record) -> None:
        self.record, self.tally = record, averages.sighted(record)

    def compared(self, estimate: Estimate, of_tally: Callable[[Tally], Estimate]) -> Estimate:
        """`estimate` with its `bias`. `of_tally` gives the same quantity from an ensemble."""
        if self.tally is None or not np.isfinite((exact := of_tally(self.tally)).mean).all():
            return estimate
        phase = averages.phase(self.tally)
        with np.errstate(all="ignore"):
            # The errors that `exact` has if the estimate is true, which a noisy phase cannot skew.
            factors = (phase.samples / phase.mean).reshape(-1, *[1] * np.ndim(exact.mean))
            exact = jackknife.from_samples(exact.mean, (exact.samples - estimate.mean) * factors)
        return replace(estimate, bias=jackknife.gap(estimate, exact))

    def judged(self, estimate: Estimate, names: Iterable[str]) -> Estimate:
        """A `bias` of these observables fails the estimate, or else bounds what a tail can do."""
        findings = [f._replace(reason=f.reason.partition(_BOUND)[0]) for f in estimate.findings]
        if self.tally is not None and (bias := estimate.bias) is not None:
            floor = self.record.rounding * np.abs(estimate.mean)
            pull = jackknife.significance(bias, floor, self.tally.batches)
            is_sure = self._is_sound and all(map(self._can_measure, names))
            is_certain = self._is_sound and pull > (_REFUTED if is_sure else _GLARING)
            if pull > _SUSPECT:
                findings.insert(0, self._objection(is_certain=is_certain))
            elif is_sure:
                if np.all(bias.error < 4 * estimate.error):
                    findings = [
                        f._replace(verdict=INCONCLUSIVE) if f.check in _INDIRECT else f
                        for f in findings
                    ]
                if np.all(bias.error < _SAME_CYCLE * estimate.error):
                    findings = [f for f in findings if f.check != "kernel"]
                bound = f"{_BOUND} {np.max(np.abs(bias.mean) + 2 * bias.error):.1g}."
                findings = [
                    f._replace(reason=f.reason + bound * ("tail" in f.check)) for f in findings
                ]
        return replace(estimate, findings=tuple(dict.fromkeys(findings)))

    def _objection(self, *, is_certain: bool) -> Finding:
        is_langevin = self.record.main.sampling.is_complex
        remedy = "use cljax.reweight" if is_langevin else "use more walkers, and no start"
        if is_certain:
            reason = f"Exact sampling finds another value, so this one is off: {remedy}."
            return Finding("witness", FAILED, reason)
        reason = f"Exact sampling finds another value, though not beyond doubt: {remedy}."
        return Finding("witness", INCONCLUSIVE, reason)

    @functools.cached_property
    def _is_sound(self) -> bool:
        record, tally = self.record, self.record.ensembles[WITNESS]
        faults = (fault(record, tally) for fault in (is_stuck, is_unsettled, power_in_x))
        return not (misses_a_well(record) or any(faults))

    def _can_measure(self, name: str) -> bool:
        record, tally = self.record, self.record.ensembles[WITNESS]
        exact = averages.mean(tally, record.subject.columns(name))
        return not (is_concentrated(record, exact) or power_in_observable(record, tally, name))
