"""Real elementary functions without branches, accurate to a few units in the last place."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.polynomial import Chebyshev, Polynomial

from cljax.backend.fusion import for_all_readers

_HALF_PI = Fraction("1.57079632679489661923132169163975144209858469968755")
_LOG_2 = Fraction("0.69314718055994530941723212145817656807550013436026")


def _is_double(x: Array) -> bool:
    return x.dtype == np.float64


def _polynomial(x: Array, coefficients: Sequence[float]) -> Array:
    """Even and odd terms in two chains, since a long loop waits for latency, and not for units."""
    if len(coefficients) < 6:
        return _horner(x, coefficients)
    return _horner(x * x, coefficients[::2]) + x * _horner(x * x, coefficients[1::2])


def _horner(x: Array, coefficients: Sequence[float]) -> Array:
    total: Any = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def _series(r: Array, reach: float, coefficient: Callable[[int], float], terms: int) -> Array:
    """1 + Σ coefficient(n) r²ⁿ for |r| ≤ `reach`, in that many terms.

    Cut off as a Chebyshev series, it comes near the best polynomial, and saves a term or two.
    """
    taylor = Polynomial([coefficient(n) for n in range(1, terms + 6)])
    head = taylor.truncate(terms - 1)
    tail = (taylor - head).convert([0, reach**2], Chebyshev).truncate(terms - 1)
    return _polynomial(r * r, np.append(1, (head + tail.convert(kind=Polynomial)).coef).tolist())


def _split(constant: Fraction, bits: int, parts: int) -> list[float]:
    """Floats that add up to `constant`. All but the last are short, so multiples are exact."""
    if parts == 1:
        return [float(constant)]
    mantissa, exponent = math.frexp(constant)
    head = math.ldexp(round(mantissa * 2**bits), exponent - bits)
    return [head, *_split(constant - Fraction(head), bits, parts - 1)]


def _round(x: Array) -> Array:
    return lax.round(x, lax.RoundingMethod.TO_NEAREST_EVEN)


def _bits(x: Array) -> Array:
    return lax.bitcast_convert_type(x, np.int64 if _is_double(x) else np.int32)


def _integer(whole: Array) -> Array:
    """An integer with the low bits of a whole float. AVX2 cannot convert doubles to int64."""
    return _bits(whole + 1.5 * 2.0 ** np.finfo(whole.dtype).nmant)


def small_sincos(r: Array) -> tuple[Array, Array]:
    """sin r and cos r for |r| ≤ π/4."""
    terms, reach = 7 if _is_double(r) else 4, math.pi / 4
    sine = r * _series(r, reach, lambda n: (-1) ** n / math.factorial(2 * n + 1), terms)
    return sine, _series(r, reach, lambda n: (-1) ** n / math.factorial(2 * n), terms + 1)


def largest_angle(dtype: Any) -> float:
    """Beyond this, floats are over 1/64 of a radian apart, and `sincos` returns NaN."""
    return 2.0 ** (np.finfo(dtype).nmant - 6)


@jax.jit
def sincos(x: Array) -> tuple[Array, Array]:
    """sin x and cos x, from x = r + kπ/2 with every product in the reduction exact."""
    half_bits, constant_bits = (24, 28) if _is_double(x) else (9, 14)
    first, second, rest = _split(_HALF_PI, constant_bits, 3)
    k = _round(x * (2 / math.pi))
    high = _round(x * (2 / math.pi * 2.0**-half_bits)) * 2.0**half_bits
    low, x = k - high, jnp.where(jnp.abs(x) <= largest_angle(x.dtype), x, np.nan)
    r = x - high * first - low * first - high * second - low * second - k * rest
    sine, cosine = small_sincos(r)
    return _turned(sine, cosine, _integer(k))


def _turned(sine: Array, cosine: Array, quadrant: Array) -> tuple[Array, Array]:
    """Add `quadrant` right angles. Its second bit, moved to the top, flips a sign."""
    top = 8 * sine.dtype.itemsize - 1

    def signed(value: Array, turns: Array) -> Array:
        flip = (turns << (top - 1)) & -(1 << top)
        return lax.bitcast_convert_type(_bits(value) ^ flip, value.dtype)

    is_odd = quadrant & 1 == 1
    return (
        signed(jnp.where(is_odd, cosine, sine), quadrant),
        signed(jnp.where(is_odd, sine, cosine), quadrant + 1),
    )


@jax.jit
def _octaves(x: Array) -> tuple[Array, Array, Array]:
    """k, sinh r and cosh r, with x = r + k ln 2."""
    terms, reach = 6 if _is_double(x) else 4, math.log(2) / 2
    head, rest = _split(_LOG_2, np.finfo(x.dtype).nmant // 2, 2)
    k = _round(x * (1 / math.log(2)))
    r = x - k * head - k * rest
    sinh = r * _series(r, reach, lambda n: 1 / math.factorial(2 * n + 1), terms)
    return k, sinh, _series(r, reach, lambda n: 1 / math.factorial(2 * n), terms)


@jax.jit
def _half_powers(k: Array) -> tuple[Array, Array]:
    """2ᵏ / 2 and 2⁻ᵏ / 2. Past the end of the range, the first is infinite."""
    info = np.finfo(k.dtype)
    half = (info.maxexp - 2) << info.nmant
    shift = _integer(jnp.where(jnp.abs(k) <= info.maxexp - 2, k, info.maxexp + 1)) << info.nmant
    return (
        lax.bitcast_convert_type(half + shift, k.dtype),
        lax.bitcast_convert_type(half - shift, k.dtype),
    )


def _shared_octaves(x: Array) -> tuple[Array, Array, Array]:
    k, sinh, cosh = _octaves(x)
    return k, *for_all_readers(sinh, cosh)


def sinhcosh(x: Array) -> tuple[Array, Array]:
    """sinh x and cosh x. Neither is finite from |x| = 709 on, or 87 in single precision."""
    k, sinh, cosh = _shared_octaves(x)
    up, down = _half_powers(k)
    odd, even = up - down, up + down
    return odd * cosh + even * sinh, even * cosh + odd * sinh


def sinhcosh_of_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """`sinhcosh(a + b)`, sharing the series with `sinhcosh(a)`. Only the sum can overflow."""
    (k_a, sinh_a, cosh_a), (k_b, sinh_b, cosh_b) = _shared_octaves(a), _shared_octaves(b)
    up, down = _half_powers(k_a + k_b)
    rising = up * ((cosh_a + sinh_a) * (cosh_b + sinh_b))
    falling = down * ((cosh_a - sinh_a) * (cosh_b - sinh_b))
    return rising - falling, rising + falling


def normaliser(x: Array, y: Array) -> Array:
    """A power of two that brings max(|x|, |y|) near 1, so that x² + y² stays in range.

    XLA may compute x twice, and round it differently. So the power must not change at a round
    number, where a value such as det U stays for good.
    """
    info = np.finfo(x.dtype)
    mask, offset = (2 * info.maxexp - 1) << info.nmant, int(2**info.nmant / math.pi)
    exponent = jnp.maximum((_bits(x) + offset) & mask, (_bits(y) + offset) & mask)
    inverse = ((2 * info.maxexp - 2) << info.nmant) - exponent
    return lax.bitcast_convert_type(jnp.maximum(inverse, 1 << info.nmant), x.dtype)


@jax.jit
def log_modulus(x: Array, y: Array) -> Array:
    """ln √(x² + y²), from ln m = 2 artanh((m − 1)/(m + 1)) on the mantissa m."""
    info, terms = np.finfo(x.dtype), 8 if _is_double(x) else 4
    scale = normaliser(x, y)
    square = (x * scale) ** 2 + (y * scale) ** 2
    twos = (_bits(square) - _bits(jnp.asarray(0.5**0.5, x.dtype))) >> info.nmant
    mantissa = lax.bitcast_convert_type(_bits(square) - (twos << info.nmant), x.dtype)
    twos -= 2 * ((_bits(scale) >> info.nmant) - (info.maxexp - 1))
    s = (mantissa - 1) / (mantissa + 1)
    series = s * _series(s, 3 - 8**0.5, lambda n: 1 / (2 * n + 1), terms)
    result = series + twos.astype(np.int32).astype(x.dtype) * (math.log(2) / 2)
    return jnp.where(square == 0, -np.inf, jnp.where(square < np.inf, result, square))


@jax.jit
def argument(x: Array, y: Array) -> Array:
    """atan2(y, x), by a rotation to the nearest multiple of π/8 and the arctangent's series."""
    terms = 9 if _is_double(x) else 4
    small, large = jnp.minimum(abs(x), abs(y)), jnp.maximum(abs(x), abs(y))
    above_first = small > math.tan(math.pi / 16) * large
    above_second = small > math.tan(3 * math.pi / 16) * large

    def choose(first: float, second: float) -> Array:
        return jnp.where(above_second, second, jnp.where(above_first, first, jnp.zeros_like(x)))

    slope = choose(math.tan(math.pi / 8), 1.0)
    t = (small - slope * large) / jnp.where(large == 0, 1, large + slope * small)
    angle = t * _series(t, math.tan(math.pi / 16), lambda n: (-1) ** n / (2 * n + 1), terms)
    angle += choose(math.pi / 8, math.pi / 4)
    angle = jnp.where(abs(y) > abs(x), math.pi / 2 - angle, angle)
    angle = jnp.where(_bits(x) < 0, math.pi - angle, angle)
    return jnp.where(_bits(y) < 0, -angle, angle)
