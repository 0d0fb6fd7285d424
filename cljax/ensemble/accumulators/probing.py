"""Signs with which second derivatives along one direction add up to a Laplacian.

They are fixed random signs times a Walsh function of each component's colour. Over a cycle of
turns, the Hessian's elements between unlike colours then cancel, where independent signs would
leave them as noise.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

_COLOURS = 32  # a whole segment of complex Langevin has two cycles


def turns_per_sample(components: int) -> int:
    """Up to 8 components a whole cycle, which is exact."""
    return 1 << (components - 1).bit_length() if components <= 8 else 1


def probing_signs(fixed: Array, turn: Array) -> Array:
    """From `fixed` ones, whose last axis runs over walkers."""
    is_flipped = lax.population_count(colours(fixed.shape[:-1]) & turn.astype(np.int32)) & 1
    return jnp.where(is_flipped[..., None], -fixed, fixed)


def colours(shape: tuple[int, ...]) -> np.ndarray:
    """On a periodic lattice of even sizes, sites up to three steps apart are unlike.

    A step flips one bit of a coordinate's Gray code, and each bit has its own colour of odd parity.
    """
    if np.prod(shape) <= _COLOURS:
        return np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    odd = [colour for colour in range(_COLOURS) if colour.bit_count() % 2]
    bits = [bit & 1 for x in np.indices(shape) for bit in (x ^ x >> 1, x >> 1)]
    parts = np.stack(bits, axis=-1) * np.resize(odd, len(bits))
    return np.bitwise_xor.reduce(parts, axis=-1).astype(np.int32)
