"""Models of numbers, angles and links together."""

import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import iv

import cljax
from tests.support import assert_agrees, checks

pytestmark = pytest.mark.slow

FIELDS = {"U": cljax.Links((), cljax.SU(2)), "theta": cljax.Angle(), "phi": cljax.Real((2,))}
PARAMS = {"a": 3 + 0.2j, "b": 4, "g": 0.3}


def loop(z):
    return jnp.trace(z["U"]) / 2


def action(z, p):
    """The numbers are Gaussian around a point that the other fields set."""
    centre = p["g"] * jnp.stack([loop(z), jnp.cos(z["theta"])])
    return jnp.sum((z["phi"] - centre) ** 2) - p["a"] * loop(z) - p["b"] * jnp.cos(z["theta"])


OBSERVABLES = {"phi": lambda z, p: z["phi"], "product": lambda z, p: z["phi"][1] * loop(z)}
MIXED = cljax.Model(action, OBSERVABLES, fields=FIELDS)
LOOP, COSINE = iv(2, PARAMS["a"]) / iv(1, PARAMS["a"]), iv(1, 4) / iv(0, 4)
EXACT = {"phi": 0.3 * np.array([LOOP, COSINE]), "product": 0.3 * LOOP * COSINE}


@pytest.fixture(scope="module")
def solution():
    return cljax.solve(MIXED, PARAMS, key=1, walkers=1024, snapshots=8)


def test_every_method_agrees_with_the_closed_form(solution):
    assert solution.verdict == "passed"
    assert {run.settings.method for run in solution.attempts} == {"langevin", "reweight"}
    for result in (solution, *solution.attempts):
        for name, value in EXACT.items():
            assert_agrees(result[name], value, error_below=0.01)


def test_snapshots_in_a_file_are_dicts_to_measure(solution, tmp_path):
    solution.save(tmp_path / "mixed.nc")
    loaded = cljax.load(tmp_path / "mixed.nc")
    shapes = {name: z.shape for name, z in loaded.snapshots[-1].z.items()}
    assert shapes == {"phi": (1024, 2), "theta": (1024,), "U": (1024, 2, 2)}
    cosine = cljax.measure(loaded, {"cos": lambda z, p: jnp.cos(z["theta"])})["cos"]
    assert_agrees(cosine, COSINE, error_below=0.005)


@pytest.mark.parametrize("kind", ["result", "dict", "cold"])
def test_a_run_begins_at_its_start(solution, kind):
    start, phi = {
        "result": (solution, solution.snapshots[-1].z["phi"].mean(axis=0)),
        "dict": ({"phi": np.tile([2, 3], (1024, 1)), "theta": 0, "U": np.eye(2)}, [2, 3]),
        "cold": ("cold", [0, 0]),
    }[kind]
    options = {"walkers": 1024, "t_therm": 0, "t_measure": 0.1, "checks": False}
    result = cljax.run(MIXED, PARAMS, key=2, start=start, **options)
    assert result.history("phi").values[0] == pytest.approx(phi, abs=0.02)


def test_links_far_from_the_group_fail_and_numbers_far_from_the_axis_do_not():
    options = {"key": 1, "walkers": 1024, "cooling": False, "t_therm": 0, "t_measure": 0.2}
    starts = {"phi": 9j, "theta": 0, "U": np.eye(2)}, {"phi": 0, "theta": 0, "U": [[1, 9], [0, 1]]}
    found = [checks(cljax.run(MIXED, PARAMS, start=z, **options)["phi"]) for z in starts]
    assert ["unitarity" in each for each in found] == [False, True]


def test_a_contour_bends_numbers_and_angles_and_a_seam_is_seen():
    model = cljax.Model(
        lambda z, p: z["x"] ** 2 / 2 - 2j * z["x"] - 2 * jnp.cos(z["t"] - 0.7j),
        {"xU": lambda z, p: z["x"] * jnp.exp(1j * z["t"]), "t2": lambda z, p: z["t"] ** 2},
        fields={"t": cljax.Angle(), "x": cljax.Real()},
    )
    solution = cljax.solve(model, key=1, walkers=2048)
    contour = next(run for run in solution.attempts if run.settings.method == "contour")
    assert abs(contour.average_phase.mean) > 0.9
    assert_agrees(contour["xU"], 2j * np.exp(-0.7) * iv(1, 2) / iv(0, 2), error_below=0.01)
    assert "seam" in checks(solution["t2"].langevin)
    assert solution["t2"].method == "reweight"


@pytest.mark.parametrize(
    ("other", "term"),
    [
        (cljax.Real((2,)), lambda z: z["V"] @ z["U"] @ z["V"] + jnp.sum(z["V"] ** 4)),
        (FIELDS["U"], lambda z: jnp.trace(z["U"] @ z["V"])),
    ],
)
def test_cooling_is_refused_where_another_field_would_have_to_follow(other, term):
    fields = {"U": FIELDS["U"], "V": other}
    model = cljax.Model(lambda z, p: term(z), {"loop": lambda z, p: loop(z)}, fields=fields)
    with pytest.raises(cljax.InputError, match="cooling=False"):
        cljax.run(model, key=1, walkers=128)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cljax.Model(action, OBSERVABLES, fields={"phi": (4, 4)}), "cljax.Real"),
        (lambda: cljax.Model(action, OBSERVABLES, fields={"phi": cljax.Real}), "cljax.Real"),
        (lambda: cljax.Model(action, OBSERVABLES, fields={}), "cljax.Real"),
        (lambda: cljax.Model(action, OBSERVABLES, fields=FIELDS, shape=2), "goes without"),
        (lambda: cljax.Real((2, -1)), "whole number"),
        (lambda: cljax.Angle(2, 0), "period"),
        (lambda: cljax.Links(2, 3), "cljax.SU"),
        (lambda: cljax.run(MIXED, PARAMS, key=1, start=0), "keys phi, theta, U"),
        (lambda: cljax.run(MIXED, PARAMS, key=1, start=dict.fromkeys(FIELDS, 1)), "'U'.* shape"),
        (lambda: cljax.run(MIXED, PARAMS, key=1, start="warm"), "Unknown start"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(cljax.InputError, match=message):
        call()
