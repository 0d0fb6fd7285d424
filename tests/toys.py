"""A sampler, a space and a check that the package knows nothing of."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np

import cljax
from cljax.analysis.checks.check import Check
from cljax.ensemble.accumulators.accumulator import Accumulator
from cljax.records.arrays import stored
from cljax.records.record import Sampling
from cljax.records.sums import Sums
from cljax.samplers.sampler import Info, Sampler, Walker
from cljax.spaces.space import Space
from cljax.theory.tracing import TracedModel


@dataclass(frozen=True)
class RandomWalk(Sampler):
    """Metropolis without a drift, which remembers its action."""

    model: TracedModel
    sampling = Sampling("random walk", order=None, is_complex=False, has_phase=True)

    @property
    def noise_shape(self):
        return (self.model.space.components + 2,)

    def default_step(self, walkers):
        return 0.5

    def init(self, z, noise, at):
        return Walker(z, {"action": self.model.action(z, at.params)})

    def step(self, walker, noise, at):
        space = self.model.space
        delta = jnp.sqrt(2 * at.dt / space.components) * noise[2:].reshape(space.tangent_shape)
        z, memory = self.init(space.leap(walker.z, delta), noise, at)
        old, new = walker.memory["action"], memory["action"]
        accept = (old - new).real > -(noise[0] ** 2 + noise[1] ** 2) / 2
        kept = Walker(jnp.where(accept, z, walker.z), {"action": jnp.where(accept, new, old)})
        return kept, Info(accept)

    def weight(self, walker, at):
        phase = jnp.exp(-1j * walker.memory["action"].imag)
        return super().weight(walker, at)._replace(phase=phase)


@dataclass(frozen=True)
class Circle(Space):
    """The unit vectors (cos θ, sin θ), moved by rotations."""

    shape, tangent_shape = (2,), ()

    def move(self, z, delta, order=6):
        return jnp.cos(delta) * z + jnp.sin(delta) * jnp.stack([-z[1], z[0]])

    def tangent_gradient(self, z, gradient):
        return z[0] * gradient[1] - z[1] * gradient[0]

    def excursion(self, z):
        return jnp.abs(jnp.log(jnp.abs(z[0] + 1j * z[1])))

    def start(self, rng, count, spread):
        return _on_circle(rng.uniform(-np.pi, np.pi, count))

    def scatter(self, rng, coordinates):
        return self.start(rng, len(coordinates), 0)

    def imaginary_part(self, points):
        return -np.log(np.abs(points[:, 0] + 1j * points[:, 1]))

    def real_part(self, points):
        return _on_circle(np.angle(points[:, 0] + 1j * points[:, 1])).astype(complex)

    def trial_points(self, count):
        return _on_circle(np.arange(count) + 0.5j * np.cos(np.arange(count)))

    def widths(self, points):
        return np.ones(())


def _on_circle(angles):
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


@dataclass(frozen=True, eq=False)
class Reach(Sums):
    """Merged by the maximum, and not by the sum."""

    farthest: np.ndarray = stored(meaning="the largest |x| of any sample")

    def merge(self, other):
        return Reach(np.maximum(self.farthest, other.farthest))


@dataclass(frozen=True)
class ReachAccumulator(Accumulator):
    kind, is_check = Reach, True

    def zeros(self, walkers):
        return jnp.zeros(())

    def add(self, farthest, sample):
        return jnp.maximum(farthest, jnp.where(sample.alive, jnp.abs(sample.z.real), 0).max())

    def finish(self, farthest, last):
        return Reach(farthest)


class StaysWithinTen(Check):
    reads = (Reach,)

    def of_run(self, record):
        if (farthest := record.main.sums[Reach].farthest) > 10:
            reason = f"A walker reached |x| = {farthest:.0f}, which is too far: stiffen the action."
            yield cljax.Finding("reach", "failed", reason)
