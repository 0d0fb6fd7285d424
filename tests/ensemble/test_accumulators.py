"""What every accumulator must do: its sums do not depend on how walkers are cut into blocks."""

from dataclasses import replace

import numpy as np
import pytest

import cljax
from cljax.backend.scope import double_precision
from cljax.ensemble.population import Population
from cljax.ensemble.slabs import Segment
from cljax.records.sums import Corrections, Sums
from cljax.runner.course import Course
from cljax.runner.planning import plan
from cljax.runner.point import Point
from cljax.runner.request import Request
from tests.toys import ReachAccumulator

pytestmark = pytest.mark.slow

PARAMS = {"beta": 3.0, "kappa": 0.1, "mu": 0.3}


@pytest.fixture(scope="module")
def harvests():
    """By kind, the sums of 300 walkers in one padded block, and in three that cut the batches."""
    found = {}
    chain = {"beta": 2.0, "kappa": 0.1, "mu": 1.0}
    for model, params, options in [
        (cljax.models.polyakov_chain(1), chain, {"observables": ["P"], "stabilisation": 1}),
        (cljax.models.gaussian(), {"sigma": 1 + 1j}, {"method": "reweight"}),
        (cljax.models.oscillator(0.1, 1, 2), {"m": 1, "lam": 0}, {"kernel": "auto"}),
        (cljax.models.u1_link(), PARAMS, {"observables": ["U", "x"]}),
    ]:
        with double_precision():
            request = Request.checked(model, params, 1, {"walkers": 300, **options})
            more = {"accumulators": (ReachAccumulator(),), "controlled": (request.sampler,)}
            point = Point(replace(request, **more), params)
            whole = Course(plan([point], {})[point], "main").ensemble
            cut = replace(whole, program=replace(whole.program, block=136, rows=2))
            segments = dict.fromkeys([whole, cut], Segment(7, 100, checking=True, stride=2))
            first, second = Population([[whole, cut]], request.devices).run(segments)
        found |= {type(sums): (sums, second.sums[type(sums)]) for sums in first.sums}
    return found


@pytest.mark.parametrize(
    "kind", [k for k in Sums.kinds.values() if k.variables() and k is not Corrections], ids=repr
)
def test_blocks_merge_to_the_whole(kind, harvests):
    whole, merged = harvests[kind]
    assert any(array.any() for array in whole.arrays().values())
    for name, array in whole.arrays().items():
        dimensions = kind.variables()[name].dimensions
        assert array.ndim == len(dimensions) - len(kind.dimensions_before)
        np.testing.assert_allclose(merged.arrays()[name], array, 1e-5, 1e-5 * np.abs(array).max())
