"""Stored work belongs to one model and one writer, and only grows."""

import contextlib
import re
import shutil
from pathlib import Path

import jax.numpy as jnp
import pytest

import cljax
from cljax.runner import planning
from cljax.runner.request import Request
from tests.support import QUARTIC, SHORT, Z, assert_same, walker_steps

MODEL = cljax.models.quartic()


def run(out, model=MODEL, params=QUARTIC, **options):
    return cljax.run(model, params, key=1, out=out, **{"walkers": 1024, **options})


def scan(out, model=MODEL, **options):
    over = {"lam": [0, 1, 2]}
    return cljax.scan(model, {"sigma": 1}, over=over, key=1, out=out, **{**SHORT, **options})


def stop_at(moment):
    def progress(share):
        if share > moment:
            raise cljax.Interrupted

    return progress


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def a_file_for_each_point(monkeypatch):
    monkeypatch.setattr(Request, "wave_size", 1)


def test_a_second_shard_with_another_model_is_refused_before_either_has_saved(tmp_path):
    other = cljax.Model(lambda z, p: p["sigma"] * z**2 / 2 + p["lam"] * z**6 / 4, MODEL.observables)
    refusals = []

    def start_second(share):
        if not refusals:
            assert not list(tmp_path.glob("*-*.nc"))
            with pytest.raises(cljax.InputError, match="the action changed") as refusal:
                scan(tmp_path, other, shard=(2, 2))
            refusals.append(refusal)

    scan(tmp_path, shard=(1, 2), progress=start_second)
    assert refusals
    assert scan(tmp_path).to_csv() == scan(None).to_csv()


@pytest.mark.parametrize(("first", "second"), [(1.0, 1.5), (1.0, 1.0001), (3e5, 4e5)])
def test_an_edited_threshold_is_refused(first, second, tmp_path):
    def model(threshold):
        above = {"above": lambda z, p: jnp.where(z.real > threshold, 1.0, 0.0)}
        return cljax.Model(lambda z, p: z**2 / 2, above)

    run(tmp_path / "run.nc", model(first), {}, checks=False)
    with pytest.raises(cljax.InputError, match="observable 'above' changed"):
        run(tmp_path / "run.nc", model(second), {}, checks=False)


def test_values_alone_tell_models_apart_across_versions(tmp_path, monkeypatch):
    def model(action, threshold):
        return cljax.Model(action, {"above": lambda z, p: jnp.where(z.real > threshold, 1.0, 0.0)})

    run(tmp_path / "run.nc", model(lambda z, p: z**2 / 2, 1.0), {}, checks=False)
    monkeypatch.setattr(cljax, "__version__", "9.9")
    run(tmp_path / "run.nc", model(lambda z, p: 0.5 * z * z, 1.0), {}, checks=False)
    with pytest.raises(cljax.InputError, match="observable 'above' changed"):
        run(tmp_path / "run.nc", model(lambda z, p: z**2 / 2, 1.5), {}, checks=False)


@pytest.mark.parametrize("first", [None, 20])
@pytest.mark.parametrize("longer", [2000, 5e12])
@pytest.mark.slow
def test_a_stopped_extension_leaves_the_finished_run(first, longer, tmp_path):
    finished = run(tmp_path / "run.nc", t_measure=first)
    with pytest.raises((cljax.Interrupted, cljax.InputError)):
        run(tmp_path / "run.nc", t_measure=longer, progress=stop_at(0.1))
    assert_same(cljax.load(tmp_path / "run.nc"), finished)
    assert_same(run(tmp_path / "run.nc", t_measure=first), finished)


def test_a_typo_in_the_duration_can_be_taken_back(tmp_path):
    with pytest.raises(cljax.Interrupted):
        run(tmp_path / "run.nc", t_measure=5e6, progress=stop_at(1e-6))
    assert_same(run(tmp_path / "run.nc", t_measure=60), run(None, t_measure=60))


@pytest.mark.usefixtures("a_file_for_each_point")
@pytest.mark.parametrize("first", [None, 6])
@pytest.mark.parametrize("longer", [200, 5e12])
@pytest.mark.slow
def test_a_stopped_extension_leaves_the_finished_scan(first, longer, tmp_path):
    finished = scan(tmp_path, dt=None, t_measure=first).to_csv()
    with contextlib.suppress(cljax.Interrupted):
        assert not len(scan(tmp_path, dt=None, t_measure=longer, progress=stop_at(0.5)))
    loaded = cljax.load(tmp_path)
    assert (len(loaded), loaded.failed) == (3, [])
    assert (loaded[0].settings.t_measure == 200) == (longer == 200)
    with walker_steps() as work:
        assert scan(tmp_path, dt=None, t_measure=first).to_csv() == finished
    assert not work


