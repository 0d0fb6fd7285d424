"""cljax against independent references, at higher statistics than the tests can afford."""

import argparse
import cmath
import functools
import time

import jax.numpy as jnp
import numpy as np

import cljax
from cljax import models
from cljax.common.text import format_number
from experiments.reference import u1_link_points
from experiments.tables import print_platform, print_table

QUARTIC = {"sigma": 1 + 1j, "lam": 1}


def compared(label, estimate, exact):
    return (
        label,
        estimate.text,
        format_number(complex(np.round(exact, 6) + 0)),
        f"{estimate.distance(exact):.1f}",
        estimate.verdict,
    )


def u1_link(**options):
    """The worst excess over the reference simulator, reweighting's worst pull, and the losses."""
    excess, pull, lost = -np.inf, 0, 0
    for params, rows in u1_link_points():
        shared = {
            "key": 1,
            "walkers": 16384,
            "t_measure": 200,
            "observables": list(rows),
            **options,
        }
        result = cljax.run(models.u1_link(), params, dt=0.01, t_therm=20, **shared)
        reweighted = cljax.reweight(models.u1_link(), params, **shared)
        excess = max(excess, *(row.excess(result[name]) for name, row in rows.items()))
        pull = max(pull, *(reweighted[name].distance(row.exact) for name, row in rows.items()))
        lost += result.lost_walkers
    return excess, pull, lost


def reference_table():
    excess, pull, lost = u1_link()
    header = [
        "beyond the allowance, at worst",
        "reweighting against exact, at worst",
        "lost walkers",
    ]
    print_table(header, [(f"{excess:.1f}σ", f"{pull:.1f}σ", lost)])


def integrators():
    exact = cljax.exact(models.quartic(), QUARTIC)["z2"]

    def row(integrator, dts, walkers):
        def run(**options):
            shared = {"key": 1, "t_therm": 10, "t_measure": 1000, "observables": ["z2"]}
            shared |= {"checks": False, "integrator": integrator}
            return cljax.run(models.quartic(), QUARTIC, **shared, **options)

        coarse = run(dt=0.05, walkers=2**18)["z2"]
        runs = [run(dt=dt, walkers=walkers, step_control=False)["z2"] for dt in dts]
        return (
            f"`{integrator}`",
            f"{abs(coarse.mean - exact):.5f} ± {coarse.error:.5f}",
            _fitted_order(dts, runs, exact),
            f"{dts[0]} to {dts[-1]}",
        )

    cases = [
        ("euler", [0.005, 0.01, 0.02, 0.04], 2**15),
        ("leimkuhler_matthews", [0.03, 0.045, 0.06, 0.08], 2**20),
        ("implicit", [0.06, 0.09, 0.13, 0.18], 2**18),
    ]
    header = ["integrator", "bias at dt = 0.05", "fitted order", "from fixed steps of"]
    print_table(header, (row(*case) for case in cases))


def group_integrators():
    """At a coupling so strong that the bias shows while no walker comes near a pole."""
    model, params = models.su3_link(), {"beta": 20, "kappa": 0.25, "mu": 1}
    exact = cljax.exact(model, params)["U"]

    def row(integrator, walkers_by_dt):
        shared = {"key": 1, "observables": ["U"], "checks": False, "step_control": False}
        shared |= {"integrator": integrator, "t_therm": 3, "t_measure": 150}
        runs = [cljax.run(model, params, dt=dt, walkers=n, **shared) for dt, n in walkers_by_dt]
        dts = [dt for dt, _ in walkers_by_dt]
        order = _fitted_order(dts, [run["U"] for run in runs], exact)
        return f"`{integrator}`", order, f"{dts[0]} to {dts[-1]}"

    cases = [
        ("euler", [(0.004, 256), (0.008, 256), (0.016, 256)]),
        ("leimkuhler_matthews", [(0.02, 2**15), (0.03, 2**15), (0.04, 2**14), (0.05, 2**14)]),
    ]
    print_table(["on SU(3)", "fitted order", "from fixed steps of"], (row(*c) for c in cases))


