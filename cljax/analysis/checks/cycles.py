"""Are the walkers on the integration cycle of the real manifold? Every identity holds on others."""

from collections.abc import Iterator

import numpy as np

from cljax.analysis import averages, jackknife
from cljax.analysis.checks.advice import remedies
from cljax.analysis.checks.check import Check
from cljax.analysis.estimate import FAILED, INCONCLUSIVE, Estimate, Finding
from cljax.records.record import Record

_SUSPECT, _REFUTED = 3.7, 6  # standard errors
_COARSEST = 3  # the error of the comparison over the run's own, if it is to vouch for that


class EuclideanPart(Check):
    def of_run(self, record: Record) -> Iterator[Finding]:
        if (compared := _against_euclidean(record)) is None:
            return
        estimate, gap = compared
        floor = record.rounding * np.abs(estimate.mean)
        if (pull := jackknife.significance(gap, floor, record.main.batches)) > _SUSPECT:
            reason = (
                "Exact sampling of the contour's Euclidean part finds other values there, so the "
                f"walkers follow another weight: {remedies(record, kernel=True)}."
            )
            yield Finding("euclidean", FAILED if pull > _REFUTED else INCONCLUSIVE, reason)


class ComplexKernel(Check):
    """A sharp witness withdraws this finding from each estimate that it confirms."""

    def of_run(self, record: Record) -> Iterator[Finding]:
        if record.setup.kernel != "complex" or is_vouched_for(record):
            return
        is_real_time = record.setup.terrain is not None and record.setup.terrain.decay == "level"
        advice = ["measure observables of the model's Euclidean part too"] * is_real_time
        reason = (
            "A complex kernel can move the walkers to another integration cycle, on which every "
            f"identity holds too, and nothing here rules that out: {remedies(record, *advice)}."
        )
        yield Finding("kernel", INCONCLUSIVE, reason)


def is_vouched_for(record: Record) -> bool:
    """Whether the Euclidean part would show another cycle."""
    if (compared := _against_euclidean(record)) is None:
        return False
    estimate, gap = compared
    # What vanishes by a symmetry does so on other cycles too.
    is_telling = np.abs(estimate.mean) > 20 * gap.error
    is_telling &= estimate.error > record.rounding * np.abs(estimate.mean)
    return bool(np.any(is_telling & (gap.error < _COARSEST * estimate.error)))


def _against_euclidean(record: Record) -> tuple[Estimate, Estimate] | None:
    """The run's values in the columns that have an exact one, and their differences from those."""
    values = record.setup.euclidean
    if values is None or not len(columns := np.flatnonzero(np.isfinite(values.euclidean_mean))):
        return None
    estimate, error = averages.mean(record.main, columns), values.euclidean_error[columns]
    exact = Estimate(values.euclidean_mean[columns], error.real, error.imag)
    return estimate, jackknife.gap(estimate, exact)
