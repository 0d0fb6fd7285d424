import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import cljax
from cljax.backend import jaxprs
from cljax.backend.fusion import hoisted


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
