"""Whatever `jax.vmap` can run, the fast path can."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.scipy.special import gammaln

from cljax.arithmetic import over_walkers

Z = np.linspace(-2, 2, 6) + 0.3j
TABLE = np.arange(12) * (1 + 0.5j)
WIDE = np.exp(1j * np.arange(60) ** 2).reshape(3, 20) / 9
KEY = jax.random.key(0)


@jax.custom_vjp
def doubled_slope(z):
    return jnp.sin(z)


doubled_slope.defvjp(lambda z: (jnp.sin(z), z), lambda z, bar: (2 * bar * jnp.cos(z),))


def whole(value):
    return value.real.astype(int)


BRANCHES = [jnp.sin, jnp.log, lambda z: 1j * z]
ACTIONS = {
    "key": lambda z, a: z * jax.random.normal(KEY, ()),
    "keys": lambda z, a: jnp.sum(z * jax.vmap(jax.random.normal)(jax.random.split(KEY, 3))),
    "key per walker": lambda z, a: z * jax.random.normal(jax.random.fold_in(KEY, whole(z + 3))),
    "checkpoint": lambda z, a: jax.checkpoint(lambda w: jnp.sqrt(a - jnp.cos(w)))(z) ** 3,
    "shared cond": lambda z, a: lax.cond(a.real > 0, jnp.sin, jnp.cos, a * z),
    "cond per walker": lambda z, a: lax.cond(z.real > 0, jnp.sin, lambda w: a, z),
    "shared switch": lambda z, a: lax.switch(whole(a) - 8, BRANCHES, z),
    "switch per walker": lambda z, a: lax.switch(whole(z + 1), BRANCHES, z),
    "custom_vjp": lambda z, a: a * doubled_slope(z) * doubled_slope(a),
    "eigvals": lambda z, a: jnp.sum(jnp.linalg.eigvals(jnp.array([[z, 1], [a, z * z]])) ** 3),
    "index": lambda z, a: z * jnp.asarray(TABLE)[whole(a)] + (z * TABLE)[whole(a)],
    "computed index": lambda z, a: (z * TABLE)[whole(jnp.sqrt(a)) + whole(a**2 / a) - 3],
    "index per walker": lambda z, a: z * jnp.asarray(TABLE)[whole(z + 2)],
    "filled lookup": lambda z, a: (
        (z * TABLE).at[np.array([1, 20])].get(mode="fill", fill_value=2).sum()
    ),
    "long products": lambda z, a: (
        jnp.sum(jnp.sin(WIDE @ (z * WIDE[0])) * (a * WIDE.real @ (z**2 + WIDE[1])))
        + jnp.einsum("ij,ij->i", a * WIDE, jnp.cos(z * WIDE)).prod()
        + WIDE[2] @ (z * WIDE[1])
    ),
    "gammaln": lambda z, a: z * gammaln(a.real) + z**2 * gammaln(whole(a)) + z ** whole(a),
}


@pytest.mark.parametrize("name", ACTIONS)
def test_values_and_gradients(name, x64):
    function = jax.value_and_grad(ACTIONS[name], holomorphic=True)
    found = jax.jit(lambda z, a: over_walkers(lambda w: function(w, a))(z))(Z, 9 + 0j)
    expected = jax.jit(jax.vmap(function, in_axes=(0, None)))(Z, 9 + 0j)
    np.testing.assert_allclose(found, expected, rtol=1e-11)


def test_callbacks_see_every_walker(x64, capsys):
    seen = []

    @jax.jit
    def report(z):
        jax.debug.callback(lambda value: seen.append(complex(value)), 2 * z)
        jax.debug.print("no operands")
        jax.debug.print("z = {}", z)

    def action(z):
        report(z)
        return z**2

    found = jax.jit(over_walkers(jax.grad(action, holomorphic=True)))(Z)
    jax.effects_barrier()
    np.testing.assert_allclose(found, 2 * Z)
    np.testing.assert_allclose(np.sort(seen), 2 * Z)
    assert capsys.readouterr().out.count("z = ") == len(Z)
