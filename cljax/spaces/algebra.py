"""The generators of SU(n), and the exponential map."""

import itertools
import math
from typing import Any

import jax.numpy as jnp
import numpy as np
import scipy
from jax import Array

from cljax.spaces.matrices import trace, trace_of_product


def gell_mann(n: int) -> np.ndarray:
    """The n² − 1 traceless Hermitian generators, shape (n² − 1, n, n), with Tr λₐλ_b = 2δₐ_b."""
    generators = []
    for row, column in itertools.combinations(range(n), 2):
        for entry in (1, -1j):
            matrix = np.zeros((n, n), complex)
            matrix[row, column] = entry
            generators.append(matrix + matrix.conj().T)
    for k in range(1, n):
        diagonal = np.array([1] * k + [-k] + [0] * (n - k - 1), complex)
        generators.append(np.diag(diagonal) * math.sqrt(2 / (k * (k + 1))))
    return np.array(generators)


def combined(coefficients: Array, generators: np.ndarray) -> Array:
    """Σₐ cₐ Tₐ, from the shape (..., n² − 1) to (..., n, n)."""
    rows = coefficients[..., None, :]  # as matrices, they are stored like the links
    return jnp.tensordot(rows, generators[None].astype(rows.dtype), 2)


def traces_with(matrices: Array, generators: np.ndarray) -> Array:
    """Tr Tₐ M, from the shape (..., n, n) to (..., n² − 1)."""
    return jnp.tensordot(matrices, generators.astype(matrices.dtype), ((-2, -1), (2, 1)))


def group_elements(angles: np.ndarray, n: int) -> np.ndarray:
    """exp(i Σₐ θₐ λₐ) on the host, for angles of shape (..., n² − 1)."""
    return scipy.linalg.expm(1j * np.tensordot(angles, gell_mann(n), 1))


def exponential(element: Array, order: int) -> Array:
    """The Taylor series of a traceless matrix's exponential, to `order`, which is 1 or even."""
    identity = np.eye(n := element.shape[-1], dtype=element.dtype)
    if order == 1:
        return identity + element
    square, inverse = element @ element, [1 / math.factorial(k) for k in range(order + 1)]
    if n <= 3 and order > 2:
        a, b, c = _reduced(element, square, inverse)
        return a * identity + b * element + c * square
    # Terms are taken in pairs, which halves the number of matrix products.
    result = square * inverse[order]
    for k in range(order - 2, -1, -2):
        result = result + identity * inverse[k] + element * inverse[k + 1]
        result = square @ result if k else result
    return result


def _reduced(element: Array, square: Array, coefficients: list[Any]) -> tuple[Any, Any, Any]:
    """A polynomial as a + b X + c X². Up to n = 3, X³ = X Tr X²/2 + Tr X³/3."""
    half = trace(square)[..., None, None] / 2
    third = trace_of_product(square, element)[..., None, None] / 3
    a, b, c = coefficients[-3:]
    for coefficient in coefficients[-4::-1]:
        a, b, c = coefficient + c * third, a + c * half, b
    return a, b, c
