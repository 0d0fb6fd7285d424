"""`solve` with files, folders, exports and pictures."""

import csv
import io
import json
import os
import signal

import pytest

import cljax
from tests.support import assert_same, python, walker_steps

pytestmark = pytest.mark.slow

MODEL, PARAMS = cljax.models.quartic(), {"sigma": -1 + 4j, "lam": 1}
OPTIONS = {"key": 1, "walkers": 1024, "t_therm": 2, "t_measure": 4}


@pytest.fixture(scope="module")
def solution():
    found = cljax.solve(MODEL, PARAMS, **OPTIONS)
    assert [run.settings.method for run in found.attempts] == ["langevin", "reweight", "contour"]
    return found


def stopping_at(share):
    return lambda done: os.kill(os.getpid(), signal.SIGTERM) if share < done < 1 else None


@pytest.mark.parametrize("share", [0.2, 0.55, 0.72], ids=["langevin", "reweight", "contour"])
def test_it_resumes_in_any_attempt(share, solution, tmp_path):
    out = tmp_path / "run.nc"
    with walker_steps() as whole:
        cljax.solve(MODEL, PARAMS, **OPTIONS)
    with pytest.raises(cljax.Interrupted):
        cljax.solve(MODEL, PARAMS, out=out, progress=stopping_at(share), **OPTIONS)
    assert not out.exists()
    with pytest.raises(cljax.InputError, match="seed was 1"):
        cljax.solve(MODEL, PARAMS, out=out, **OPTIONS | {"key": 2})
    with walker_steps() as rest:
        assert_same(cljax.solve(MODEL, PARAMS, out=out, **OPTIONS), solution)
    assert sum(rest) < sum(whole)
    assert os.listdir(tmp_path) == ["run.nc"]
    assert_same(cljax.load(out), solution)


def test_a_smaller_error_goes_on_and_a_larger_one_keeps_the_work(tmp_path):
    out = tmp_path / "run.nc"
    first = cljax.solve(MODEL, PARAMS, out=out, **OPTIONS)
    wanted = first["z4"].largest_error / 2
    with walker_steps() as added:
        second = cljax.solve(MODEL, PARAMS, out=out, error=wanted, **OPTIONS)
    assert second["z4"].largest_error <= wanted
    assert sum(added) < 2 * second.work.repeated_steps
    with walker_steps() as added:
        assert_same(cljax.solve(MODEL, PARAMS, out=out, **OPTIONS), second)
    assert added == []
    with pytest.raises(cljax.InputError, match="method was auto"):
        cljax.run(MODEL, PARAMS, out=out, **OPTIONS)


def test_a_scan_in_shards_with_a_stop(solution, tmp_path):
    def scan(**options):
        over = {"sigma": [1 + 1j, -1 + 4j, 2]}
        return cljax.scan(MODEL, {"lam": 1}, over=over, method="auto", **OPTIONS | options)

    with pytest.raises(cljax.Interrupted):
        scan(out=tmp_path, progress=stopping_at(0.72))
    assert len(cljax.load(tmp_path).missing) == 3
    assert len(scan(out=tmp_path, shard=(1, 2)).missing) == 1
    done = scan(out=tmp_path, shard=(2, 2))
    assert done.to_csv() == scan().to_csv()
    assert done.at(sigma=-1 + 4j)["z2"].mean == solution["z2"].mean
    scan(out=tmp_path, error=5e-4)
    finer = cljax.load(tmp_path)
    assert max(each["z4"].largest_error for each in finer) <= 5e-4 < done[1]["z4"].largest_error
    assert not [*tmp_path.glob("checkpoint-*"), *tmp_path.glob("attempts-*")]
    finer.save(tmp_path / "all.nc")
    assert cljax.load(tmp_path / "all.nc").to_csv() == finer.to_csv()


def test_exports_name_the_method_and_the_langevin_value(solution):
    z2, row = solution["z2"], next(csv.DictReader(io.StringIO(solution.to_csv())))
    assert (row["method"], row["langevin_verdict"]) == (z2.method, z2.langevin.verdict)
    assert (float(row["re"]), float(row["langevin_re"])) == (z2.mean.real, z2.langevin.mean.real)
    (point,) = json.loads(solution.to_json())
    assert point["observables"]["z2"]["langevin"]["im"] == z2.langevin.mean.imag
    assert point["settings"]["method"] == "auto"
    cell = solution.to_xarray().sel(observable="z2")
    assert (cell["method"].item(), cell["langevin"].item()) == (z2.method, z2.langevin.mean)
    assert solution.to_pyerrors()["z2"].real.dvalue == pytest.approx(z2.err_re)


def test_the_report_draws_the_contour(solution, tmp_path):
    cljax.write_report(solution, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert 'alt="The contour"' in page
    assert "cljax.solve(" in page
    ax = cljax.plots.contour(solution)
    x, y = ax.lines[-1].get_data()
    assert ax.images
    assert y[x > 0.3].max() < 0 < y[x < -0.3].min()  # Im σ > 0 turns it clockwise
    with pytest.raises(cljax.InputError, match="no contour"):
        cljax.plots.contour(solution.attempts[0])


def test_the_command_line(tmp_path):
    arguments = ["quartic", "sigma=1+1i", "lam=1", "--walkers", "1024", "--error", "5e-5"]
    done = python("-m", "cljax", "solve", *arguments, "--out", tmp_path / "run.nc", "--strict")
    assert done.returncode == 0, done.stderr
    assert "more walker-steps" in done.stderr
    (row,) = (line for line in done.stdout.splitlines() if line.startswith("z2"))
    assert row.split()[2:4] == ["reweight", "passed"]
    assert row.split()[-1].startswith("0.4281")
    assert max(map(len, done.stdout.splitlines())) <= 100
    assert "Langevin alone" in python("-m", "cljax", "show", tmp_path / "run.nc").stdout
