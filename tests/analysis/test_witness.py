"""What no identity shows: poles, wells, slow modes and tails where the walkers never come."""

import re

import jax.numpy as jnp
import numpy as np
import pytest

import cljax
from cljax import models
from tests.support import Z, altered, assert_agrees, checks


def _pole(z, p):
    return p["n"] * jnp.log(z**2 + p["c"] ** 2)


def _action(z, p):
    polynomial = z * (p["a1"] + z * (p["a2"] + z * (p["a3"] + z * p["a4"])))
    return polynomial + _pole(z, p) - p["m"] * jnp.log(z - p["zero"])


# One model for all cases of one variable, which spares compilations.
LINE = cljax.Model(
    _action,
    {
        "z": lambda z, p: z,
        "z2": lambda z, p: z**2,
        "pole": lambda z, p: 1 / (z**2 + p["d"] ** 2),
        "exp": lambda z, p: jnp.exp(p["k"] * z),
    },
)
PLAIN = {
    "a1": 0,
    "a2": 0.5,
    "a3": 0,
    "a4": 0,
    "n": 0,
    "c": 50,
    "m": 0,
    "zero": 50j,
    "d": 50,
    "k": 0.1,
}
HIDDEN_WELL = {"a2": 30, "a3": -22, "a4": 4}
UNEQUAL_WELLS = {"a1": 0.5, "a2": -40, "a4": 20}
BEYOND_A_ZERO = {"a2": 1, "m": 6, "zero": 1 + 0.3j}


def line(params, verb=cljax.run, **options):
    return verb(LINE, PLAIN | params, key=1, walkers=4096, **options)


def test_the_witness_fails_a_wrong_value_and_measures_its_bias():
    result = line({"a1": -2j, "n": 1, "c": 0.5})
    found = result["z2"]
    assert (found.verdict, result.notes) == ("failed", [])
    assert {"witness", "singularity"} <= checks(found)
    assert_agrees(found.bias, found.mean + 0.1177145, error_below=0.1)
    doubled = result.derive(lambda o: 2 * o["z2"])
    assert (doubled.verdict, doubled.bias.mean) == ("failed", pytest.approx(2 * found.bias.mean))


def test_a_right_value_has_no_bias():
    result = line({"a1": -1j, "a2": 0.5 + 0.2j})
    assert result.verdict == "passed"
    assert_agrees(result["z2"].bias, 0, error_below=0.05)


@pytest.mark.parametrize("height", [6, 40])
def test_a_blind_witness_leaves_it_to_the_slices(height):
    sound = line({"a1": -height * 1j, "d": 60, "c": 60})
    assert (sound.verdict, sound["z"].bias) == ("passed", None)
    assert "blinds the witness" in repr(sound)
    pole = line({"a1": -height * 1j, "d": height - 1, "c": 60})
    assert (checks(pole["pole"]), pole["pole"].verdict) == ({"singularity"}, "failed")
    assert pole["z2"].verdict == "passed"
    cut = line({"a1": -height * 1j, "n": 0.5, "c": height / 2, "d": 60})
    assert "singularity" in checks(cut["z2"])


def test_a_zero_of_the_weight_is_no_obstacle():
    found = line({"a1": -8j, "m": 2, "zero": 1j})["z"]
    assert found.verdict == "passed"
    assert_agrees(found, 8j + 2 * 7j / (1 - 49), error_below=0.01)


@pytest.mark.slow
def test_slices_find_a_pole_in_any_direction():
    across = np.array([0.6, -0.48, 0.64])
    model = cljax.Model(
        lambda z, p: jnp.sum(z**2 / 2 - 1j * p["y"] * z),
        {"pole": lambda z, p: 1 / ((across @ z) ** 2 + 1)},
        shape=(3,),
    )
    crossed, beside = (
        cljax.run(model, {"y": y}, key=1, walkers=1024) for y in ([5, 1, 0], [4, 5, 0])
    )
    assert "singularity" in checks(crossed["pole"])
    assert beside.verdict == "passed"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("params", "name", "exact"),
    [
        (HIDDEN_WELL, "z", 2.392335),
        (UNEQUAL_WELLS, "z2", 0.989907),
        (BEYOND_A_ZERO, "z", -1.350781 + 0.112710j),
    ],
)
def test_wells_mislead_langevin_and_not_reweighting(params, name, exact):
    assert "dispersed" in checks(line(params)[name])
    found = line(params, cljax.reweight)[name]
    assert found.verdict == "passed"
    assert_agrees(found, exact, error_below=0.02)


