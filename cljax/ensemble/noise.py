"""Random numbers that depend on the key, the walker and the step, and never on the device."""

import hashlib
import math
import numbers
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cljax.arithmetic.elementary import small_sincos
from cljax.backend.fusion import computed_once
from cljax.common.inputs import Params, scalar
from cljax.errors import InputError

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))


def seed_of(key: Any) -> int:
    """A JAX key or an integer, as an integer. `jax.random.key(n)` and n are the same."""
    number = scalar(key)
    if isinstance(number, numbers.Integral) and not isinstance(number, bool) and int(number) >= 0:
        return int(number)
    if isinstance(key, jax.Array) and jnp.issubdtype(key.dtype, jax.dtypes.prng_key):
        key = jax.random.key_data(key)
    if isinstance(key, jax.Array | np.ndarray) and key.dtype == np.uint32 and key.ndim == 1:
        return int.from_bytes(np.asarray(key, ">u4").tobytes())
    raise InputError(f"key must be one JAX PRNG key or an integer from 0 up; got {key!r}.")


def point_seed(seed: int, params: Params) -> int:
    """The seed of one parameter point, whatever other points a scan has."""
    values = [(name, np.asarray(params[name], complex).tolist()) for name in sorted(params)]
    return subseed(seed, values)


def subseed(seed: int, *labels: object) -> int:
    """An independent 64-bit seed for each list of labels."""
    return int.from_bytes(hashlib.sha256(repr((seed, labels)).encode()).digest()[:8])


def as_key(seed: int) -> np.ndarray:
    return np.array(divmod(seed, 2**32), np.uint32)


def drawn_on_host(
    seed: int,
    indices: np.ndarray,
    size: int,
    draw: Callable[[np.random.Generator, int], np.ndarray],
) -> np.ndarray:
    """For each walker in `indices`, its row of `draw(generator, count)`.

    Rows, of `size` elements, are drawn in fixed chunks, so that blocks of any length get the same.
    """
    chunk = max(1, 1024 // size)
    numbers = range(indices.min() // chunk, indices.max() // chunk + 1)
    rows = np.concatenate([draw(np.random.default_rng([seed, n]), chunk) for n in numbers])
    return rows[indices - numbers[0] * chunk]


def first_normals(seed: int, indices: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The noise that a sampler's `init` takes, of shape (*shape, walkers)."""

    def draw(generator: np.random.Generator, count: int) -> np.ndarray:
        return generator.standard_normal((count, *shape), np.float32)

    return np.moveaxis(drawn_on_host(subseed(seed, "init"), indices, math.prod(shape), draw), 0, -1)


def threefry(key: Array, a: Array, b: Array) -> tuple[Array, Array]:
    """Threefry-2x32 with 20 rounds, JAX's own generator, unrolled so that XLA can fuse it."""
    words = (key[0], key[1], key[0] ^ key[1] ^ np.uint32(0x1BD11BDA))
    a, b = a + words[0], b + words[1]
    for group in range(5):
        for distance in _ROTATIONS[group % 2]:
            a = a + b
            b = (b << distance | b >> (32 - distance)) ^ a
        a, b = a + words[(group + 1) % 3], b + (words[(group + 2) % 3] + np.uint32(group + 1))
    return a, b


@jax.jit
def box_muller(a: Array, b: Array) -> Array:
    """Two standard normals from two random words, as the parts of a complex64."""
    uniform = ((a >> 1).astype(np.int32).astype(np.float32) + 0.5) * 2.0**-31  # never 0
    radius = jnp.sqrt(-2 * jnp.log(uniform))
    # The high bits give an angle within a quadrant, and the two low bits the quadrant.
    fraction = (b >> 2).astype(np.int32).astype(np.float32) * 2.0**-30
    sine, cosine = small_sincos((fraction - 0.5) * (math.pi / 2))
    radius, swap = jnp.where(b & 2 == 2, -radius, radius), b & 1 == 1
    return lax.complex(
        radius * jnp.where(swap, cosine, sine), radius * jnp.where(swap, sine, cosine)
    )


def random_words(key: Array, first: Array, walkers: int, draw: Array, size: int) -> Any:
    """Two flat arrays, by element and then by walker, from walker number `first` on.

    The counter is (walker, draw · size + element). Flat, even few walkers fill a vector.
    """
    place, count = jnp.arange(size * walkers, dtype=np.uint32), np.uint32(walkers)
    element = draw.astype(np.uint32) * size + lax.div(place, count)
    return threefry(key, first + lax.rem(place, count), element)


def normal_pairs(
    key: Array, first: Array, walkers: int, draw: Array, shape: tuple[int, ...]
) -> Array:
    """Complex64 of shape (*shape, walkers), whose parts are independent standard normals."""
    words = random_words(key, first, walkers, draw, math.prod(shape))
    # A CPU overlaps the turns of two short loops better than those of a long one. Only a complex
    # number lets one loop give two words.
    both = computed_once(lax.complex(*(word.view(np.float32) for word in words)))
    normals = box_muller(both.real.view(np.uint32), both.imag.view(np.uint32))
    return computed_once(normals).reshape(*shape, walkers)


def random_signs(
    key: Array, first: Array, walkers: int, draw: Array, shape: tuple[int, ...]
) -> list[Array]:
    """Two arrays of ±1 with shape (*shape, walkers), independent of the normals."""
    words = random_words(~key, first, walkers, draw, math.prod(shape))
    signs = [computed_once(1 - 2 * (word >> 31).astype(np.float32)) for word in words]
    return [each.reshape(*shape, walkers) for each in signs]
