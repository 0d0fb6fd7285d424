"""Kernels: z ← z + ε H Hᵀ K + ε ∂·(H Hᵀ) + √ε H η. The model holds H as a function."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import jax
import jax.numpy as jnp
from jax import Array

from cljax.common.inputs import Params
from cljax.samplers.drift import Force, times
from cljax.theory.tracing import TracedModel


class Kernel(Protocol):
    varies: ClassVar[bool] = False  # with z, so that the noise is not additive

    def force(self, z: Array, drift: Array, params: Params) -> Force: ...

    def first_kick(self, kick: Array) -> Array:
        """The noise that a walker starts with, from what it would be without a kernel."""


@dataclass(frozen=True)
class NoKernel(Kernel):
    def force(self, z: Array, drift: Array, params: Params) -> Force:
        return Force(drift)

    def first_kick(self, kick: Array) -> Array:
        return kick


@dataclass(frozen=True)
class ConstantKernel(Kernel):
    """Its numbers are among the model's arguments, so they change without a recompilation."""

    model: TracedModel

    def factor(self, z: Array, params: Params) -> Array:
        return self.model.parts[-1](z, params)

    def force(self, z: Array, drift: Array, params: Params) -> Force:
        factor = self.factor(z, params)
        return Force(times(factor, drift, transpose=True), factor)

    def first_kick(self, kick: Array) -> Array:
        return jnp.zeros(kick.shape, self.model.dtype)  # it would need H, and decays anyway


@dataclass(frozen=True)
class VaryingKernel(ConstantKernel):
    varies = True

    def force(self, z: Array, drift: Array, params: Params) -> Force:
        def derivative_of_column(unit: Array) -> Array:
            def column(at: Array) -> Array:
                local = self.factor(at, params)
                return times(local, times(local, unit, transpose=True))

            return jax.jvp(column, (z,), (unit,))[1]

        if z.size == 1:
            divergence = derivative_of_column(jnp.ones_like(z))
        else:
            units = jnp.eye(z.size, dtype=z.dtype).reshape(z.size, *z.shape)
            divergence = jax.vmap(derivative_of_column)(units).sum(axis=0)
        return super().force(z, drift, params)._replace(divergence=divergence)


def kernel_of(model: TracedModel) -> Kernel:
    if model.kernel is None:
        return NoKernel()
    return VaryingKernel(model) if model.kernel.reads_z else ConstantKernel(model)
