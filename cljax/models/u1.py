"""Models of one angle."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
import scipy
from jax import Array

from cljax.common.inputs import Params
from cljax.errors import NumericalError
from cljax.theory.model import Function, Model


def _determinant(z: Array, kappa: Array, mu: Array) -> Array:
    return 1 + kappa * jnp.cos(z - 1j * mu)


def _loops() -> dict[str, Function]:
    return {
        "U": lambda z, p: jnp.exp(1j * z),
        "U_inv": lambda z, p: jnp.exp(-1j * z),
        "plaquette": lambda z, p: jnp.cos(z),
    }


def u1_link() -> Model:
    """S = −β cos z − log(1 + κ cos(z − iμ)), the U(1) one-link model of arXiv:1408.3577."""

    def action(z: Array, p: Params) -> Array:
        return -p["beta"] * jnp.cos(z) - jnp.log(_determinant(z, p["kappa"], p["mu"]))

    def density(z: Array, p: Params) -> Array:
        return 1j * p["kappa"] * jnp.sin(z - 1j * p["mu"]) / _determinant(z, p["kappa"], p["mu"])

    def phase(z: Array, p: Params) -> Array:
        return _determinant(z, p["kappa"], p["mu"]) / _determinant(z, p["kappa"], -p["mu"])

    def moment(n: int) -> Function:
        return lambda z, p: z**n

    observables = _loops() | {"density": density, "phase": phase, "x": moment(1)}
    observables |= {f"x{n}": moment(n) for n in range(2, 8)}
    observables |= {"exp_x": lambda z, p: jnp.exp(z), "exp_minus_x": lambda z, p: jnp.exp(-z)}
    return Model(action, observables, period=2 * math.pi, name="u1_link", exact=_u1_link_exact)


def _u1_link_exact(p: Params) -> dict[str, Any]:
    beta, kappa, mu = (complex(p[name]) for name in ("beta", "kappa", "mu"))
    # Every term is scaled by exp(−|Re β| − |Re μ|), which cancels and keeps it in range.
    i0, i1, i2 = scipy.special.ive([0, 1, 2], beta)
    one, up, down = np.exp(np.array([0, mu, -mu]) - abs(mu.real))
    cosh, sinh = (up + down) / 2, (up - down) / 2
    partition = i0 * one + kappa * i1 * cosh
    if abs(partition) <= 1e-12 * abs(i0 * one):
        raise NumericalError("The two terms of Z cancel to rounding, so no average is defined.")
    first_moment = (i0 - np.exp(-beta - abs(beta.real))) / beta if abs(beta) > 1e-8 else 1
    numerators = {
        "U": i1 * one + kappa * (i0 * down + i2 * up) / 2,
        "U_inv": i1 * one + kappa * (i0 * up + i2 * down) / 2,
        "plaquette": i1 * one + kappa * (i0 + i2) * cosh / 2,
        "density": kappa * i1 * sinh,
        "x": 1j * kappa * sinh * first_moment,
    }
    return {name: value / partition for name, value in numerators.items()}


def cosine() -> Model:
    """S = iβ cos z, where boundary terms spoil the method."""

    def exact(p: Params) -> dict[str, Any]:
        j0, j1 = scipy.special.jv([0, 1], p["beta"])
        return dict.fromkeys(_loops(), -1j * j1 / j0)

    return Model(
        lambda z, p: 1j * p["beta"] * jnp.cos(z),
        _loops(),
        period=2 * math.pi,
        name="cosine",
        exact=exact,
    )
