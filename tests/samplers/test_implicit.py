import jax.numpy as jnp
import numpy as np
import pytest

import cljax
from cljax.samplers.sampler import Walker
from tests.samplers.test_step import langevin
from tests.support import QUARTIC, QUARTIC_Z2, Z, assert_agrees, checks

IMPLICIT = {"key": 1, "integrator": "implicit"}


@pytest.mark.parametrize("z", [0.3, 2 + 1j, -7 + 0.5j])
def test_a_step_solves_the_trapezoidal_rule(z, x64):
    sampler, at = langevin(cljax.models.quartic(), QUARTIC, integrator="implicit")
    moved, info = sampler.step(Walker(jnp.complex128(z), jnp.complex128(0)), jnp.float32(0.7), at)
    drifts = sum(-(1 + 1j) * w - w**3 for w in (z, complex(moved.z)))
    assert complex(moved.z) == pytest.approx(z + 0.01 * drifts + 0.2 * 0.7, abs=1e-7)
    assert not info.unsolved


def test_a_stiff_gaussian_is_exact_at_a_step_that_explicit_ones_cannot_take():
    sigmas = np.array([1, 30 + 10j, 200])
    model = cljax.Model(
        lambda z, p: jnp.sum(sigmas * z**2) / 2, {"z2": lambda z, p: sigmas * z**2}, shape=(3,)
    )
    options = {"walkers": 1024, "dt": 0.05, "t_therm": 8, "t_measure": 40, "checks": False}
    found = cljax.run(model, **IMPLICIT, **options)["z2"]
    assert_agrees(found, 1, error_below=0.02, allowance=1e-5)
    assert "convergence" not in checks(found)


def test_a_default_run_is_right_and_passes():
    found = cljax.run(cljax.models.quartic(), QUARTIC, walkers=4096, **IMPLICIT)["z2"]
    assert_agrees(found, QUARTIC_Z2, error_below=2e-3)
    assert found.verdict == "passed"


def test_steps_without_a_solution_are_reported():
    """Beyond |x| = 2 the drift pushes outwards, and faster than any real z′ could follow."""
    model = cljax.Model(lambda z, p: z**2 / 2 - jnp.cosh(z) / 2, Z)
    options = {"walkers": 256, "dt": 0.05, "t_therm": 1, "t_measure": 20, "checks": False}
    result = cljax.run(model, **IMPLICIT, **options)
    assert "convergence" in checks(result["z"])
    assert any("did not converge in" in reason for reason in result["z"].reasons)


def test_links_are_refused():
    with pytest.raises(cljax.InputError, match="not SU"):
        cljax.run(cljax.models.su3_link(), {"beta": 1, "kappa": 0, "mu": 0}, **IMPLICIT)
