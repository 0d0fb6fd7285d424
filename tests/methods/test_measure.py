"""Snapshots: taking them, keeping them, measuring on them and going on from them."""

import logging
import pickle
import signal
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
import xarray

import cljax
from cljax.storage.checkpoints import read_checkpoints
from tests.support import QUARTIC, SHORT, assert_agrees, assert_same, checks, python
from tests.toys import Circle

MODEL = cljax.models.quartic()
Z4 = {"z4": lambda z, p: z**4}
EXACT_Z4 = 1 - QUARTIC["sigma"] * (0.428142 - 0.148010j)  # by the Schwinger–Dyson identity


def run(verb=cljax.run, params=QUARTIC, **options):
    return verb(MODEL, params, **{"key": 1, "observables": ["z2"], **SHORT, **options})


def contents(result):
    tallies = result.record.ensembles.values()
    return [(s.time, b.read()) for t in tallies for s in t.snapshots for b in s.arrays.values()]


@pytest.fixture(scope="module")
def kept():
    return run(t_therm=4, t_measure=32, snapshots=20)


def test_they_are_even_and_leave_the_estimates_alone(kept):
    assert [each.time for each in kept.snapshots] == pytest.approx(
        np.linspace(5.6, 36, 20), rel=0.01
    )
    assert kept.snapshots[0].z.shape == kept.snapshots[0].weight.shape == (1024,)
    plain = run(t_therm=4, t_measure=32)
    assert kept["z2"].mean == pytest.approx(plain["z2"].mean, rel=1e-12)
    np.testing.assert_allclose(kept.history("z2"), plain.history("z2"), rtol=1e-9)
    assert kept.snapshots[-1].z[:4].tolist() == plain.paths()[-1].values.tolist()


def test_a_loaded_file_gives_z4(kept, tmp_path):
    kept.save(tmp_path / "run.nc")
    loaded = cljax.load(tmp_path / "run.nc")
    z = xarray.load_dataset(tmp_path / "run.nc", engine="h5netcdf", group="snapshots_0")["z"]
    np.testing.assert_array_equal(
        z[-1024:] @ xarray.DataArray([1, 1j], dims="part"), kept.snapshots[-1].z
    )
    (tmp_path / "run.nc").unlink()
    found = cljax.measure(pickle.loads(pickle.dumps(loaded)), Z4)
    assert_agrees(found["z4"], EXACT_Z4, error_below=0.012)
    assert found.verdict == "passed"
    assert all([found["z4"].bias, found["z4"].step_bias, found["z4"].boundary_term])
    sums = np.sum([(s.weight @ s.z**4, s.weight.sum()) for s in kept.snapshots], axis=0)
    assert found["z4"].mean == pytest.approx(sums[0] / sums[1], rel=1e-12)
    found.save(tmp_path / "z4.nc")
    assert_same(cljax.load(tmp_path / "z4.nc"), found)
    with pytest.raises(cljax.OutputError, match="merged or measured"):
        run(out=tmp_path / "z4.nc")


def test_a_new_observable_gets_its_own_checks(kept):
    observables = {
        "modulus": lambda z, p: jnp.abs(z) ** 2,
        "pole": lambda z, p: 1 / (z - 0.8 + 0.05j),
        "diverges": lambda z, p: jnp.exp(z**8 / 400),
        "sound": lambda z, p: jnp.stack([p["lam"] * z, 1 / (z - 5j)]),
    }
    found = cljax.measure(kept, observables)
    assert "holomorphy" in checks(found["modulus"])
    assert "singularity" in checks(found["pole"])
    assert "observable_tail" in checks(found["diverges"])
    assert found["sound"].verdict == "passed"


@pytest.mark.slow
def test_it_inherits_what_is_wrong_with_the_run():
    def action(z, p):
        return z**2 / 2 - 2j * z + jnp.log(z**2 + 0.25)

    result = cljax.run(cljax.Model(action, Z4), key=1, walkers=1024, snapshots=2)
    assert "singularity" in checks(cljax.measure(result, {"z": lambda z, p: z})["z"])
    assert "checks_off" in checks(cljax.measure(run(snapshots=1, checks=False), Z4)["z4"])


@pytest.mark.slow
def test_reweighting_and_solve_keep_their_weights():
    params = {"sigma": -1 + 4j, "lam": 1}
    options = {"key": 1, "walkers": 4096, "observables": ["z2"], "snapshots": 24}
    solution = cljax.solve(MODEL, params, **options)
    z4, pole = cljax.measure(solution, {**Z4, "pole": lambda z, p: 1 / (z - 3j)}).values()
    assert_agrees(z4, cljax.exact(MODEL, params)["z4"], error_below=0.02)
    assert (z4.verdict, z4.method) == ("passed", "contour")
    assert (pole.verdict, pole.method) == ("passed", "reweight")
    assert z4.langevin.verdict != "passed"


@pytest.mark.slow
def test_cooled_links_take_only_invariant_observables(tmp_path):
    model = cljax.Model(
        lambda z, p: -jnp.trace(z), {"U": lambda z, p: jnp.trace(z)}, group=cljax.SU(2)
    )
    cljax.run(model, key=1, walkers=1024, snapshots=4, checks=False, out=tmp_path / "su2.nc")
    loaded = cljax.load(tmp_path / "su2.nc")
    found = cljax.measure(loaded, {"half": lambda z, p: jnp.trace(z) / 2})
    assert_agrees(found["half"], 0.433127, error_below=0.01)  # I₂(2) / I₁(2)
    with pytest.raises(cljax.InputError, match="gauge"):
        cljax.measure(loaded, {"element": lambda z, p: z[0, 0]})


