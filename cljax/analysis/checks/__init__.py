"""The checks behind every verdict, in the order in which their reasons are given."""

from cljax.analysis.checks.action import ActionJump
from cljax.analysis.checks.check import Check
from cljax.analysis.checks.cycles import Cycle, EuclideanPart
from cljax.analysis.checks.elsewhere import DispersedStarts, MissedWell, RealWeight
from cljax.analysis.checks.error_bar import (
    Concentration,
    FewBatches,
    UnseenPlaces,
    UnseenValues,
    VanishingPhase,
)
from cljax.analysis.checks.identities import Identity
from cljax.analysis.checks.options import ChecksOff
from cljax.analysis.checks.singularities import Singularities
from cljax.analysis.checks.smoothness import Smoothness
from cljax.analysis.checks.spreading import Spreading
from cljax.analysis.checks.stabilisation import Stabilisation
from cljax.analysis.checks.stationarity import Mixing, Settling, Transient
from cljax.analysis.checks.step_size import StepSize
from cljax.analysis.checks.tails import ObservableTail, PositionTails, Tails
from cljax.analysis.checks.walkers import LostWalkers, UnresolvedSteps, UnsolvedSteps

CHECKS: tuple[Check, ...] = (
    ActionJump(),
    LostWalkers(),
    UnsolvedSteps(),
    UnresolvedSteps(),
    FewBatches(),
    EuclideanPart(),
    RealWeight(),
    Singularities(),
    Mixing(),
    DispersedStarts(),
    MissedWell(),
    VanishingPhase(),
    Cycle(),
    ChecksOff(),
    Tails(),
    PositionTails(),
    ObservableTail(),
    Settling(),
    Spreading(),
    Transient(),
    Concentration(),
    UnseenPlaces(),
    UnseenValues(),
    StepSize(),
    Stabilisation(),
    Smoothness(),
    Identity(),
)
