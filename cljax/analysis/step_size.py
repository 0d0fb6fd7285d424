"""Step-size bias, from a companion ensemble at a coarser step.

If the bias is c·dtᵖ, the companion at m·dt differs from the main ensemble by (mᵖ − 1) times
that bias. A small companion thus measures the bias to a fraction of the main error bar.
"""

from typing import Any

import numpy as np

from cljax.analysis.estimate import FAILED, INCONCLUSIVE, Estimate, Finding, in_errors
from cljax.records.record import COARSE_FACTOR, Record

OFTEN_LIMITED = 0.01  # from this share of shortened steps on, the integrator loses its order
_LARGEST_BIAS = 0.8  # in error bars; the rest is a margin for the noise of the estimate


def limited_share(record: Record, prefix: str = "") -> float:
    return float(record.arrays[f"{prefix}limited"] / record.arrays[f"{prefix}steps"])


def has_companion(record: Record) -> bool:
    """Where step control acts often, the companion's bias follows no law, and can even vanish."""
    return "coarse_value" in record.arrays and limited_share(record, "coarse_") <= OFTEN_LIMITED


def bias(record: Record, fine: Estimate, coarse: Estimate) -> Estimate:
    assert record.order is not None
    gain = COARSE_FACTOR[record.order] ** record.order - 1
    with np.errstate(all="ignore"):
        return Estimate(
            (coarse.mean - fine.mean) / gain,
            np.hypot(coarse.err_re, fine.err_re) / gain,
            np.hypot(coarse.err_im, fine.err_im) / gain,
        )


def findings(record: Record, fine: Estimate, found: Estimate, floor: Any) -> list[Finding]:
    size = in_errors(found.mean, fine, floor)
    if np.all(size <= _LARGEST_BIAS):
        return []
    remedy = "use a smaller dt, or cljax.extrapolate"
    if np.max(in_errors(found.mean, found, floor)) > 4:
        reason = (
            f"A run at a coarser step puts the step-size bias at about {np.max(size):.1f} error "
            f"bars, so the error bar understates the error: {remedy}."
        )
        is_clear = np.max(size) > 3 and limited_share(record, "coarse_") < OFTEN_LIMITED / 10
        return [Finding("step_size", FAILED if is_clear else INCONCLUSIVE, reason)]
    reason = (
        "A run at a coarser step is too noisy to show that the step-size bias is within the "
        f"error bar, so that may understate the error: {remedy}."
    )
    return [Finding("step_size", INCONCLUSIVE, reason)]


def run_findings(record: Record) -> list[Finding]:
    if (share := limited_share(record)) > OFTEN_LIMITED:
        reason = (
            f"Step control shortened {share:.0%} of the steps, so the integrator has lost its "
            "order and its bias cannot be judged: use a smaller dt."
        )
        return [Finding("step_control", INCONCLUSIVE, reason)]
    if not has_companion(record):
        reason = (
            "A run at a coarser step was too unstable to measure the step-size bias, which may "
            "therefore exceed the error bar: use a smaller dt, or cljax.extrapolate."
        )
        return [Finding("step_size", INCONCLUSIVE, reason)]
    return []
