from types import SimpleNamespace

import numpy as np
import pytest

from cljax.backend.fusion import tracing_for
from cljax.ensemble.accumulators.bins import Bins

WALKERS = 70_000


@pytest.mark.parametrize("platform", ["cpu", "gpu"])
@pytest.mark.parametrize("by_batch", [False, True])
def test_copies_add_up_to_the_histogram(platform, by_batch, x64):
    rng, bins = np.random.default_rng(0), Bins(5, (2,), by_batch=by_batch)
    places, values = rng.integers(5, size=WALKERS), rng.normal(size=(2, WALKERS))
    with tracing_for(platform):
        totals = bins.add(bins.zeros(WALKERS), places, values)
    expected = np.zeros((64, 5, 2))
    np.add.at(expected, (np.arange(WALKERS) % 64, places), values.T)
    found = bins.finish(totals, SimpleNamespace(in_batch_order=lambda rows: rows))
    np.testing.assert_allclose(found, expected if by_batch else expected.sum(axis=0), atol=1e-9)


@pytest.mark.parametrize("by_batch", [False, True])
def test_no_address_of_a_gpu_takes_over_1024_additions(by_batch, x64):
    bins = Bins(3, by_batch=by_batch)
    with tracing_for("gpu"):
        assert 0 < bins.add(bins.zeros(WALKERS), 1, np.ones(WALKERS)).max() <= 1024
