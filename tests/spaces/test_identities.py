"""Every residual must average to zero. The trapezoid rule is exact for these weights."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from cljax.spaces.flat import Angle, Real


def averages(space, action, grid):
    points = np.stack(np.meshgrid(*[grid] * space.components), -1).reshape(-1, *space.shape) + 0j
    centre, unit = np.full(space.shape, 0.2 + 0.1j), np.full(space.shape, 0.8)

    def terms(z):
        value, slope = jax.value_and_grad(action, holomorphic=True)(z)
        return jnp.exp(-value) * jnp.stack(space.identities(z, -slope, centre, unit))

    found = np.asarray(jax.jit(jax.vmap(terms))(points))
    return np.abs(found.sum(axis=0)) / np.abs(found).sum(axis=0)


@pytest.mark.parametrize("shape", [(), (2,), (3,)])
def test_monomials(shape, x64):
    def action(z):
        return jnp.sum((1 + 1j) * z**2 / 2 + z**4 / 4) + 0.3j * jnp.sum(z) ** 2

    found = averages(Real(shape), action, np.linspace(-4.5, 4.5, 60))
    assert 10 <= len(found) <= 36
    assert found.max() < 1e-9


@pytest.mark.parametrize("shape", [(), (2,), (5,)])
def test_waves(shape, x64):
    def action(z):
        return -0.4 * jnp.sum(jnp.cos(2 * z - 0.3j)) + 0.2j * jnp.sin(2 * jnp.sum(z))

    count = 9 if shape == (5,) else 32
    assert averages(Angle(shape, np.pi), action, np.arange(count) * np.pi / count).max() < 1e-6


def test_those_of_a_field(x64):
    """A Gaussian field, by Gauss–Hermite quadrature, which is exact for polynomials."""
    space, (nodes, weights) = Real((2, 3)), np.polynomial.hermite_e.hermegauss(6)
    mixing = np.eye(6) + 0.2 * np.random.default_rng(0).normal(size=(6, 6))
    index = np.indices([6] * 6).reshape(6, -1).T
    u = nodes[index]
    z, drift = ((a + 0j).reshape(-1, 2, 3) for a in (u @ mixing.T, -u @ np.linalg.inv(mixing)))
    frame = np.full((2, 3), 0.1 + 0j), np.full((2, 3), 1.3)
    terms = jax.jit(jax.vmap(lambda *at: jnp.stack(space.identities(*at, *frame))))(z, drift)
    weight = weights[index].prod(axis=1)
    assert np.max(np.abs(weight @ terms) / (weight @ np.abs(terms))) < 1e-12
