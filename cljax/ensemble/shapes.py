"""The shapes and types of what a sampler holds and returns for one walker."""

import functools
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from cljax.samplers.sampler import Conditions, Info, Sampler, Walker, Weight


class WalkerShapes(NamedTuple):
    """Every leaf is a `jax.ShapeDtypeStruct`."""

    walker: Walker
    info: Info
    weight: Weight
    noise: Array
    at: Conditions


@functools.lru_cache(maxsize=64)
def walker_shapes(sampler: Sampler) -> WalkerShapes:
    def one_step(z: Array, noise: Array, at: Conditions) -> WalkerShapes:
        walker = sampler.init(z, noise, at)
        info = sampler.step(walker, noise, at)[1]
        return WalkerShapes(walker, info, sampler.weight(walker, at), noise, at)

    model = sampler.model
    number = jax.ShapeDtypeStruct((), np.finfo(model.dtype).dtype)
    tuning = {k: jax.ShapeDtypeStruct(a.shape, number.dtype) for k, a in sampler.untuned.items()}
    return jax.eval_shape(
        one_step,
        jax.ShapeDtypeStruct(model.space.shape, model.dtype),
        jax.ShapeDtypeStruct(sampler.noise_shape, np.float32),
        Conditions(model.signature, number, number, number, tuning),  # type: ignore[arg-type]
    )