def _fitted_order(dts, estimates, exact):
    bias, error = np.array([(abs(each.mean - exact), each.error) for each in estimates]).T
    line, covariance = np.polyfit(np.log(dts), np.log(bias), 1, w=bias / error, cov="unscaled")
    return f"{line[0]:.2f} ± {covariance[0, 0] ** 0.5:.2f}"


def real_time():
    def row(extent):
        model, params = models.oscillator(extent, round(8 * extent)), {"m": 1, "lam": 24}
        exact, began = cljax.exact(model, params)["correlator"], time.perf_counter()
        found = cljax.run(model, params, key=1, kernel="auto")["correlator"]
        worst = np.abs(found.mean - exact).max(), found.error.max()
        pull, seconds = found.distance(exact).max(), time.perf_counter() - began
        return extent, *(f"{x:.4f}" for x in worst), f"{pull:.1f}", found.verdict, f"{seconds:.0f}"

    header = ["extent", "off, at worst", "largest error", "off/σ", "verdict", "seconds"]
    print_table(header, map(row, (0.5, 1, 1.5, 2)))


def comparisons(rows):
    """Print the rows that a generator gives."""
    header = ["case", "measured", "exact", "off/σ", "verdict"]
    return functools.wraps(rows)(lambda: print_table(header, rows()))


@comparisons
def projection():
    options = {"key": 1, "walkers": 16384, "t_measure": 200, "observables": ["x", "x2"]}
    result = cljax.run(models.u1_link(), {"beta": 1, "kappa": 1, "mu": 1}, **options)
    exact = cljax.exact(models.u1_link(), result.params)
    for name, estimate in result.items():
        yield from (
            compared(f"β = κ = μ = 1, {label}", row, exact[name])
            for label, row in estimate.rows(name)
        )


@comparisons
def boundary_terms():
    options = {"key": 1, "t_therm": 60, "t_measure": 100, "observables": ["U"]}
    result = cljax.run(models.cosine(), {"beta": 0.5}, second_boundary_term=True, **options)
    for label, row in result["U"].rows("U"):
        yield compared(f"cosine, β = 0.5, {label}", row, -0.258153j)


@comparisons
def kernels():
    params = {"sigma": 0, "lam": cmath.exp(5j * cmath.pi / 6)}
    for m in (10, 34):
        result = cljax.run(
            models.quartic(), params, key=1, kernel=cmath.exp(-1j * cmath.pi * m / 48)
        )
        yield compared(f"rotating kernel, m = {m}, ⟨z²⟩", result["z2"], 0.174956 - 0.652945j)
    params = {"sigma": 1, "lam": 1}
    for label, kernel in [
        ("no kernel", None),
        ("H = 1 + 0.4 sin z", lambda z: 1 + 0.4 * jnp.sin(z)),
    ]:
        result = cljax.run(models.quartic(), params, key=1, walkers=16384, kernel=kernel)
        yield compared(
            f"real quartic, {label}, ⟨z²⟩",
            result["z2"],
            cljax.exact(models.quartic(), params)["z2"],
        )


@comparisons
def fields():
    chain = {"links": 16, "beta": 2, "kappa": 0.1, "mu": 1}
    for factory, params, options in [
        (models.su3_link, {"beta": 1, "kappa": 0.25, "mu": 1}, {"walkers": 8192, "t_measure": 100}),
        (models.polyakov_chain, chain, {"observables": ["P", "P_inv"]}),
        (
            models.polyakov_chain,
            chain,
            {"observables": ["P"], "cooling": False, "walkers": 64, "dt": 5e-4, "t_measure": 3},
        ),
        (
            models.bose_gas,
            {"m": 1, "lam": 0, "mu": 0.8},
            {"observables": ["density"], "walkers": 256},
        ),
    ]:
        result, exact = cljax.run(factory, params, key=1, **options), cljax.exact(factory, params)
        title = result.title + ("" if result.settings.cooling else ", no cooling")
        yield from (compared(f"{title}, {name}", result[name], exact[name]) for name in result)


def main():
    parts = {
        part.__name__: part
        for part in (
            *(reference_table, integrators, group_integrators, projection, boundary_terms),
            *(kernels, real_time, fields),
        )
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    chosen = parser.parse_args().parts or parts
    print_platform()
    for name in chosen:
        parts[name]()


if __name__ == "__main__":
    main()
