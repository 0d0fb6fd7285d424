"""Plain averages from one ensemble's sums."""

import numpy as np

from cljax.analysis import jackknife
from cljax.analysis.estimate import Estimate
from cljax.records.record import Tally
from cljax.records.sums import Averages, Identities, Modes


def by_epoch(
    tally: Tally, columns: np.ndarray | slice = slice(None)
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sums of the columns, of the weight and of time, each of shape (epochs, batches, ...)."""
    sums, used = tally.sums[Averages], tally.used
    return sums.value[:, used][..., columns], sums.weight[:, used], sums.time[:, used]


def mean(tally: Tally, columns: np.ndarray) -> Estimate:
    value, weight, _ = by_epoch(tally, columns)
    with np.errstate(all="ignore"):
        return jackknife.ratio(value.sum(axis=0), weight.sum(axis=0))


def phase(tally: Tally) -> Estimate:
    sums = tally.sums[Averages]
    return jackknife.ratio(sums.weight.sum(axis=0)[tally.used], sums.time.sum(axis=0)[tally.used])


def modes(tally: Tally) -> Estimate:
    weight = tally.sums[Averages].weight.sum(axis=0)
    return jackknife.ratio(tally.sums[Modes].modes[tally.used], weight[tally.used])


def by_shell(tally: Tally, sums: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns of some `sums` in `Identities`, and time, of shape (batches, shells, ...)."""
    return sums[tally.used][..., columns], tally.sums[Identities].shell_time[tally.used]
