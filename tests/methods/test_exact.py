import dataclasses
import math

import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import gamma, hyp1f1, iv, ive, k1, ndtr, wofz

import cljax
from cljax import models
from experiments.reference import hard_cases, u1_link_points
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


def test_the_hard_cases_of_one_variable():
    for case in hard_cases():
        if case.model.domain.shape == () and np.isfinite(case.exact):
            assert cljax.exact(case.model)["O"] == pytest.approx(case.exact, rel=1e-7), case.action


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


def formula(source):
    return lambda z, p: eval(source, vars(jnp) | {"z": z})


def average(action, observable, period=None):
    model = cljax.Model(formula(action), {"O": formula(observable)}, period=period)
    return cljax.exact(model)["O"]


def absolute_moment(power, centre):
    """⟨|x − centre|^power⟩ under the standard normal weight."""
    central = 2 ** (power / 2) * gamma((power + 1) / 2) / math.sqrt(math.pi)
    return central * hyp1f1(-power / 2, 0.5, -(centre**2) / 2)


NORMAL, CAUCHY = "z**2 / 2", "log(1 + z**2)"
HALF_NORMAL_MEAN = math.sqrt(2 / math.pi)


@pytest.mark.parametrize(
    ("action", "observable", "expected"),
    [
        # The integrand's own support
        (NORMAL, "exp(16 * z)", math.exp(128)),
        ("(z - 1e5) ** 2 / 2", "exp(3 * (z - 1e5))", math.exp(4.5)),
        (NORMAL, "z > 30", ndtr(-30)),
        (NORMAL, "exp(0.4 * z**2)", math.sqrt(5)),
        ("abs(z)", "exp(0.9 * z)", 1 / (1 - 0.9**2)),
        # Slow and oscillating tails
        (f"1.55 * {CAUCHY}", "z**2", 10),
        (f"(1.6 + 1j) * {CAUCHY}", "z**2", 1 / (0.2 + 2j)),
        (CAUCHY, "1 / (1 + z**2)", 0.5),
        ("where(z > 0, z, 1.1 * log(1 - z))", "z > 0", 1 / 11),
        (f"1.5 * {CAUCHY}", "cos(z)", k1(1)),
        # Integrable, removable and nearby poles
        (NORMAL, "abs(z) ** -0.95", absolute_moment(-0.95, 0)),
        (NORMAL, "abs(z - 0.3) ** -0.5", absolute_moment(-0.5, 0.3)),
        (f"{NORMAL} + log(abs(z)) / 2", "z**2", 0.5),
        (f"{NORMAL} - log(z**2)", "1 / z**2", 1),
        (NORMAL, "1 / (z - 1 - 1e-7j)", 1j * math.sqrt(math.pi / 2) * wofz((1 + 1e-7j) / 2**0.5)),
        # Cancellation
        (f"{NORMAL} - 5j * z", "z", 5j),
        (NORMAL, "1 + cos(300 * z)", 1),
        # Several wells
        ("1e6 * (z * (z - 77.7)) ** 2", "z", 77.7 / 2),
        ("-log(exp(-(z**2) / 2) + 100 * exp(-1e4 * (z - 50.3) ** 2 / 2))", "z", 50.3 / 2),
        ("z**2 / 2e4 - 1e3 * cos(z)", "z**2", 1e4),
        # Steps and walls
        (f"{NORMAL} + where(z > 0, 2, 0)", "z", -HALF_NORMAL_MEAN * math.tanh(1)),
        (f"{NORMAL} + where(z > 0, 0, inf)", "z", HALF_NORMAL_MEAN),
        ("where(z > 0, z**2, inf) / 2", "z", HALF_NORMAL_MEAN),
        ("where(z > 1 / 3, z, inf)", "z", 4 / 3),
    ],
)
def test_hard_integrals_on_the_line(action, observable, expected):
    assert average(action, observable) == pytest.approx(expected, rel=1e-7, abs=0)


@pytest.mark.parametrize(
    ("action", "observable", "expected"),
    [
        ("1e6 * cos(z)", "cos(z)", -ive(1, 1e6) / ive(0, 1e6)),
        ("5j * z - cos(z)", "exp(1j * z)", iv(4, 1) / iv(5, 1)),
        ("0 * z", "abs(sin(z)) ** -0.5", gamma(0.25) / gamma(0.75) / math.sqrt(math.pi)),
    ],
)
def test_hard_integrals_over_an_angle(action, observable, expected):
    assert average(action, observable, 2 * math.pi) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(
    ("action", "observable", "reason"),
    [
        (CAUCHY, "z**2", "does not decay"),
        (CAUCHY, "z", "only conditionally"),
        ("1j * z**2", "z**2", "only conditionally"),
        ("where(z > 0, z, 2 * log(1 - z))", "z", "does not decay"),
        (NORMAL, "1 / z", "pole at x = 0,"),
        (NORMAL, "1 / (z - 12.1) ** 2", "pole at x = 12.1,"),
        (f"{NORMAL} + log(z - 0.3)", "z", "pole at x = 0.3,"),
        (NORMAL, "exp(30 * z)", "overflows"),
        (NORMAL, "exp(z**4 / 1e4)", "overflows"),
        ("log(cosh(100 * z)) / 100", "z**2", "overflows"),
        ("log(cosh(z))", "cosh(z)", "overflows"),
        (NORMAL, "z * nan", "undefined"),
        (NORMAL, "sqrt(z.real) ** 5", "undefined"),
        (f"{NORMAL} - 7j * z", "z", "cancels"),
        (f"{NORMAL} + 1e17", "z**2", "noisy"),
        ("z**2 / 2e9 - 1e5 * cos(z)", "z**2", "too many peaks"),
    ],
)
def test_refusals_say_why(action, observable, reason):
    with pytest.raises(cljax.NumericalError, match=reason):
        average(action, observable)


def test_a_divergent_observable_leaves_the_others():
    observables = {"square": "z**2", "bounded": "array([1, 2]) / (1 + z**2)"}
    model = cljax.Model(formula(CAUCHY), {k: formula(v) for k, v in observables.items()})
    with pytest.warns(UserWarning, match="'square'.*diverges"):
        found = cljax.exact(model)
    assert list(found) == ["bounded"]
    np.testing.assert_allclose(found["bounded"], [0.5, 1], rtol=1e-7)


def test_a_factory_builds_its_constants_in_double_precision():
    def factory():
        centre = jnp.asarray(0.1)
        return cljax.Model(lambda z, p: (z - centre) ** 2 / 2, {"z": lambda z, p: z})

    assert cljax.exact(factory)["z"] == pytest.approx(0.1, rel=1e-10)
