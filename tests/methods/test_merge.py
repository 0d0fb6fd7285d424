import jax.numpy as jnp
import numpy as np
import pytest

import cljax
from tests.support import FORMAT_1, QUARTIC, QUARTIC_Z2, SHORT, assert_agrees, assert_same, checks

MODEL = cljax.models.quartic()


def run(key, verb=cljax.run, model=MODEL, params=QUARTIC, **options):
    return verb(model, params, key=key, **{**SHORT, "t_therm": 5, "observables": ["z2"], **options})


@pytest.mark.slow
def test_the_error_is_that_of_one_run_of_the_joint_size():
    merged = [cljax.merge([run(k, walkers=600), run(k + 20, walkers=1448)]) for k in range(20)]
    whole = [run(key, walkers=2048) for key in range(40, 60)]
    errors = [np.mean([each["z2"].error for each in runs]) for runs in (merged, whole)]
    assert errors[0] == pytest.approx(errors[1], rel=0.1)
    pulls = [abs(each["z2"].mean - QUARTIC_Z2) / each["z2"].error for each in merged]
    assert 0.5 < np.sqrt(np.mean(np.square(pulls))) < 1.6
    assert sum(each.verdict == "passed" for each in merged) >= 18


@pytest.mark.slow
def test_each_counts_by_its_walkers_and_its_time(tmp_path):
    parts = [run(1, t_measure=24, snapshots=2), run(2, walkers=600, snapshots=3), run(3)]
    whole = cljax.merge(parts)
    weights = [each.measured_time * each.settings.walkers for each in parts]
    mean = np.average([each["z2"].mean for each in parts], weights=weights)
    assert whole["z2"].mean == pytest.approx(mean, rel=1e-12)
    assert (whole.settings.walkers, len(whole.snapshots)) == (2648, 5)
    assert whole["z2"].tau_int == pytest.approx(parts[0]["z2"].tau_int, rel=0.3)
    np.testing.assert_allclose(whole.history("z2")[-18:], QUARTIC_Z2, atol=0.1)
    assert_agrees(cljax.measure(whole, MODEL.observables)["z2"], QUARTIC_Z2, error_below=0.012)

    cljax.merge(parts[:2]).save(tmp_path / "two.nc")
    assert_same(cljax.load(tmp_path / "two.nc"), cljax.merge(parts[:2]))
    assert cljax.merge([tmp_path / "two.nc", parts[2]])["z2"].text == whole["z2"].text
    with pytest.raises(cljax.InputError, match="the key 2 is repeated"):
        cljax.merge([tmp_path / "two.nc", parts[1]])
    cljax.write_report(whole, tmp_path / "report.html")


def test_default_runs_get_the_same_step_from_any_key():
    runs = [
        cljax.run(MODEL, QUARTIC, key=key, walkers=1024, observables=["z2"]) for key in range(6)
    ]
    assert_agrees(cljax.merge(runs)["z2"], QUARTIC_Z2, error_below=0.002)


@pytest.mark.slow
def test_a_step_bias_that_each_run_hides_shows_in_the_whole():
    options = {"integrator": "euler", "dt": 0.002, "walkers": 1024, "t_measure": 10}
    runs = [
        run(key, model=cljax.models.gaussian(), params={"sigma": 2}, **options) for key in range(64)
    ]
    assert np.mean([each.verdict == "passed" for each in runs]) > 0.8
    assert "step_size" in checks(cljax.merge(runs)["z2"])


def test_a_fault_of_one_run_stays():
    whole = cljax.merge([run(1, start=4, t_therm=0), run(2), run(3)])
    assert {"stationarity", "merge"} <= checks(whole["z2"])
    unwatched = cljax.merge([run(key, walkers=8, t_measure=400) for key in range(4)])
    assert unwatched.record.main.batches == 32
    assert "error" in checks(unwatched["z2"])


@pytest.mark.slow
def test_exact_runs_and_solutions():
    params = {"sigma": 1 + 4j, "lam": 1}
    exact = cljax.exact(MODEL, params)["z2"]
    for verb in (cljax.reweight, cljax.solve):
        parts = [verb(MODEL, params, key=key, walkers=4096, observables=["z2"]) for key in range(4)]
        z2 = cljax.merge(parts)["z2"]
        assert_agrees(z2, exact, error_below=0.7 * np.mean([each["z2"].error for each in parts]))
        assert z2.verdict == "passed"


def test_scans_point_by_point(tmp_path):
    over = {"lam": [1, 2, 3]}
    first = run(1, cljax.scan, over=over)
    run(2, cljax.scan, over={"lam": [3, 2, 1]}, out=tmp_path, shard=(1, 2))
    whole = cljax.merge([first, tmp_path])
    assert [point.settings.walkers for point in whole] == [2048, 1024, 2048]
    with pytest.raises(cljax.InputError, match="lam had the value"):
        cljax.merge([first, run(3, cljax.scan, over={"lam": [1, 2]})])


def test_a_file_of_format_1_joins_a_new_run():
    old = cljax.load(FORMAT_1 / "quartic.nc")
    new = run(99, walkers=old.settings.walkers, dt=old.settings.dt, t_measure=None)
    whole = cljax.merge([old, new])
    assert_agrees(whole["z2"], cljax.exact(MODEL, old.params)["z2"], error_below=old["z2"].error)
    assert whole["z2"].bias is not None


OTHER = cljax.Model(lambda z, p: MODEL.action(z, p) + 0.01 * jnp.cos(z), MODEL.observables)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"key": 1, "walkers": 512}, "the key 1 is repeated"),
        ({"params": {**QUARTIC, "lam": 2}}, "lam was 1 and is 2"),
        ({"dt": 0.01}, "dt was 0.02 and is 0.01"),
        ({"model": OTHER}, "the action changed"),
        ({"method": "reweight"}, "method was langevin and is reweight"),
        ({"verb": cljax.scan, "over": {"lam": [1]}}, "all of one kind"),
    ],
)
def test_refusals_give_the_difference(change, message):
    with pytest.raises(cljax.InputError, match=message):
        cljax.merge([run(1), run(**{"key": 2, **change})])