def test_a_space_of_ones_own_must_be_given():
    model = cljax.Model(lambda z, p: -z[0], {"cos": lambda z, p: z[0]}, space=Circle())
    result = cljax.run(model, key=1, walkers=1024, snapshots=4, checks=False)
    with pytest.raises(cljax.InputError, match="space="):
        cljax.measure(result, model.observables)
    found = cljax.measure(result, model.observables, space=Circle())
    assert_agrees(found["cos"], 0.446390, error_below=0.012)  # I₁(1) / I₀(1)


@pytest.mark.parametrize("snapshots", [7, 200], ids=["between intervals", "inside them"])
@pytest.mark.slow
def test_a_stopped_run_resumes_to_the_same_contents(snapshots, tmp_path):
    options = {"snapshots": snapshots, "out": tmp_path / "run.nc"}
    for moment in (0.4, 0.8):
        with pytest.raises(cljax.Interrupted):
            run(
                progress=lambda share, at=moment: (
                    share > at and signal.raise_signal(signal.SIGTERM)
                ),
                **options,
            )
    assert len(read_checkpoints(tmp_path / "run.nc.checkpoint")[0].record.main.snapshots) > 1
    run(**options)
    resumed, undisturbed = cljax.load(tmp_path / "run.nc"), run(snapshots=snapshots)
    assert len(resumed.snapshots) == snapshots
    assert_same(resumed, undisturbed)
    np.testing.assert_equal(contents(resumed), contents(undisturbed))
    assert [path.name for path in tmp_path.iterdir()] == ["run.nc"]


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_file(tmp_path):
    script = (
        "import cljax, os; from tests.methods.test_measure import run;"
        f"run(snapshots=7, out={str(tmp_path / 'killed.nc')!r}, checkpoint_every=0,"
        " progress=lambda share: share > 0.8 and os.kill(os.getpid(), 9))"
    )
    assert python("-c", script, cwd=Path(__file__).parents[2]).returncode == -9
    assert read_checkpoints(tmp_path / "killed.nc.checkpoint")[0].record.main.snapshots
    files = []
    for name in ("killed.nc", "undisturbed.nc"):
        run(snapshots=7, out=tmp_path / name)
        with xarray.open_datatree(tmp_path / name, engine="h5netcdf") as file:
            files.append(file.load())
        del files[-1]["facts"]  # they hold the wall time
    xarray.testing.assert_equal(*files)


def test_a_longer_run_has_the_snapshots_of_a_long_one(tmp_path):
    shorter = run(snapshots=3, out=tmp_path / "run.nc")
    longer = run(snapshots=3, t_measure=12, out=tmp_path / "run.nc")
    np.testing.assert_equal(contents(longer), contents(run(snapshots=3, t_measure=12)))
    np.testing.assert_equal(contents(shorter), contents(run(snapshots=3)))


def test_a_scan_in_a_folder(tmp_path):
    options = {"over": {"lam": [1, 2]}, "out": tmp_path, "snapshots": 5}
    run(cljax.scan, **options)
    found = cljax.measure(cljax.load(tmp_path), Z4)
    for point in found:
        assert_agrees(point["z4"], cljax.exact(MODEL, point.params)["z4"], error_below=0.025)
    assert len(found) == 2


def test_start_goes_on_at_other_parameters(kept):
    later = run(params={"sigma": 2, "lam": 1}, key=2, walkers=None, start=kept, t_therm=0)
    assert later.settings.walkers == 1024
    assert later.history("z2")[0] == pytest.approx(np.mean(kept.snapshots[-1].z ** 2))
    assert run(key=2, walkers=1500, start=kept).lost_walkers == 0


def test_refusals(kept):
    with pytest.raises(cljax.InputError, match=r"snapshots take up to [\d,.]+ GB.*free space"):
        run(walkers=2**24, snapshots=100_000, t_measure=1e4)
    with pytest.raises(cljax.InputError, match="more than the 300 steps"):
        run(snapshots=301)
    with pytest.raises(cljax.InputError, match="snapshots=1"):
        run(start=run())
    with pytest.raises(cljax.InputError, match="no snapshots"):
        cljax.measure(run(), Z4)
    with pytest.raises(cljax.InputError, match="shape"):
        cljax.run(cljax.models.thirring, {"beta": 1, "m": 1, "mu": 1}, key=1, start=kept)


def test_the_size_is_told_beforehand(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("cljax"), "handlers", [caplog.handler])
    with caplog.at_level(logging.INFO, "cljax"):
        size = sum(array.nbytes for _, array in contents(run(snapshots=10)))
    assert float(caplog.messages[0].split()[5]) == pytest.approx(size / 1e6, rel=0.02)


def test_a_disk_that_fills_up_is_named_and_nothing_is_left(kept, tmp_path):
    kept.save(tmp_path / "run.nc")
    script = (
        "import cljax, os, resource;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, [os.path.getsize('run.nc') - 500_000] * 2);"
        "cljax.load('run.nc').save('copy.nc')"
    )
    done = python("-c", script, cwd=tmp_path)
    assert done.returncode == 1
    assert "OutputError: Cannot write copy.nc: File too large" in done.stderr.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["run.nc"]


def test_damaged_snapshots_are_refused(kept, tmp_path):
    kept.save(path := tmp_path / "run.nc")
    content = path.read_bytes()
    place = content.index(kept.snapshots[3].z[:8].tobytes())
    path.write_bytes(content[:place] + bytes(8) + content[place + 8 :])
    loaded = cljax.load(path)
    assert loaded["z2"].mean == kept["z2"].mean
    with pytest.raises(cljax.InputError, match="damaged"):
        cljax.measure(loaded, Z4)
