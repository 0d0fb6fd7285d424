import csv
import errno
import io
import os
import re
import shlex
import signal
import subprocess
import sys
import time
import warnings

import pytest

import cljax
from cljax.cli import inputs, main
from tests.support import QUARTIC, SHORT, assert_same, python

RUN = "run quartic sigma=1+1i lam=1 --seed 1 --walkers 1024"
SCAN = """model = "quartic"
seed = 1
walkers = 1024
dt = 0.02
t_therm = 2
t_measure = {duration}
[params]
sigma = "1+1i"
lam = {lams}
"""


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Run a command in this process, in an empty folder. Gives the exit code and both streams."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(inputs, "cache_compilations", lambda: None)
    monkeypatch.setattr(warnings, "showwarning", warnings.showwarning)

    def call(line):
        monkeypatch.setattr(sys, "argv", ["cljax", *shlex.split(line)])
        with pytest.raises(SystemExit) as stop:
            main.main()
        return stop.value.code, *capsys.readouterr()

    return call


def test_the_table(cli):
    code, out, err = cli(RUN)
    assert code == 0
    assert re.search(r"z2 +0\.4\d+\(\d\) +-0\.1\d+\(\d\) +0\.428142-0\.14801i +\d\.\d +passed", out)
    assert re.search(r"lost walkers: 0; .*complex128; .*walker-steps/s", out)
    assert "100%" in err


def test_merge(cli, tmp_path):
    for seed in (1, 2):
        cli(f"{RUN} --seed {seed} --snapshots 2 --out {seed}.nc")
    code, out, _ = cli("merge 1.nc 2.nc --out both.nc --strict")
    assert (code, "seed 1 + 2" in out, "2,048 walkers" in out) == (0, True, True)
    assert len(cljax.load(tmp_path / "both.nc").snapshots) == 4
    assert cli("merge 1.nc both.nc")[0] == 2
    assert cli("merge 1.nc 2.nc --out 1.nc --overwrite")[0] == 5
    assert cli("merge 1.nc 2.nc --out both.nc")[0] == 5


def test_a_scan_file_may_scan_the_step(cli, tmp_path):
    (tmp_path / "dt.toml").write_text(
        'model = "quartic"\nwalkers = 1024\ndt = [0.01, 0.02]\n[params]\nsigma = 1\nlam = 1'
    )
    rows = csv.DictReader(io.StringIO(cli("scan dt.toml --out runs --csv")[1]))
    assert [row["dt"] for row in rows if row["observable"] == "z2"] == ["0.01", "0.02"]
    assert "dt=0.02" in cli("show runs")[1]


def test_csv_is_alone_on_standard_output(cli):
    rows = list(csv.DictReader(io.StringIO(cli(f"{RUN} --csv")[1])))
    expected = cljax.run(cljax.models.quartic(), QUARTIC, key=1, walkers=1024)
    assert [float(row["re"]) for row in rows] == [e.mean.real for e in expected.values()]


def test_a_model_in_a_file_with_a_hostile_name(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import cljax\nquartic = cljax.models.quartic()\n"
        "model = cljax.Model(quartic.action, {'[red]<b>\\x1b': quartic.observables['z2']})"
    )
    code, out, _ = cli("run mine.py:model 'sigma=1 + 1j' lam=1 --walkers 1024 --no-checks")
    assert code == 0
    assert "mine.py:model" in out
    assert r"[red]<b>\x1b " in out


def test_exit_codes_for_verdicts_and_runaways(cli):
    assert cli(f"{RUN} --strict")[0] == 0
    assert cli(f"{RUN} --dt 0.5")[0] == 0
    assert cli(f"{RUN} --dt 0.5 --strict")[0] == 4
    assert cli("run quartic sigma=-1 lam=0 --walkers 1024")[0] == 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run quartik", "Did you mean 'quartic'"),
        ("run u1_link beta=1 kapa=2 mu=1", "misspelt as 'kapa'"),
        ("run quartic sigma=1 sigma=2", "twice"),
        ("run quartic sigma=0,5", "point for decimals"),
        ("run quartic sigma = 1", "no spaces"),
        ("run quartic walkers=10", "write --walkers 10"),
        (f"{RUN} --walkers 1.5", "whole number"),
        (f"{RUN} --dt -1e-3", "dt must be"),
        ("run bose_gas size=1000 m=1 lam=1 mu=1", "beyond the limit"),
        ("run absent.py:model", "does not exist"),
        ("show absent.nc", "does not exist"),
        ("show .", "not a scan's folder"),
        (f"{RUN} --csv --json", "Choose one"),
        ("scan absent.toml --out runs", "Cannot read"),
    ],
)
def test_bad_input_gets_one_paragraph(cli, line, message):
    code, out, err = cli(line)
    (paragraph,) = [text for text in err.splitlines() if text.strip() and "━" not in text]
    assert (code, out) == (2, "")
    assert message in paragraph


