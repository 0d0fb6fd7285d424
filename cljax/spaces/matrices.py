"""Inverses and determinants of small matrices, in operations that vectorise over walkers.

LAPACK takes one matrix at a time, and its call costs more than a small matrix's arithmetic.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import JaxprEqn

from cljax.backend.fusion import barrier
from cljax.backend.jaxprs import Replacement

_LARGEST = 12  # rows; the code for more would take too long to compile

_Both = tuple[Array, Array]


def in_place_of_lapack(equation: JaxprEqn) -> Replacement | None:
    """A rule for `jaxprs.rewritten`, for calls of `jnp.linalg.inv` and `jnp.linalg.det`."""
    name = equation.params.get("name")
    if equation.primitive.name != "jit" or name not in ("inv", "det"):
        return None
    if "numpy/linalg.py" not in equation.params["jaxpr"].jaxpr.debug_info.func_src_info:
        return None  # the user's own function of that name
    aval: Any = equation.invars[0].aval
    fewest = 4 if name == "det" else 1  # below that, JAX has a formula
    if aval.dtype.kind != "c" or not fewest <= aval.shape[-1] <= _LARGEST:
        return None
    if aval.shape[-1] in (2, 3):
        return lambda matrices: [small_inverse(matrices)]
    return lambda matrices: [determinant_and_inverse(matrices)[name == "inv"]]


@jax.custom_jvp
def determinant_and_inverse(matrices: Array) -> _Both:
    """By Gauss–Jordan elimination with partial pivoting, for the shape (..., n, n).

    A pivot of exactly 0 counts as a tiny one, which keeps the determinant's derivative right.
    """
    n, dtype = matrices.shape[-1], matrices.dtype
    rows = lax.broadcasted_iota(np.finfo(dtype).dtype, (n, 1), 0)  # one type vectorises better
    tiny = float(np.finfo(dtype).tiny) ** (1 / 3)
    identity = jnp.broadcast_to(jnp.eye(n, dtype=dtype), matrices.shape)
    work, determinant = jnp.concatenate([matrices, identity], axis=-1), jnp.ones((), dtype)
    for k in range(n):  # each turn uses up the first column
        sizes = jnp.where(rows >= k, jnp.abs(work[..., :1].real) + jnp.abs(work[..., :1].imag), -1)
        largest = (sizes := barrier(sizes)).max(axis=-2, keepdims=True)
        best = barrier(jnp.where(sizes == largest, rows, k).max(axis=-2, keepdims=True))
        row = barrier((rows == best).astype(rows.dtype)).astype(dtype).mT @ work
        pivot = jnp.where(largest == 0, tiny, row[..., :1])
        determinant *= jnp.where(best == k, pivot, -pivot)
        swapped, row = jnp.where(rows == best, work[..., k : k + 1, :], work), row[..., 1:] / pivot
        work = barrier(jnp.where(rows == k, row, swapped[..., 1:] - swapped[..., :1] * row))
    return determinant[..., 0, 0], work


@determinant_and_inverse.defjvp
def _(primals: tuple[Array], tangents: tuple[Array]) -> tuple[_Both, _Both]:
    (change,), (determinant, inverse) = tangents, determinant_and_inverse(*primals)
    slope = determinant * trace_of_product(inverse, change)
    return (determinant, inverse), (slope, -inverse @ change @ inverse)


def _inverting(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """With the derivative −M⁻¹ dM M⁻¹, whatever the `function` does on the way."""
    inverse = jax.custom_jvp(function)
    inverse.defjvps(lambda change, result, _: -result @ change @ result)
    return inverse


@_inverting
def small_inverse(matrices: Array) -> Array:
    """By cofactors, for n = 2 or 3. As with pivoting, the error goes as the condition number.

    Rows are scaled to stay in range. The usual formula for the determinant would square the
    condition number. So it comes from the cofactors, whose own cofactors are det · M.
    """
    scales = 1 / jnp.max(jnp.abs(matrices.real) + jnp.abs(matrices.imag), axis=-1, keepdims=True)
    rows = barrier(matrices * scales)
    adjugate, first = barrier(_adjugate(rows)), rows[..., 0]
    if matrices.shape[-1] == 2:
        reciprocal = 1 / jnp.linalg.det(rows)
    else:
        along = jnp.cross(adjugate[..., 1, :], adjugate[..., 2, :])
        reciprocal = jnp.vecdot(first, first) / jnp.vecdot(first, along)
    return adjugate * reciprocal[..., None, None] * scales.mT


@_inverting
def group_inverse(links: Array) -> Array:
    """U⁻¹, for the shape (..., n, n). Up to n = 3 by plain cofactors, which suits SU(n)."""
    if links.shape[-1] not in (2, 3):
        return determinant_and_inverse(links)[1]
    return _adjugate(links) * (1 / jnp.linalg.det(links))[..., None, None]


def _adjugate(matrices: Array) -> Array:
    n = matrices.shape[-1]
    elements = matrices.reshape(-1, n * n)
    row, column = np.indices((n, n), np.int32).reshape(2, -1)

    def beyond(j: int, k: int) -> Array:
        """Of the transposed matrix, the elements that many rows and columns further on."""
        places = (column + j) % n * n + (row + k) % n
        return elements.at[:, places].get(mode="promise_in_bounds").reshape(matrices.shape)

    if n == 2:
        return beyond(1, 1) * np.array([[1, -1], [-1, 1]], matrices.dtype)
    return beyond(1, 1) * beyond(2, 2) - beyond(1, 2) * beyond(2, 1)


def trace(matrices: Array) -> Array:
    return trace_of_product(matrices, np.eye(matrices.shape[-1], dtype=matrices.dtype))


def trace_of_product(left: Array, right: Array | np.ndarray) -> Array:
    return jnp.einsum("...jk,...kj->...", left, right)


def looked_up(array: Array, indices: np.ndarray) -> Array:
    """`array[indices]`. JAX's indexing would check them, and so hide them from the fast path."""
    numbers = lax.GatherDimensionNumbers(tuple(range(1, array.ndim)), (0,), (0,))
    rows = indices.astype(np.int32)[:, None]
    return lax.gather(array, rows, numbers, (1, *array.shape[1:]), mode="promise_in_bounds")
