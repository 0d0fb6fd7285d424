"""How the stepping goes: step control, acceptance, annealing, and whether floats resolve a step."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.nn import logsumexp

from cljax.arithmetic import over_walkers
from cljax.ensemble.accumulators.accumulator import Accumulator, Sample
from cljax.records.sums import Acceptance, Importance, Resolution, Steps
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
class AcceptanceAccumulator(Accumulator):
    kind = Acceptance

    def zeros(self, walkers: int) -> tuple[Array, Array]:
        return jnp.zeros(()), jnp.zeros(walkers, np.float32)

    def add(self, totals: tuple[Array, Array], sample: Sample) -> tuple[Array, Array]:
        return totals[0] + sample.span, totals[1] + jnp.asarray(sample.info.accepted)

    def finish(self, totals: tuple[Array, Array], last: Sample) -> Acceptance:
        return Acceptance(*map(last.total, totals))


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