def test_the_result_is_printed_when_it_cannot_be_saved(cli, monkeypatch):
    def refuse(*args, **kwargs):
        raise cljax.OutputError("No space left.")

    monkeypatch.setattr(cljax.Result, "save", refuse)
    code, out, err = cli(f"{RUN} --out run.nc")
    assert (code, "z2" in out, "No space" in err) == (5, True, True)


def test_scan_show_and_report(cli, tmp_path):
    (tmp_path / "scan.toml").write_text(SCAN.format(duration=6, lams=[1, 2]))
    assert "2 of 2 points to run" in cli("scan scan.toml --out runs --dry-run")[1]
    assert not (tmp_path / "runs").exists()
    assert cli("scan scan.toml --out runs --shard 0/2")[0] == 2
    assert cli("scan scan.toml --out runs --shard 1/2")[0] == 0
    code, out, _ = cli("show runs --strict")
    assert (code, "missing: sigma=1+1j lam=2" in out) == (4, True)
    assert cli("scan scan.toml --out runs")[0] == 0
    assert len(cli("show runs --csv --plot scan.png")[1].splitlines()) == 5
    assert (tmp_path / "scan.png").read_bytes().startswith(b"\x89PNG")
    assert cli("show runs --plot scan.png")[0] == 5
    assert cli("report runs")[0] == 0
    page = (tmp_path / "runs" / "report.html").read_text()
    assert all(word in page for word in ("Tails", "Boundary terms", "P(x, y)", "key=1", "dt=0.02"))
    assert not re.search(r'(src|href)="(?!data:)', page)


def test_extrapolate(cli, tmp_path):
    code, out, _ = cli(f"{RUN.replace('run', 'extrapolate')} --plot fit.svg")
    assert (code, "χ²/dof" in out, (tmp_path / "fit.svg").exists()) == (0, True, True)


def test_models_lists_parameters_and_sizes(cli):
    assert "kappa, mu, beta, links=16" in cli("models")[1]


def test_help_loads_no_numerical_library():
    imported = python("-X", "importtime", "-m", "cljax", "--help").stderr
    assert "typer" in imported
    assert "numpy" not in imported


@pytest.mark.slow
def test_a_scan_survives_signals_and_kills(tmp_path):
    lams, runs = [1, 2, 3], tmp_path / "runs"
    (tmp_path / "scan.toml").write_text(SCAN.format(duration=500, lams=lams))
    command = [
        "-m",
        "cljax",
        "scan",
        tmp_path / "scan.toml",
        "--out",
        runs,
        "--checkpoint-every",
        "0",
    ]
    for number, code in ((signal.SIGKILL, -9), (signal.SIGTERM, 75)):
        began = time.time()
        with subprocess.Popen([sys.executable, *command], stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and not any(
                p.stat().st_mtime > began for p in runs.glob("checkpoint-*")
            ):
                time.sleep(0.01)
            assert len(cljax.load(runs).missing) == 3  # reading while the scan writes
            process.send_signal(number)
        assert process.returncode == code
    resumed = cljax.scan(
        cljax.models.quartic(),
        {"sigma": 1 + 1j},
        over={"lam": lams},
        key=1,
        out=runs,
        **SHORT | {"t_measure": 500},
    )
    for result in resumed:
        assert_same(
            result,
            cljax.run(cljax.models.quartic(), result.params, key=1, **SHORT | {"t_measure": 500}),
        )


def test_a_report_never_replaces_stored_work(cli, tmp_path, monkeypatch):
    cli(f"{RUN} --out keep.nc")
    (tmp_path / "keep.png").write_bytes(before := (tmp_path / "keep.nc").read_bytes())
    monkeypatch.setattr(cljax.plots, "panels", None)  # refused before anything is drawn
    for line in (
        "report keep.nc --out keep.nc --overwrite",
        "report keep.nc --out keep.nc.checkpoint --overwrite",
        "show keep.png --plot keep.png --overwrite",
    ):
        code, _, err = cli(line)
        assert (code, "holds stored work" in err) == (5, True)
    assert (tmp_path / "keep.nc").read_bytes() == (tmp_path / "keep.png").read_bytes() == before


def test_odd_names_and_places(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("~/x.nc", "n" * 250 + ".nc"):
        assert cli(f"{RUN} --out '{name}'")[0] == 0
        assert cli(f"{RUN} --out '{name}' --t-measure 60")[0] == 0
        assert cli(f"show '{name}'")[0] == 0
    assert (tmp_path / "home" / "x.nc").exists()
    assert len(list(tmp_path.glob("n*.checkpoint"))) == 1
    for line, code, cause in [
        (f"{RUN} --out {'n' * 300}", 5, "name too long"),
        (f"show {'n' * 300}", 2, "name too long"),
        ("report ~/x.nc --out absent/x.html", 5, "folder does not exist"),
    ]:
        found, _, err = cli(line)
        assert (found, cause in err, "Free the space" in err) == (code, True, False)


def test_an_unreadable_folder(cli, tmp_path, monkeypatch):
    def refuse(path):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))

    (tmp_path / "runs").mkdir()
    monkeypatch.setattr(os, "listdir", refuse)  # a mode would not stop the superuser
    assert cli("show runs") == (2, "", "error: Cannot read runs: Permission denied.\n")
