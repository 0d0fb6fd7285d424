"""Functions on pairs whose zeros have the signs that JAX's own have, so they may feed a cut.

JAX's complex sums and products vectorise well enough to serve there. Its exp, cos and sin do not.
"""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array

from cljax.arithmetic import elementary
from cljax.arithmetic.pairs import Pair


def exp(x: Array, y: Array) -> Pair:
    (sine, cosine), modulus = elementary.sincos(y), jnp.exp(x)
    return Pair(modulus * cosine, jnp.where(y == 0, 0, modulus * sine))


def cos(x: Array, y: Array) -> Pair:
    (sine, cosine), (sinh, cosh) = elementary.sincos(x), _sinhcosh(y)
    return Pair(cosine * cosh, jnp.where(x == 0, 0, -sine * sinh))


def sin(x: Array, y: Array) -> Pair:
    (sine, cosine), (sinh, cosh) = elementary.sincos(x), _sinhcosh(y)
    return Pair(jnp.where(x == 0, 0, sine * cosh), cosine * sinh)


def _sinhcosh(y: Array) -> tuple[Array, Array]:
    sinh, cosh = elementary.sinhcosh(y)
    return jnp.where(y == 0, y, sinh), cosh


FUNCTIONS: dict[str, Callable[[Array, Array], Pair]] = {"exp": exp, "cos": cos, "sin": sin}
