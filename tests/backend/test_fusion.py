import contextlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import cljax
from cljax.arithmetic import over_walkers
from cljax.backend import jaxprs
from cljax.backend.compiler import compile_for
from cljax.backend.fusion import hoisted, tracing_for, with_many_readers


def test_what_needs_no_argument_leaves_the_loop():
    def run(x, angle):
        body = hoisted(lambda x: x * jnp.cos(angle) + jnp.sin(x), x)
        return lax.fori_loop(0, 3, lambda _, x: body(x), x)

    x = np.linspace(0, 1, 5, dtype=np.float32)
    (loop,) = (e for e in jax.make_jaxpr(run)(x, 0.3).eqns if e.primitive.name == "scan")
    assert jaxprs.primitives(loop.params["jaxpr"]) & {"sin", "cos"} == {"sin"}
    expected = x
    for _ in range(3):
        expected = expected * np.cos(0.3) + np.sin(expected)
    np.testing.assert_allclose(run(x, 0.3), expected, 1e-5)


def test_a_broadcast_stays_in_the_loop_unless_it_is_scattered():
    def run(x, number):
        def step(x):
            wide = jnp.sin(jnp.full(5, number))
            return x * wide + jnp.zeros(5).at[np.array([3, 0, 3, 1, 4])].add(jnp.cos(wide))

        body = hoisted(step, x)
        return lax.fori_loop(0, 2, lambda _, x: body(x), x)

    x = np.linspace(0, 1, 5, dtype=np.float32)
    (loop,) = (e for e in jax.make_jaxpr(run)(x, 0.3).eqns if e.primitive.name == "scan")
    assert jaxprs.primitives(loop.params["jaxpr"]) & {"sin", "scatter-add"} == {"sin"}
    factor, term = np.sin(0.3), np.cos(np.sin(0.3)) * np.array([1, 1, 0, 2, 1])
    np.testing.assert_allclose(run(x, 0.3), (x * factor + term) * factor + term, 1e-5)


def test_many_readers_share_one_sine(x64):
    def reductions(setting):
        def both(z):
            with tracing_for("cpu"), setting():
                return over_walkers(lambda z: (jnp.cos(z), jnp.sin(z), jnp.exp(1j * z)))(z)

        compiled = compile_for(jax.devices()[0], both, z)
        np.testing.assert_allclose(compiled(z), [np.cos(z), np.sin(z), np.exp(1j * z)], 1e-14)
        return compiled.as_text().count(" abs(")  # which bounds each angle

    z = np.linspace(-9 - 2j, 9 + 3j, 256)
    assert reductions(with_many_readers) < reductions(contextlib.nullcontext)


@pytest.mark.parametrize("kernel", [None, np.eye(12)])
def test_a_loop_does_not_overwrite_what_it_reads_shifted(kernel):
    """Two runs have the same noise, so their difference shows the drift in the compiled loop."""
    model, params = cljax.models.oscillator(0.5, 4), {"m": 1, "lam": 24}
    options = {"dt": 0.01, "t_therm": 0, "t_measure": 0.01, "integrator": "euler", "checks": False}
    z = np.arange(12) ** 2 / 50 + 0j
    moved, still = (
        cljax.run(model, params, key=1, walkers=64, start=x, kernel=kernel, snapshots=1, **options)
        for x in (z, 0)
    )
    with jax.enable_x64(True):
        expected = z - 0.01 * np.asarray(jax.grad(model.action, holomorphic=True)(z, params))
    assert np.abs(moved.snapshots[0].z - still.snapshots[0].z - expected).max() < 1e-12