@pytest.mark.parametrize(("params", "is_split"), [(UNEQUAL_WELLS, True), ({"a4": 0.25}, False)])
@pytest.mark.slow
def test_dispersed_walkers_at_a_coarse_step_are_compared_with_the_companion(params, is_split):
    result = line(params, integrator="euler")
    steps = {role: tally.dt for role, tally in result.record.ensembles.items()}
    assert steps["dispersed"] == steps["coarse"] == 8 * steps["main"]
    assert ("dispersed" in checks(result["z2"])) == is_split


def test_a_well_far_too_shallow_to_matter_is_ignored():
    assert line({"a2": 120, "a3": -76, "a4": 13})["z2"].verdict == "passed"


@pytest.mark.slow
def test_a_well_that_wins_by_its_volume():
    """At r = 1, S is 70 higher than at r = 0. The truth is from radial quadrature."""

    def action(z, p):
        r = jnp.mean(z**2)
        return 32 * (60 * r * (1 - r) ** 2 + 2.2 * r)

    model = cljax.Model(action, {"r": lambda z, p: jnp.mean(z**2)}, shape=(32,))
    assert "dispersed" in checks(cljax.run(model, key=1, walkers=256)["r"])
    found = cljax.reweight(model, key=1, walkers=256)["r"]
    assert found.verdict != "passed" or found.distance(0.98488) < 4.5


@pytest.mark.slow
def test_an_ordered_phase_that_annealing_misses():
    """The ordered phase, at M ≈ 0.99, outweighs the other by e⁵²."""

    def magnetisation(z, p):
        return jnp.mean(jnp.cos(z))

    def action(z, p):
        return -48 * 4 * ((1 + magnetisation(z, p)) / 2) ** 30

    model = cljax.Model(action, {"M": magnetisation}, shape=(48,), period=2 * np.pi)
    for verb in (cljax.run, cljax.reweight):
        assert "missed_well" in checks(verb(model, key=1, walkers=256)["M"])
    too_fast = cljax.reweight(model, key=1, walkers=256, t_therm=0, t_measure=5)
    assert too_fast.verdict != "passed"


@pytest.mark.slow
def test_many_singular_observables_hide_no_pole():
    observables = {
        f"cut {a}": lambda z, p, a=a: jnp.sqrt(z**2 + a) + 1 / jnp.cosh(z / a) for a in (1, 2)
    }
    observables["aside"] = lambda z, p: 1 / ((z - 6) ** 2 + 1)
    model = cljax.Model(lambda z, p: z**2 / 2 - 6j * z, observables)
    assert "singularity" in checks(cljax.run(model, key=1, walkers=1024)["aside"])


def test_an_observable_that_outgrows_the_weight_far_out():
    result = line({"a2": 0, "n": 8, "c": 1, "k": 1})
    assert checks(result["exp"]) == {"observable_tail", "error"}
    assert result["z2"].verdict == "passed"


@pytest.mark.slow
def test_a_sharp_witness_softens_a_seam_that_no_walker_meets():
    model = cljax.Model(
        lambda z, p: -30 * jnp.cos(z - 0.05j), {"x": lambda z, p: z}, period=2 * np.pi
    )
    found = cljax.run(model, key=1, walkers=1024)["x"]
    assert (checks(found), found.verdict) == ({"seam"}, "inconclusive")


@pytest.mark.slow
def test_a_slow_mode_shows_though_it_is_not_measured():
    def action(z, p):
        return z[0] ** 2 / 2 + 1e-6 * z[1] ** 2 * (0.5 + z[0] ** 2)

    model = cljax.Model(action, {"x2": lambda z, p: z[0] ** 2}, shape=(2,))
    assert {"landmarks", "witness"} <= checks(cljax.run(model, key=1, walkers=128)["x2"])
    found = cljax.reweight(model, key=1, walkers=128)["x2"]
    assert found.verdict == "passed"
    assert_agrees(found, 0.636728, error_below=0.03)


@pytest.mark.slow
def test_a_condensate_may_point_anywhere():
    params = {"size": 4, "dimensions": 2, "m": 0, "lam": 0.2, "mu": 1.4}
    result = cljax.run(models.bose_gas, params, key=1, walkers=32, observables=["density"])
    assert result.record.setup.terrain.has_valley
    assert not {"mixing", "dispersed"} & checks(result["density"])


