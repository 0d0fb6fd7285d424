"""The command in a process of its own, with odd streams and under signals."""

import os
import signal
import subprocess
import sys
import time

import pytest

import cljax
from tests.support import FORMAT_1

CLJAX = [sys.executable, "-m", "cljax"]
RUN = [*CLJAX, "run", "quartic", "sigma=1+1i", "lam=1", "--walkers", "1024"]
SHOW = [*CLJAX, "show", str(FORMAT_1 / "link.nc")]


def shell(command, redirection="", **environment):
    line = f"{subprocess.list2cmdline(command)} {redirection}"
    return subprocess.run(
        line, shell=True, capture_output=True, encoding="latin-1", env=os.environ | environment
    )


@pytest.mark.parametrize("command", [RUN, [*RUN, "--help"]])
def test_a_terminal_without_greek_letters(command):
    done = shell(command, PYTHONIOENCODING="latin-1")
    assert (done.returncode, "Traceback" in done.stderr) == (0, False)
    assert r"off/\u03c3" in done.stdout or "Usage" in done.stdout


@pytest.mark.parametrize(
    ("redirection", "cause"), [("> /dev/full", "No space left"), (">&-", "Bad file descriptor")]
)
def test_a_result_that_standard_output_cannot_take(redirection, cause):
    done = shell([*SHOW, "--csv"], redirection)
    assert done.returncode == 5
    assert shell([*SHOW, "--csv"]).stdout in done.stderr
    assert done.stderr.splitlines()[-1].startswith(
        f"error: Cannot write to standard output: {cause}"
    )


@pytest.mark.parametrize("redirection", ["2>&-", "2> /dev/full"])
@pytest.mark.slow
def test_messages_that_nobody_can_read(redirection, tmp_path):
    done = shell([*RUN, "--csv", "--out", str(tmp_path / "run.nc")], redirection)
    assert (done.returncode, done.stdout) == (0, cljax.load(tmp_path / "run.nc").to_csv())
    assert shell([*CLJAX, "show", "absent.nc"], redirection).returncode == 2


@pytest.mark.parametrize("has_out", [False, True])
@pytest.mark.parametrize(
    ("number", "delay"), [(signal.SIGINT, 0), (signal.SIGTERM, 0.5), (signal.SIGINT, 2.5)]
)
@pytest.mark.slow
def test_a_signal_during_the_start_is_never_swallowed(number, delay, has_out, tmp_path):
    command = [RUN[0], "-X", "importtime", *RUN[1:], "--t-measure", "1e7"]
    command += ["--out", tmp_path / "run.nc"] * has_out
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "typer" in line)  # Python itself has started
        time.sleep(delay)
        process.send_signal(number)
        try:
            messages = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (process.returncode, "Traceback" in messages) == (75, False)
    assert not list(tmp_path.glob(".*"))
