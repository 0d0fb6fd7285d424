"""Bad input is refused before the run, by a short message with the fix."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import cljax
from cljax.theory.probes import probe
from cljax.theory.tracing import parameter_names, trace
from tests.support import QUARTIC, Z, compilations, evaluator

ANGLE = {"period": 2 * math.pi}


@pytest.mark.parametrize(
    ("action", "space", "fix"),
    [
        (lambda z, p: jnp.abs(z) ** 2, {}, "two real ones"),
        (lambda z, p: z * jnp.conj(z), {}, "two real ones"),
        (lambda z, p: z**2 + 1e-3 * z.real, {}, "two real ones"),
        (lambda z, p: jnp.linalg.slogdet(z + np.eye(2))[1], {"shape": (2, 2)}, "two real ones"),
        (lambda z, p: np.cos(z), {}, "jax.numpy"),
        (lambda z, p: math.cos(z), {}, "jax.numpy"),
        (lambda z, p: z if z > 0 else -z, {}, "jnp.where"),
        (lambda z, p: z**2, {"shape": (3,)}, "jnp.sum"),
        (
            lambda z, p: jax.lax.while_loop(lambda w: w.real < 1, lambda w: w + 1, z),
            {},
            "cannot differentiate",
        ),
        (lambda z: z**2, {}, r"f\(z, p\)"),
        (lambda z, p: z**2, ANGLE, "does not repeat"),
        (lambda z, p: jnp.cos(z) + 0.3j * z, ANGLE, "does not repeat"),
        (
            lambda z, p: jnp.cos(z[0]) + jnp.cos(z[1] / 2),
            {"shape": (2,), **ANGLE},
            "does not repeat",
        ),
    ],
)
def test_actions(action, space, fix):
    with pytest.raises(cljax.InputError, match=fix) as refusal:
        cljax.run(cljax.Model(action, Z, **space), key=1)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("action", "space"),
    [
        (lambda z, p: z**2 - jnp.log(z - 50), {}),
        (lambda z, p: -jnp.log(jnp.cos(z) - 3) + 2j * z, ANGLE),
        (lambda z, p: jnp.log(jnp.linalg.det(z + np.eye(4))), {"shape": (4, 4)}),
        (lambda z, p: jnp.abs(p["a"]) * z**2 * jax.scipy.special.i0(p["a"]), {}),
    ],
)
def test_holomorphic_actions_are_accepted(action, space, x64):
    model, params = cljax.Model(action, {"a": lambda z, p: p["a"]}, **space), {"a": 1.0}
    assert probe(evaluator(model, params)).holomorphic.all()


@pytest.mark.parametrize(
    ("params", "options", "message"),
    [
        (QUARTIC, {"dt": 0}, "dt must be"),
        (QUARTIC, {"dt": -0.1}, "dt must be"),
        (QUARTIC, {"t_therm": math.inf}, "t_therm must be"),
        (QUARTIC, {"walkers": 1.5}, "walkers must be a whole number"),
        (QUARTIC, {"walkers": 10**12}, "1,000,000,000,000 is beyond the limit of 4,294,967,295"),
        (QUARTIC, {"dt": 1e-9, "t_measure": 1e9}, r"1e\+18 steps, beyond the limit"),
        (QUARTIC, {"walker": 10}, "Did you mean 'walkers'"),
        (QUARTIC, {"integrator": "eular"}, "Did you mean 'euler'"),
        (QUARTIC, {"observables": ["z22"]}, "Did you mean 'z2'"),
        (QUARTIC, {"start": [1, 2]}, "start has shape"),
        (QUARTIC, {"kernel": [1, 2]}, "kernel has shape"),
        (QUARTIC, {"key": 1.5}, "key must be"),
        (QUARTIC, {"method": "reweight", "start": 1j}, "real start"),
        ({"sigma": math.nan, "lam": 1}, {}, "'sigma' must be a finite number"),
        ({"sigma": "1", "lam": 1}, {}, "'sigma' must be a finite number"),
        ({"sigma": 1}, {}, "'lam' is missing"),
        ({"sigma": 1, "lamb": 1}, {}, "'lam' is missing. Is it misspelt as 'lamb'"),
        ({**QUARTIC, "sigam": 2}, {}, "no parameter 'sigam'. Did you mean 'sigma'"),
    ],
)
def test_options_and_parameters_before_compiling(params, options, message):
    with compilations() as compiled, pytest.raises(ValueError, match=message):
        cljax.run(cljax.models.quartic(), params, **{"key": 1, **options})
    assert not compiled


def test_an_empty_observable():
    observables = {"z": lambda z, p: z, "rest": lambda z, p: z[2:]}
    with pytest.raises(cljax.InputError, match="'rest' returns an empty array"):
        cljax.run(cljax.Model(lambda z, p: z @ z, observables, shape=(2,)), key=1)


def test_cooling_needs_gauge_invariance():
    def loop(u, p):
        return jnp.trace(u[0] @ u[1])

    for action, observable, ends, culprit in [
        (loop, loop, [(0, 1), (0, 1)], "The action"),
        (loop, lambda u, p: jnp.trace(u[0]), None, "An observable"),
    ]:
        model = cljax.Model(action, {"O": observable}, shape=(2,), group=cljax.SU(2, ends))
        with pytest.raises(cljax.InputError, match=f"{culprit} changes under a gauge"):
            cljax.run(model, key=1)


def test_sizes_beyond_the_limits():
    with pytest.raises(cljax.InputError, match=r"2,000,000,000,000 components.*4,194,304"):
        cljax.models.bose_gas(size=1000)
    with pytest.raises(cljax.InputError, match=r"GB, beyond the limit of this machine's memory"):
        cljax.run(cljax.models.bose_gas(), {"m": 1, "lam": 1, "mu": 1}, key=1, walkers=4e9)


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="there is a GPU")
def test_an_absent_gpu():
    with pytest.raises(cljax.InputError, match="no such device"):
        cljax.run(cljax.models.quartic(), QUARTIC, key=1, device="gpu")


def test_an_action_that_overflows():
    with pytest.raises(cljax.NumericalError, match="overflow"):
        cljax.run(
            cljax.models.u1_link(), {"beta": 1, "kappa": 0.5, "mu": 800}, key=1, observables=["U"]
        )


@pytest.mark.parametrize("constant", [np.float32(0.1), jnp.array(0.1), jnp.arange(1.0, 2.0)[0]])
def test_a_single_precision_constant_warns(constant, x64):
    with pytest.warns(UserWarning, match="single-precision"):
        trace(cljax.Model(lambda z, p: constant * z**2, Z), {})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", cljax.models.__all__)
def test_built_in_models_do_not_warn(name, x64):
    model = getattr(cljax.models, name)()
    params = dict.fromkeys(parameter_names(model), 1.0)
    assert list(trace(model, params).shapes) == list(model.observables)


def test_observables_are_classified(x64):
    observables = {
        "smooth": lambda z, p: jnp.exp(2j * z),
        "pole": lambda z, p: 1 / (jnp.cos(z) - jnp.cos(0.37j)),
        "even": lambda z, p: z**2,
        "nearly periodic": lambda z, p: jnp.exp(1.001j * z),
        "modulus": lambda z, p: jnp.abs(jnp.cos(z)),
        "step": lambda z, p: jnp.where(jnp.abs(z.real) > 1, 1.0, 0.0),
    }
    traits = probe(evaluator(cljax.Model(lambda z, p: jnp.cos(z), observables, **ANGLE)))
    names = np.array(list(observables))
    assert list(names[traits.jumps_at_seam]) == ["even", "nearly periodic"]
    assert list(names[~traits.holomorphic]) == ["modulus"]
    assert list(names[traits.jumps_inside]) == ["step"]
