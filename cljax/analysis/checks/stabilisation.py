"""Dynamic stabilisation changes the process, and so the values, unless it is too weak to.

A force that changes O at the rate r shifts its mean by about r τ. Summing |r| lets nothing cancel.
"""

from collections.abc import Iterator

import numpy as np

from cljax.analysis.checks.advice import remedies
from cljax.analysis.checks.check import Check
from cljax.analysis.estimate import INCONCLUSIVE, Estimate, Finding
from cljax.common.defaults import MEASUREMENT
from cljax.records.record import Record
from cljax.records.sums import Drag

_LARGEST_SHIFT = 0.5  # in error bars


class Stabilisation(Check):
    def of_estimate(self, record: Record, name: str, estimate: Estimate) -> Iterator[Finding]:
        if not (record.settings.stabilisation and record.main.sampling.is_complex):
            return
        remedy = remedies(record, "lower stabilisation")
        if (sums := record.main.sums.get(Drag)) is None:
            reason = f"The effect of dynamic stabilisation on it was not measured: {remedy}."
            yield Finding("stabilisation", INCONCLUSIVE, reason)
            return
        own = 0 if estimate.tau_int is None else estimate.tau_int
        tau = 2 * np.fmax(own, record.setup.default_t_measure / MEASUREMENT)
        shift = tau * sums.drag[record.subject.columns(name)] / sums.drag_time
        if not np.all(shift <= _LARGEST_SHIFT * estimate.error + record.rounding):
            reason = (
                f"Dynamic stabilisation changes the process, and may shift this value by up to "
                f"{np.max(shift):.1g}: {remedy}."
            )
            yield Finding("stabilisation", INCONCLUSIVE, reason)
