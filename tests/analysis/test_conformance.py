"""What every check must do. `test_verdicts` shows that each fires where it should."""

from dataclasses import replace

import numpy as np
import pytest

import cljax
from cljax.analysis.checks import CHECKS
from cljax.backend.scope import double_precision
from cljax.runner.point import Point
from cljax.runner.request import Request
from cljax.runner.single import run_in_memory
from tests.support import FORMAT_1, QUARTIC, arrays
from tests.toys import ReachAccumulator, StaysWithinTen

pytestmark = pytest.mark.parametrize(
    "check", [*CHECKS, StaysWithinTen()], ids=lambda check: type(check).__name__
)


def record(**options):
    with double_precision():
        request = Request.checked(cljax.models.quartic(), QUARTIC, 1, {"walkers": 4096, **options})
        return run_in_memory(Point(replace(request, accumulators=(ReachAccumulator(),)), QUARTIC))


@pytest.fixture(scope="module")
def sound():
    return [record(), record(method="reweight")]


@pytest.fixture(scope="module")
def odd():
    """Runs that lack data, or are plainly bad."""
    return [
        record(start=np.append(1e200, np.full(4095, 20)), dt=0.3, t_therm=0, t_measure=30),
        record(walkers=1, checks=False, dt=0.1, t_measure=0.1),
        *(cljax.load(FORMAT_1 / name).record for name in ("link.nc", "su3.nc")),
    ]


def findings(record, check):
    return [f for estimate in cljax.Result(record, [check]).values() for f in estimate.findings]


def test_it_leaves_a_sound_run_alone(check, sound):
    assert [findings(record, check) for record in sound] == [[], []]


@pytest.mark.filterwarnings("error")
def test_it_judges_any_record_and_gives_a_remedy(check, odd):
    for record in odd:
        before = {name: array.copy() for name, array in arrays(cljax.Result(record)).items()}
        found = findings(record, check)
        assert found == findings(record, check)
        np.testing.assert_equal(dict(arrays(cljax.Result(record))), before)
        for name, verdict, reason in found:
            assert name.isidentifier()
            assert verdict in ("inconclusive", "failed")
            assert ": " in reason
            assert reason.endswith(".")


def test_it_does_not_know_the_model(check, odd):
    for record in odd:
        unnamed = replace(record, subject=replace(record.subject, model="", params={}))
        assert findings(unnamed, check) == findings(record, check)
