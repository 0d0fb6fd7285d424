"""Evaluate a model at trial points, to learn what its code does not say.

Is the action holomorphic and periodic? Which observables are, and which jump?
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.linalg import expm
from scipy.special import roots_legendre

from cljax.errors import InputError, NumericalError
from cljax.settings import Params
from cljax.spaces.space import Flat, Links, Space, component_count, gell_mann
from cljax.theory.tracing import TracedModel

FOURIER_MODES = np.array([k for size in range(1, 9) for k in (size, -size)])
_TOLERANCE = 1e-6


class Values(NamedTuple):
    """Shape (points, 1 + columns): the action, then every element of every observable."""

    value: np.ndarray
    slope: np.ndarray  # the derivative along a direction v
    turned_slope: np.ndarray  # along iv
    kernel: np.ndarray  # shape (points, 2): a weighted sum over H Hᵀ, and how far H is from real


@dataclass(frozen=True)
class Traits:
    """What the probes found. Arrays run over columns, the elements of the observables.

    Attributes:
        jumps_at_seam: The value differs between Re z = ±period/2.
        jumps_inside: It is discontinuous elsewhere.
        fourier: Shape (columns, 1 + modes): the coefficients of 1 and of `FOURIER_MODES`.
        fingerprint: The action, columns and kernel at fixed points. Unlike a hash of the
            trace, it does not depend on the version of JAX.
    """

    holomorphic: np.ndarray
    jumps_at_seam: np.ndarray
    jumps_inside: np.ndarray
    complex_kernel: bool
    fourier: np.ndarray | None
    fingerprint: np.ndarray


def evaluate(model: TracedModel, params: Params, z: np.ndarray, along: Any = 1.0) -> Values:
    """The model at points z of shape (points, *shape), differentiated `along` a direction."""
    chunk = max(4, min(256, 2**16 // component_count(model.space)))
    direction = np.broadcast_to(along, (len(z), *model.space.tangent_shape)).astype(complex)
    function, arguments = _evaluator(model), model.arguments(params)
    chunks = []
    for first in range(0, len(z), chunk):
        index = np.arange(first, first + chunk) % len(z)  # one shape, so one compilation
        chunks.append(function(z[index].astype(complex), direction[index], arguments))
    return Values(*(np.concatenate(parts)[: len(z)] for parts in zip(*chunks, strict=True)))


@functools.lru_cache(maxsize=32)
def _evaluator(model: TracedModel) -> Callable[..., Any]:
    def at_point(z: Array, direction: Array, params: Params) -> tuple[Array, ...]:
        def everything(delta: Array) -> Array:
            moved = model.space.move(z, delta, order=1)
            return jnp.append(model.action(moved, params), model.columns(moved, params))

        value, slope = jax.linearize(everything, jnp.zeros_like(direction))
        jax.eval_shape(jax.grad(model.action, holomorphic=True), z, params)  # the drift must exist
        factor = jnp.ones((), complex) if model.kernel is None else model.kernel(z, params)
        is_matrix = factor.shape not in ((), z.shape)
        square = factor @ factor.T if is_matrix else factor**2
        weights = jnp.cos(jnp.arange(square.size))
        unreal = jnp.minimum(jnp.abs(factor.imag).max() / jnp.abs(factor).max(), 1)
        kernel = jnp.stack([square.ravel() @ weights, unreal])
        return value, slope(direction), slope(1j * direction), kernel

    return jax.jit(jax.vmap(at_point, in_axes=(0, 0, None)))


def probe(model: TracedModel, params: Params) -> Traits:
    """Refuse an action that the method cannot use, and classify the observables."""
    space = model.space
    points, directions = _trial_points(space)
    try:
        trial = evaluate(model, params, points, directions)
    except InputError:
        raise
    except (ValueError, TypeError, NotImplementedError) as error:
        summary = str(error).partition("\n")[0]
        raise InputError(
            f"JAX cannot differentiate the action or an observable. {summary}"
        ) from error
    if not (np.isfinite(trial.value[:, 0]) & np.isfinite(trial.slope[:, 0])).any():
        raise NumericalError(
            "The action or its drift overflows, or is undefined, at every trial point. Take the "
            "large factor out of it, or use smaller parameters."
        )
    holomorphic = ~_differ(trial.turned_slope, 1j * trial.slope)
    if not holomorphic[0]:
        raise InputError(
            "The action is not holomorphic: it takes abs, conj, .real or .imag of z, or only the "
            "modulus from slogdet. Write a complex field as two real ones, φ = (z₁ + i z₂)/√2 and "
            "φ* = (z₁ − i z₂)/√2; write U† as the inverse; and use log(det(M))."
        )
    at_seam = inside = np.zeros(model.column_count, bool)
    fourier = None
    if space.period is not None:
        at_seam = _jumps_at_seam(model, params, space.period)
    if isinstance(space, Flat) and component_count(space) == 1:
        inside = _jumps_inside(model, params, space)
        if space.period is not None and at_seam.any():
            fourier = _fourier_coefficients(model, params, space.period)
    complex_kernel = model.kernel is not None and bool(
        (evaluate(model, params, points.real).kernel[:, 1].real > 1e-12).any()
    )
    fingerprint = np.column_stack([trial.value, trial.kernel[:, 0]])[:16]
    return Traits(holomorphic[1:], at_seam, inside, complex_kernel, fourier, fingerprint)


def check_gauge_invariance(model: TracedModel, params: Params) -> None:
    """Cooling moves along gauge orbits, which would bias whatever is not constant on them."""
    space = model.space
    if not isinstance(space, Links):
        return
    points, n = _trial_points(space)[0][:4], space.group.n
    angles = _scattered(space.ends.max() + 1, (n * n - 1,), 4).real
    gauge = expm(1j * np.tensordot(angles, gell_mann(n), 1))
    tails, heads = gauge[space.ends[:, 0]], np.linalg.inv(gauge[space.ends[:, 1]])
    moved = (tails @ points.reshape(len(points), -1, n, n) @ heads).reshape(points.shape)
    before, after = (evaluate(model, params, z).value for z in (points, moved))
    with np.errstate(all="ignore"):  # a logarithm in the action may change its branch
        after[:, 0], before[:, 0] = np.exp(before[:, 0] - after[:, 0]), 1
    if (changed := _differ(before, after, 1e-12)).any():
        raise InputError(
            f"{'The action' if changed[0] else 'An observable'} changes under a gauge "
            "transformation, so gauge cooling would bias it. Say which sites each link joins, "
            "with SU(n, ends=...), or pass cooling=False."
        )


def _scattered(count: int, shape: tuple[int, ...], stream: int) -> np.ndarray:
    """Irregular complex numbers in the square of side 2, the same under any NumPy."""
    index = np.arange(1, 1 + count * math.prod(shape)).reshape(count, *shape) + stream / 7
    return 2 * (index**2 * 0.7548776662 % 1) - 1 + 1j * (2 * (index**2 * 0.5698402910 % 1) - 1)


def _trial_points(space: Space) -> tuple[np.ndarray, np.ndarray]:
    """Points on several scales, since the scale of z is not known yet, and a direction at each."""
    count = 32 if component_count(space) <= 2**12 else 8
    scales = [1, 3, 1e-2, 1e2, 0.3, 10, 1e-4, 1e4] if isinstance(space, Flat) else [0.3]
    offsets = (_scattered(count, space.tangent_shape, 0).T * np.resize(scales, count)).T
    if isinstance(space, Links):
        offsets = expm(1j * np.tensordot(offsets, gell_mann(space.group.n), 1))
    return offsets, _scattered(count, space.tangent_shape, 1)


def _differ(a: np.ndarray, b: np.ndarray, slack: Any = 0.0) -> np.ndarray:
    """For each column, whether a and b differ beyond rounding, at any point."""
    with np.errstate(all="ignore"):
        size = np.where(np.isfinite(a) & np.isfinite(b), np.abs(a) + np.abs(b), 0)
        # The median covers points where the terms of a value happen to cancel.
        allowed = _TOLERANCE * (size + np.median(size, axis=0)) + slack
        return ((np.abs(a - b) > allowed) & (size > 0)).any(axis=0)


def _jumps_at_seam(model: TracedModel, params: Params, period: float) -> np.ndarray:
    """Compare both sides of the seam, one component at a time. The action must not jump."""
    shape, size = model.space.shape, component_count(model.space)
    count = 32 if size <= 2**12 else 8
    scattered = _scattered(count, shape, 2)
    points = period * (scattered.real / 2 + 0.1j * scattered.imag)
    # Each component is at the seam in one of the pairs.
    at_seam = (np.arange(size) - np.arange(count)[:, None]) % min(size, count) == 0
    edge = period / 2 * (1 - 1e-12)
    sides = [
        np.where(at_seam.reshape(points.shape), x + 1j * points.imag, points) for x in (-edge, edge)
    ]
    directions = np.tile(_scattered(count, shape, 3), (2,) + (1,) * len(shape))
    both = evaluate(model, params, np.concatenate(sides), directions)
    (left, right), slopes = np.split(both.value, 2), np.split(both.slope, 2)
    with np.errstate(all="ignore"):
        ratio = np.exp(left[:, :1] - right[:, :1])
        rounding = 1e-10 * (np.abs(left[:, :1]) + period * np.abs(slopes[0][:, :1]))
    if _differ(*slopes)[0] or _differ(ratio, np.ones_like(ratio), rounding)[0]:
        raise InputError(
            f"period = {period:g} is set, but the weight exp(−S) or its drift does not repeat "
            "with that period. Correct the period, or leave it out."
        )
    return _differ(left, right)[1:]


def _jumps_inside(model: TracedModel, params: Params, space: Flat) -> np.ndarray:
    """Along a line, a smooth function changes by no more than its slope allows."""
    if space.period is None:
        x, unit = 1e-4 * np.sinh(np.linspace(-19, 19, 128)), 1.0
    else:
        x, unit = space.period * np.linspace(-0.4999, 0.4999, 128), space.period / (2 * np.pi)
    # A pole beside one line can look like a jump; a real jump crosses both.
    lines = x + 1j * unit * np.array([[0.37], [-0.23]])
    found = evaluate(model, params, lines.reshape(-1, *space.shape))
    value, slope = (a[:, 1:].reshape(2, len(x), -1) for a in (found.value, np.abs(found.slope)))
    with np.errstate(all="ignore"):
        allowed = 3 * np.diff(x)[:, None] * np.maximum(slope[:, 1:], slope[:, :-1])
        allowed += _TOLERANCE * np.abs(value[:, 1:])
        return (np.abs(np.diff(value, axis=1)) > allowed).all(axis=0).any(axis=0)


def _fourier_coefficients(model: TracedModel, params: Params, period: float) -> np.ndarray:
    """c_k in O(x) = Σ c_k exp(2πikx / period) on the real interval, by Gauss–Legendre."""
    nodes, weights = _legendre()
    points = (nodes * period / 2).reshape(-1, *model.space.shape)
    waves = np.exp(-1j * np.pi * np.outer(nodes, np.append(0, FOURIER_MODES)))
    with np.errstate(all="ignore"):
        values = evaluate(model, params, points).value[:, 1:]
        return np.einsum("n,nc,nk->ck", weights / 2, values, waves)


@functools.cache
def _legendre() -> tuple[np.ndarray, np.ndarray]:
    return roots_legendre(256)
