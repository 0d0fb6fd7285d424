"""Everything that a run leaves behind. Estimates, verdicts and reports derive from it alone."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from cljax.common.inputs import Params
from cljax.common.settings import Resolved, Settings
from cljax.records.constants import Constants
from cljax.records.contour import Contour
from cljax.records.history import History
from cljax.records.kernel import EuclideanValues, FittedKernel
from cljax.records.snapshots import Snapshot
from cljax.records.sums import Averages, Convergence, Steps, Totals
from cljax.records.terrain import Terrain
from cljax.records.traits import Frame, Identity, Traits

# The roles of a run's ensembles.
MAIN = "main"
COMPANION = "coarse"  # takes a coarser step, to expose step-size bias
WITNESS = "witness"  # samples the real manifold exactly
DISPERSED = "dispersed"  # starts far and wide
RESIDENT = "resident"  # samples exactly, and starts in the scouts' wells
RETURNING = "returning"  # goes from there the way of the annealing backwards


class Sampling(NamedTuple):
    """What the analysis must know about a sampler.

    Attributes:
        order: The power of dt in the step-size bias; None if there is no such bias.
        is_complex: Walkers leave the real manifold, so that holomorphy and tails matter.
        has_phase: Samples carry a phase, by whose average the means are divided.
        interval: The steps between two samples.
    """

    name: str
    order: int | None
    is_complex: bool
    has_phase: bool
    interval: int = 16


class Jump(NamedTuple):
    """A step in the action that the drift does not show.

    Attributes:
        size: The modulus of the change in S; None at a wall, where S stops being finite.
        place: The real part of the component that changes most across it.
        is_real: It crosses the real manifold, and not only the walkers' paths.
    """

    size: float | None
    place: float
    is_real: bool

    def __str__(self) -> str:
        what = "has a wall" if self.size is None else f"jumps by {self.size:.2g}"
        where = "" if self.is_real else ", off the real manifold"
        return f"The action {what} near Re z = {self.place:.2g}{where}, which the drift cannot see"


@dataclass(frozen=True, eq=False)
class Subject:
    """What is simulated: a model at one parameter point, and the seed.

    Attributes:
        shapes: The shape of each observable. Their elements, in order, are the columns.
        period, excursion_limit: Those of the space.
        versions: Of cljax and what it ran on.
        scanned: The options that a scan varies, at this point.
        space: Its description, where there are snapshots to make sense of.
    """

    model: str
    params: Params
    seed: int
    shapes: Mapping[str, tuple[int, ...]]
    period: float | None
    excursion_limit: float | None
    versions: Mapping[str, str]
    identity: Identity
    scanned: Params = field(default_factory=dict)
    space: Mapping[str, Any] | None = None

    @property
    def coordinates(self) -> Params:
        """In a scan's grid."""
        return {**self.params, **self.scanned}

    def columns(self, name: str) -> np.ndarray:
        """The column indices of an observable, in its own shape."""
        names = list(self.shapes)
        first = sum(math.prod(self.shapes[other]) for other in names[: names.index(name)])
        return first + np.arange(math.prod(self.shapes[name])).reshape(self.shapes[name])


@dataclass(frozen=True, eq=False)
class Setup:
    """What the probes and the pilot settled before the first step.

    Attributes:
        default_t_measure: What an automatic `t_measure` means at this point.
        is_confined: The pilot's walkers came to rest, so a large drift is no runaway.
        is_flat: That of the space.
        terrain: None if no scouts were sent, as in complex Langevin without checks.
        contour: What the walkers of an exact sampler stay on, if not the real manifold.
        predates: The checks that did not exist when the run was made.
        euclidean: None unless the model has such a part.
    """

    settings: Resolved
    default_t_measure: float
    kernel: Literal["none", "real", "complex"]
    jump: Jump | None
    is_confined: bool
    constants: Constants
    traits: Traits
    frame: Frame
    is_flat: bool
    terrain: Terrain | None
    contour: Contour | None = None
    predates: tuple[str, ...] = ()
    fitted_kernel: FittedKernel | None = None
    euclidean: EuclideanValues | None = None

    def duration_for(self, asked: Settings) -> float:
        """The t_measure that `asked` means at this point."""
        return asked.t_measure or self.default_t_measure


@dataclass(frozen=True, eq=False)
class Tally:
    """What one ensemble measured.

    Attributes:
        log_norm: The log of the walkers' mean annealing weight, if their samples carry those.
        history: Only a main ensemble has one, and none from format 1.
    """

    sampling: Sampling
    dt: float
    lost: int
    sums: Totals
    log_norm: float | None = None
    history: History | None = None
    snapshots: tuple[Snapshot, ...] = ()

    @functools.cached_property
    def used(self) -> np.ndarray:
        """Which batches hold a walker. The others are left out everywhere."""
        return self.sums[Averages].time.sum(axis=0) > 0

    @property
    def batches(self) -> int:
        return int(self.used.sum())

    @property
    def limited_share(self) -> float:
        return float(self.sums[Steps].limited / self.sums[Steps].steps)

    @property
    def unsolved_share(self) -> float:
        counts = self.sums.get(Convergence)
        return 0.0 if counts is None else float(counts.unsolved / counts.posed)


class Provenance(NamedTuple):
    """Of a record that was merged from others, or measured from their snapshots.

    Attributes:
        seeds: Of the runs behind it.
        of_run: Its findings as a whole, each as check, verdict and reason. They were made then.
        of_estimates: By observable, those that its own sums cannot show.
    """

    seeds: Sequence[int]
    of_run: Sequence[Sequence[str]]
    of_estimates: Mapping[str, Sequence[Sequence[str]]]


@dataclass(frozen=True, eq=False)
class Record:
    """One run at one parameter point.

    Attributes:
        ensembles: By role.
        seconds: The wall time of the stepping, without compilation and pilot run.
    """

    subject: Subject
    setup: Setup
    ensembles: Mapping[str, Tally]
    device: str
    seconds: float
    provenance: Provenance | None = None

    @property
    def seeds(self) -> Sequence[int]:
        return self.provenance.seeds if self.provenance else [self.subject.seed]

    @property
    def main(self) -> Tally:
        return self.ensembles[MAIN]

    @property
    def peer(self) -> Tally | None:
        """The ensemble whose step the dispersed walkers took, if there are both."""
        others, companion = (self.ensembles.get(role) for role in (DISPERSED, COMPANION))
        return others and (self.main if others.dt == self.main.dt else companion)

    @property
    def settings(self) -> Resolved:
        return self.setup.settings

    @property
    def rounding(self) -> float:
        """The relative size below which a difference may be rounding alone."""
        return 1e-11 if self.settings.precision == "complex128" else 1e-5
