import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cljax
from cljax.cli.scan_file import read_scan_file

CLEAN = """model = "u1_link"
seed = 1
walkers = 1e5

[params]
kappa = 0.5
beta = [1, -2]
mu = { start = 0, stop = 1, count = 6 }
"""


@pytest.fixture
def read(tmp_path):
    def from_text(text, encoding="utf-8"):
        (tmp_path / "scan.toml").write_bytes(text.encode(encoding))
        return read_scan_file(tmp_path / "scan.toml")

    return from_text


def test_a_clean_file(read):
    over = {"beta": [1, -2], "mu": [0, 0.2, 0.4, 0.6, 0.8, 1]}
    assert read(CLEAN)[:4] == ("u1_link", {"kappa": 0.5}, over, {"walkers": 1e5, "key": 1})


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("0.5", '".5"').replace("-2", '"\u22122"').replace("1e5", '"100_000"'),
        CLEAN.replace("\n", "  # μ\n").rstrip(),
    ],
)
def test_files_as_people_save_them(read, text):
    assert read(text) == read(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.5", ".5", "go in quotes"),
        ("0.5", "1+1i", "go in quotes"),
        ("-2", "\u22122", "go in quotes"),
        ("0.5", "0,5", "point for decimals"),
        ("1e5", '"1,000"', "no comma"),
        ('"u1_link"', "\u201cu1_link\u201d", "straight quotes"),
        ("seed = 1", "seed\u00a0= 1", "U\\+00A0"),
        ("seed = 1", "seed = 1\nseed = 2", "repeated"),
        ("seed = 1", "seed = 1.5", "whole number"),
        ("walkers", "walker", "Did you mean 'walkers'"),
        ("kappa = 0.5", "t_measure = 5", r"above \[params\]"),
        ("\n", "\r", "carriage return"),
        ("model", "```toml\nmodel", "Markdown"),
        ("0.5", "true", "must be a number"),
        ("count", "steps", "start, stop and count"),
        ("count = 6", "count = 1e12", "beyond the limit"),
        ('model = "u1_link"', "", "needs a line"),
    ],
)
def test_mistakes_are_named(read, old, new, cause):
    with pytest.raises(cljax.InputError, match=cause):
        read(CLEAN.replace(old, new))


def test_other_encodings_and_huge_files(read):
    with pytest.raises(cljax.InputError, match="UTF-8"):
        read(CLEAN, "utf-16")
    with pytest.raises(cljax.InputError, match="beyond the limit"):
        read(CLEAN + "#" * 2**22)


def test_parameters_keep_the_order_of_the_file(read):
    grid = read(CLEAN.replace("kappa = 0.5\n", "") + "kappa = 0.5").grid
    assert list(next(iter(grid))) == ["beta", "mu", "kappa"]


def read_range(read, start, stop, count):
    return read(
        f'model = "m"\nparams.a = {{ start = {start}, stop = {stop}, count = {count} }}'
    ).over["a"]


@pytest.mark.parametrize(
    ("start", "stop", "values"),
    [
        (1e-12, 1e6, [1e-12, 1e6]),
        (-1e6, 1e-300, [-1e6, -5e5, 1e-300]),
        (-0.3, 0.3, [-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3]),
        ('"1+1e-20i"', '"1+3e-20i"', [1 + 1e-20j, 1 + 2e-20j, 1 + 3e-20j]),
        (2, 3, [2]),
    ],
)
def test_a_range_holds_its_ends_and_round_numbers(read, start, stop, values):
    assert read_range(read, start, stop, len(values)) == values


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(start=st.floats(-1e9, 1e9), stop=st.floats(-1e9, 1e9), count=st.integers(2, 30))
def test_any_range_is_evenly_spaced_between_its_ends(read, start, stop, count):
    values = read_range(read, start, stop, count)
    assert (values[0], values[-1]) == (start, stop)
    size = max(abs(start), abs(stop), 1e-300)
    assert values == pytest.approx(np.linspace(start, stop, count), abs=1e-14 * size)
