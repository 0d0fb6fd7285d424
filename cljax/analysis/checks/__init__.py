"""The checks behind every verdict, in the order in which their reasons are given."""

from cljax.analysis.checks.action import ActionJump
from cljax.analysis.checks.check import Check
from cljax.analysis.checks.error_bar import Concentration, FewBatches, VanishingPhase
from cljax.analysis.checks.identities import Identity
from cljax.analysis.checks.options import ChecksOff, ComplexKernel
from cljax.analysis.checks.smoothness import Smoothness
from cljax.analysis.checks.spreading import Spreading
from cljax.analysis.checks.stationarity import Mixing, Transient
from cljax.analysis.checks.step_size import StepSize
from cljax.analysis.checks.tails import Tails
from cljax.analysis.checks.walkers import LostWalkers, UnresolvedSteps

CHECKS: tuple[Check, ...] = (
    ActionJump(),
    LostWalkers(),
    UnresolvedSteps(),
    FewBatches(),
    Mixing(),
    VanishingPhase(),
    ComplexKernel(),
    ChecksOff(),
    Tails(),
    Spreading(),
    Transient(),
    Concentration(),
    StepSize(),
    Smoothness(),
    Identity(),
)
