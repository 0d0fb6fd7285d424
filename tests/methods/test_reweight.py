import jax.numpy as jnp
import pytest
from scipy.special import j0

import cljax
from experiments.reference import u1_link_points
from tests.support import assert_agrees, checks

NAMES = ["U", "U_inv", "plaquette", "x", "x2", "exp_x"]


def link(params, **options):
    return cljax.reweight(
        cljax.models.u1_link(), params, key=1, observables=NAMES, **{"walkers": 8192, **options}
    )


@pytest.mark.parametrize(("params", "rows"), u1_link_points())
def test_the_reference_table(params, rows):
    result = link(params, t_measure=200)
    assert result.verdict == "passed"
    for name, row in rows.items():
        assert result[name].distance(row.exact) < 4
        assert result[name].error < 0.02


def test_it_crosses_zeros_of_the_weight_at_any_step():
    params = {"beta": 1, "kappa": 2, "mu": 0}
    exact = cljax.exact(cljax.models.u1_link(), params)["U"]
    for dt in (0.05, 3):
        assert_agrees(
            link(params, start=3, dt=dt, t_therm=300 * dt, t_measure=2000 * dt)["U"],
            exact,
            error_below=2e-3,
        )


def test_it_says_when_it_did_not_cross():
    assert "mixing" in checks(
        link({"beta": 1, "kappa": 2, "mu": 0}, dt=1e-7, t_therm=0, t_measure=1e-4)["U"]
    )


def test_the_average_phase_and_its_zero():
    def cosine(beta):
        return cljax.reweight(cljax.models.cosine(), {"beta": beta}, key=1, walkers=8192)

    assert_agrees(cosine(1).average_phase, j0(1), error_below=3e-3)
    assert not cosine(2.404826)["U"].reliable


def test_a_field():
    model = cljax.Model(
        lambda z, p: jnp.sum((1 + 0.3j) * z**2) / 2, {"z2": lambda z, p: z**2}, shape=(4,)
    )
    assert_agrees(
        cljax.reweight(model, key=1, walkers=4096)["z2"], 1 / (1 + 0.3j), error_below=0.015
    )
