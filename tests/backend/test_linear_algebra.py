"""Determinants, inverses and FFTs on two cores. A deadlock ends in the helper's timeout."""

from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest

from cljax.backend.compiler import compile_for, over_points
from cljax.backend.scope import local_devices
from tests.support import python

SCRIPT = """
import os
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
import jax.numpy as jnp, numpy as np, cljax
from cljax.backend.scope import double_precision
from cljax.theory.probes import probe
from tests.support import evaluator

for size, stack in [(3, 64), (8, 1), (12, 1), (16, 2), (32, 1)]:
    noise = np.random.default_rng(1).normal(size=(stack, size, size)) / size
    def matrix(z, mass=3):
        return mass * np.eye(size) + jnp.sin(z) * noise
    model = cljax.Model(
        lambda z, p: z**2 - jnp.mean(jnp.log(jnp.linalg.det(matrix(z)))),
        {
            "trace": lambda z, p: jnp.sum(jnp.linalg.inv(matrix(z))),
            "heavy": lambda z, p: jnp.linalg.inv(matrix(z, 5))[0, 0, 1],
            "wave": lambda z, p: jnp.fft.fft2(matrix(z))[0, 1, 1],
        },
    )
    if size in (8, 12):
        options = {"walkers": 256, "dt": 0.05, "t_therm": 0, "t_measure": 1, "checks": size == 8}
        print(np.isfinite(cljax.run(model, key=1, **options)["trace"].mean))
    else:
        with double_precision():
            print(probe(evaluator(model)).holomorphic.all())
"""


@pytest.mark.slow
def test_runs_do_not_hang():
    done = python("-c", SCRIPT, cwd=Path(__file__).parents[2])
    assert done.stdout.split() == ["True"] * 5, done.stderr


@pytest.mark.parametrize("shape", [(2, 2), (5, 7, 7), (20, 20)])
@pytest.mark.parametrize("name", ["det", "inv", "cholesky", "eigvalsh", "svdvals"])
def test_small_batches_give_the_same_numbers(name, shape, x64):
    roots = np.random.default_rng(1).normal(size=(700, *shape))
    matrices = roots @ roots.mT + np.eye(shape[-1])
    function = over_points(lambda matrix, _: getattr(jnp.linalg, name)(matrix))
    found = compile_for(local_devices("auto")[0], function, matrices, None)(matrices, None)
    np.testing.assert_allclose(found, getattr(np.linalg, name)(matrices), rtol=1e-9, atol=1e-12)
