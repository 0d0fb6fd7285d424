"""Gauge theories with Wilson's action."""

from typing import Any

import jax.numpy as jnp
import numpy as np
import scipy
from jax import Array

from cljax.common.inputs import MAX_COMPONENTS, Params, whole_number
from cljax.models.su3 import determinants, traces, weyl_averages
from cljax.spaces.lattice import Lattice
from cljax.theory.model import Model


def yang_mills(colours: int = 3, size: int = 4, dimensions: int = 4) -> Model:
    """S = −β Σₚ (Tr Uₚ + Tr Uₚ⁻¹)/2N, for SU(N). `plaquette` is the mean of those terms."""
    lattice = Lattice((size,) * whole_number("dimensions", dimensions, limit=22))

    def on_two_torus(p: Params) -> dict[str, Any]:
        """For SU(2), Z = Σₙ (2 Iₙ(β)/β)^V."""
        if (colours, dimensions) != (2, 2) or not p["beta"]:
            return {}
        beta, n = p["beta"], np.arange(1, 40 + 2 * int(abs(p["beta"])))
        terms, above = scipy.special.ive([n, n + 1], beta)
        slopes = above + terms * (n - 1) / beta
        powers = (terms / np.abs(terms).max()) ** (lattice.volume - 1)
        return {"plaquette": powers @ slopes / (powers @ terms)}

    return Model(
        lambda u, p: -p["beta"] * lattice.plaquettes(u).sum(),
        {"plaquette": lambda u, p: lattice.plaquettes(u).mean()},
        space=lattice.links(colours),
        name="yang_mills",
        exact=on_two_torus,
    )


def heavy_dense_qcd(size: int = 4, time: int = 4) -> Model:
    """Wilson's action for SU(3), less 2 Σₓ log det(1 + h Pₓ) det(1 + h̄ Pₓ⁻¹).

    Pₓ is the Polyakov loop, and h, h̄ = (2κ e^(±μ))^time. `P` and `P_inv` are the mean traces
    over 3. `density` is ∂ ln Z / ∂μ per site, which saturates at 6.
    """
    time = whole_number("time", time, limit=MAX_COMPONENTS)
    lattice = Lattice((time, size, size, size))

    def hops(p: Params, xp: Any = jnp) -> list[Any]:
        return [(2 * p["kappa"] * xp.exp(mu)) ** time for mu in (p["mu"], -p["mu"])]

    def loops(u: Array) -> tuple[Array, Array]:
        return traces(lattice.polyakov_loops(u))

    def action(u: Array, p: Params) -> Array:
        quarks = jnp.log(determinants(*loops(u), *hops(p)))
        return -p["beta"] * lattice.plaquettes(u).sum() - 2 * quarks.sum()

    def without_plaquettes(p: Params) -> dict[str, Any]:
        """Then the loops decouple."""
        if p["beta"] != 0:
            return {}
        h = hops(p, np)
        return weyl_averages(
            lambda *loop: 2 * np.log(determinants(*loop, *h)),
            P=lambda trace, _: trace / 3,
            P_inv=lambda _, inverse: inverse / 3,
            density=lambda *loop: _quarks(*loop, *h),
        )

    return Model(
        action,
        {
            "plaquette": lambda u, p: lattice.plaquettes(u).mean(),
            "P": lambda u, p: loops(u)[0].mean() / 3,
            "P_inv": lambda u, p: loops(u)[1].mean() / 3,
            "density": lambda u, p: _quarks(*loops(u), *hops(p)).mean(),
        },
        space=lattice.links(3),
        name="heavy_dense_qcd",
        exact=without_plaquettes,
    )


def _quarks(trace: Any, inverse: Any, forward: Any, backward: Any) -> Any:
    """The quarks less the antiquarks on one loop, of both spins."""

    def count(first: Any, second: Any, h: Any) -> Any:
        one, two, three = h * first, h**2 * second, h**3
        return (one + 2 * two + 3 * three) / (1 + one + two + three)

    return 2 * (count(trace, inverse, forward) - count(inverse, trace, backward))
