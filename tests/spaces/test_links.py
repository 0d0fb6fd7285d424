import jax.numpy as jnp
import numpy as np
import pytest
from scipy.linalg import expm

import cljax
from cljax.spaces.algebra import gell_mann

pytestmark = pytest.mark.usefixtures("x64")


def test_a_move_is_the_exponential():
    delta = np.random.default_rng(1).normal(size=(8, 2)) @ [0.04, 0.02j]
    moved = cljax.models.su3_link().domain.move(jnp.eye(3, dtype=complex), jnp.array(delta))
    expected = expm(1j * np.tensordot(delta, gell_mann(3), 1))
    assert np.asarray(moved) == pytest.approx(expected, abs=1e-8)


def test_cooling_lowers_the_unitarity_norm_and_keeps_the_loop():
    model = cljax.models.polyakov_chain(links=3)
    deltas = np.random.default_rng(2).normal(size=(3, 8, 2)) @ [1, 0.05j]
    space, links = model.domain, jnp.array(expm(1j * np.tensordot(deltas, gell_mann(3), 1)))
    cooled = space.gauge.cool(links)
    assert space.excursion(cooled) < 0.7 * space.excursion(links)
    loop = np.trace(links[0] @ links[1] @ links[2])
    assert model.observables["P"](cooled, {}) == pytest.approx(loop, abs=1e-6)
