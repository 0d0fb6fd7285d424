"""Functions over a scan, a scan of the step, and what a notebook shows."""

import re

import numpy as np
import pytest

import cljax
from tests.support import SHORT, assert_agrees, assert_same

GAUSSIAN = cljax.models.gaussian()


def binder(o):
    return 1 - o["z4"] / (3 * o["z2"] ** 2)


@pytest.fixture(scope="module")
def scan():
    return cljax.scan(GAUSSIAN, over={"sigma": [2, 4, -1]}, key=1, walkers=1024)


def test_derive_may_take_the_parameters(scan):
    for estimate in scan.derive(lambda o, p: p["sigma"] * o["z2"]):
        assert_agrees(estimate, 1, error_below=0.02)
    assert_agrees(scan[0].derive(lambda o, power=2: o["z2"] ** power), 0.25, error_below=0.01)


def test_a_function_is_drawn_and_exported(scan):
    means = [estimate.mean.real for estimate in scan.derive(binder)]
    ax = cljax.plots.scan(scan, binder, model=GAUSSIAN)
    assert (ax.get_ylabel(), list(ax.lines[0].get_ydata())) == ("Re binder", means)
    np.testing.assert_allclose(ax.lines[-1].get_ydata(), 0, atol=1e-12)
    data = scan.to_xarray({"binder": binder}).sel(observable="binder")
    np.testing.assert_array_equal(data["mean"].real, [*means, np.nan])
    assert scan.to_csv({"binder": binder}).count(",binder,") == 2
    with pytest.raises(cljax.InputError, match="another name"):
        scan.to_xarray({"z2": binder})


@pytest.mark.slow
def test_the_step_can_be_scanned(tmp_path):
    options = {**SHORT, "key": 1, "integrator": "euler", "dt": None}
    cljax.scan(GAUSSIAN, {"sigma": 2}, over={"dt": [0.1]}, out=tmp_path, **options)
    cljax.scan(GAUSSIAN, {"sigma": 2}, over={"dt": [0.1, 0.2]}, out=tmp_path, **options)
    scan = cljax.load(tmp_path)
    for dt in (0.1, 0.2):
        assert_agrees(scan.at(dt=dt)["z2"], 1 / (2 - 2 * dt), error_below=0.02)
    assert_same(scan.at(dt=0.2), cljax.run(GAUSSIAN, {"sigma": 2}, **options | {"dt": 0.2}))
    assert scan.to_xarray()["mean"].dims == ("dt", "observable")
    assert set(cljax.plots.scan(scan, "z2", model=GAUSSIAN).lines[-1].get_ydata()) == {0.5}
    with pytest.raises(cljax.InputError, match="both given and scanned"):
        cljax.scan(GAUSSIAN, {"sigma": 2}, over={"dt": [0.1]}, key=1, dt=0.1)


@pytest.mark.slow
def test_a_models_own_dt_stays_its_parameter():
    model = cljax.Model(lambda z, p: p["dt"] * z**2 / 2, {"z2": lambda z, p: z**2})
    (point,) = cljax.scan(model, over={"dt": [4]}, key=1, **SHORT)
    assert point.settings.dt == SHORT["dt"]
    assert_agrees(point["z2"], 0.25, error_below=0.01)


def test_notebooks_get_tables_in_which_names_stay_text(scan):
    name = "<img src=x onerror=f()> $x$"
    model = cljax.Model(lambda z, p: z**2, {name: lambda z, p: z**2}, name=name)
    result = cljax.run(model, key=1, **SHORT)
    assert result[name].text in result._repr_html_()
    assert not re.search(r"<img|\$x\$", result._repr_html_())
    page = scan._repr_html_()
    assert (page.count("<tr>"), "run away" in page) == (3, True)
    assert scan[1]["z4"].text in page


def test_the_bar_names_its_phases(capsys):
    cljax.run(GAUSSIAN, {"sigma": 2}, key=1, progress=True, **SHORT)
    printed = capsys.readouterr()
    phases = list(dict.fromkeys(re.findall(r"\r([a-z ]+?) +\d+%", printed.err)))
    assert phases == ["tracing", "compiling", "pilot run", "thermalising", "measuring", "done"]
    assert not printed.out
