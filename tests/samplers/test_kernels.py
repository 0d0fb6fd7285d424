import cmath

import jax.numpy as jnp
import numpy as np
import pytest

import cljax
from tests.support import assert_agrees, checks, compilations


@pytest.mark.slow
def test_a_rotating_kernel_is_right_at_one_angle_and_never_passes():
    params = {"sigma": 0, "lam": cmath.exp(5j * cmath.pi / 6)}
    truth = 0.174956 - 0.652945j

    def rotated(m):
        def kernel(z, p):
            return jnp.exp(-1j * jnp.pi * p["m"] / 48)

        return cljax.run(
            cljax.models.quartic(), params | {"m": m}, key=1, walkers=4096, kernel=kernel
        )["z2"]

    assert_agrees(rotated(10), truth, error_below=2e-3)
    wrong = rotated(34)
    assert_agrees(wrong, -truth, error_below=2e-3)
    assert "kernel" in checks(wrong)


@pytest.mark.slow
def test_a_witness_vouches_for_a_complex_kernel_only_on_the_right_cycle():
    def rotated(angle):
        model, params = cljax.models.quartic(), {"sigma": 0, "lam": cmath.exp(0.8j)}
        return cljax.run(model, params, key=1, walkers=4096, kernel=cmath.exp(1j * angle))["z2"]

    right, wrong = rotated(-0.2), rotated(cmath.pi / 2 - 0.2)
    assert_agrees(right, 0.675978 * cmath.exp(-0.4j), error_below=2e-3)
    assert (right.verdict, wrong.verdict) == ("passed", "failed")


@pytest.mark.slow
def test_a_field_dependent_kernel_leaves_a_real_answer_alone():
    model, params = cljax.models.quartic(), {"sigma": 1, "lam": 1}
    found = cljax.run(model, params, key=1, walkers=8192, kernel=lambda z: 1 + 0.4 * jnp.sin(z))[
        "z2"
    ]
    assert_agrees(found, cljax.exact(model, params)["z2"], error_below=1e-3)
    assert found.verdict == "passed"


def test_a_matrix_kernel_on_a_field():
    coupling = np.array([[2, 1 + 0.5j], [1 + 0.5j, 3]])
    model = cljax.Model(
        lambda z, p: z @ coupling @ z / 2, {"zz": lambda z, p: jnp.outer(z, z)}, shape=(2,)
    )
    kernel = np.array([[1, 0], [-0.4, 0.8]])
    found = cljax.run(model, key=1, walkers=2048, kernel=kernel)["zz"]
    assert_agrees(found, np.linalg.inv(coupling), error_below=5e-3)
    assert found.verdict == "passed"


def test_the_numbers_of_a_constant_kernel_are_not_compiled_in():
    def run(kernel):
        return cljax.run(cljax.models.gaussian(), {"sigma": 1}, key=1, walkers=1024, kernel=kernel)

    slow = run(1)
    with compilations() as compiled:
        fast = run(10)
    assert not compiled
    assert fast.settings.dt == pytest.approx(slow.settings.dt / 100, rel=0.3)
    assert_agrees(fast["z2"], 1, error_below=0.02)
