"""How fast dynamic stabilisation drags each observable."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from cljax.arithmetic import over_walkers
from cljax.ensemble.accumulators.accumulator import Accumulator, Sample, Turn
from cljax.records.sums import Drag
from cljax.theory.tracing import TracedModel


@dataclass(frozen=True)
class DragAccumulator(Accumulator):
    kind, is_check, turn = Drag, True, Turn.CHECKED_ROUND
    model: TracedModel
    strength: float

    def zeros(self, walkers: int) -> tuple[Array, Array]:
        return jnp.zeros((self.model.column_count, walkers)), jnp.zeros(walkers)

    def add(self, totals: tuple[Array, Array], sample: Sample) -> tuple[Array, Array]:
        space, at, time = self.model.space, sample.at, sample.living_time

        def rates(z: Array) -> Array:
            def observe(delta: Array) -> list[Array]:
                return self.model.observe_differentiable(space.move(z, delta, order=1), at.params)

            pull = space.pull(z, self.strength * at.dt)
            changes = jax.jvp(observe, (jnp.zeros_like(pull),), (pull,))[1]
            return jnp.concatenate([jnp.abs(change).ravel() for change in changes]) / at.dt

        drags = jnp.where(time > 0, time * over_walkers(rates)(sample.z), 0)
        return totals[0] + drags, totals[1] + time

    def finish(self, totals: tuple[Array, Array], last: Sample) -> Drag:
        return Drag(*(last.by_batch(total).sum(axis=0) for total in totals))
