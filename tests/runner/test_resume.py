import signal

import pytest

import cljax
from tests.support import QUARTIC, assert_same


def run(params=QUARTIC, model=None, **options):
    return cljax.run(
        model or cljax.models.quartic(),
        params,
        **{"key": 1, "walkers": 2500, "t_measure": 60, **options},
    )


@pytest.mark.parametrize("first_half", [0.5, 2.56, 30, 33.3])
def test_two_halves_equal_the_whole(first_half, tmp_path):
    run(out=tmp_path / "run.nc", t_measure=first_half)
    assert_same(run(out=tmp_path / "run.nc"), run())
    assert_same(cljax.load(tmp_path / "run.nc"), run())


def test_extending_does_not_start_again(tmp_path):
    fresh, extended = [], []
    run(out=tmp_path / "run.nc", t_measure=200, progress=fresh.append)
    run(out=tmp_path / "run.nc", t_measure=210, progress=extended.append)
    assert 0 < len(extended) < len(fresh) / 3


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("moment", [0.05, 0.6])
def test_a_signal_leaves_a_checkpoint(number, moment, tmp_path):
    before = signal.getsignal(number)
    with pytest.raises(cljax.Interrupted):
        run(
            out=tmp_path / "run.nc",
            progress=lambda share: share > moment and signal.raise_signal(number),
        )
    assert [path.name for path in tmp_path.iterdir()] == ["run.nc.checkpoint"]
    assert signal.getsignal(number) == before
    with pytest.raises(cljax.InputError, match="holds a checkpoint"):
        cljax.load(tmp_path / "run.nc.checkpoint")
    assert_same(run(out=tmp_path / "run.nc"), run())


@pytest.mark.parametrize("is_finished", [False, True])
def test_a_changed_run_is_refused_with_the_difference(is_finished, tmp_path):
    run(out=tmp_path / "run.nc")
    (tmp_path / ("run.nc.checkpoint" if is_finished else "run.nc")).unlink()
    quartic = cljax.models.quartic()
    altered = cljax.Model(lambda z, p: quartic.action(z, p) + 1e-6 * z**6, quartic.observables)
    for change, message in [
        ({"params": QUARTIC | {"lam": 2}}, "lam was 1 and is 2"),
        ({"model": altered}, "the action changed: at a trial point it was"),
        ({"walkers": 3000}, "walkers was 2500 and is 3000"),
        ({"start": 1}, "the start differs"),
        ({"t_measure": 10}, "t_measure was 60.0 and is 10.0"),
    ]:
        with pytest.raises(cljax.InputError, match=message):
            run(out=tmp_path / "run.nc", **change)
