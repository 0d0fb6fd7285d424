"""Are the walkers on the integration cycle of the real manifold? Every identity holds on others."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cljax.analysis import averages, jackknife
from cljax.analysis.checks.advice import remedies
from cljax.analysis.checks.check import Check
from cljax.analysis.checks.smoothness import stays_real
from cljax.analysis.estimate import FAILED, INCONCLUSIVE, Estimate, Finding
from cljax.records.record import Record
from cljax.records.sums import Moments

_SUSPECT, _REFUTED = 3.7, 6  # standard errors
_COARSEST = 3  # the error of the comparison over the run's own, if it is to vouch for that
# In real time a mean and a variance stay as they are, but for the effects of the lattice spacing.
_LEEWAY = 0.5


class _Comparison(NamedTuple):
    """
    Attributes:
        pull: Of the means and variances on the Euclidean part, in standard errors.
        vouches: They are sharp, and those on the real-time branches are not far off.
    """

    pull: float
    vouches: bool


class EuclideanPart(Check):
    def of_run(self, record: Record) -> Iterator[Finding]:
        if (found := _compared(record)) is not None and found.pull > _SUSPECT:
            reason = (
                "Exact sampling of the contour's Euclidean part finds other values there, so the "
                f"walkers follow another weight: {remedies(record, kernel=True)}."
            )
            yield Finding("euclidean", FAILED if found.pull > _REFUTED else INCONCLUSIVE, reason)


class Cycle(Check):
    """A sharp witness withdraws the finding about a kernel from each estimate that it confirms."""

    def of_run(self, record: Record) -> Iterator[Finding]:
        setup, terrain = record.setup, record.setup.terrain
        if not record.main.sampling.is_complex or is_vouched_for(record):
            return
        is_level = terrain is not None and terrain.decay == "level"
        can_fold = is_level and setup.euclidean is None
        remedy = remedies(record, *["give Model(euclidean=...) for a closed time path"] * can_fold)
        if setup.kernel == "complex":
            check, cause = "kernel", "A complex kernel can move the walkers to"
        elif is_level and not stays_real(record):
            check, cause = "cycle", "Where |exp(−S)| does not decay, walkers can settle on"
        elif terrain is not None and terrain.has_rival and averages.sighted(record) is None:
            check, cause = "cycle", "The walkers miss a stationary point of S, which may belong to"
        else:
            return
        reason = (
            f"{cause} another integration cycle, and no exact sampling shows that theirs is the "
            f"right one: {remedy}."
        )
        yield Finding(check, INCONCLUSIVE, reason)


def is_vouched_for(record: Record) -> bool:
    """Whether the Euclidean part would show another cycle."""
    return (found := _compared(record)) is not None and found.vouches


def _compared(record: Record) -> _Comparison | None:
    exact, sums = record.setup.euclidean, record.main.sums.get(Moments)
    if exact is None or sums is None or not np.isfinite(exact.euclidean_moments).all():
        return None
    if not (is_exact := exact.is_euclidean.astype(bool)).any():
        return None
    raw = jackknife.ratio(sums.moments[record.main.used], sums.moment_time[record.main.used])
    ours = jackknife.from_samples(_central(raw.mean), _central(raw.samples))
    errors = exact.euclidean_errors
    gap = jackknife.gap(ours, Estimate(exact.euclidean_moments, errors.real, errors.imag))
    variance = np.abs(exact.euclidean_moments[1])
    scale = np.stack([np.sqrt(variance), variance])
    is_near = np.abs(gap.mean) + 4 * gap.error < _LEEWAY * scale
    is_sharp = gap.error < _COARSEST * ours.error
    # On the branches the values need not be equal, so there no difference is significant.
    floor = np.where(is_exact, record.rounding * scale, np.inf)
    pull = jackknife.significance(gap, floor, record.main.batches)
    return _Comparison(pull, bool(is_near.all() and is_sharp[:, is_exact].all()))


def _central(moments: np.ndarray) -> np.ndarray:
    """The mean and the variance, along the last axis but one."""
    first, second = np.moveaxis(moments, -2, 0)
    return np.stack([first, second - first**2], axis=-2)
