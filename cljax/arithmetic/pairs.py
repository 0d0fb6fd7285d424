"""Complex arithmetic on (re, im) pairs. A part that is known to vanish costs nothing.

The results' zeros may have either sign. The functions with a cut take JAX's side of it, given
operands whose zeros are JAX's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np

from cljax.arithmetic import elementary
from cljax.backend.fusion import for_all_readers

Part = Any  # a real array, or None for one known to be zero


@dataclass(frozen=True)
class Pair:
    """re + i im.

    Attributes:
        terms: (w, c), if this is w + c with c the same for all walkers. Then cos(w + c) shares
            its costly part with cos w.
        is_costly: It holds a matrix product that has not been stored.
    """

    re: Part
    im: Part
    terms: tuple["Pair", "Pair"] | None = None
    is_costly: bool = False

    def __add__(self, other: "Pair") -> "Pair":
        return Pair(plus(self.re, other.re), plus(self.im, other.im))

    def __neg__(self) -> "Pair":
        return Pair(minus(None, self.re), minus(None, self.im))

    def __sub__(self, other: "Pair") -> "Pair":
        return Pair(minus(self.re, other.re), minus(self.im, other.im))

    def __mul__(self, other: "Pair") -> "Pair":
        return Pair(
            minus(times(self.re, other.re), times(self.im, other.im)),
            plus(times(self.re, other.im), times(self.im, other.re)),
        )

    def map(self, function: Callable[[Any], Any]) -> "Pair":
        """A linear function of each part."""
        re, im = (None if part is None else function(part) for part in (self.re, self.im))
        return Pair(re, im)

    def dense(self, dtype: Any) -> tuple[Any, Any]:
        """Both parts as arrays of one shape."""
        zero = np.zeros((), dtype)
        re, im = jnp.broadcast_arrays(*(zero if p is None else p for p in (self.re, self.im)))
        return re, im


def plus(a: Part, b: Part) -> Part:
    return a if b is None else b if a is None else a + b


def minus(a: Part, b: Part) -> Part:
    return a if b is None else -b if a is None else a - b


def times(a: Part, b: Part) -> Part:
    if a is None or b is None:
        return None
    return b if _is_one(a) else a if _is_one(b) else a * b


def _is_one(part: Part) -> bool:
    return isinstance(part, np.ndarray | np.generic) and part.ndim == 0 and part == 1


def conj(z: Pair, dtype: Any) -> Pair:
    return Pair(z.re, minus(None, z.im))


def reciprocal(z: Pair, dtype: Any) -> Pair:
    re, im = z.dense(dtype)
    if z.im is None:
        return Pair(1 / re, None)
    scale = elementary.normaliser(re, im)
    re, im = re * scale, im * scale
    # Two divisions: XLA would end its fused loop at one whose result is used twice.
    norm = re * re + im * im
    return Pair(re / norm * scale, -im / norm * scale)


def integer_power(z: Pair, n: int, dtype: Any) -> Pair:
    if n < 0:
        return integer_power(reciprocal(z, dtype), -n, dtype)
    if n <= 1:
        return z if n else Pair(np.ones((), dtype), None)
    root = integer_power(z, n // 2, dtype)
    return root * root * z if n % 2 else root * root


def _circle(z: Pair, part: str, dtype: Any) -> Pair:
    """cos + i sin of one part of z."""
    angle = getattr(z, part)
    if angle is None:
        return Pair(np.ones((), dtype), None)
    if z.terms is not None:
        return _circle(z.terms[0], part, dtype) * _circle(z.terms[1], part, dtype)
    sine, cosine = for_all_readers(*elementary.sincos(angle))
    return Pair(cosine, sine)


def _hyperbola(z: Pair, part: str, dtype: Any) -> tuple[Part, Part]:
    """sinh and cosh of one part of z."""
    if getattr(z, part) is None:
        return None, np.ones((), dtype)
    terms = [getattr(term, part) for term in z.terms or ()]
    if terms and all(term is not None for term in terms):
        return elementary.sinhcosh_of_sum(*terms)
    return elementary.sinhcosh(getattr(z, part))


def exp(z: Pair, dtype: Any) -> Pair:
    turn = _circle(z, "im", dtype)
    return turn if z.re is None else turn * Pair(jnp.exp(z.re), None)


def cos(z: Pair, dtype: Any) -> Pair:
    turn, (odd, even) = _circle(z, "re", dtype), _hyperbola(z, "im", dtype)
    return Pair(times(turn.re, even), minus(None, times(turn.im, odd)))


def sin(z: Pair, dtype: Any) -> Pair:
    turn, (odd, even) = _circle(z, "re", dtype), _hyperbola(z, "im", dtype)
    return Pair(times(turn.im, even), times(turn.re, odd))


def cosh(z: Pair, dtype: Any) -> Pair:
    turn, (odd, even) = _circle(z, "im", dtype), _hyperbola(z, "re", dtype)
    return Pair(times(even, turn.re), times(odd, turn.im))


def sinh(z: Pair, dtype: Any) -> Pair:
    turn, (odd, even) = _circle(z, "im", dtype), _hyperbola(z, "re", dtype)
    return Pair(times(odd, turn.re), times(even, turn.im))


def tanh(z: Pair, dtype: Any) -> Pair:
    z = Pair(jnp.clip(z.dense(dtype)[0], -40, 40), z.im)  # ±1 from there on, without overflow
    return sinh(z, dtype) * reciprocal(cosh(z, dtype), dtype)


def tan(z: Pair, dtype: Any) -> Pair:
    turned = tanh(Pair(z.im, z.re), dtype)
    return Pair(turned.im, turned.re)


def log(z: Pair, dtype: Any) -> Pair:
    re, im = z.dense(dtype)
    return Pair(elementary.log_modulus(re, im), elementary.argument(re, im))


def sqrt(z: Pair, dtype: Any) -> Pair:
    """The principal root. As in JAX, and unlike `power`, √(−1 ± 0i) = +i for either zero."""
    re, im = z.dense(dtype)
    scale = elementary.normaliser(re, im)
    half_modulus = jnp.sqrt((re * scale) ** 2 + (im * scale) ** 2) / 2 / scale
    larger = jnp.sqrt(half_modulus + abs(re) / 2)
    smaller = abs(im) / jnp.where(larger == 0, 1, 2 * larger)
    height = jnp.where(re < 0, larger, smaller)
    return Pair(jnp.where(re < 0, smaller, larger), jnp.where(im < 0, -height, height))


def power(z: Pair, exponent: Pair, dtype: Any) -> Pair:
    """The principal value exp(w log z), with 0⁰ = 1 and 0ʷ = 0 for Re w > 0."""
    (re, im), (w_re, w_im) = z.dense(dtype), exponent.dense(dtype)
    result = exp(exponent * log(z, dtype), dtype).dense(dtype)
    is_zeroth = (w_re == 0) & (w_im == 0)
    is_special = is_zeroth | ((re == 0) & (im == 0) & (w_re > 0))
    return Pair(
        jnp.where(is_special, is_zeroth.astype(dtype), result[0]),
        jnp.where(is_special, 0, result[1]),
    )
