import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.extend.random import threefry_2x32
from scipy import stats

import cljax
from cljax.backend import fusion
from cljax.backend.compiler import compile_for
from cljax.ensemble import noise
from tests.support import assert_agrees


def test_the_generator_is_jaxs_threefry():
    key, counts = jnp.array([123, 2**32 - 5], np.uint32), jnp.arange(64, dtype=np.uint32) * 99991
    ours = jnp.concatenate(noise.threefry(key, counts[:32], counts[32:]))
    np.testing.assert_array_equal(ours, threefry_2x32(key, counts))


def test_normals_are_normal_and_uncorrelated():
    draw = jax.jit(lambda n: noise.normal_pairs(noise.as_key(7), np.uint32(0), 2**15, n, (4,)))
    pairs = np.concatenate([draw(0), draw(1)])
    rows = np.concatenate([pairs.real, pairs.imag, np.roll(pairs.real, 1, axis=1)[:1]])
    assert stats.kstest(rows[:-1].ravel(), "norm").pvalue > 1e-3
    assert np.abs(np.corrcoef(rows) - np.eye(len(rows))).max() < 4.5 / 2**7.5


def test_words_pass_through_floats_unchanged():
    """One in 128 has the bits of a NaN or of a number too small to be normal."""
    key, first, draw = noise.as_key(7), np.uint32(5), np.int32(3)

    def normals(key):
        with fusion.tracing_for("cpu"):
            return noise.normal_pairs(key, first, 2**12, draw, (64,))

    walkers, elements = np.meshgrid(5 + np.arange(2**12), 3 * 64 + np.arange(64))
    words = noise.threefry(key, *(jnp.array(each, np.uint32) for each in (walkers, elements)))
    found = compile_for(jax.devices()[0], normals, key)(key)
    np.testing.assert_allclose(found, noise.box_muller(*words), rtol=2e-6)


def test_extreme_words_give_finite_normals():
    words = jnp.array([0, 2**32 - 1], np.uint32)
    assert np.abs(noise.box_muller(words, words)) == pytest.approx([6.66, 0], abs=0.01)


def test_keys_and_seeds():
    assert (
        noise.seed_of(jax.random.key(5)) == noise.seed_of(jax.random.PRNGKey(5)) == noise.seed_of(5)
    )
    assert noise.point_seed(1, {"a": 1.0}) != noise.point_seed(1 + 2**32, {"a": 1.0})
    assert noise.point_seed(1, {"a": 1.0}) != noise.point_seed(1, {"a": 1.0 + 1e-15})


def diffuse(shape, **options):
    """The moments after exactly ten steps of 0.1 without drift: one sample, at the end."""
    observables = {
        "xx": lambda z, p: jnp.outer(z.real, z.real),
        "y": lambda z, p: z.imag,
        "yy": lambda z, p: z.imag**2,
    }
    model = cljax.Model(lambda z, p: 0 * jnp.sum(z), observables, shape=shape)
    return cljax.run(
        model,
        key=1,
        walkers=2**16,
        dt=0.1,
        t_therm=0.7,
        t_measure=0.3,
        start=0.5j,
        checks=False,
        **options,
    )


@pytest.mark.parametrize("shape", [(), (1,), (3,)])
@pytest.mark.slow
def test_free_diffusion_under_euler(shape):
    result = diffuse(shape, integrator="euler")
    assert_agrees(result["xx"], 2 * np.eye(np.prod(shape, dtype=int)), error_below=0.016)
    assert result["y"].mean == pytest.approx(0.5, abs=1e-14)
    assert result.measured_time == pytest.approx(0.3)
    # Correlated walkers would make the batches scatter more, or less, than independent ones.
    assert result["xx"][0, 0].err_re == pytest.approx(8**0.5 / 256, rel=0.35)


def test_free_diffusion_under_leimkuhler_matthews():
    assert_agrees(diffuse(())["xx"], 2 - 0.1, error_below=0.016)


def test_imaginary_noise():
    result = diffuse((), integrator="euler", imaginary_noise=0.25)
    assert_agrees(result["xx"], 2.5, error_below=0.02)
    assert_agrees(result["yy"], 0.25 + 0.5, error_below=0.01)
