"""How the stepping goes: step control, acceptance, annealing, and whether floats resolve a step."""

from dataclasses import dataclass
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.nn import logsumexp

from cljax.arithmetic import over_walkers
from cljax.ensemble.accumulators.accumulator import Accumulator, Sample
from cljax.records.sums import Acceptance, Convergence, Importance, Resolution, Steps, Sums
from cljax.samplers.drift import Force

# Rounding adds the variance spacing²/12 to a step's 2 dt: at this spacing / √dt, a part in 10⁴.
_COARSEST_SPACING = 0.05


@dataclass(frozen=True)
class StepAccumulator(Accumulator):
    kind = Steps

    def zeros(self, walkers: int) -> tuple[Array, Array]:
        return jnp.zeros(()), jnp.zeros(walkers, np.float32)

    def add(self, totals: tuple[Array, Array], sample: Sample) -> tuple[Array, Array]:
        steps, limited = totals
        if sample.weight.time is not None:
            limited += (sample.weight.time < 1) * sample.span.astype(np.float32)
        return steps + sample.span, limited

    def finish(self, totals: tuple[Array, Array], last: Sample) -> Steps:
        return Steps(*map(last.total, totals))


@dataclass(frozen=True)
class _EventAccumulator(Accumulator):
    """Counts all steps, and those in which the `event` of their `Info` took place."""

    event: ClassVar[str]

    def zeros(self, walkers: int) -> tuple[Array, Array]:
        return jnp.zeros(()), jnp.zeros(walkers, np.float32)

    def add(self, totals: tuple[Array, Array], sample: Sample) -> tuple[Array, Array]:
        return totals[0] + sample.span, totals[1] + getattr(sample.info, self.event)

    def finish(self, totals: tuple[Array, Array], last: Sample) -> Sums:
        return self.kind(*map(last.total, totals))


@dataclass(frozen=True)
class AcceptanceAccumulator(_EventAccumulator):
    kind, event = Acceptance, "accepted"


@dataclass(frozen=True)
class ConvergenceAccumulator(_EventAccumulator):
    kind, event = Convergence, "unsolved"


@dataclass(frozen=True)
class ImportanceAccumulator(Accumulator):
    kind = Importance

    def finish(self, totals: None, last: Sample) -> Importance:
        logs = jnp.where(last.alive, jnp.asarray(last.weight.log_weight, np.float64), -np.inf)
        total, squares = logsumexp(jnp.stack([logs, 2 * logs]), axis=1)
        least = jnp.where(last.alive, logs, np.inf).min()
        return Importance(last.total(jnp.ones(())), total, squares, least)


@dataclass(frozen=True)
class ResolutionAccumulator(Accumulator):
    kind, is_check = Resolution, True

    def finish(self, totals: None, last: Sample) -> Resolution:
        def is_unresolved(z: Array, force: Force) -> Array:
            spacing = np.finfo(z.dtype).eps * jnp.max(jnp.abs(z.real))
            return spacing > _COARSEST_SPACING * jnp.sqrt(last.at.dt * force.diffusion)

        unresolved = over_walkers(is_unresolved)(last.z, last.weight.force)
        return Resolution(last.total(jnp.ones(())), last.total(unresolved))
