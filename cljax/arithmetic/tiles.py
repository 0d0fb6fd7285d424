"""Vectors for a block of one walker: eight of its sites take the place of eight walkers.

A field of small matrices is written to memory as (sites / 8, rows, columns, 8), and is seen in its
own shape. XLA fuses both changes of order into the loops around them, which then run over the 8.
"""

from collections.abc import Callable
from typing import Any, TypeGuard

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import JaxprEqn

from cljax.backend.fusion import barrier, is_for_gpu

_SITES = 8  # in a tile
_LARGEST_MATRIX, _SMALLEST_FIELD = 16, 2**10  # elements
_BY_SITE = lax.GatherDimensionNumbers((1, 2), (0,), (0,))


def suit(value: Any) -> TypeGuard[Array]:
    """By the shape alone: taking a lattice's two short axes for a matrix only costs time."""
    if not (isinstance(value, Array) and value.ndim > 3 and jnp.iscomplexobj(value)):
        return False
    *_, rows, columns, walkers = value.shape
    is_field = value.size >= _SMALLEST_FIELD and value.size % (_SITES * rows * columns) == 0
    return is_field and walkers == 1 and rows * columns <= _LARGEST_MATRIX and not is_for_gpu()


def stored(array: Array) -> Array:
    return _in_tiles(barrier, array)


def cut(array: Any, index: tuple[slice, ...]) -> Any:
    """`array[index]`, with a slice for each axis but the walkers'.

    XLA would copy a field that has many readers back into plain order. So each gets its own view.
    """
    site_axes = zip(array.shape[:-3], index[:-2], strict=True)
    if suit(array) and all(range(size)[part] == range(size) for size, part in site_axes):
        return _in_tiles(lambda tiles: tiles[:, *index[-2:]], array)
    return array[index]


def looked_up(equation: JaxprEqn, args: list[Any]) -> Array | None:
    """The result of a gather that takes whole tiles. It needs no pass to put it back in order."""
    if equation.primitive.name != "gather" or equation.params["dimension_numbers"] != _BY_SITE:
        return None
    array, sites = args
    takes_matrices = suit(array) and equation.params["slice_sizes"] == (1, *array.shape[-3:-1])
    if not (takes_matrices and isinstance(sites, np.ndarray) and sites.shape[1:] == (1, 1)):
        return None
    numbers = np.clip(sites.ravel()[::_SITES], 0, len(array) - 1) // _SITES
    their_sites = _SITES * numbers[:, None] + np.arange(_SITES)
    if not np.array_equal(their_sites.ravel(), sites.ravel()):
        return None
    return _in_tiles(lambda tiles: tiles.at[numbers].get(mode="promise_in_bounds"), array)


def _in_tiles(function: Callable[[Array], Array], array: Array) -> Array:
    tiles = function(jnp.moveaxis(array.reshape(-1, _SITES, *array.shape[-3:-1]), 1, -1))
    return jnp.moveaxis(tiles, -1, 1).reshape(-1, *array.shape[1:-3], *tiles.shape[1:3], 1)
