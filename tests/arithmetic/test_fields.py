"""The fast path on fields: sums, slices and products, for many walkers and for one."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import cljax
from cljax.arithmetic import over_walkers
from cljax.backend import fusion
from cljax.backend.compiler import compile_for

SHAPE = (3, 7, 6, 3, 3)  # beyond the size of what counts as a mere parameter
TILED = (3, 7, 24, 3, 3)  # even a slice of it fills whole tiles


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


@pytest.mark.parametrize(("shape", "walkers"), [(SHAPE, 1), (SHAPE, 8), (TILED, 1)])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_they_agree_with_jax(name, shape, walkers, x64):
    def fast(u):
        with fusion.tracing_for("cpu"):
            return over_walkers(FUNCTIONS[name])(u)

    u = np.random.default_rng(0).normal(size=(*shape, walkers, 2)) @ [1, 1j]
    expected = jax.jit(jax.vmap(FUNCTIONS[name], in_axes=-1, out_axes=-1))(u)
    np.testing.assert_allclose(compile_for(jax.devices()[0], fast, u)(u), expected, 1e-12, 1e-11)


def test_a_lone_walker_is_stored_in_tiles(x64):
    lone = np.zeros((*TILED, 1), complex)
    compiled = compile_for(jax.devices()[0], over_walkers(lambda u: u @ u @ u), lone)
    assert "c128[63,3,3,8]{3,2,1,0} opt-barrier" in compiled.as_text()


@pytest.mark.parametrize(
    ("sites", "takes_whole_tiles"),
    [
        (np.r_[64:128, 0:64, 8:16], True),
        (np.r_[4:132], False),
        (np.r_[0:126, 127, 126], False),
        (np.r_[8:136, 0:3], False),
        (np.r_[16:144], False),  # the last tile is beyond the end
        (np.r_[-8:120], False),
    ],
)
def test_a_lookup_of_whole_tiles_needs_no_pass(sites, takes_whole_tiles, x64):
    def rows(u):
        numbers = lax.GatherDimensionNumbers((1, 2), (0,), (0,))
        return 2 * lax.gather(u, sites[:, None], numbers, (1, 3, 3), mode="clip")

    u = np.random.default_rng(0).normal(size=(136, 3, 3, 1, 2)) @ [1, 1j]
    compiled = compile_for(jax.devices()[0], over_walkers(rows), u)
    np.testing.assert_array_equal(compiled(u), 2 * u[np.clip(sites, 0, 135)])
    assert ("slice_sizes={1,3,3,8}" in compiled.as_text()) == takes_whole_tiles


@pytest.mark.slow
def test_a_lone_walker_moves_as_it_would_in_a_block():
    model = cljax.models.yang_mills(size=8, dimensions=2)
    options = {"walkers": 8, "dt": 0.01, "t_therm": 0, "t_measure": 0.2, "checks": False}
    alone, together = (
        cljax.run(model, {"beta": 2 + 0.2j}, key=1, piece=piece, snapshots=1, **options)
        for piece in (1, 8)
    )
    np.testing.assert_allclose(alone.snapshots[0].z, together.snapshots[0].z, atol=1e-6)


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


def random_action(rng, shape):
    """A sum of terms, each a few random operations on a slice that may be empty."""
    operations = [
        lambda a: a * a,
        lambda a: 1j * a,
        lambda a: jnp.roll(a, 1, -1) * a,
        lambda a: a[..., ::-1] + 2,
        lambda a: a @ jnp.swapaxes(a, -1, -2) if a.ndim > 1 else a * (a @ a),
        lambda a: a.sum(0, keepdims=True) * a,
        lambda a: jnp.concatenate([a, a[:1]]),
        lambda a: jnp.pad(a, 1),
        lambda a: jnp.stack([a, a * 2]) ** 2,
        lambda a: a @ np.eye(a.shape[-1], 2, dtype=complex),
    ]
    terms = [
        (
            tuple(
                slice(*sorted(rng.integers(size + 1, size=2))) for size in shape[: rng.integers(3)]
            ),
            rng.choice(operations, rng.integers(1, 4)),
        )
        for _ in range(4)
    ]
    return lambda z: sum(
        jnp.sum(functools.reduce(lambda a, f: f(a), steps, z[place])) for place, steps in terms
    )


@pytest.mark.parametrize("seed", range(16))
def test_random_actions_and_their_gradients(seed, x64):
    rng = np.random.default_rng(seed)
    shape = [(1,), (3,), (2, 1), (4, 3), (3, 2, 2), (2, 40, 13), (4, 72, 3, 3)][seed % 7]
    function = jax.value_and_grad(random_action(rng, shape), holomorphic=True)
    z = rng.normal(size=(*shape, rng.choice([1, 8]), 2)) @ [1, 1j]
    found = compile_for(jax.devices()[0], over_walkers(function), z)(z)
    expected = jax.jit(jax.vmap(function, in_axes=-1, out_axes=-1))(z)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-10, 1e-10 * np.abs(theirs).max())
