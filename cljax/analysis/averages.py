"""Plain averages from one ensemble's sums."""

import numpy as np

from cljax.analysis import jackknife
from cljax.analysis.estimate import Estimate
from cljax.records.record import WITNESS, Record, Tally
from cljax.records.sums import Averages, Identities, Landmarks, Modes

_VISIBLE_PHASE = 6  # standard errors


def by_epoch(
    tally: Tally, columns: np.ndarray | slice = slice(None)
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sums of the columns, of the weight and of time, each of shape (epochs, batches, ...)."""
    sums, used = tally.sums[Averages], tally.used
    return sums.value[:, used][..., columns], sums.weight[:, used], sums.time[:, used]


def mean(tally: Tally, columns: np.ndarray) -> Estimate:
    return pooled(*by_epoch(tally, columns))


def phase(tally: Tally) -> Estimate:
    sums = tally.sums[Averages]
    return jackknife.ratio(sums.weight.sum(axis=0)[tally.used], sums.time.sum(axis=0)[tally.used])


def modes(tally: Tally) -> Estimate:
    weight = tally.sums[Averages].weight.sum(axis=0)
    return jackknife.ratio(tally.sums[Modes].modes[tally.used], weight[tally.used])


def landmarks(record: Record, tally: Tally) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `by_epoch`. Along a valley, only Re S and the mean square of x need to settle."""
    sums, terrain = tally.sums[Landmarks], record.setup.terrain
    time, count = sums.landmark_time[:, tally.used], 2 if terrain and terrain.has_valley else None
    values = sums.landmarks[:, tally.used, :count]
    # They are of order 1, so one that is far smaller is rounding, such as Im Tr U on SU(2).
    return np.where(np.abs(values) > record.rounding * time[..., None], values, 0), time, time


def pooled(value: np.ndarray, weight: np.ndarray, time: np.ndarray) -> Estimate:
    """The mean over all epochs."""
    with np.errstate(all="ignore"):
        return jackknife.ratio(value.sum(axis=0), weight.sum(axis=0))


def by_shell(tally: Tally, sums: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns of some `sums` in `Identities`, and time, of shape (batches, shells, ...)."""
    return sums[tally.used][..., columns], tally.sums[Identities].shell_time[tally.used]


def sighted(record: Record) -> Tally | None:
    """The witness, unless there is none or the sign problem blinds it."""
    if (tally := record.ensembles.get(WITNESS)) is None:
        return None
    found = phase(tally)
    return tally if abs(found.mean) > _VISIBLE_PHASE * found.error else None
