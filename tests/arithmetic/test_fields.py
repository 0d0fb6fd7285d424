"""The fast path on fields: sums, slices and products, for many walkers and for one."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from cljax.arithmetic import over_walkers
from cljax.backend import fusion
from cljax.backend.compiler import compile_for

SHAPE = (3, 7, 6, 3, 3)  # beyond the size of what counts as a mere parameter


def loops(u):
    """It takes single slices, wider ones that overlap, and the whole."""
    total = jnp.sum(u[0] @ jnp.roll(u[1], 1, 0) @ u[2] @ u[0]) + jnp.sum(u[:, 2] * u[:, 5] ** 2)
    return total + jnp.sum(u[:2, 1:5] * u[1:, 3:]) + jnp.sum(u[1, 4] ** 3) + jnp.sum(u**2 * 1j)


FUNCTIONS = {
    "a gradient through slices": jax.grad(loops, holomorphic=True),
    "a gradient through an empty slice": jax.grad(
        lambda u: jnp.sum(u[3:] ** 2) + jnp.sum(u[:1, :0] ** 2) + jnp.sum(u[1] ** 3),
        holomorphic=True,
    ),
    "a gradient of one element's rest": lambda u: jax.grad(
        lambda z: z[0] ** 3 + jnp.sum(z[1:] ** 2), holomorphic=True
    )(u[0, 0, 0, 0, :1]),
    "sums of prime and mixed lengths": lambda u: u.sum((1, 3)).sum(1) + (u * u).sum(),
    "a maximum": lambda u: jnp.max(u.real * u.imag, axis=(0, 2, 4)),
    "a product with two users": lambda u: (square := u @ u) * u + jnp.roll(square, 2, 1),
    "a constant with zeros": lambda u: u @ np.array([[0, 1j, 0], [0, 0, 0], [2, 0, 0]]),
    "a constant of zeros": lambda u: u @ np.zeros((3, 2), complex),
    "a lookup": lambda u: u[:, np.array([6, 0, 0, 3])] @ u[:, :4],
}


@pytest.mark.parametrize("walkers", [1, 8])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_they_agree_with_jax(name, walkers, x64):
    def fast(u):
        with fusion.tracing_for("cpu"):
            return over_walkers(FUNCTIONS[name])(u)

    u = np.random.default_rng(0).normal(size=(*SHAPE, walkers, 2)) @ [1, 1j]
    expected = jax.jit(jax.vmap(FUNCTIONS[name], in_axes=-1, out_axes=-1))(u)
    np.testing.assert_allclose(compile_for(jax.devices()[0], fast, u)(u), expected, 1e-12, 1e-11)


def test_a_maximum_keeps_a_nan(x64):
    values = np.ones((64, 3))
    values[37, 1] = np.nan
    np.testing.assert_array_equal(over_walkers(jnp.max)(values), [1, np.nan, 1])


def test_an_empty_sum_is_zero(x64):
    found = over_walkers(lambda z: z[2:2].sum() + z[0])(np.ones((4, 8), complex))
    np.testing.assert_array_equal(found, np.ones(8))


@pytest.mark.parametrize("length", [2, 4, 64])
def test_a_sum_on_a_cut_takes_jaxs_side(length, x64):
    """Each term's imaginary part is −0, and that of JAX's sum is +0."""

    def function(z):
        return jnp.log(jnp.sum(-z))

    z = np.ones((length, 8), complex)
    expected = jax.jit(jax.vmap(function, in_axes=-1))(z)
    np.testing.assert_allclose(jax.jit(over_walkers(function))(z), expected)
