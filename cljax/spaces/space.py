"""Where a walker lives. Geometry reaches the dynamics only through these few methods."""

import itertools
import math
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array

from cljax.errors import InputError
from cljax.settings import whole_number

STEP_ORDER = 6  # of the exponential in a Langevin step on a group, where |δ| is about 0.1


@dataclass(frozen=True)
class Flat:
    """Complex numbers z = x + iy of a given shape. With a period, each x is an angle."""

    shape: tuple[int, ...]
    period: float | None

    @property
    def tangent_shape(self) -> tuple[int, ...]:
        return self.shape

    @property
    def origin(self) -> np.ndarray:
        return np.zeros(self.shape, complex)

    def move(self, z: Array, delta: Array, order: int = STEP_ORDER) -> Array:
        return z + delta

    def tangent_gradient(self, z: Array, gradient: Array) -> Array:
        return gradient

    def wrap(self, z: Array) -> Array:
        """Bring x into [−period/2, period/2)."""
        if self.period is None:
            return z
        return z - self.period * jnp.floor(z.real / self.period + 0.5)

    def excursion(self, z: Array) -> Array:
        """The distance from the real manifold: the largest |y|."""
        return jnp.max(jnp.abs(z.imag))


@dataclass(frozen=True)
class SU:
    """The group SU(n), for `Model(group=...)`.

    Attributes:
        n: The size of a link's matrix.
        ends: For each link, in C order, the sites (x, y) that it joins, so that a gauge
            transformation is U → gₓ U g_y⁻¹. The default is a ring: link k joins k to k + 1.
    """

    n: int
    ends: tuple[tuple[int, int], ...] | None = None

    def __post_init__(self) -> None:
        if whole_number("n", self.n, limit=16) < 2:
            raise InputError("SU(n) needs n ≥ 2. For U(1), use an angle: period=2 * math.pi.")
        if self.ends is not None:
            ends = np.asarray(self.ends)
            if ends.dtype.kind not in "iu" or ends.shape[-1:] != (2,) or ends.min() < 0:
                raise InputError("ends must hold a pair of site numbers, from 0 up, for each link.")
            object.__setattr__(self, "ends", tuple(map(tuple, ends.reshape(-1, 2).tolist())))


@dataclass(frozen=True)
class Links:
    """SU(n) links complexified to SL(n, ℂ), of shape (*links, n, n).

    A move is U → exp(i Σₐ δₐ λₐ) U, with the Gell-Mann normalisation Tr λₐλ_b = 2δₐ_b.
    """

    links: tuple[int, ...]
    group: SU
    period = None

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.links, self.group.n, self.group.n)

    @property
    def tangent_shape(self) -> tuple[int, ...]:
        return (*self.links, self.group.n**2 - 1)

    @property
    def origin(self) -> np.ndarray:
        return np.broadcast_to(np.eye(self.group.n, dtype=complex), self.shape)

    @property
    def ends(self) -> np.ndarray:
        """Shape (links, 2): the sites at the tail and the head of each link."""
        count = math.prod(self.links)
        return np.array(self.group.ends or [(k, (k + 1) % count) for k in range(count)])

    def move(self, z: Array, delta: Array, order: int = STEP_ORDER) -> Array:
        """exp(i δ·λ) U, with the series cut at `order`."""
        element = jnp.tensordot(delta.astype(z.dtype), self._generators(z), 1)
        return exponential(element, order) @ z

    def tangent_gradient(self, z: Array, gradient: Array) -> Array:
        """The derivative by δ, from that by the elements of U: Σ (iλₐ U)ⱼₖ ∂/∂Uⱼₖ."""
        pulled = gradient @ jnp.swapaxes(z, -1, -2)
        return jnp.tensordot(pulled, self._generators(z), ((-2, -1), (1, 2)))

    def _generators(self, z: Array) -> np.ndarray:
        return (1j * gell_mann(self.group.n)).astype(z.dtype)

    def wrap(self, z: Array) -> Array:
        return z

    def excursion(self, z: Array) -> Array:
        """The distance from SU(n): the root of the unitarity norm, the mean of |UU† − 1|²/n."""
        defect = z @ jnp.swapaxes(z, -1, -2).conj() - np.eye(self.group.n, dtype=z.dtype)
        return jnp.sqrt(self.group.n * jnp.mean(defect.real**2 + defect.imag**2))


Space = Flat | Links


def component_count(space: Space) -> int:
    """The number of real variables in the original integral."""
    return math.prod(space.tangent_shape)


def gell_mann(n: int) -> np.ndarray:
    """The n² − 1 traceless Hermitian generators, shape (n² − 1, n, n)."""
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


def exponential(element: Array, order: int = STEP_ORDER) -> Array:
    """The matrix exponential's Taylor series to `order`, which is 1 or even.

    Terms are taken in pairs, which halves the number of matrix products.
    """
    identity = np.eye(element.shape[-1], dtype=element.dtype)
    if order == 1:
        return identity + element
    square, inverse = element @ element, [1 / math.factorial(k) for k in range(order + 1)]
    result = square * inverse[order]
    for k in range(order - 2, -1, -2):
        result = result + identity * inverse[k] + element * inverse[k + 1]
        result = square @ result if k else result
    return result
