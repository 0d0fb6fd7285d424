"""`kernel="auto"`: H = H₀ B, with H₀ from the propagator, and B fitted to shrink the drift.

The loss is ⟨|H₀ᵀ K|²⟩ late on short paths, differentiated through their steps. It is ruled by
the excursions that make the method go wrong. B could also shrink it by freezing the modes that
lead there, so its singular values have a floor, and their mean square stays 1.
"""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cljax.backend.compiler import compile_for
from cljax.common.inputs import Params
from cljax.records.kernel import FittedKernel
from cljax.samplers.drift import action_and_drift
from cljax.theory.derivatives import forward_trace
from cljax.theory.evaluation import Evaluator
from cljax.theory.propagator import Gaussian, closest_gaussian
from cljax.theory.tracing import TracedModel

_WALKERS, _STEPS, _DT = 256, 100, 0.05  # under H₀, every mode relaxes in about unit time
_SLOWEST = 0.17  # the floor
_RATE, _MEMORY = 0.02, 0.8  # of the descent
_CAP = 30  # times the median loss, at which that of a path levels off


def fitted_kernel(evaluate: Evaluator) -> FittedKernel:
    """It is the same for every key, so that runs which differ in that can be merged."""
    gaussian = closest_gaussian(evaluate)
    if gaussian.is_exact or not forward_trace(evaluate.model.action, 1, of_gradient=True):
        return FittedKernel(gaussian.factor, np.array(1.0))
    turn = _descent(evaluate, gaussian)
    slowest = np.linalg.svd(turn, compute_uv=False)[-1]
    return FittedKernel(gaussian.factor @ turn, np.array(max(1, slowest**-2 / 2)))


@np.errstate(all="ignore")
def _descent(evaluate: Evaluator, gaussian: Gaussian) -> np.ndarray:
    """B. The walkers go on from round to round."""
    model, size, rng = evaluate.model, len(gaussian.centre), np.random.default_rng(0)
    slope_at, arguments = _compiled(model, evaluate.device), model.arguments(evaluate.params)
    turn, course = np.eye(size, dtype=complex), np.zeros((size, size), complex)
    offsets, rounds = np.zeros((_WALKERS, size), complex), min(800, 40 * size, 40_000 // size)
    for rate in np.linspace(_RATE * math.sqrt(size), 0, rounds):
        signs = rng.integers(0, 2, (_STEPS, _WALKERS, size), bool)
        slope, offsets = map(np.array, slope_at(turn, offsets, signs, *gaussian[:2], arguments))
        slope -= turn * np.vdot(turn, slope).real / size  # that part only rescales time
        course = _MEMORY * course + (1 - _MEMORY) * np.nan_to_num(slope / np.linalg.norm(slope))
        left, sizes, right = np.linalg.svd(turn - rate * course)
        turn = left * np.maximum(sizes / np.sqrt(np.mean(sizes**2)), _SLOWEST) @ right
        distances = np.abs(offsets).max(axis=1)
        offsets[~(distances < 3 + 4 * np.median(np.nan_to_num(distances)))] = 0
    return turn


@functools.lru_cache(maxsize=8)
def _compiled(model: TracedModel, device: jax.Device) -> Any:
    size = model.space.components
    matrix, offsets = np.zeros((size, size), complex), np.zeros((_WALKERS, size), complex)
    example = matrix, offsets, np.zeros((_STEPS, _WALKERS, size), bool), matrix[0], matrix
    return compile_for(device, functools.partial(_slope, model), *example, model.signature)


def _slope(
    model: TracedModel,
    turn: Array,
    offsets: Array,
    signs: Array,
    centre: Array,
    factor: Array,
    params: Params,
) -> tuple[Array, Array]:
    """The steepest rise of the loss, and the walkers' ξ after their paths. The noise is ±1."""

    @jax.vmap
    def drift(z: Array) -> Array:
        return action_and_drift(model, z.reshape(model.space.shape), params)[1].ravel()

    def loss(turn: Array) -> tuple[Array, Array]:
        def step(offsets: Array, signs: Array) -> tuple[Array, Array]:
            plain = drift(centre + offsets @ factor.T) @ factor
            squares = plain.real**2 + plain.imag**2
            largest = lax.stop_gradient(squares).max(axis=1, keepdims=True)
            h = _DT * jnp.minimum(1, lax.rsqrt(_DT * largest))
            move = h * plain @ turn + jnp.sqrt(2 * h) * jnp.where(signs, 1, -1)
            return offsets + move @ turn.T, squares.sum(axis=1)

        ends, squares = lax.scan(step, offsets, signs)
        late = squares[_STEPS // 2 :].mean(axis=0)
        return jnp.tanh(late / (_CAP * jnp.median(lax.stop_gradient(late)))).mean(), ends

    slope, ends = jax.grad(loss, has_aux=True)(turn)
    return slope.conj(), ends
