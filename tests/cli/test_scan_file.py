import pytest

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
    assert read(CLEAN) == ("u1_link", {"kappa": 0.5}, over, {"walkers": 1e5, "key": 1})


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
