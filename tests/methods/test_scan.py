import shutil

import numpy as np
import pytest

import cljax
from cljax.runner.request import Request
from tests.support import SHORT, assert_same, compilations, walker_steps

LAMS = [1, 2, 3, 4, 5]


def scan(lams=LAMS, model=None, params=None, **options):
    model, params = model or cljax.models.quartic(), params or {"sigma": 1 + 1j}
    return cljax.scan(model, params, over={"lam": lams}, **{"key": 1, **SHORT, **options})


def assert_same_scan(first, second):
    assert len(first) == len(second) == len(first.grid)
    for pair in zip(first, second, strict=True):
        assert_same(*pair)


def test_a_point_is_a_run_whatever_the_other_points(quartic_result):
    with compilations() as compiled:
        grid = cljax.scan(
            cljax.models.quartic(),
            over={"sigma": [2, 1 + 1j], "lam": [3, 1, 2]},
            key=1,
            walkers=4096,
        )
    assert not compiled
    assert_same(grid.at(sigma=1 + 1j, lam=1), quartic_result)
    data = grid.to_xarray()
    assert data["mean"].dims == ("sigma", "lam", "observable")
    assert data["mean"].sel(sigma=1 + 1j, lam=1, observable="z2") == quartic_result["z2"].mean


def test_points_have_independent_noise():
    batches = [result["z2"].samples.real for result in scan([1, 1 + 1e-12])]
    assert abs(np.corrcoef(batches)[0, 1]) < 0.5


def test_a_point_without_an_answer_is_recorded(tmp_path):
    def free(**options):
        over = {"sigma": [1, -1, 2]}
        return cljax.scan(
            cljax.models.quartic(), {"lam": 0}, over=over, key=1, walkers=1024, **options
        )

    for found in (free(), free(out=tmp_path), cljax.load(tmp_path)):
        assert [result.params["sigma"] for result in found] == [1, 2]
        ((params, reason),) = found.failed
        assert params["sigma"] == -1
        assert "run away" in reason
    assert found.to_xarray()["verdict"].sel(sigma=-1, observable="z2") == "no answer"


def test_sizes_go_to_the_factory(tmp_path):
    def field(sites):
        return cljax.Model(lambda z, p: (z**2).sum() / 2, {"z2": lambda z, p: z**2}, shape=(sites,))

    cljax.scan(field, over={"sites": [1, 2]}, key=1, checks=False, **SHORT).save(
        tmp_path / "scan.nc"
    )
    means = cljax.load(tmp_path / "scan.nc").to_xarray()["mean"].real
    np.testing.assert_allclose(means, [[1, np.nan], [1, 1]], atol=0.1)


def test_shards_add_up_to_the_whole(tmp_path):
    assert [params["lam"] for params in scan(out=tmp_path, shard=(2, 3)).missing] == [1, 3, 4]
    scan(out=tmp_path, shard=(1, 3))
    assert_same_scan(scan(out=tmp_path, shard=(3, 3)), scan())


def test_an_interrupted_scan_resumes(tmp_path, monkeypatch):
    def interrupt(share):
        if share > 0.7:
            raise cljax.Interrupted

    monkeypatch.setattr(Request, "wave_size", 2)
    with pytest.raises(cljax.Interrupted):
        scan(out=tmp_path, progress=interrupt)
    assert len(cljax.load(tmp_path)) == 2
    assert len(list(tmp_path.glob("checkpoint-*"))) == 1
    monkeypatch.undo()
    with walker_steps() as resumed:
        finished = scan(out=tmp_path)
    with walker_steps() as fresh:
        scan(LAMS[2:])
    assert_same_scan(finished, scan())
    assert sum(resumed) < 0.8 * sum(fresh)
    assert not list(tmp_path.glob("checkpoint-*"))


def test_a_scan_may_gain_points_and_time(tmp_path):
    scan([1, 2], out=tmp_path)
    assert_same_scan(scan(out=tmp_path), scan())
    assert_same_scan(scan(out=tmp_path, t_measure=9), scan(t_measure=9))


def test_two_jobs_on_the_same_points_and_a_damaged_file(tmp_path):
    scan([1, 2], out=tmp_path / "first")
    scan(out=tmp_path / "both")
    for path in (tmp_path / "first").glob("points-*"):
        shutil.copy(path, tmp_path / "both")
    assert_same_scan(cljax.load(tmp_path / "both"), scan())
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.warns(UserWarning, match="count as missing"):
        assert len(cljax.load(tmp_path / "first").missing) == 2
    assert_same_scan(scan([1, 2], out=tmp_path / "first"), scan([1, 2]))


def test_another_scan_is_refused_and_nothing_changes(tmp_path):
    scan([0, 1], out=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    quartic = cljax.models.quartic()
    altered = cljax.Model(
        lambda z, p: quartic.action(z, p) + 1e-6 * p["lam"] * z**2, quartic.observables
    )
    for change, message in [
        ({"model": altered}, "the action changed"),
        ({"params": {"sigma": 2}}, r"sigma had the value 1\+1j and now has 2"),
        ({"key": 2}, "the seed was 1 and is 2"),
        ({"dt": 0.01}, "dt was 0.02 and is 0.01"),
        ({"t_measure": 1}, "t_measure was 6"),
    ]:
        with pytest.raises(cljax.InputError, match=message):
            scan([0, 1], out=tmp_path, **change)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("over", "message"),
    [
        ({"lam": 1}, "names to lists"),
        ({"lam": []}, "at least one"),
        ({"lam": [1, 1.0]}, "twice"),
        ({"lam": range(10**9)}, "1,000,000,000 points, beyond the limit of 100,000"),
    ],
)
def test_bad_grids(over, message):
    with pytest.raises(cljax.InputError, match=message):
        cljax.scan(cljax.models.quartic(), {"sigma": 1}, over=over, key=1)