@pytest.mark.slow
def test_walkers_may_wander_along_a_symmetry():
    def energy(z, p):
        return jnp.mean(jnp.cos(z - jnp.roll(z, 1, 0)) + jnp.cos(z - jnp.roll(z, 1, 1)))

    def run(field):
        def action(z, p):
            return -16 * 1.5 * energy(z, p) - p["field"] * jnp.sum(jnp.cos(2 * z))

        model = cljax.Model(action, {"E": energy}, shape=(4, 4), period=2 * np.pi)
        return cljax.run(model, {"field": field}, key=1, walkers=128, t_measure=10)["E"]

    assert "mixing" not in checks(run(0))
    assert "mixing" in checks(run(1))


@pytest.mark.parametrize("verb", [cljax.run, cljax.reweight])
def test_heavy_tails_in_x_and_in_an_observable(verb):
    result = line({"a2": 0, "n": 1.6, "c": 1}, verb)
    (reason,) = (f.reason for f in result["z2"].findings if f.check == "position_tail")
    assert float(re.search(r"exponent (\d\.\d)", reason)[1]) == pytest.approx(2.2, abs=0.3)
    result = line({"k": 5}, verb)
    assert "observable_tail" in checks(result["exp"])
    assert result["z2"].verdict == "passed"


def test_a_threshold_that_no_walker_crosses():
    steps = {"near": lambda z, p: 1.0 * (z.real > 2), "far": lambda z, p: 1.0 * (z.real > 7)}
    result = cljax.reweight(cljax.Model(lambda z, p: z**2 / 2, steps), key=1, walkers=1024)
    assert (result["near"].verdict, result["far"].reliable) == ("passed", False)


@pytest.mark.slow
def test_a_tail_alone_is_inconclusive_and_bounded():
    params = {"beta": 3, "kappa": 0.5, "mu": 1}
    result = cljax.run(models.u1_link(), params, key=1, walkers=8192, observables=["U"])
    assert (checks(result["U"]), result.verdict) == ({"drift_tail"}, "inconclusive")
    for estimate, scale in ((result["U"], 1), (result.derive(lambda o: 100 * o["U"]), 100)):
        (reason,) = estimate.reasons
        bound = re.fullmatch(
            r".* exponent \d.*kernel.* agrees with exact sampling to (.*)\.", reason
        )
        assert 2e-4 < float(bound[1]) / scale < 1e-2


def test_advice_fits_the_model():
    def on_links(facts, _):
        facts["is_flat"] = False

    def in_real_time(facts, _):
        facts["terrain"]["decay"] = "level"

    result = cljax.run(models.quartic(), {"sigma": 2j, "lam": 1}, key=1, walkers=4096)
    assert "kernel" in (text := " ".join(result["z2"].reasons))
    assert "reweight" in text
    assert "kernel" not in " ".join(altered(result, on_links)["z2"].reasons)
    (tail,) = (f for f in altered(result, in_real_time)["z2"].findings if f.check == "drift_tail")
    assert "reweight" not in tail.reason


@pytest.mark.slow
def test_in_real_time_there_is_no_witness():
    options = {"key": 1, "walkers": 1024, "kernel": np.exp(-0.25j * np.pi)}
    result = cljax.run(models.gaussian(), {"sigma": 1j}, **options)
    assert "There is no witness" in result.notes[0]
    assert checks(result["z2"]) == {"kernel"}
    assert "reweight" not in result["z2"].reasons[0]


def test_a_weight_that_grows_far_out():
    assert "real_weight" in checks(line({"a3": 0.005})["z2"])


@pytest.mark.slow
def test_a_projection_inherits_the_identities_of_its_modes():
    def spoil(_, sums):
        sums["mode_boundary"] = sums["mode_boundary"] + sums["shell_time"][..., None] * (
            np.arange(16) == 1
        )

    model = cljax.Model(
        lambda z, p: -3 * jnp.cos(z - 0.2j), {"x2": lambda z, p: z**2}, period=2 * np.pi
    )
    result = cljax.run(model, key=1, walkers=4096)
    assert result["x2"].projected.verdict == "passed"
    assert checks(altered(result, spoil)["x2"].projected) == {"boundary_term"}


@pytest.mark.slow
def test_a_faint_pole_can_outweigh_the_integral():
    """It moves ⟨z⟩ from 6i to 0.43 + 0.09i, and the witness is blind."""
    model = cljax.Model(lambda z, p: z**2 / 2 - 6j * z - jnp.log(1 + 1e-5 / (z - 0.3 - 1j)), Z)
    assert "singularity" in checks(cljax.run(model, key=1, walkers=1024)["z"])
