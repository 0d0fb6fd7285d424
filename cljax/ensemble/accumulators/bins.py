"""Running sums by bin.

A GPU's additions to one address queue up. There the bins come in many copies, which the walkers
take in turn. With a multiple of `BATCHES` copies, the walkers of each copy are of one batch.
"""

import math
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from cljax.backend.fusion import is_for_gpu
from cljax.ensemble.accumulators.accumulator import Sample
from cljax.records.sums import BATCHES

_WALKERS_PER_COPY = 1024


@dataclass(frozen=True)
class Bins:
    """`count` bins, each holding an array of `shape`. If `by_batch`, each batch has its own."""

    count: int
    shape: tuple[int, ...] = ()
    dtype: Any = float
    by_batch: bool = False

    def zeros(self, walkers: int) -> Array:
        fewest = BATCHES if self.by_batch else 1
        sets = math.ceil(walkers / _WALKERS_PER_COPY / fewest) if is_for_gpu() else 1
        return jnp.zeros((sets * fewest * self.count, *self.shape), self.dtype)

    def add(self, totals: Array, bins: ArrayLike, values: Array) -> Array:
        """`bins` broadcasts to (..., walkers), and `values` has the shape (*shape, ..., walkers).

        Concatenated values should have been stored, or they are computed one at a time.
        """
        walker = jnp.arange(values.shape[-1], dtype=np.int32)
        places = lax.rem(walker, np.int32(len(totals) // self.count)) * self.count + bins
        values = jnp.moveaxis(values, range(len(self.shape)), range(-len(self.shape), 0))
        values = values.astype(self.dtype)
        return totals.at[places].add(values, mode="promise_in_bounds", wrap_negative_indices=False)

    def finish(self, totals: Array, last: Sample) -> Array:
        """Of shape (count, *shape), after an axis of batches if `by_batch`."""
        if not self.by_batch:
            return totals.reshape(-1, self.count, *self.shape).sum(axis=0)
        return last.in_batch_order(totals.reshape(-1, BATCHES, self.count, *self.shape).sum(axis=0))
