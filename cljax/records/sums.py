"""What is added up over walkers and time. Each class has an accumulator, and checks that read it.

A column is one element of one observable. Samples are weighted by Langevin time in units of dt.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np

from cljax.records.arrays import Arrays, stored

BATCHES = 64  # walker i belongs to batch i mod 64

Summed = Any  # a NumPy array, and inside the compiled loop a traced one


@dataclass(frozen=True, eq=False)
class Sums(Arrays):
    """A subclass is stored, and found again, under its own name."""

    kinds: ClassVar[dict[str, type["Sums"]]] = {}

    def __init_subclass__(cls) -> None:
        Sums.kinds[cls.__name__] = cls

    def merge(self, other: Self) -> Self:
        """The sums over the samples of both."""
        return type(self)(
            **{k: np.asarray(a + getattr(other, k)) for k, a in self.arrays().items()}
        )

    def continued(self, earlier: Self | None, epoch: int) -> Self:
        """A run's sums, after those of one more segment, which these are."""
        return self if earlier is None else earlier.merge(self)

    def pooled(self, other: Self) -> Self:
        """`merge`, for the sums of two records."""
        return self.merge(other)

    def renumbered(self, first_batch: int) -> Self:
        """A record's sums, if its first walker had been in that batch."""
        arrays, axes = self.arrays(), {k: v.dimensions for k, v in self.variables().items()}
        names = [name for name in arrays if "batch" in axes[name]]
        return replace(
            self, **{k: np.roll(arrays[k], first_batch, axes[k].index("batch")) for k in names}
        )


@dataclass(frozen=True, eq=False)
class SumsByEpoch(Sums):
    """In a record these have a first axis of epochs, each as long as all before it."""

    dimensions_before = ("epoch",)

    def continued(self, earlier: Self | None, epoch: int) -> Self:
        arrays = {}
        for name, added in self.arrays().items():
            arrays[name] = np.zeros((epoch + 1, *added.shape), added.dtype)
            if earlier is not None:
                before = earlier.arrays()[name]
                arrays[name][: len(before)] = before
            arrays[name][epoch] += added
        return replace(self, **arrays)

    def pooled(self, other: Self) -> Self:
        def added(*parts: np.ndarray) -> np.ndarray:
            shorter, longer = sorted(parts, key=len)
            return np.concatenate([shorter + longer[: len(shorter)], longer[len(shorter) :]])

        return replace(self, **{k: added(a, getattr(other, k)) for k, a in self.arrays().items()})


Kind = TypeVar("Kind", bound=Sums)


class Totals:
    """At most one `Sums` of each kind, found by its class, as in `totals[Averages]`."""

    def __init__(self, parts: Iterable[Sums] = ()) -> None:
        self._parts: Mapping[type[Sums], Sums] = {type(part): part for part in parts}

    def __getitem__(self, kind: type[Kind]) -> Kind:
        return cast(Kind, self._parts[kind])

    def get(self, kind: type[Kind]) -> Kind | None:
        return cast(Kind | None, self._parts.get(kind))

    def __contains__(self, kind: type[Sums]) -> bool:
        return kind in self._parts

    def __iter__(self) -> Iterator[Sums]:
        return iter(self._parts.values())

    @np.errstate(all="ignore")  # an observable may overflow; its verdict says so
    def merge(self, other: "Totals") -> "Totals":
        return Totals(part.merge(other[type(part)]) for part in self)

    @np.errstate(all="ignore")
    def continued(self, earlier: "Totals", epoch: int) -> "Totals":
        return Totals(part.continued(earlier.get(type(part)), epoch) for part in self)


@dataclass(frozen=True, eq=False)
class Averages(SumsByEpoch):
    """A mean is Σ value / Σ weight."""

    time: Summed = stored("batch", meaning="sum of 1")
    weight: Summed = stored("batch", meaning="sum of the phase (1 unless reweighting)")
    value: Summed = stored("batch", "column", meaning="sum of phase times O")


@dataclass(frozen=True, eq=False)
class Controls(SumsByEpoch):
    """Schwinger–Dyson residuals, whose averages are zero. The simplest come first."""

    controls: Summed = stored("batch", "control", meaning="sum of phase times (div F + K F)")


@dataclass(frozen=True, eq=False)
class Corrections(SumsByEpoch):
    """Of merged runs, whose controls are not alike: what each run's own take from `value`."""

    corrections: Summed = stored("batch", "column", meaning="sum of the fitted controls")
    spiky_corrections: Summed = stored("batch", "column", meaning="the same with heavy tails")


@dataclass(frozen=True, eq=False)
class Fluctuations(SumsByEpoch):
    """The moments of a walker's value V and weight W are |V|², V W* and |W|²."""

    stretches: Summed = stored(meaning="segments of single walkers")
    stretch_samples: Summed = stored(meaning="samples in those")
    stretch_moments: Summed = stored("moment", "column", meaning="of the sums over each of those")
    sample_moments: Summed = stored("moment", "column", meaning="of the last sample of each")


@dataclass(frozen=True, eq=False)
class Marks(Sums):
    """One segment's part of a `History`. The last slot is the segment's end."""

    marks: Summed = stored(
        "slot", "entry", meaning="the ensemble's totals; then each total, and z, of each path"
    )


