"""Models of SU(3) links that depend only on the eigenvalues of one matrix."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from cljax.common.inputs import Params
from cljax.errors import NumericalError
from cljax.spaces.links import SU
from cljax.theory.model import Model


def _traces(matrix: Array) -> tuple[Any, Any]:
    """Tr U and Tr U⁻¹. With det U = 1, the latter is the sum of the principal 2×2 minors."""
    pairs = ((0, 1), (0, 2), (1, 2))
    minors = sum(matrix[i, i] * matrix[j, j] - matrix[i, j] * matrix[j, i] for i, j in pairs)
    return matrix[0, 0] + matrix[1, 1] + matrix[2, 2], minors


def _determinants(trace: Any, inverse: Any, forward: Any, backward: Any) -> Any:
    """det(1 + forward · U) det(1 + backward · U⁻¹)."""
    first = 1 + forward * trace + forward**2 * inverse + forward**3
    return first * (1 + backward * inverse + backward**2 * trace + backward**3)


def _weyl_averages(log_weight: Callable[[Any, Any], Any]) -> tuple[Any, Any, Any]:
    """⟨Tr U⟩, ⟨Tr U⁻¹⟩ and ⟨Tr U²⟩, by the trapezoid rule over two eigenvalues' angles."""
    first, second = np.exp(2j * np.pi * np.indices((256, 256)) / 256)
    third = 1 / (first * second)
    haar = np.abs((first - second) * (first - third) * (second - third)) ** 2
    trace = first + second + third
    exponent = log_weight(trace, trace.conj())
    weight = haar * np.exp(exponent - exponent.real.max())
    averages = []
    for part in (np.s_[:, :], np.s_[::2, ::2]):
        moments = [trace[part], trace[part].conj(), trace[part] ** 2 - 2 * trace[part].conj()]
        averages.append(np.sum(weight[part] * moments, axis=(1, 2)) / weight[part].sum())
    if not np.allclose(averages[0], averages[1], rtol=1e-7, atol=1e-10):
        raise NumericalError("The weight is too narrow, or cancels too far, for Weyl integration.")
    return tuple(averages[0])


def su3_link() -> Model:
    """exp(−S) = exp(β (Tr U + Tr U⁻¹)/6) det(1 + κ e^μ U) det(1 + κ e^(−μ) U⁻¹).

    `U` and `U_inv` are the traces over 3.
    """

    def log_weight(trace: Any, inverse: Any, p: Params, xp: Any = jnp) -> Any:
        hops = p["kappa"] * xp.exp(p["mu"]), p["kappa"] * xp.exp(-p["mu"])
        return p["beta"] * (trace + inverse) / 6 + xp.log(_determinants(trace, inverse, *hops))

    def exact(p: Params) -> dict[str, Any]:
        trace, inverse, _ = _weyl_averages(lambda t, t_inv: log_weight(t, t_inv, p, np))
        return {"U": trace / 3, "U_inv": inverse / 3}

    return Model(
        lambda z, p: -log_weight(*_traces(z), p),
        {"U": lambda z, p: _traces(z)[0] / 3, "U_inv": lambda z, p: _traces(z)[1] / 3},
        group=SU(3),
        name="su3_link",
        exact=exact,
    )


def polyakov_chain(links: int = 16) -> Model:
    """−S = (β + κ e^μ) Tr P + (β + κ e^(−μ)) Tr P⁻¹, with P = U₁ ⋯ U_N.

    `P`, `P_inv` and `P2` are Tr P, Tr P⁻¹ and Tr P².
    """

    def loop(z: Array) -> tuple[Array, Array]:
        while len(z) > 1:  # neighbours in pairs, which keeps the order and halves the count
            pairs = z[: len(z) // 2 * 2].reshape(-1, 2, 3, 3)
            products = pairs[:, 0] @ pairs[:, 1]
            z = jnp.concatenate([products, z[-1:]]) if len(z) % 2 else products
        return _traces(z[0])

    def log_weight(trace: Any, inverse: Any, p: Params, xp: Any = jnp) -> Any:
        forward, backward = p["kappa"] * xp.exp(p["mu"]), p["kappa"] * xp.exp(-p["mu"])
        return (p["beta"] + forward) * trace + (p["beta"] + backward) * inverse

    def square(z: Array, p: Params) -> Array:
        trace, inverse = loop(z)
        return trace**2 - 2 * inverse

    def exact(p: Params) -> dict[str, Any]:
        averages = _weyl_averages(lambda t, t_inv: log_weight(t, t_inv, p, np))
        return dict(zip(("P", "P_inv", "P2"), averages, strict=True))

    return Model(
        lambda z, p: -log_weight(*loop(z), p),
        {"P": lambda z, p: loop(z)[0], "P_inv": lambda z, p: loop(z)[1], "P2": square},
        shape=(links,),
        group=SU(3),
        name="polyakov_chain",
        exact=exact,
    )
