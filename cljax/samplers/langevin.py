"""Complex Langevin dynamics, composed of an integrator, step control, a kernel and stabilisers."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cljax.common.settings import Settings
from cljax.errors import InputError
from cljax.records.record import Sampling
from cljax.samplers.drift import Force, action_and_drift
from cljax.samplers.implicit import Trapezoid
from cljax.samplers.integrators import Euler, Forcing, Integrator, LeimkuhlerMatthews
from cljax.samplers.kernels import Kernel, kernel_of
from cljax.samplers.sampler import BlockSampler, Conditions, Info, Lift, Stabiliser, Walker, Weight
from cljax.samplers.stabilisers import Cooling
from cljax.samplers.step_control import DriftLimited, FixedStep, StepControl
from cljax.spaces.space import Space
from cljax.theory.tracing import TracedModel

_INTEGRATORS: dict[str, Integrator] = {
    each.name: each for each in (Euler(), LeimkuhlerMatthews(), Trapezoid())
}
# dt λ for 4,096 walkers, by the order. It keeps the bias below the error bar.
_DEFAULT_STEP = {2: 0.05, 1: 0.005}


@dataclass(frozen=True)
class Langevin(BlockSampler):
    """z ← z + h K + noise, with h ≤ dt and noise of variance 2h."""

    model: TracedModel
    integrator: Integrator
    control: StepControl
    kernel: Kernel
    stabilisers: tuple[Stabiliser, ...] = ()
    has_imaginary_noise: bool = False
    stabilisation: float = 0.0

    @classmethod
    def from_settings(cls, model: TracedModel, settings: Settings) -> Self:
        gauge = model.space.gauge
        if settings.stabilisation and gauge is None:
            raise InputError("stabilisation acts on SU(N) links, and this model has none.")
        if settings.integrator == Trapezoid.name and not model.space.is_flat:
            raise InputError("The implicit integrator is for numbers and angles, not SU(N) links.")
        return cls(
            model,
            _INTEGRATORS[settings.integrator],
            DriftLimited() if settings.step_control else FixedStep(),
            kernel_of(model),
            (Cooling(gauge),) if gauge is not None and settings.cooling else (),
            settings.imaginary_noise > 0,
            settings.stabilisation,
        )

    @property
    def order(self) -> int:
        """A kernel that depends on z, or a space of unknown curvature, lowers the integrator's."""
        is_lowered = self.kernel.varies or self.model.space.curvature is None
        return 1 if is_lowered else self.integrator.order

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.integrator.name, self.order, is_complex=True, has_phase=False)

    @property
    def noise_shape(self) -> tuple[int, ...]:
        shape = self.model.space.tangent_shape
        return (2, *shape) if self.has_imaginary_noise else shape

    def default_step(self, walkers: int) -> float:
        """The error bar falls as 1/√walkers, and in a mean over sites too. The bias must follow."""
        samples = walkers * (min(16, self.model.space.components) if self.order == 2 else 1)
        step = _DEFAULT_STEP[self.order] * min(1, 4096 / samples) ** (0.5 / self.order)
        return step / self.model.space.coupling

    def init(self, z: Array, noise: Array, at: Conditions) -> Walker:
        return self.integrator.init(z, self.kernel.first_kick(_Dynamics(self, at).kick(noise, 1)))

    def steps(
        self, lift: Lift, walkers: Walker, noise: Array, at: Conditions
    ) -> tuple[Walker, Info]:
        return self.integrator.steps(lift, _Dynamics(self, at), walkers, noise)

    def weight(self, walker: Walker, at: Conditions) -> Weight:
        force = _Dynamics(self, at).force(walker.z).stored()
        return Weight(force, self.control.fraction(force, at) if self.control.varies else None)


class _Dynamics(NamedTuple):
    sampler: Langevin
    at: Conditions

    @property
    def space(self) -> Space:
        return self.sampler.model.space

    def force(self, z: Array) -> Force:
        sampler, params = self.sampler, self.at.params
        return sampler.kernel.force(z, action_and_drift(sampler.model, z, params)[1], params)

    def forcing(self, z: Array, noise: Array) -> Forcing:
        sampler, force = self.sampler, self.force(z)
        # With a fixed step the drift has one user. Only a flat field's loop is too long to join it.
        if (z.ndim and self.space.is_flat) or sampler.control.varies or sampler.kernel.varies:
            force = force.stored()
        fraction = sampler.control.fraction(force, self.at)
        h, kick = self.at.dt * fraction, force.shaped(self.kick(noise, fraction))
        return Forcing(self._push(z, force, h), kick, h, force.diffusion)

    def push(self, z: Array, h: Array) -> Array:
        return self._push(z, self.force(z), h)

    def _push(self, z: Array, force: Force, h: Array) -> Array:
        sampler, length = self.sampler, h
        if (curvature := self.space.curvature) is not None and np.any(curvature):
            length = h * (1 - h * np.asarray(sampler.integrator.slack * curvature, h.dtype))
        push = length * force.velocity
        if sampler.stabilisation:
            return push + self.space.pull(z, sampler.stabilisation * h)
        return push

    def kick(self, noise: Array, fraction: Array | int) -> Array:
        """√(h/2) η."""
        sampler, at = self
        if sampler.has_imaginary_noise:
            variance = at.imaginary_noise.astype(jnp.float32)
            noise = lax.complex(jnp.sqrt(1 + variance) * noise[0], jnp.sqrt(variance) * noise[1])
        root = jnp.sqrt(jnp.asarray(fraction, jnp.float32))
        kick = jnp.sqrt(at.dt / 2).astype(jnp.float32) * root * noise
        # Stabilisers make it complex.
        return kick.astype(sampler.model.dtype) if sampler.stabilisers else kick