def test_a_longer_scan_extends_its_points(tmp_path):
    scan(tmp_path, t_measure=200)
    with walker_steps() as extended:
        longer = scan(tmp_path, t_measure=210)
    with walker_steps() as fresh:
        assert scan(None, t_measure=210).to_csv() == longer.to_csv()
    assert 0 < sum(extended) < 0.3 * sum(fresh)
    assert len(list(tmp_path.glob("walkers-*"))) == 1


@pytest.mark.parametrize("job", [lambda folder, **k: run(folder / "run.nc", **k), scan])
def test_a_second_job_is_refused_at_its_start(job, tmp_path):
    tries = []

    def start_second(share):
        if share > 0.5 and not tries:
            before = contents(tmp_path)
            with walker_steps() as work, pytest.raises(cljax.OutputError, match="Another job"):
                job(tmp_path)
            tries.append((work, contents(tmp_path) == before))

    finished = job(tmp_path, progress=start_second, checkpoint_every=0)
    assert tries == [([], True)]
    assert job(tmp_path).to_csv() == finished.to_csv()
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("kept", ["run.nc", "run.nc.checkpoint"])
def test_stored_settings_win_over_another_pilots(kept, tmp_path, monkeypatch):
    expected = run(None, t_measure=40)
    run(tmp_path / "run.nc", t_measure=20)
    for path in set(tmp_path.iterdir()) - {tmp_path / kept}:
        path.unlink()
    monkeypatch.setattr(planning, "_ROUND_NUMBERS", 1.1 * planning._ROUND_NUMBERS)
    assert run(None, t_measure=40).settings.dt != expected.settings.dt
    assert_same(run(tmp_path / "run.nc", t_measure=40), expected)


@pytest.mark.usefixtures("a_file_for_each_point")
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_text("")])
@pytest.mark.slow
def test_a_folder_without_its_manifest(harm, tmp_path):
    whole = scan(tmp_path).to_csv()
    for name in ("scan.json", "model.nc"):
        harm(tmp_path / name)
    with pytest.warns(UserWarning, match="no readable scan.json"):
        assert cljax.load(tmp_path).to_csv() == whole
    assert len(cljax.load(next(tmp_path.glob("points-*")))) == 2  # one point, two observables
    with pytest.raises(cljax.InputError, match=r"dt was 0\.02"):
        scan(tmp_path, dt=0.01)
    with pytest.raises(cljax.InputError, match="observables was"):
        scan(tmp_path, cljax.Model(MODEL.action, Z))
    with walker_steps() as work:
        assert scan(tmp_path).to_csv() == whole
    assert (work, cljax.load(tmp_path).to_csv()) == ([], whole)


@pytest.mark.usefixtures("a_file_for_each_point")
@pytest.mark.filterwarnings("ignore:.*count as missing")
@pytest.mark.slow
def test_damaged_points_run_again(tmp_path):
    whole = scan(tmp_path / "whole").to_csv()
    name = next((tmp_path / "whole").glob("points-*")).name
    content, noticed = (tmp_path / "whole" / name).read_bytes(), 0
    for place in [*range(8, len(content), len(content) // 7), content.index(b'"seed"')]:
        folder = Path(shutil.copytree(tmp_path / "whole", tmp_path / str(place)))
        (folder / name).write_bytes(content[:place] + b"7" * 16 + content[place + 16 :])
        loaded = cljax.load(folder)
        assert set(loaded.to_csv().splitlines()) <= set(whole.splitlines())
        assert len(loaded) >= 2
        noticed += len(loaded.missing)
        assert scan(folder).to_csv() == whole
    assert noticed >= 4  # the rest of the damage is in space that HDF5 leaves unused


def test_the_slurm_example_requeues_itself():
    page = (Path(__file__).parents[2] / "docs" / "scans.md").read_text(encoding="utf-8")
    assert re.search(r"#SBATCH.*scontrol requeue", page, re.S)
