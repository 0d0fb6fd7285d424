"""Step-size bias, from a companion ensemble at a coarser step.

If the bias is c·dtᵖ, the companion at m·dt differs from the main ensemble by (mᵖ − 1) times
that bias. A small companion thus measures the bias to a fraction of the main error bar.
"""

from collections.abc import Iterator

import numpy as np

from cljax.analysis import jackknife
from cljax.analysis.checks.check import Check
from cljax.analysis.estimate import FAILED, INCONCLUSIVE, Estimate, Finding, in_errors
from cljax.records.record import COMPANION, Record

_OFTEN_LIMITED = 0.01  # from this share of shortened steps on, the integrator loses its order
_LARGEST_BIAS = 0.8  # in error bars; the rest is a margin for the noise of the estimate


class StepSize(Check):
    def of_run(self, record: Record) -> Iterator[Finding]:
        if record.main.sampling.order is None or not record.settings.checks:
            return
        if (share := record.main.limited_share) > _OFTEN_LIMITED:
            reason = (
                f"Step control shortened {share:.0%} of the steps, so the integrator has lost its "
                "order and its bias cannot be judged: use a smaller dt."
            )
            yield Finding("step_control", INCONCLUSIVE, reason)
        elif not has_companion(record):
            reason = (
                "A run at a coarser step was too unstable to measure the step-size bias, which may "
                "therefore exceed the error bar: use a smaller dt, or cljax.extrapolate."
            )
            yield Finding("step_size", INCONCLUSIVE, reason)

    def of_estimate(self, record: Record, name: str, estimate: Estimate) -> Iterator[Finding]:
        return excessive_bias(record, estimate)


def has_companion(record: Record) -> bool:
    """Where step control acts often, the companion's bias follows no law, and can even vanish."""
    companion = record.ensembles.get(COMPANION)
    if companion is None or companion.unsolved_share > _OFTEN_LIMITED / 10:
        return False
    return companion.limited_share <= _OFTEN_LIMITED


def bias(record: Record, fine: Estimate, coarse: Estimate) -> Estimate:
    main, companion = record.main, record.ensembles[COMPANION]
    gain = (companion.dt / main.dt) ** (main.sampling.order or 1) - 1
    gap = jackknife.gap(coarse, fine)
    with np.errstate(all="ignore"):
        return Estimate(gap.mean / gain, gap.err_re / gain, gap.err_im / gain)


def excessive_bias(record: Record, estimate: Estimate) -> Iterator[Finding]:
    if (found := estimate.step_bias) is None:
        return
    floor = record.rounding * np.abs(estimate.mean)
    if np.all((size := in_errors(found.mean, estimate, floor)) <= _LARGEST_BIAS):
        return
    remedy = "use a smaller dt, or cljax.extrapolate"
    if np.max(in_errors(found.mean, found, floor)) > 4:
        reason = (
            f"A run at a coarser step puts the step-size bias at about {np.max(size):.1f} error "
            f"bars, so the error bar understates the error: {remedy}."
        )
        is_lawful = record.ensembles[COMPANION].limited_share < _OFTEN_LIMITED / 10
        yield Finding(
            "step_size", FAILED if np.max(size) > 3 and is_lawful else INCONCLUSIVE, reason
        )
    else:
        reason = (
            "A run at a coarser step is too noisy to show that the step-size bias is within the "
            f"error bar, so that may understate the error: {remedy}."
        )
        yield Finding("step_size", INCONCLUSIVE, reason)
