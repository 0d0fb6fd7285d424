import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cljax
from cljax.backend.scope import double_precision
from cljax.records.contour import Contour
from cljax.theory import clearance
from cljax.theory.deformation import deformed
from cljax.theory.derivatives import is_piecewise
from cljax.theory.evaluation import Evaluator
from tests.support import evaluator

PAIR = {"zw": lambda z, p: z[0] * z[1]}


@given(st.integers(0, 1000), st.booleans())
def test_a_contour_leaves_the_integrals_as_they_are(seed, is_periodic):
    rng = np.random.default_rng(seed)
    heights, mixing = 0.1 * rng.normal(size=(5, 2)), 0.2 * np.tril(rng.normal(size=(2, 2, 2)), -1)
    contour = Contour(rng.normal(size=2), np.full(2, 1.0 if is_periodic else 2.5), heights, mixing)
    grid = np.arange(64) * np.pi / 32 if is_periodic else np.linspace(-9, 9, 64)
    points = np.stack(np.meshgrid(grid, grid), -1).reshape(-1, 2)
    with double_precision():
        real = evaluator(ANGLES if is_periodic else NUMBERS)
        bent = Evaluator(deformed(real.model, contour), {}, real.device)
        values = [each(points).value for each in (real, bent)]
    before, after = ([np.exp(-s).sum(), np.exp(-s) @ o] for s, o in (v.T for v in values))
    np.testing.assert_allclose(after, before, 1e-6)
    assert np.abs(values[0] - values[1]).max() > 0.01


NUMBERS = cljax.Model(lambda z, p: jnp.sum(z**2) / 2 + 0.5j * z[0] * z[1], PAIR, shape=2)
ANGLES = cljax.Model(
    lambda z, p: -jnp.cos(z[0] - 0.5j) - jnp.cos(z[0] - z[1]),
    {"U": lambda z, p: jnp.exp(1j * z[1])},
    shape=2,
    period=2 * np.pi,
)


def doubt(action, observable, height):
    evaluate = evaluator(cljax.Model(lambda z, p: action(z), {"O": lambda z, p: observable(z)}))
    line = Contour(np.zeros(1), np.ones(1), np.eye(5)[:, :1] * height)
    x = np.random.default_rng(0).normal(size=(256, 1))
    return clearance.doubts(evaluate, line, x, np.ones(1, bool), np.ones(1))[0]


@pytest.mark.parametrize(
    ("action", "observable", "clear", "beyond"),
    [
        (lambda z: z**2 / 2 + jnp.log(z**2 + 1), lambda z: z, 0.7, 1.3),
        (lambda z: z**2 / 2 + jnp.sqrt(z**2 + 1), lambda z: z, -0.7, -1.3),
        (lambda z: z**2 / 2, lambda z: 1 / (z - 2 - 1j), 0.7, 1.3),
        (lambda z: z**2 / 2 - 6j * z - jnp.log(1 + 1e-8 / (z - 0.3 - 1j)), lambda z: z, -0.5, 6),
        (lambda z: z**2 / 2 - 6j * z, lambda z: z + 1e-8 / (z - 0.3 - 1j), -0.5, 6),
        (jnp.cosh, lambda z: z, 1.0, 2 * np.pi),  # there it decays again, on another cycle
    ],
    ids=[
        "pole of the weight",
        "cut",
        "pole of the observable",
        "faint pole",
        "faint O",
        "ends",
    ],
)
def test_what_a_contour_must_not_cross(action, observable, clear, beyond, x64):
    assert doubt(action, observable, clear) < 1e-8
    assert doubt(action, observable, beyond) > 1e-3


def test_a_weight_that_overflows_on_the_contour_is_no_wall(x64):
    def action(z):
        return -jnp.log(jnp.exp(-(z**2) / 2) + jnp.exp(-50 * z**2))

    assert doubt(action, lambda z: z, 0.1) < doubt(action, lambda z: z, 4) == np.inf


def test_a_zero_of_the_weight_may_be_crossed(x64):
    assert doubt(lambda z: z**2 / 2 - 2 * jnp.log(z - 0.5j), lambda z: 1 / (z - 0.5j), 1.0) < 1e-8


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda z, p: jnp.where(z[0] > 0, 1, z[1]), True),
        (lambda z, p: jnp.abs(z).sum(), True),
        (lambda z, p: jnp.floor(z[0].real / 2), True),
        (lambda z, p: jnp.mean(z**2 / 2), False),
        (lambda z, p: z[0] * jnp.abs(p["a"]), False),
        (lambda z, p: jnp.linalg.det(jnp.eye(4) + jnp.outer(z, z)), False),
    ],
)
def test_code_that_takes_z_apart(function, expected, x64):
    model = cljax.Model(lambda z, p: p["a"] * z @ z, {"O": function}, shape=4)
    assert is_piecewise(evaluator(model, {"a": 1.0}).model.observables["O"]) is expected
