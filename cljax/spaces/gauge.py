"""Gauge transformations of links, U → gₓ U g_y⁻¹, and cooling by them."""

import functools
import operator
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cljax.spaces.algebra import combined, exponential, gell_mann, group_elements, traces_with
from cljax.spaces.matrices import looked_up, trace
from cljax.spaces.scatter import scattered
from cljax.spaces.space import STEP_ORDER, Gauge

_MOST_LOOKUPS = 8


@dataclass(frozen=True)
class LinkGauge(Gauge):
    """`ends` holds the sites at the tail and the head of each link."""

    n: int
    ends: tuple[tuple[int, int], ...]

    def cool(self, z: Array, step: Array | None = None) -> tuple[Array, Array | None]:
        """One step of steepest descent on Σ Tr UU†, with gₓ = exp(−rate · Gₓ).

        Gₓ is the traceless part of Σ UU† over links that leave x, less Σ U†U over those that end.
        """
        n, (tails, heads) = self.n, np.transpose(self.ends)
        links = z.reshape(-1, n, n)
        adjoint = jnp.swapaxes(links, -1, -2).conj()
        gradient = self._by_site(links @ adjoint, tails) - self._by_site(adjoint @ links, heads)
        gradient -= trace(gradient)[:, None, None] / n * np.eye(n, dtype=z.dtype)
        # Stable for any lattice: the curvature grows with a site's links and with their size.
        size = jnp.max(jnp.sum(links.real**2 + links.imag**2, axis=(-2, -1))) / n
        element = gradient * (0.4 / int(np.bincount(np.ravel(self.ends)).max()) / size)
        left, right = exponential(-element, STEP_ORDER), exponential(element, STEP_ORDER)
        left = looked_up(left, tails)
        if step is not None:  # δ·λ → gₓ δ·λ gₓ⁻¹
            turned = left @ combined(step.reshape(-1, n * n - 1), gell_mann(n))
            step = traces_with(turned @ looked_up(right, tails), gell_mann(n) / 2).reshape(
                step.shape
            )
        return (left @ links @ looked_up(right, heads)).reshape(z.shape), step

    def _by_site(self, matrices: Array, sites: np.ndarray) -> Array:
        """Sums of the links' `matrices` over equal `sites`. On a lattice, lookups are faster."""
        counts = np.bincount(sites, minlength=np.max(self.ends) + 1)
        if counts.min() < counts.max() or counts.max() > _MOST_LOOKUPS:
            return jax.ops.segment_sum(matrices, sites, len(counts))
        columns = np.argsort(sites, kind="stable").reshape(len(counts), -1).T
        return functools.reduce(operator.add, (looked_up(matrices, each) for each in columns))

    def transformed(self, points: np.ndarray) -> np.ndarray:
        n, (tails, heads) = self.n, np.transpose(self.ends)
        gauge = group_elements(scattered(np.max(self.ends) + 1, (n * n - 1,), 4).real, n)
        links = points.reshape(len(points), -1, n, n)
        return (gauge[tails] @ links @ np.linalg.inv(gauge[heads])).reshape(points.shape)
