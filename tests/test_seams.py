"""What is defined outside the package runs through the engine as it stands."""

from dataclasses import replace

import jax.numpy as jnp
import pytest
from scipy.special import iv

import cljax
from cljax.analysis.checks import CHECKS
from cljax.runner.point import Point
from cljax.runner.progress import SILENT
from cljax.runner.request import Request
from cljax.runner.single import run_in_memory, run_to_file
from tests.support import QUARTIC, QUARTIC_Z2, assert_agrees, assert_same, checks
from tests.toys import Circle, RandomWalk, Reach, ReachAccumulator, StaysWithinTen

pytestmark = pytest.mark.usefixtures("x64")


def test_a_toy_sampler_runs_and_resumes(tmp_path):
    def point(t_measure):
        options = {"walkers": 2048, "t_measure": t_measure}
        request = Request.checked(cljax.models.quartic(), QUARTIC, 1, options)
        return Point(replace(request, sampler=RandomWalk(request.sampler.model)), QUARTIC)

    result = cljax.Result(run_in_memory(point(200)))
    assert_agrees(result["z2"], QUARTIC_Z2, error_below=5e-3)
    assert result.verdict == "passed"
    assert 0.3 < result.acceptance < 0.9
    run_to_file(point(100), tmp_path / "run.nc", 120, SILENT)
    assert_same(run_to_file(point(200), tmp_path / "run.nc", 120, SILENT), result)


@pytest.mark.parametrize("verb", [cljax.run, cljax.reweight])
@pytest.mark.slow
def test_a_toy_space(verb):
    """S = −β cos(θ − iμ), for which ⟨cos θ⟩ = cosh μ I₁/I₀."""

    def action(z, p):
        return -3 * (jnp.cosh(0.3) * z[0] + 1j * jnp.sinh(0.3) * z[1])

    model = cljax.Model(action, {"cos": lambda z, p: z[0]}, space=Circle())
    found = verb(model, key=1, walkers=1024)["cos"]
    assert_agrees(found, jnp.cosh(0.3) * iv(1, 3) / iv(0, 3), error_below=5e-3)
    assert found.verdict == "passed"


@pytest.mark.parametrize(("sigma", "objections"), [(1.0, set()), (0.01, {"reach"})])
def test_a_toy_check_with_its_own_accumulator(sigma, objections, tmp_path):
    params = {"sigma": sigma}
    request = Request.checked(cljax.models.gaussian(), params, 1, {"walkers": 2048})
    record = run_in_memory(Point(replace(request, accumulators=(ReachAccumulator(),)), params))
    assert 4 < record.main.sums[Reach].farthest * sigma**0.5 < 6.5
    cljax.Result(record).save(tmp_path / "run.nc")
    judged = cljax.Result(cljax.load(tmp_path / "run.nc").record, [*CHECKS, StaysWithinTen()])
    assert checks(judged["z2"]) == objections
