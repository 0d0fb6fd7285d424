"""Models of one variable on the real line."""

import math
from typing import Any

import jax.numpy as jnp

from cljax.common.inputs import Params
from cljax.theory.model import Function, Model


def _moments(*powers: int) -> dict[str, Function]:
    def moment(n: int) -> Function:
        return lambda z, p: z**n

    return {"z" if n == 1 else f"z{n}": moment(n) for n in powers}


def gaussian() -> Model:
    """S = σ z²/2."""

    def exact(p: Params) -> dict[str, Any]:
        sigma = complex(p["sigma"])
        return {"z": 0, "z2": 1 / sigma, "z4": 3 / sigma**2} if sigma.real > 0 else {}

    return Model(
        lambda z, p: p["sigma"] * z**2 / 2, _moments(1, 2, 4), name="gaussian", exact=exact
    )


def quartic() -> Model:
    """S = σ z²/2 + λ z⁴/4."""

    def exact(p: Params) -> dict[str, Any]:
        lam = complex(p["lam"])
        if p["sigma"] != 0 or lam == 0:
            return {}
        # For Re λ ≤ 0 these are the continuation from positive λ.
        return {"z2": 2 * math.gamma(0.75) / math.gamma(0.25) / lam**0.5, "z4": 1 / lam}

    return Model(
        lambda z, p: p["sigma"] * z**2 / 2 + p["lam"] * z**4 / 4,
        _moments(2, 4),
        name="quartic",
        exact=exact,
    )


def one_pole() -> Model:
    """S = β z² − n log(z − z_p), whose drift has a pole at z_p."""
    return Model(
        lambda z, p: p["beta"] * z**2 - p["n"] * jnp.log(z - p["z_p"]),
        _moments(1, 2),
        name="one_pole",
    )
