"""Hybrid Monte Carlo on Re S, annealed from a broad start: the exact sampler.

Annealing gives each walker a weight (Neal, physics/9803008). With those, wells and winding sectors
count for what they should, even if no walker crosses between them afterwards.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cljax.backend.fusion import computed_once, hoisted
from cljax.common.settings import Settings
from cljax.errors import InputError
from cljax.records.record import Sampling
from cljax.records.terrain import KNOTS, Annealing
from cljax.samplers.drift import Force, action_and_drift
from cljax.samplers.sampler import BlockSampler, Conditions, Info, Lift, Stage, Walker, Weight
from cljax.theory.tracing import TracedModel

_ACCEPTANCE = 0.8  # what scouts tune their steps to
FEW_COMPONENTS = 8  # up to this many, the basis is a full matrix, and jumps can succeed
_JUMP_BELOW = -0.67  # a quarter of all normal numbers
_COMPACT_JUMP = 2.5  # in widths of the space


class Memory(NamedTuple):
    """
    Attributes:
        coupling: The c of the walker's present weight.
        stride: A factor on its step, which stays 1 unless it is a scout.
        action: S: NaN before the first step, and infinite beyond a wall.
        drift: Re K, as a vector.
    """

    coupling: Array
    stride: Array
    log_weight: Array
    action: Array
    drift: Array


class _Flight(NamedTuple):
    """A point of a trajectory. The momentum is along the axes of the basis."""

    z: Array
    momentum: Array
    drift: Array


class _Course(NamedTuple):
    """What holds for a whole trajectory. By axis, the steps of the position and of the momentum."""

    coupling: Array
    lengths: Array
    kicks: Array


@dataclass(frozen=True)
class Hybrid(BlockSampler):
    """Samples exp(−Re S) on the real manifold, and weighs each sample by exp(−i Im S).

    A step is a trajectory and its Metropolis test. Each draws its own length, without regard to
    the walker, so detailed balance holds. With few components, a quarter of the steps jump
    instead: straight to a point drawn from the broad start, which carries them between wells.
    """

    model: TracedModel
    burst = 2

    @classmethod
    def from_settings(cls, model: TracedModel, settings: Settings) -> Self:
        if model.kernel is not None or settings.imaginary_noise or settings.stabilisation:
            raise InputError(
                "Reweighting stays on the real axis: it takes no kernel, imaginary noise or "
                "stabilisation."
            )
        return cls(model)

    @property
    def sampling(self) -> Sampling:
        return Sampling("reweighting", None, is_complex=False, has_phase=True, interval=self.burst)

    @property
    def noise_shape(self) -> tuple[int, ...]:
        """A normal for the length, two for the test, and one for each component."""
        return (3 + self.model.space.components,)

    @property
    def leapfrogs(self) -> int:
        size = self.model.space.components
        return 2 if size == 1 else 4 if size <= FEW_COMPONENTS else 8

    @property
    def cost(self) -> int:
        return self.leapfrogs + 2

    @property
    def untuned(self) -> Mapping[str, np.ndarray]:
        size = self.model.space.components
        is_mixed = size <= FEW_COMPONENTS and self.model.space.is_unbounded.all()
        basis, ones, one = np.eye(size) if is_mixed else np.ones((size, 1)), np.ones(KNOTS), 1.0
        return Annealing(
            np.zeros(size), basis, basis, np.ones(size), ones, ones, *map(np.array, (one, 0.0, 0.0))
        ).arrays()

    def position(self, z: Array) -> Array:
        return z.real.astype(z.dtype) if self.model.space.is_flat else z

    def init(self, z: Array, noise: Array, at: Conditions) -> Walker:
        zero = jnp.zeros((), at.dt.dtype)
        drift = jnp.zeros(self.model.space.components, at.dt.dtype)
        return Walker(z, Memory(zero, zero + 1, zero, jnp.full((), np.nan, z.dtype), drift))

    def steps(
        self, lift: Lift, walkers: Walker, noise: Array, at: Conditions
    ) -> tuple[Walker, Info]:
        trajectory, noise = _Trajectory(self, at), noise.astype(at.dt.dtype)
        walkers, flight, course = computed_once(lift(trajectory.launch)(walkers, noise))
        leapfrog = hoisted(lift(trajectory.leapfrog), flight, course)
        flight = lax.fori_loop(0, self.leapfrogs, lambda _, now: leapfrog(now, course), flight)
        return lift(trajectory.test)(walkers, flight, course, noise)

    def weight(self, walker: Walker, at: Conditions) -> Weight:
        memory, log_norm = walker.memory, (at.stage or Stage()).log_norm
        is_inside = memory.action.real < jnp.inf
        importance = jnp.where(jnp.isnan(log_norm), 1, jnp.exp(memory.log_weight - log_norm))
        drift = memory.drift.reshape(self.model.space.tangent_shape).astype(walker.z.dtype)
        return Weight(
            Force(drift),
            phase=jnp.where(is_inside, jnp.exp(-1j * memory.action.imag), 0),
            importance=importance.astype(at.dt.dtype),
            log_weight=memory.log_weight,
            action=memory.action,
        )


class _Trajectory:
    """The parts of one walker's step, under the weight exp(−c Re S − (1 − c) u²/2)."""

    def __init__(self, sampler: Hybrid, at: Conditions) -> None:
        self.model, self.space, self.params = sampler.model, sampler.model.space, at.params
        self.leapfrogs, self._real = sampler.leapfrogs, sampler.position
        self.can_jump = self.space.components <= FEW_COMPONENTS
        self.way = way = Annealing.from_arrays(at.tuning)  # type: ignore[arg-type]
        progress = jnp.asarray((at.stage or Stage()).progress, at.dt.dtype)
        self.coupling = jnp.exp(_between_knots(jnp.log(way.couplings), progress)) * (
            progress > 1e-7
        )
        self.has_arrived = progress > 1 - 1e-7
        self.stride = _between_knots(jnp.asarray(way.strides), progress) * jnp.sqrt(
            at.dt / way.tuned_dt
        )
        self.adaptation = way.adaptation * (1.05 - progress)

    def launch(self, walker: Walker, noise: Array) -> tuple[Walker, _Flight, _Course]:
        """Move the coupling on, and draw a momentum. A new walker stays put, to learn S and K."""
        z, old = walker
        is_new = jnp.isnan(old.action.real)
        coupling = jnp.where(is_new, self.has_arrived, self.coupling)
        coupling = jnp.where(self.adaptation > 0, old.coupling, coupling)  # a scout keeps its own
        rise = coupling - old.coupling
        work = jnp.where((rise != 0) & ~is_new, rise * (old.action.real - self._broad_action(z)), 0)
        walker = Walker(z, old._replace(coupling=coupling, log_weight=old.log_weight - work))

        spread = max(0.15, 0.7 / math.sqrt(self.space.components))
        stride = self.stride * old.stride * jnp.exp(spread * noise[0])
        lengths = kicks = stride * lax.rsqrt(1 - coupling + coupling * self.way.stiffness)
        momentum = noise[3:]
        if self.can_jump:
            is_jump = self._is_jump(noise)
            momentum = jnp.where(is_jump, self._across(z, momentum), momentum)
            lengths, kicks = (
                jnp.where(is_jump, 1 / self.leapfrogs, lengths),
                jnp.where(is_jump, 0, kicks),
            )
        course = _Course(coupling, jnp.where(is_new, 0, lengths), kicks)
        momentum -= course.kicks / 2 * self._force(z, old.drift, coupling)
        return walker, _Flight(z, momentum, old.drift), course

    def leapfrog(self, flight: _Flight, course: _Course) -> _Flight:
        force = self._force(flight.z, flight.drift, course.coupling)
        momentum = flight.momentum + course.kicks * force
        delta = _times(self.way.basis, course.lengths * momentum).reshape(self.space.tangent_shape)
        z, momentum = computed_once((self.space.leap(self._real(flight.z), delta), momentum))
        drift = action_and_drift(self.model, self._real(z), self.params)[1].real.ravel()
        return _Flight(z, momentum, jnp.where(jnp.isfinite(drift), drift, 0))

    def test(
        self, walker: Walker, flight: _Flight, course: _Course, noise: Array
    ) -> tuple[Walker, Info]:
        z, old = walker
        action = self.model.action(self._real(flight.z), self.params)
        action = computed_once(jnp.where(jnp.isfinite(action.real + action.imag), action, jnp.inf))
        force = self._force(flight.z, flight.drift, old.coupling)
        kinetic = jnp.sum(noise[3:] ** 2 - (flight.momentum + course.kicks / 2 * force) ** 2) / 2
        broad = self._broad_action(z) - self._broad_action(flight.z)
        if self.can_jump:  # the odds of drawing the way back stand in for the kinetic energy
            kinetic = jnp.where(self._is_jump(noise), -broad, kinetic)
        gain = old.coupling * (old.action.real - action.real) + (1 - old.coupling) * broad + kinetic
        threshold = -(noise[1] ** 2 + noise[2] ** 2) / 2  # the logarithm of a uniform number
        is_accepted = computed_once((gain > threshold) | jnp.isnan(old.action.real))

        proposal, present = (flight.z, action, flight.drift), (z, old.action, old.drift)
        z, action, drift = jax.tree.map(partial(jnp.where, is_accepted), proposal, present)
        surplus = is_accepted.astype(noise.dtype) - _ACCEPTANCE
        stride = old.stride * jnp.exp(self.adaptation * surplus)
        return Walker(z, old._replace(stride=stride, action=action, drift=drift)), Info(is_accepted)

    def _is_jump(self, noise: Array) -> Array:
        """Jumps replace the shortest trajectories. A scout makes none, so as to keep its well."""
        return (noise[0] < _JUMP_BELOW) & (self.adaptation == 0)

    def _across(self, z: Array, normals: Array) -> Array:
        """A jump, along the axes of the basis."""
        step = normals * np.where(self.space.is_unbounded, 1, _COMPACT_JUMP).astype(normals.dtype)
        return step if self.space.is_compact else step - self._offsets(z)

    def _offsets(self, z: Array) -> Array:
        """u."""
        return _times(self.way.inverse, self.space.coordinates(z).ravel() - self.way.centre)

    def _broad_action(self, z: Array) -> Array | float:
        return 0.0 if self.space.is_compact else jnp.sum(self._offsets(z) ** 2) / 2

    def _force(self, z: Array, drift: Array, coupling: Array) -> Array:
        force = coupling * _times(self.way.basis, drift, transpose=True)
        return force if self.space.is_compact else force - (1 - coupling) * self._offsets(z)


def _between_knots(values: Array, progress: Array) -> Array:
    place = jnp.clip(progress, 0, 1) * (KNOTS - 1)
    knot = jnp.minimum(place.astype(np.uint32), KNOTS - 2)
    return values[knot] + (place - knot.astype(place.dtype)) * (values[knot + 1] - values[knot])


def _times(basis: np.ndarray, vector: Array, *, transpose: bool = False) -> Array:
    if basis.shape[1] == 1:
        return vector * basis[:, 0]
    return jnp.sum((basis.T if transpose else basis) * vector[None], axis=1)
