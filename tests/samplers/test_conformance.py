"""What every sampler must do."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import cljax
from cljax.samplers import SAMPLERS
from cljax.samplers.sampler import Conditions
from cljax.theory.tracing import trace
from tests.support import Z
from tests.toys import RandomWalk

SIGMA = 1 + 0.3j
MODEL = cljax.Model(lambda z, p: SIGMA * jnp.sum(z**2) / 2, Z, shape=(2,))


def built_in(kernel=None, **options):
    settings = cljax.Settings.from_options(options)
    return SAMPLERS[settings.method](trace(MODEL, {}, kernel=kernel), settings)


MAKERS = {
    "default": built_in,
    "euler": functools.partial(built_in, integrator="euler"),
    "implicit": functools.partial(built_in, integrator="implicit"),
    "imaginary noise": functools.partial(built_in, imaginary_noise=0.1),
    "constant kernel": functools.partial(built_in, [[1, 0.3], [0, 1.2]]),
    "varying kernel": functools.partial(built_in, lambda z: 1 + 0.1 * jnp.sin(z)),
    "hybrid": functools.partial(built_in, method="reweight"),
    "toy": lambda: RandomWalk(trace(MODEL, {})),
}
pytestmark = [pytest.mark.usefixtures("x64"), pytest.mark.parametrize("name", MAKERS)]


def conditions(sampler):
    numbers = jnp.array([sampler.default_step(4096), 0.1, 8**0.5])
    return Conditions(sampler.model.arguments({}), *numbers, sampler.untuned)


def test_equal_samplers_share_code(name):
    assert len({MAKERS[name](), MAKERS[name]()}) == 1


def test_a_step_keeps_the_form_of_the_state(name):
    sampler = MAKERS[name]()
    at, noise = conditions(sampler), jnp.zeros(sampler.noise_shape, np.float32)
    before = jax.eval_shape(sampler.init, jnp.zeros(2, complex), noise, at)
    after, info = jax.eval_shape(sampler.step, before, noise, at)
    assert after == before
    assert all(leaf.shape == () for leaf in jax.tree.leaves(info))
    weight = jax.eval_shape(sampler.weight, after, at)
    assert weight.force.drift.shape == (2,)
    assert (weight.phase is not None) == sampler.sampling.has_phase


def test_its_weighted_samples_follow_the_action(name):
    sampler = MAKERS[name]()
    at = conditions(sampler)
    steps = 200 if sampler.sampling.order is None else int(5 / at.dt)

    def sample(key):
        noises = jax.random.normal(key, (steps, *sampler.noise_shape), np.float32)
        walker = sampler.init(jnp.zeros(2, complex), noises[0], at)
        walker = jax.lax.scan(lambda w, n: (sampler.step(w, n, at)[0], None), walker, noises[1:])[0]
        _, time, phase, *_ = sampler.weight(walker, at)
        return walker.z, (1 if time is None else time) * (1 if phase is None else phase)

    z, weights = jax.vmap(sample)(jax.random.split(jax.random.key(1), 4096))
    assert bool(z.imag.any()) == sampler.sampling.is_complex
    squares = np.mean(z**2, axis=1)
    assert np.average(squares, weights=weights) == pytest.approx(1 / SIGMA, abs=4.5 * 1.2 / 64)
