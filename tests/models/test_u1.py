import pytest

import cljax
from experiments.reference import u1_link_points
from tests.support import arrays, assert_agrees, checks


def link(beta=1, kappa=0.5, mu=1, **options):
    params = {"beta": beta, "kappa": kappa, "mu": mu}
    return cljax.run(cljax.models.u1_link(), params, **{"key": 1, "walkers": 8192, **options})


@pytest.mark.parametrize(("params", "rows"), u1_link_points())
@pytest.mark.slow
def test_the_reference_simulator(params, rows):
    result = link(**params, dt=0.01, t_therm=15, t_measure=80)
    assert result.lost_walkers == 0
    assert result.measured_time == pytest.approx(80, rel=0.02)
    for name, row in rows.items():
        assert row.excess(result[name]) < 4, name
        assert result[name].error < 4 * (row.err_re + row.err_im)


@pytest.mark.slow
def test_imaginary_mu_is_real_langevin_and_right_for_every_observable():
    result = link(mu=0.8j)
    assert result.verdict == "passed"
    for name, value in cljax.exact(cljax.models.u1_link(), result.params).items():
        assert_agrees(result[name], value, error_below=0.01 + abs(value) / 20)


@pytest.mark.parametrize(("beta", "mu"), [(1000, 1), (1, 50)])
def test_extreme_parameters(beta, mu):
    result = link(beta=beta, mu=mu)
    exact = cljax.exact(cljax.models.u1_link(), result.params, ["U", "density"])
    for name, value in exact.items():
        assert_agrees(result[name], value, error_below=2e-3)


@pytest.mark.parametrize(
    ("kappa", "mu", "start"),
    [
        (2, 0, 2.0943951023931953 + 1e-8),
        (1, 0, 3.14159264),
        (0.5, 1.3169578969248166, None),
        (-2.24019, 0, None),
    ],
)
def test_poles_on_the_real_axis_cost_little_and_are_flagged(kappa, mu, start):
    result = link(kappa=kappa, mu=mu, start=start, dt=0.02, t_therm=5, t_measure=40)
    assert result.lost_walkers == 0
    assert arrays(result)["steps"] < 1.1 * 8192 * 2000
    assert "drift_tail" in checks(result["U"])
