"""What the weight looks like away from the walkers, as scouts and slices found it before a run."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cljax.records.arrays import Arrays, stored

KNOTS = 33

Decay = Literal["decays", "level", "grows"]


@dataclass(frozen=True, eq=False)
class Annealing(Arrays):
    """A way from a broad start to exp(−Re S), through exp(−c Re S − (1 − c) u²/2).

    The coupling c goes from 0 to 1, and x = centre + basis · u. A basis of one column stands for
    a diagonal. On a compact space there is no u, and the start is uniform.
    """

    centre: np.ndarray = stored("direction", meaning="the middle of the broad start")
    basis: np.ndarray = stored("direction", "axis", meaning="its axes, each one width long")
    inverse: np.ndarray = stored("direction", "axis", meaning="the inverse of the basis")
    stiffness: np.ndarray = stored("direction", meaning="the curvature of Re S along those axes")
    couplings: np.ndarray = stored("knot", meaning="c at even stages of the thermalisation")
    strides: np.ndarray = stored("knot", meaning="the leapfrog step there, in local widths")
    tuned_dt: np.ndarray = stored(meaning="the dt that those steps belong to")
    distance: np.ndarray = stored(meaning="the thermodynamic length of the way")
    adaptation: np.ndarray = stored(meaning="how fast a scout adapts its step; 0 in a run")


@dataclass(frozen=True, eq=False)
class Residues(Arrays):
    """Each slice is a strip of a complex line, from one walker down to the real manifold."""

    residues: np.ndarray = stored(
        "slice", "column", meaning="roughly, how far poles and cuts in the strip shift the mean"
    )


@dataclass(frozen=True, eq=False)
class Outposts(Arrays):
    """Places on the real manifold where a run's walkers may never come."""

    outposts: np.ndarray = stored("outpost", "outpost_element", meaning="z, flattened")
    outpost_shares: np.ndarray = stored("outpost", meaning="roughly, the log of its weight")
    is_faint: np.ndarray = stored("outpost", meaning="whether it is too faint for any walker")
    usual_places: np.ndarray = stored("usual_place", "outpost_element", meaning="typical real z")


@dataclass(frozen=True, eq=False)
class Outskirts(Arrays):
    outskirts: np.ndarray = stored(
        "column", meaning="roughly, what places too faint for any walker add to the mean"
    )
    unseen: np.ndarray = stored(
        "column", meaning="the same for places that these walkers may miss by chance"
    )


@dataclass(frozen=True, eq=False)
class Leeway(Arrays):
    """How far control variates may take an error down."""

    least_share: np.ndarray = stored(meaning="of the plain error; 1 if the identities do not hold")
    roughness: np.ndarray = stored(meaning="a change of the weight whose drift is not sampled")

    @property
    def has_identities(self) -> bool:
        """Not if the weight may jump."""
        return bool(self.least_share < 1)


@dataclass(frozen=True, eq=False)
class Terrain:
    """
    Attributes:
        decay: What |exp(−S)| does far out on the real manifold. It is level in real time.
        has_valley: The action is that of a field with a continuous symmetry.
        power: The k with which the weight falls as |x|^(−k) far out, if it is that slow.
        residues: None for walkers that stay real, and for a model without poles or cuts.
        leeway: None for a run without control variates.
        outposts: Kept with snapshots, for the outskirts of new observables.
        has_rival: Under a severe sign problem, the walkers miss a stationary point that may count.
    """

    decay: Decay
    has_valley: bool
    power: float | None
    annealing: Annealing
    outskirts: Outskirts
    residues: Residues | None
    leeway: Leeway | None = None
    outposts: Outposts | None = None
    has_rival: bool = False
