"""What is not holomorphic is right only while the walkers stay on the real axis."""

from collections.abc import Iterator

import numpy as np

from cljax.analysis.checks.advice import remedies
from cljax.analysis.checks.check import Check
from cljax.analysis.estimate import FAILED, INCONCLUSIVE, Estimate, Finding
from cljax.records.record import Record
from cljax.records.sums import Excursions


class Smoothness(Check):
    def of_estimate(self, record: Record, name: str, estimate: Estimate) -> Iterator[Finding]:
        if not record.main.sampling.is_complex:
            return
        traits, columns = record.setup.traits, record.subject.columns(name)
        if not traits.differentiable[columns].all():
            reason = (
                "JAX cannot take two forward derivatives of this observable, so its boundary term "
                f"and its holomorphy are unchecked: {remedies(record, 'give it a custom_jvp')}."
            )
            yield Finding("derivative", INCONCLUSIVE, reason)
        if traits.is_smooth(columns) or stays_real(record):
            return
        if traits.jumps_at_seam[columns].any():
            reason = (
                "This observable jumps where Re z wraps around, so its average misses an integral "
                f"along that seam: {remedies(record, 'use its projection if there is one')}."
            )
            yield Finding("seam", FAILED, reason)
        else:
            reason = (
                "This observable is not holomorphic, so its average over complex z is not its "
                f"average over real x: {remedies(record, 'avoid abs, conj, .real and jumps')}."
            )
            yield Finding("holomorphy", FAILED, reason)


def stays_real(record: Record) -> bool:
    """A real action that is written with complex terms leaves rounding in y."""
    if (sums := record.main.sums.get(Excursions)) is None:
        return False
    spread = np.sqrt(sums.excursion.sum() / sums.excursion_time.sum())
    return bool(spread <= 10 * record.rounding * record.setup.frame.cutoffs[0])
