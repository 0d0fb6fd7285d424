"""The two forms of a complex value, JAX's own array and a pair, and the way between them."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.core import ShapedArray
from jax.typing import ArrayLike

from cljax.arithmetic import batching
from cljax.arithmetic.pairs import Pair, Part

Value = Pair | Array | np.ndarray


def is_complex(typed: ShapedArray | Array | np.ndarray) -> bool:
    return jnp.issubdtype(typed.dtype, jnp.complexfloating)


def real_dtype(aval: ShapedArray) -> np.dtype:
    return np.finfo(aval.dtype).dtype


def constant(value: ArrayLike, aval: ShapedArray) -> Value:
    """A literal or a captured array. Known numbers become NumPy's, whose zeros `split` can see."""
    if isinstance(value, jax.core.Tracer) or jnp.issubdtype(aval.dtype, jax.dtypes.extended):
        return batching.shared(value)
    return batching.shared(np.asarray(value, aval.dtype))


def width(value: Value) -> int:
    """The number of walkers, or 1 for a value that is the same for all."""
    return batching.width(_parts(value))


def is_trifling(value: Value) -> bool:
    return all(map(batching.is_trifling, _parts(value)))


def _parts(value: Value) -> list[Part]:
    parts = (value.re, value.im) if isinstance(value, Pair) else (value,)
    return [part for part in parts if part is not None]


def filled(part: Part, aval: ShapedArray, walkers: int | None = None) -> Array:
    """A part at its full shape, by default for as many walkers as it has."""
    if part is None:
        part = np.zeros((), real_dtype(aval))
    walkers = walkers or batching.width([part])
    if not aval.shape and walkers == 1:
        return part.reshape(())
    return batching.spread(part, aval.shape, walkers)


def split(value: Value, *, keep_zeros: bool = False) -> Value:
    """A complex value as a pair. Dropping a constant's vanishing part loses the zero's sign."""
    if isinstance(value, Pair) or not is_complex(value):
        return value
    if isinstance(value, np.ndarray) and not keep_zeros:
        return Pair(value.real, value.imag).map(unless_zero)
    return Pair(lax.real(value), lax.imag(value))


def unless_zero(part: Part) -> Part:
    return None if isinstance(part, np.ndarray | np.generic) and not part.any() else part


def join(value: Value, aval: ShapedArray) -> Array | np.ndarray:
    """A value as one array."""
    if not isinstance(value, Pair):
        return value
    return lax.complex(*(filled(part, aval, width(value)) for part in (value.re, value.im)))