@dataclass(frozen=True, eq=False)
class Steps(Sums):
    steps: Summed = stored(meaning="walker-steps measured")
    limited: Summed = stored(meaning="walker-steps that step control shortened")


@dataclass(frozen=True, eq=False)
class Acceptance(Sums):
    proposed: Summed = stored(meaning="moves that were proposed")
    accepted: Summed = stored(meaning="moves that were accepted")


@dataclass(frozen=True, eq=False)
class Convergence(Sums):
    posed: Summed = stored(meaning="implicit steps")
    unsolved: Summed = stored(meaning="those without a solution, after which the walker restarted")


@dataclass(frozen=True, eq=False)
class Moments(Sums):
    moments: Summed = stored("batch", "moment", "direction", meaning="sums of z and z squared")
    moment_time: Summed = stored("batch", meaning="sum of 1 over the same samples")


@dataclass(frozen=True, eq=False)
class Importance(Sums):
    """The walkers' annealing weights w, taken at the end of each segment."""

    weighed: Summed = stored(meaning="walkers whose w was taken")
    log_total: Summed = stored(meaning="log of the sum of w")
    log_squares: Summed = stored(meaning="log of the sum of w squared")
    log_least: Summed = stored(meaning="log of the smallest w")

    def merge(self, other: Self) -> Self:
        return type(self)(
            np.asarray(self.weighed + other.weighed),
            np.asarray(np.logaddexp(self.log_total, other.log_total)),
            np.asarray(np.logaddexp(self.log_squares, other.log_squares)),
            np.asarray(np.minimum(self.log_least, other.log_least)),
        )

    @property
    def effective_share(self) -> float:
        """(Σ w)² / (n Σ w²): which part of the walkers they are worth."""
        return float(np.exp(2 * self.log_total - self.log_squares) / self.weighed)


@dataclass(frozen=True, eq=False)
class Resolution(Sums):
    """Counted at the end of each segment."""

    inspected: Summed = stored(meaning="walkers whose position was inspected")
    unresolved: Summed = stored(meaning="those where floats are too coarse for a step")


@dataclass(frozen=True, eq=False)
class Modes(Sums):
    modes: Summed = stored(
        "batch", "mode", meaning="sum of exp(2 pi i k z / period), k = 1, -1, 2, -2, ..."
    )


@dataclass(frozen=True, eq=False)
class DriftTail(Sums):
    drift_counts: Summed = stored("tail_bin", meaning="unweighted histogram of |K| sqrt(dt)")


@dataclass(frozen=True, eq=False)
class ExcursionTail(Sums):
    excursion_counts: Summed = stored(
        "tail_bin", meaning="histogram of |y| / cutoffs[0], in samples"
    )


@dataclass(frozen=True, eq=False)
class PositionTail(Sums):
    position_counts: Summed = stored(
        "tail_bin", meaning="histogram of the largest |x - usual_x| / unit_x, in samples"
    )


@dataclass(frozen=True, eq=False)
class ObservableTails(Sums):
    """A walker's deviation is its sum of (O − usual_value) / unit_value over a segment."""

    deviation_counts: Summed = stored(
        "observable", "tail_bin", meaning="histogram of the largest deviation of an element"
    )


@dataclass(frozen=True, eq=False)
class Landmarks(SumsByEpoch):
    """Re S; the mean square of x; then x and its square, for the mean and a few components."""

    landmarks: Summed = stored("batch", "landmark", meaning="sum of Re S, x squared, x, ...")
    landmark_time: Summed = stored("batch", meaning="sum of 1, over the same samples")


@dataclass(frozen=True, eq=False)
class Drag(Sums):
    drag: Summed = stored("column", meaning="sum of |dO/dt| by dynamic stabilisation alone")
    drag_time: Summed = stored(meaning="sum of 1, over the same samples")


@dataclass(frozen=True, eq=False)
class Excursions(SumsByEpoch):
    excursion: Summed = stored("batch", meaning="sum of y squared, or of the unitarity norm")
    excursion_time: Summed = stored("batch", meaning="sum of 1, over the same samples")
    overreach: Summed = stored(
        "batch", meaning="sum of the unitarity norm, among several fields", default=None
    )


@dataclass(frozen=True, eq=False)
class Identities(Sums):
    """A shell is a slice in the distance from the real manifold."""

    shell_time: Summed = stored("batch", "shell", meaning="sum of 1, over the same samples")
    boundary: Summed = stored("batch", "shell", "column", meaning="sum of L O")
    second_boundary: Summed | None = stored(
        "batch", "shell", "column", meaning="sum of L L O", default=None
    )
    dyson: Summed | None = stored("batch", "column", meaning="sum of O' + K O", default=None)


@dataclass(frozen=True, eq=False)
class ModeIdentities(Sums):
    mode_boundary: Summed = stored(
        "batch", "shell", "mode", meaning="sum of L exp(2 pi i k z / period), without a kernel"
    )


@dataclass(frozen=True, eq=False)
class Density(Sums):
    density: Summed = stored("x_bin", "y_bin", meaning="histogram P(x, y) of the first component")
