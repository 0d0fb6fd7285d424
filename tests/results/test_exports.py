import csv
import io
import json

import jax.numpy as jnp
import numpy as np
import pytest

import cljax
from cljax.records.grid import Grid
from tests.support import QUARTIC, SHORT, Z


def rows(found):
    return list(csv.DictReader(io.StringIO(found.to_csv())))


def test_parameters_named_like_columns():
    names = ["dt", "mean", "observable", "param_dt"]
    model = cljax.Model(lambda z, p: sum(p.values()) * z**2, Z)
    params = dict(zip(names, [1, 2, 3, 4], strict=True))
    scan = cljax.scan(model, params, over={"mean": [2, 5]}, key=1, checks=False, **SHORT)
    row = rows(scan)[0]
    labels = ["param_param_dt", "mean", "param_observable", "param_dt", "dt", "observable"]
    assert [row[label] for label in labels] == ["1", "2", "3", "4", "0.02", "z"]
    data = scan.to_xarray()
    assert data["mean"].sel(param_mean=5, observable="z") == scan.at(mean=5)["z"].mean
    assert scan[0].to_xarray()["param_mean"] == 2


@pytest.mark.parametrize("name", ["corrected", "average_phase"])
def test_further_estimates_are_in_every_export(name):
    options = {"second_boundary_term": True} if name == "corrected" else {"method": "reweight"}
    result = cljax.run(
        cljax.models.quartic(), QUARTIC, key=1, observables=["z2"], **SHORT, **options
    )
    (point,) = json.loads(result.to_json())
    estimate = result.average_phase or result["z2"].corrected
    described = point["average_phase"] or point["observables"]["z2"]["corrected"]
    assert float(rows(result)[0][f"{name}_re"]) == described["re"] == estimate.mean.real
    assert result.to_xarray()[f"{name}_err_im"].item() == estimate.err_im


def test_a_point_without_an_answer_is_in_every_export():
    over = {"sigma": [1, 3, -1]}
    scan = cljax.scan(cljax.models.gaussian(), over=over, key=1, walkers=1024, shard=(1, 2))
    ((_, reason),) = scan.failed
    row, point, data = rows(scan)[-1], json.loads(scan.to_json())[-1], scan.to_xarray()
    assert (row["sigma"], row["re"], row["verdict"], row["reasons"]) == (
        "-1",
        "nan",
        "no answer",
        reason,
    )
    assert (point["params"]["sigma"]["re"], point["failure"]) == (-1, reason)
    assert list(data["verdict"].sel(observable="z2").values) == ["passed", "missing", "no answer"]
    assert list(data["failure"].values) == ["", "", reason]


@pytest.mark.parametrize(
    ("values", "wanted", "index"),
    [
        (jnp.linspace(1, 1.4, 5), 1.1, 1),
        (jnp.linspace(-1, 1, 101), 0.02, 51),
        (np.arange(-0.3, 0.31, 0.1), 0, 3),
        ([1, 1 + 1e-12], 1 + 1e-12, 1),
        ([1, 1.1], 1.1001, None),
        ([1e-12, 1e6], 1e-3, None),
        (np.logspace(-12, 0, 13), 0, None),
    ],
)
def test_a_value_finds_what_rounding_made_of_it(values, wanted, index):
    found = Grid.checked({}, {"s": values}).matching({"s": wanted})
    assert found == ([] if index is None else [{"s": float(values[index])}])


def test_an_estimate_formats_and_iterates_as_its_shape_says(quartic_result):
    estimate = quartic_result["z2"]
    assert f"{estimate:>40}" == str(estimate).rjust(40)
    for misuse in (list, sum, "{:.3f}".format):
        with pytest.raises(TypeError):
            misuse(estimate)
    pair = quartic_result.derive(lambda o: np.array([o["z2"], o["z4"]]))
    assert [element.mean for element in pair] == [e.mean for e in quartic_result.values()]
