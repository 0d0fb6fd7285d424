import csv
import errno
import io
import json
import os

import numpy as np
import pytest
import xarray

import cljax
from tests.support import (
    FORMAT_1,
    QUARTIC,
    QUARTIC_Z2,
    SHORT,
    altered,
    arrays,
    assert_agrees,
    assert_same,
    python,
)

STORED = FORMAT_1 / "quartic.nc"


def test_a_result_comes_back_whole(quartic_result, tmp_path):
    quartic_result.save(tmp_path / "run.nc")
    loaded = cljax.load(tmp_path / "run.nc")
    assert_same(loaded, quartic_result)
    assert (loaded.settings, loaded.params) == (quartic_result.settings, quartic_result.params)
    assert loaded.to_json() == quartic_result.to_json()


def test_a_scan_with_unequal_points_comes_back_whole(tmp_path):
    scan = cljax.scan(
        cljax.models.quartic(),
        {"lam": 1},
        over={"sigma": [1, 30 + 1j]},
        key=2**70,
        walkers=1024,
        t_measure=5,
    )
    assert arrays(scan[0])["time"].shape != arrays(scan[1])["time"].shape
    scan.save(tmp_path / "scan.nc")
    loaded = cljax.load(tmp_path / "scan.nc")
    assert loaded[0].record.subject.seed == 2**70
    for pair in zip(loaded, scan, strict=True):
        assert_same(*pair)


def test_format_1_opens_without_jax():
    """The file is `cljax run quartic sigma=1+1i lam=1 --seed 1 --walkers 1024 --observables z2`."""
    result = cljax.load(STORED)
    assert result.verdict == "passed"
    assert_agrees(result.derive(lambda o: 1 / o["z2"]), 1 / QUARTIC_Z2, error_below=0.02)
    script = f"import cljax, sys; cljax.load({str(STORED)!r}).verdict; print('jax' in sys.modules)"
    assert python("-c", script).stdout == "False\n"


def test_other_readers_see_real_arrays(quartic_result, tmp_path):
    quartic_result.save(tmp_path / "run.nc")
    data = (
        xarray.load_dataset(tmp_path / "run.nc", engine="h5netcdf").isel(point=0).sel(column="z2")
    )
    assert not any(variable.dtype.kind in "cV" for variable in data.values())
    summed = data["value"].sel(part="im").sum() / data["weight"].sel(part="re").sum()
    assert [summed, data["mean"].sel(part="im")] == pytest.approx(
        [quartic_result["z2"].mean.imag] * 2
    )
    assert data["verdict"] == "passed"


def test_broken_files_are_not_taken_for_results(tmp_path):
    whole = STORED.read_bytes()
    sums = arrays(cljax.load(STORED))["value"][0].tobytes()[:16]
    for content in (
        b"",
        b"beta,mu\n",
        whole[: len(whole) // 2],
        whole[:-1],
        whole.replace(sums, bytes(16)),
    ):
        (tmp_path / "broken.nc").write_bytes(content)
        with pytest.raises(cljax.InputError, match="not a whole cljax file"):
            cljax.load(tmp_path / "broken.nc")


def test_a_file_beyond_the_memory(monkeypatch):
    monkeypatch.setattr(os, "sysconf", lambda name: 100)
    with pytest.raises(cljax.InputError, match="beyond the limit of this machine's memory"):
        cljax.load(STORED)


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    xarray.Dataset(attrs={"cljax_format": 3}).to_netcdf(tmp_path / "new.nc", engine="h5netcdf")
    with pytest.raises(cljax.InputError, match="Upgrade cljax"):
        cljax.load(tmp_path / "new.nc")


def test_nothing_is_overwritten_unasked(quartic_result, tmp_path):
    path = tmp_path / "notes.nc"
    path.write_text("mine")
    with pytest.raises(cljax.OutputError, match="exists already"):
        quartic_result.save(path)
    with pytest.raises(cljax.OutputError, match="occupied"):
        cljax.run(cljax.models.quartic(), QUARTIC, key=1, out=path)
    with pytest.raises(cljax.OutputError, match="Cannot write"):
        cljax.run(cljax.models.quartic(), QUARTIC, key=1, out=path / "below.nc")
    assert path.read_text() == "mine"
    quartic_result.save(path, overwrite=True)
    assert_same(cljax.load(path), quartic_result)


def test_a_full_disk_loses_neither_the_result_nor_the_old_file(
    quartic_result, tmp_path, monkeypatch
):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (tmp_path / "old.nc").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(cljax.OutputError, match="No space"):
        quartic_result.save(tmp_path / "old.nc", overwrite=True)
    with (
        pytest.warns(UserWarning, match="No checkpoint"),
        pytest.raises(cljax.OutputError) as caught,
    ):
        cljax.run(cljax.models.quartic(), QUARTIC, key=1, out=tmp_path / "run.nc", **SHORT)
    assert np.isfinite(caught.value.result["z2"].mean)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("old.nc", "old")]


def test_exports_carry_the_numbers_and_the_verdict(quartic_result):
    z2 = quartic_result["z2"]
    header, row, _ = csv.reader(io.StringIO(quartic_result.to_csv()))
    assert header[:8] == ["sigma", "lam", "observable", "re", "im", "err_re", "err_im", "verdict"]
    assert row[:3] + row[7:8] == ["1+1j", "1", "z2", "passed"]
    assert list(map(float, row[3:7])) == [z2.mean.real, z2.mean.imag, z2.err_re, z2.err_im]
    assert json.loads(quartic_result.to_json())[0]["observables"]["z2"]["err_im"] == z2.err_im
    assert quartic_result.to_xarray()["mean"].sel(observable="z2") == z2.mean


def test_pyerrors_keeps_the_correlations(quartic_result):
    exported = quartic_result.to_pyerrors()
    ratio = exported["z4"] / exported["z2"]
    ratio.gamma_method(S=0)
    ours = quartic_result.derive(lambda o: o["z4"] / o["z2"])
    assert (ratio.real.value, ratio.imag.dvalue) == pytest.approx(
        (ours.mean.real, ours.err_im), rel=1e-2
    )


def test_hostile_names_stay_text(quartic_result, tmp_path):
    shapes = {"=1+1": (), "<b>$\\x$/\x1b[2J": ()}
    renamed = altered(quartic_result, lambda facts, _: facts.update(shapes=shapes, model="<i>"))
    renamed.save(tmp_path / "run.nc")
    result = cljax.load(tmp_path / "run.nc")
    assert list(result) == list(shapes)
    assert ",'=1+1," in result.to_csv()
    assert "\x1b" not in str(result) + result.to_csv()
    cljax.write_report(result, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert "<i>" not in page


def test_zeros_in_a_heap_do_not_hang_the_reader(tmp_path):
    whole = STORED.read_bytes()
    heap = whole.index(b"GCOL") + 16
    (tmp_path / "broken.nc").write_bytes(whole[:heap] + bytes(16) + whole[heap + 16 :])
    done = python("-m", "cljax", "show", tmp_path / "broken.nc")
    assert (done.returncode, "not a whole cljax file" in done.stderr) == (2, True)


def test_a_tilde_is_the_home_folder(quartic_result, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    quartic_result.save("~/run.nc")
    assert_same(cljax.load("~/run.nc"), cljax.load(tmp_path / "run.nc"))
