import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import iv, ivp, j0

import cljax
from experiments.reference import u1_link_points
from tests.support import assert_agrees, checks

NAMES = ["U", "U_inv", "plaquette", "x", "x2", "exp_x"]


def link(params, **options):
    return cljax.reweight(
        cljax.models.u1_link(), params, key=1, observables=NAMES, **{"walkers": 8192, **options}
    )


@pytest.mark.parametrize(("params", "rows"), u1_link_points())
@pytest.mark.slow
def test_the_reference_table(params, rows):
    result = link(params, t_measure=200)
    assert result.verdict == "passed"
    for name, row in rows.items():
        assert result[name].distance(row.exact) < 4
        assert result[name].error < 0.02


@pytest.mark.slow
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
    found = ring(8, start=np.arange(16) * np.pi / 8)
    assert found.verdict == "failed"
    assert "witness" in checks(found)


def ring(beta, walkers=512, **options):
    def energy(z, p):
        return jnp.mean(jnp.cos(z - jnp.roll(z, 1)))

    model = cljax.Model(
        lambda z, p: -16 * p["beta"] * energy(z, p), {"E": energy}, shape=(16,), period=2 * np.pi
    )
    return cljax.reweight(model, {"beta": beta}, key=1, walkers=walkers, **options)["E"]


@pytest.mark.parametrize("beta", [4, 8])
def test_winding_sectors_get_their_weights(beta):
    n = np.arange(-30, 31)
    exact = np.average(ivp(n, beta) / iv(n, beta), weights=iv(n, beta) ** 16)
    found = ring(beta, walkers=4096)  # with few, one annealing weight can rule its batch
    assert found.verdict == "passed"
    assert_agrees(found, exact, error_below=1e-3)


@pytest.mark.slow
def test_an_su2_lattice_thermalises():
    def plaquette(u, p):
        there, back = u[0] @ jnp.roll(u[1], -1, 0), u[1] @ jnp.roll(u[0], -1, 1)
        traces = (jnp.trace(m, axis1=-2, axis2=-1) for m in (there, back, there @ back))
        return jnp.mean(next(traces) * next(traces) - next(traces)) / 2

    model = cljax.Model(
        lambda u, p: -9 * (2.4 + 0.8j) * plaquette(u, p),
        {"P": plaquette},
        shape=(2, 3, 3),
        group=cljax.SU(2),
    )
    result = cljax.reweight(model, key=1, walkers=256)
    assert result.verdict == "passed"
    assert 0.7 < result.acceptance < 0.95
    assert_agrees(result["P"], 0.511498 + 0.111014j, error_below=4e-3)


def test_a_weight_that_grows_has_no_answer():
    with pytest.raises(cljax.NumericalError, match="grows without bound"):
        cljax.reweight(cljax.models.gaussian(), {"sigma": -1}, key=1)


@pytest.mark.slow
def test_the_average_phase_and_its_zero():
    def cosine(beta):
        return cljax.reweight(cljax.models.cosine(), {"beta": beta}, key=1, walkers=8192)

    assert_agrees(cosine(1).average_phase, j0(1), error_below=3e-3)
    assert not cosine(2.404826)["U"].reliable


@pytest.mark.slow
def test_a_field():
    model = cljax.Model(
        lambda z, p: jnp.sum((1 + 0.2j) * z**2) / 2, {"z2": lambda z, p: z**2}, shape=(10,)
    )
    assert_agrees(
        cljax.reweight(model, key=1, walkers=4096)["z2"], 1 / (1 + 0.2j), error_below=0.015
    )
