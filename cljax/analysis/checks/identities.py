"""Boundary terms and Schwinger–Dyson residuals must vanish."""

import numpy as np

from cljax.analysis import jackknife
from cljax.analysis.checks.advice import remedies
from cljax.analysis.checks.check import FEWEST_BATCHES, Check
from cljax.analysis.estimate import FAILED, Estimate, Finding
from cljax.records.record import Record
from cljax.records.sums import Identities

_SIGNIFICANT = 5  # standard errors


class Identity(Check):
    reads = (Identities,)

    def of_estimate(self, record: Record, name: str, estimate: Estimate) -> list[Finding]:
        return [] if record.main.batches < FEWEST_BATCHES else violations(record, estimate)


def violations(record: Record, estimate: Estimate) -> list[Finding]:
    """The first of the estimate's residuals that differs from zero."""
    dt = record.settings.dt
    identities = [
        ("boundary_term", "The boundary term", estimate.boundary_term, 1 / dt),
        ("dyson", "The Schwinger–Dyson residual", estimate.dyson_residual, dt**-0.5),
    ]
    for check, label, residual, rate in identities:
        floor = record.rounding * np.abs(estimate.mean) * rate
        if (
            residual is not None
            and (pull := jackknife.significance(residual, floor)) > _SIGNIFICANT
        ):
            reason = (
                f"{label} is {min(pull, 1e6):.0f} standard errors from zero, so the walkers do not "
                f"follow exp(−S): {remedies(record, 'use a smaller dt and a longer t_therm')}."
            )
            return [Finding(check, FAILED, reason)]
    return []
