"""The drift must belong to the action."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import cljax
from cljax.theory.consistency import find_jump
from tests.support import Z, assert_agrees, checks, evaluator

OPTIONS = {"key": 1, "walkers": 1024}
STEP = cljax.Model(lambda z, p: z**2 / 2 + jnp.where(z > 0, 2, 0), Z)


def gaussian_walkers(shape=(), height=0.0):
    return np.random.default_rng(1).normal(size=(256, *shape)) + 1j * height


@pytest.mark.slow
def test_a_step_is_flagged_and_reweighting_gets_it_right():
    found = cljax.run(STEP, **OPTIONS)["z"]
    assert found.verdict == "failed"
    assert "jumps by 2 near" in " ".join(found.reasons)
    assert "cljax.reweight" in " ".join(found.reasons)
    exact = math.sqrt(2 / math.pi) * math.tanh(-1)
    assert_agrees(cljax.reweight(STEP, **OPTIONS)["z"], exact, error_below=0.01)


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("form", ["added", "selected"])
@pytest.mark.slow
def test_a_wall_is_named_and_reweighting_gets_it_right(side, form):
    def action(z, p):
        is_inside = p["side"].real * z.real > 0
        if form == "added":
            return z**2 / 2 + jnp.where(is_inside, 0, jnp.inf)
        return jnp.where(is_inside, z**2 / 2, jnp.inf)

    scan = cljax.scan(cljax.Model(action, Z), over={"side": [side]}, **OPTIONS)
    (reason,) = [reason for _, reason in scan.failed] or [" ".join(scan[0]["z"].reasons)]
    assert "has a wall" in reason
    assert "cljax.reweight" in reason
    found = cljax.reweight(cljax.Model(action, Z), {"side": side}, **OPTIONS)["z"]
    assert_agrees(found, side * math.sqrt(2 / math.pi), error_below=0.01)
    assert found.verdict == "passed"


@pytest.mark.parametrize(
    ("term", "shape", "place"),
    [
        (lambda z: jnp.where(z.real > 4, 1, 0), (), 4),  # where no walker of the pilot is
        (lambda z: jnp.where(z.real > 0.3, 1e-3, 0), (), 0.3),
        (lambda z: jnp.where(z.real > -1, 1j, 0), (), -1),
        (lambda z: jnp.where(z.real > 1, 1e300, 0), (), 1),
        (lambda z: jnp.where(z.real > 1, jnp.nan, 0), (), 1),
        (lambda z: 0.5 * jnp.log(-1 + 1j * (z - 1)), (), 1),  # the weight changes its sign
        (lambda z: jnp.where(z[5].real > 2, 1, 0), (8,), None),
        (lambda z: jnp.sum(jnp.floor(z.real)), (12, 12), None),
    ],
)
def test_jumps_of_all_kinds(term, shape, place, x64):
    model = cljax.Model(lambda z, p: jnp.sum(z**2) / 2 + term(z), Z, shape=shape)
    jump = find_jump(evaluator(model), gaussian_walkers(shape))
    assert jump.is_real
    assert place is None or jump.place == pytest.approx(place, abs=1e-3)


def test_a_jump_on_a_group(x64):
    model = cljax.Model(lambda u, p: jnp.where(jnp.trace(u).real > 0, 1, 0), Z, group=cljax.SU(2))
    assert find_jump(evaluator(model), model.domain.trial_points(32)).size == pytest.approx(1)


def test_a_kink_is_a_jump_only_off_the_real_axis(x64):
    evaluate = evaluator(cljax.Model(lambda z, p: jnp.where(z.real > 0, z**2, z**2 / 2 - z), Z))
    assert find_jump(evaluate, gaussian_walkers()) is None
    assert not find_jump(evaluate, gaussian_walkers(height=0.5)).is_real


@pytest.mark.parametrize("height", [0, 0.3])
@pytest.mark.parametrize(
    "term",
    [
        lambda z: -2 * jnp.log(z - 0.3),
        lambda z: -1.5 * jnp.log(z - 0.1),
        lambda z: -0.01 * jnp.log(z**2),
        lambda z: -jnp.log(jnp.cos(3 * z) + 0.5j * jnp.sin(3 * z)),
        lambda z: jnp.sqrt(z**2 + 1),
        lambda z: jnp.log(2 + jnp.sin(200 * z)),
        lambda z: jnp.where(z.real > 30, 5, 0),  # where the weight is nothing
        lambda z: 1e9 + jnp.log(1 + jnp.exp(z)),
        lambda z: jnp.where(jnp.abs(z) < 1e-3, 1 - z**2 / 6, jnp.sin(z) / z),
    ],
)
def test_zeros_branches_and_rounding_are_no_jumps(term, height, x64):
    model = cljax.Model(lambda z, p: z**2 / 2 + term(z), Z)
    assert find_jump(evaluator(model), gaussian_walkers(height=height)) is None


@pytest.mark.slow
def test_a_corrected_rule_is_used_and_a_wrong_one_refused():
    @jax.custom_jvp
    def square(z):
        return z**2

    def rule(factor):
        square.defjvp(lambda z, dz: (z[0] ** 2, factor * z[0] * dz[0]))

    model = cljax.Model(lambda z, p: square(z) / 2, {"z2": lambda z, p: z**2})
    for wrong in (1, 2.01):
        rule(wrong)
        with pytest.raises(cljax.InputError, match="disagrees with the action's own values"):
            cljax.run(model, **OPTIONS)
    rule(2)
    found = cljax.run(model, **OPTIONS)["z2"]
    assert_agrees(found, 1, error_below=0.02)
    assert not checks(found)


def test_a_stopped_gradient_is_refused(x64):
    model = cljax.Model(lambda z, p: jnp.sum(z**2) + jax.lax.stop_gradient(z[2]), Z, shape=(4,))
    with pytest.raises(cljax.InputError, match="stop_gradient"):
        find_jump(evaluator(model), gaussian_walkers((4,)))


def test_the_nan_gradient_of_an_unused_branch():
    def action(z, p):
        return z**2 + jnp.where(p["a"] == 0, z, jnp.sin(p["a"] * z) / p["a"])

    scan = cljax.scan(cljax.Model(action, Z), over={"a": [0, 1]}, **OPTIONS)
    ((params, reason),) = scan.failed
    assert (params, "unused branch" in reason, "dt" in reason) == ({"a": 0}, True, False)


def test_a_nan_gradient_on_half_the_line(x64):
    def action(z, p):
        return z**2 + jnp.where(z.real > 0, z**3 / jnp.where(z.real > 0, 1, 0), 0)

    with pytest.raises(cljax.NumericalError, match="unused branch"):
        find_jump(evaluator(cljax.Model(action, Z)), gaussian_walkers())
