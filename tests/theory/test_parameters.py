"""`p` is an ordinary dict and pytree, and each parameter has the type that it needs."""

import functools
import math
import pickle
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.scipy.special import gammaln, i0

import cljax
from cljax.theory.tracing import parameter_names, trace
from tests.support import QUARTIC, SHORT, Z, assert_agrees, assert_same, evaluator

PARAMS, POINT = {"s": 2.0, "a": 1.0}, 0.5 + 0.25j
SHIFTED = 2 * (POINT - 1) ** 2 / 2


def shifted(z, p):
    return p["s"] * (z - p["a"]) ** 2 / 2


def by_position(z, p):
    s, a = p.values()
    return s * (z - a) ** 2 / 2


def by_gradient(z, p):
    return p["s"] * jax.grad(lambda q: shifted(z, q), holomorphic=True)(p)["s"]


def by_tangent(z, p):
    return jax.jvp(lambda q: shifted(z, q), (p,), ({"s": p["s"], "a": 0 * p["a"]},))[1]


def value(action, params=PARAMS, **space):
    evaluate = evaluator(cljax.Model(action, Z, **space), params)
    return evaluate(np.full((1, *evaluate.space.shape), POINT)).value[0, 0]


@pytest.mark.parametrize(
    "action",
    [
        by_position,
        jax.jit(by_position),
        jax.checkpoint(shifted),
        by_gradient,
        by_tangent,
        lambda z, p: jax.lax.cond(p["s"].real > 0, shifted, lambda z, p: z, z, p),
        lambda z, p: shifted(z - 3, p | {"a": p["a"] - 3}),
        lambda z, p: shifted(z, {"s": 7} | p),
        lambda z, p: (lambda s, a: s * (z - a) ** 2 / 2)(**p),
        lambda z, p: shifted(z, dict(p)) + p.get("absent", 0) + (not isinstance(p, dict)),
        lambda z, p: shifted(2 * z, jax.tree.map(lambda x: 2 * x, p.copy())) / 8,
    ],
)
def test_p_is_a_dict_and_a_pytree(action, x64):
    assert value(action) == pytest.approx(SHIFTED)


def test_the_order_reaches_every_verb():
    model, options = cljax.Model(by_position, Z), {"key": 1, "walkers": 1024}
    assert_agrees(cljax.run(model, PARAMS, **options)["z"], 1, error_below=0.01)
    (point,) = cljax.scan(model, {"s": 0, "a": 1}, over={"s": [2]}, **options)
    assert_agrees(point["z"], 1, error_below=0.01)
    assert cljax.exact(model, point.params)["z"] == pytest.approx(1)
    assert cljax.exact(model, {"a": 1, "s": 2})["z"] == pytest.approx(2)


def test_a_jitted_action_follows_a_global_and_shows_a_typo(x64):
    offset = [0.0]
    action = jax.jit(lambda z, p: shifted(z, p) + offset[0])
    for offset[0] in (0.0, 1.0):
        assert value(action) == pytest.approx(SHIFTED + offset[0])
    with pytest.raises(cljax.InputError, match="no parameter 'aa'"):
        value(action, PARAMS | {"aa": 1})
    with pytest.raises(cljax.InputError, match="'a' is missing"):
        value(action, {"s": 1})


def test_each_parameter_has_its_own_type(x64):
    def action(z, p):
        return z[p["i"]] * jnp.sqrt(p["m2"]) + gammaln(p["n"]) + i0(p["b"]) * p["s"]

    params = {"i": 1.0, "m2": -1.0, "n": 2.5, "b": 0.0, "s": 3j}
    assert value(action, params, shape=(2,)) == pytest.approx(1j * POINT + math.lgamma(2.5) + 3j)
    for wrong, message in [({"i": 0.5}, "a whole number for 'i'"), ({"n": 1j}, "a real 'n'")]:
        with pytest.raises(cljax.InputError, match=message):
            value(action, params | wrong, shape=(2,))


def test_an_observable_does_not_narrow_the_actions_parameters():
    model = cljax.Model(
        lambda z, p: z**2 / 2 + jnp.sqrt(p["m2"]) * z, {"O": lambda z, p: i0(p["m2"]) * z}
    )
    assert cljax.exact(model, {"m2": -1})["O"] == pytest.approx(-1j * np.i0(1))


def test_types_hold_over_a_whole_grid(tmp_path):
    model = cljax.Model(lambda z, p: p["s"] * z**2 / 2, {"O": lambda z, p: gammaln(p["n"]) * z**2})
    scan = cljax.scan(model, {"n": 3}, over={"s": [1, 1 + 0.5j]}, key=1, walkers=1024)
    assert_agrees(scan.at(s=1 + 0.5j)["O"], math.log(2) / (1 + 0.5j), error_below=0.01)
    with pytest.raises(cljax.InputError, match="a real 'n'"):
        cljax.scan(model, {"s": 1}, over={"n": [1, 1j]}, key=1, out=tmp_path / "runs")
    assert not (tmp_path / "runs").exists()


def test_numbers_of_any_type(x64):
    model = cljax.models.quartic()
    odd = {"walkers": jnp.array(1024), "dt": np.array(0.02), "t_therm": Fraction(2)}
    odd |= {"checks": np.array(True), "checkpoint_every": np.float32(5)}
    found = cljax.run(model, QUARTIC | {"lam": Fraction(1)}, key=jnp.array(1), **SHORT | odd)
    assert_same(found, cljax.run(model, QUARTIC, key=1, **SHORT))
    dts = jnp.array([0.01, 0.02, 0.04])
    assert cljax.extrapolate(model, QUARTIC, key=1, walkers=1024, dts=dts).dts == [0.01, 0.02, 0.04]
    assert cljax.Model(shifted, Z, group=cljax.SU(3.0)).domain.shape == (3, 3)
    assert cljax.Model(shifted, Z, shape=np.array([2, 3]), period=np.array(2)).domain.period == 2


@pytest.mark.parametrize(
    "kernel",
    [
        functools.partial(lambda z, h: h, h=0.7),
        functools.partial(lambda z, p, h: h * p["lam"], h=0.7),
        lambda z, h=0.7: h,
        jax.jit(lambda z: 0.7),
    ],
)
def test_kernels_of_any_signature(kernel, x64):
    model = trace(cljax.models.quartic(), QUARTIC, kernel=kernel)
    assert model.kernel(jnp.array(0j), model.arguments(QUARTIC)) == 0.7


@pytest.mark.parametrize("name", cljax.models.__all__)
def test_a_model_can_be_pickled(name, x64):
    model = getattr(cljax.models, name)()
    params = dict.fromkeys(parameter_names(model), 1.0)
    assert trace(pickle.loads(pickle.dumps(model)), params) == trace(model, params)
