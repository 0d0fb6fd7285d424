import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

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
