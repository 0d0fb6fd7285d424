"""The Python examples of a page run in order, and its links lead somewhere."""

import doctest
import re
from pathlib import Path

import numpy as np
import pytest

import cljax
from tests.support import assert_agrees, checks

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
ESTIMATE = re.compile(r"(-?\d\.(\d+))\((\d)\)")


def examples(page):
    """A block marked `python title=...` needs a cluster or another file, and is left out."""
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Gives what a page prints, and the names that it defines."""
    monkeypatch.chdir(tmp_path)

    def run_page(page):
        exec(compile("\n".join(examples(page)), str(page), "exec"), names := {})
        return capsys.readouterr().out, names

    return run_page


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page) and page.stem not in ("README", "tutorial")],
    ids=lambda page: page.name,
)
@pytest.mark.slow
def test_examples_run(page, run):
    printed, _ = run(page)
    assert printed
    assert "nan" not in printed


def test_the_readme_prints_what_it_shows(run):
    """To the letter, but for digits within the errors: another CPU may round otherwise."""
    page = ROOT / "README.md"
    printed, shown = run(page)[0], re.search(r"```text\n(.*?)```", page.read_text("utf-8"), re.S)[1]
    assert ESTIMATE.sub("#", printed) == ESTIMATE.sub("#", shown)
    values, errors = np.transpose(
        [
            [(float(value), int(error) * 0.1 ** len(digits)) for value, digits, error in found]
            for found in map(ESTIMATE.findall, (printed, shown))
        ],
        (2, 0, 1),
    )
    assert np.all(np.abs(values[0] - values[1]) < 4.5 * np.hypot(*errors))
    assert np.all(np.abs(np.log2(errors[0] / errors[1])) < 1.1)


@pytest.mark.slow
def test_the_tutorial_finds_what_it_says(run):
    _, names = run(ROOT / "docs" / "tutorial.md")
    assert "dyson" in checks(names["result"]["density"])
    assert names["scan"].verdict == "passed"
    for point in names["scan"]:
        exact = cljax.exact(cljax.models.thirring(sites=4), point.params)["density"]
        assert_agrees(point["density"], exact, error_below=0.005)
    assert names["scan"].at(mu=1.7)["density"].mean == pytest.approx(0.5, abs=0.05)
    # Far below the threshold the angles are free, with ⟨cos z⟩ = I₁(1) / I₀(1).
    assert_agrees(names["field"][0]["cos"], 0.44639, error_below=0.01, allowance=0.01)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    "name", [n for n in cljax.__all__ if "Example:" in getattr(cljax, n).__doc__]
)
@pytest.mark.slow
def test_docstring_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = getattr(cljax, name).__doc__
    example = doctest.DocTestParser().get_doctest(text, {"cljax": cljax}, name, None, None)
    assert doctest.DocTestRunner().run(example).failed == 0
