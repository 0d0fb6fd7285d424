import itertools

import numpy as np
import pytest

from cljax.ensemble.accumulators.probing import colours, probing_signs, turns_per_sample


@pytest.mark.parametrize("shape", [(), (3,), (8,), (2, 2)])
def test_a_cycle_gives_the_trace_of_any_hessian(shape):
    rng, size = np.random.default_rng(0), int(np.prod(shape))
    hessian, fixed = rng.normal(size=(size, size)), rng.choice([-1.0, 1.0], (*shape, 1))
    turns = np.arange(turns_per_sample(size))
    signs = np.array([np.ravel(probing_signs(fixed, turn)) for turn in turns])
    assert np.einsum("ti,ij,tj->", signs, hessian, signs) / len(turns) == pytest.approx(
        np.trace(hessian)
    )


@pytest.mark.parametrize("shape", [(2, 4, 4, 4, 4), (64,), (8, 12)])
def test_sites_within_three_steps_are_unlike(shape):
    found = colours(shape)
    for offset in itertools.product(range(-3, 4), repeat=len(shape)):
        if sum(map(abs, offset)) <= 3 and np.any(np.mod(offset, shape)):
            assert np.all(found != np.roll(found, offset, range(len(shape)))), offset
