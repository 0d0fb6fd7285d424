"""Peaks far from the start, and walkers too far out for their floats."""

import pytest

import cljax
from tests.support import Z, assert_agrees, checks

CENTRED = cljax.Model(lambda z, p: (1 + 0.2j) * (z - p["c"]) ** 2 / 2, Z)


@pytest.mark.parametrize("centre", [1e4, -1e9, 1e4j])
@pytest.mark.slow
def test_a_distant_peak(centre):
    found = cljax.run(CENTRED, {"c": centre}, key=1, walkers=1024)["z"]
    assert_agrees(found, centre, error_below=0.01)
    assert found.verdict == "passed"


@pytest.mark.slow
def test_a_distant_peak_by_reweighting():
    assert_agrees(
        cljax.reweight(CENTRED, {"c": 1e4}, key=1, walkers=1024)["z"], 1e4, error_below=0.02
    )


@pytest.mark.parametrize("start", [None, 0])
def test_deep_distant_wells(start):
    """In a well, u = z² is a Gaussian at |σ| times u^(−1/2), so ⟨z²⟩ = |σ| − 1/|σ|."""
    params = {"sigma": -3000, "lam": 1}
    found = cljax.run(cljax.models.quartic(), params, key=1, walkers=1024, start=start)["z2"]
    assert_agrees(found, 3000 - 1 / 3000, error_below=0.01)


@pytest.mark.parametrize(
    ("centre", "start", "is_flagged"), [(0, 1e7, True), (1e7, 1e7, True), (100, None, False)]
)
@pytest.mark.slow
def test_walkers_that_rounding_freezes(centre, start, is_flagged):
    options = {"key": 1, "walkers": 1024, "precision": "complex64", "start": start}
    found = cljax.run(CENTRED, {"c": centre}, dt=0.01, t_therm=10, t_measure=20, **options)["z"]
    assert ("rounding" in checks(found), found.verdict == "failed") == (is_flagged, is_flagged)
