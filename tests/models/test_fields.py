import numpy as np
import pytest

import cljax
from cljax import models
from tests.support import assert_agrees, checks

pytestmark = pytest.mark.slow

CHAIN = {"beta": 2, "kappa": 0.1, "mu": 1}


def test_weyl_integration():
    link = cljax.exact(models.su3_link(), {"beta": 1, "kappa": 0.25, "mu": 1})
    assert link == pytest.approx({"U": 0.209844, "U_inv": 0.233539}, abs=1e-6)
    chain = cljax.exact(models.polyakov_chain(2), CHAIN)
    assert chain == pytest.approx({"P": 2.095704, "P_inv": 2.102582, "P2": 0.376068}, abs=1e-6)


def test_the_thirring_closed_form_against_a_sum_over_two_angles():
    model, params = models.thirring(2), {"beta": 1.0, "m": 0.7, "mu": 0.9}
    first, second = 2 * np.pi * np.indices((64, 64)) / 64
    winding = 2 * params["mu"] + 1j * (first + second)
    gauge = np.exp(np.cos(first) + np.cos(second))
    weight = gauge * (np.cosh(winding) + np.cosh(2 * np.arcsinh(0.7)))
    expected = {"density": np.sum(gauge * np.sinh(winding)), "condensate": gauge.sum() * 2 * 0.7}
    assert cljax.exact(model, params) == pytest.approx(
        {k: v / weight.sum() for k, v in expected.items()}
    )


def test_thirring_agrees_or_is_flagged():
    scan = cljax.scan(
        models.thirring, {"beta": 1, "m": 1}, over={"mu": [0, 1.6, 3]}, key=1, walkers=1024
    )
    for result in scan:
        exact = cljax.exact(models.thirring, result.params)
        assert all(
            result[k].verdict != "passed" or result[k].distance(exact[k]) < 4.5 for k in result
        )
    assert scan.at(mu=0).verdict == "passed"
    assert scan.at(mu=1.6).verdict == "failed"
    assert_agrees(scan.at(mu=3)["density"], 1, error_below=1e-3, allowance=1e-3)


def test_the_free_bose_gas():
    params = {"size": 4, "dimensions": 2, "m": 1, "lam": 0, "mu": 0.6}
    result = cljax.run(models.bose_gas, params, key=1, walkers=512)
    assert result.verdict == "passed"
    for name, value in cljax.exact(models.bose_gas, params).items():
        assert_agrees(result[name], value, error_below=0.01)
    assert [label for label, _ in result["correlator"].elements("C")] == [
        "C[0]",
        "C[1]",
        "C[2]",
        "C[3]",
    ]
    ratio = result.derive(lambda o: o["correlator"][1:] / o["correlator"][0])
    assert ratio.mean.shape == ratio.err_re.shape == (3,)


def test_su3_link_by_both_methods():
    params = {"beta": 1, "kappa": 0.25, "mu": 1}
    options = {"key": 1, "walkers": 1024, "observables": ["U"]}
    assert_agrees(
        cljax.run(models.su3_link(), params, checks=False, **options)["U"],
        0.209844,
        error_below=3e-3,
    )
    assert_agrees(
        cljax.reweight(models.su3_link(), params, **options)["U"], 0.209844, error_below=4e-3
    )


def test_the_chain_needs_cooling():
    options = {
        "key": 1,
        "walkers": 64,
        "dt": 5e-4,
        "t_therm": 1.5,
        "t_measure": 2,
        "observables": ["P"],
    }
    cooled = cljax.run(models.polyakov_chain(links=6), CHAIN, **options)["P"]
    assert_agrees(cooled, 2.095704, error_below=0.012)
    assert cooled.verdict == "passed"
    assert "unitarity" in checks(
        cljax.run(models.polyakov_chain(links=6), CHAIN, cooling=False, **options)["P"]
    )
