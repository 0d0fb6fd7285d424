import dataclasses
import math

import jax.numpy as jnp
import pytest

import cljax
from cljax import models
from experiments.reference import u1_link_points, verdict_cases
from tests.support import QUARTIC, QUARTIC_Z2


def by_quadrature(model, params, observables=None):
    return cljax.exact(dataclasses.replace(model, exact=None), params, observables)


@pytest.mark.parametrize(("params", "rows"), u1_link_points())
def test_the_reference_table(params, rows):
    found = cljax.exact(models.u1_link(), params)
    assert {k: found[k] for k in rows} == pytest.approx(
        {k: r.exact for k, r in rows.items()}, abs=1e-6
    )


@pytest.mark.parametrize(
    ("model", "params"),
    [
        (models.u1_link(), {"beta": 1, "kappa": 0.5, "mu": 1}),
        (models.u1_link(), {"beta": 2 + 1j, "kappa": 2, "mu": 0.5 + 0.7j}),
        (models.u1_link(), {"beta": 0, "kappa": 0.5, "mu": 1j}),
        (models.u1_link(), {"beta": 1000, "kappa": 0.5, "mu": 1}),
        (models.u1_link(), {"beta": 1, "kappa": 0.5, "mu": 50}),
        (models.u1_link(), {"beta": 1, "kappa": -2.24019, "mu": 0}),
        (models.cosine(), {"beta": 0.5}),
        (models.gaussian(), {"sigma": 1 + 3j}),
        (models.gaussian(), {"sigma": 1e-8}),
        (models.quartic(), {"sigma": 0, "lam": 1 + 1j}),
    ],
)
def test_closed_forms_equal_quadrature(model, params):
    closed = model.exact(params)
    assert by_quadrature(model, params, list(closed)) == pytest.approx(closed, rel=1e-7, abs=1e-8)


def test_values_from_the_literature():
    assert cljax.exact(models.quartic(), QUARTIC)["z2"] == pytest.approx(QUARTIC_Z2, abs=1e-6)
    pole = cljax.exact(models.one_pole(), {"beta": 1.6, "n": 2, "z_p": 1j})
    assert pole["z"] == pytest.approx(0.909091j, abs=1e-6)
    assert cljax.exact(models.cosine(), {"beta": 0.5})["U"] == pytest.approx(-0.258153j, abs=1e-6)


def test_every_verdict_case():
    for case in verdict_cases():
        assert cljax.exact(case.model, case.params) == pytest.approx(case.exact, abs=2e-6)


def test_a_narrow_peak_far_from_the_origin():
    model = cljax.Model(
        lambda z, p: 1e6 * (z - 500) ** 2 / 2, {"width": lambda z, p: (z - 500) ** 2}
    )
    assert cljax.exact(model)["width"] == pytest.approx(1e-6, rel=1e-6)


def test_overflow_gives_the_closed_forms_and_names_the_rest():
    with pytest.warns(UserWarning, match="overflows"):
        found = cljax.exact(models.u1_link(), {"beta": 1, "kappa": 0.5, "mu": 800})
    assert found["density"] == pytest.approx(1)
    assert "x2" not in found


def test_integrals_without_a_value():
    with pytest.raises(cljax.NumericalError, match="does not decay"):
        cljax.exact(models.gaussian(), {"sigma": -1})
    cancelling = cljax.Model(
        lambda z, p: 1j * z, {"U": lambda z, p: jnp.cos(z)}, period=2 * math.pi
    )
    with pytest.raises(cljax.NumericalError, match="cancels"):
        cljax.exact(cancelling)
    with pytest.raises(cljax.InputError, match="one variable"):
        cljax.exact(models.bose_gas(2, 1), {"m": 1, "lam": 1, "mu": 0})
