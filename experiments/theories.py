"""Gauge theories, spins and random matrices by `solve`, against exact values."""

import argparse
import time

import cljax
from cljax import models
from experiments.accuracy import compared
from experiments.tables import print_platform, print_table

SU2 = {"colours": 2, "dimensions": 2}
# By β, at μ = 0.3 on 4³, from a separate reweighting: the action and density, with errors.
XY = {0.7: [(-1.5312, 5e-4), (0.14864, 5e-5)], 0.3: [(-0.1587, 3e-4), (0.00296, 5e-5)]}


def solved(factory, params, names, **options):
    began = time.perf_counter()
    solution = cljax.solve(factory, params, key=1, observables=names, **options)
    return solution, f"{time.perf_counter() - began:.0f}"


def against_closed_form(factory, params, names, **options):
    solution, seconds = solved(factory, params, names, **options)
    exact = cljax.exact(factory, params)
    for name in names:
        row = compared(f"{solution.title}: {name}", solution[name], exact[name])
        yield *row, solution[name].method, seconds


def real_pull(found, value, error):
    return abs(found.mean.real - value) / (found.err_re**2 + error**2) ** 0.5


def su2():
    for beta in (4 + 0.4j, 2 + 1j):
        params = SU2 | {"beta": beta}
        yield from against_closed_form(models.yang_mills, params, ["plaquette"], error=1e-3)


def random_matrix():
    for size, m, mu in [(2, 0.2, 0.6), (4, 1, 0.8), (6, 0.5, 0.4)]:
        params = {"size": size, "m": m, "mu": mu}
        yield from against_closed_form(models.random_matrix, params, ["condensate"], error=0.01)


def xy():
    for beta, references in XY.items():
        solution, seconds = solved(models.xy, {"beta": beta, "mu": 0.3}, ["action", "density"])
        for (name, found), (value, error) in zip(solution.items(), references, strict=True):
            pull = real_pull(found, value, error)
            cells = found.text, value, f"{pull:.1f}", found.verdict, found.method, seconds
            yield f"{solution.title}: {name}", *cells


def heavy_dense():
    params = {"size": 2, "time": 2, "beta": 0, "kappa": 0.12, "mu": 1.2}
    yield from against_closed_form(models.heavy_dense_qcd, params, ["P", "P_inv"], walkers=64)
    params |= {"beta": 5.9, "mu": 0.8}
    langevin, exact = (
        verb(models.heavy_dense_qcd, params, key=1, walkers=64, **options)
        for verb, options in [(cljax.run, {"t_therm": 5, "t_measure": 15}), (cljax.reweight, {})]
    )
    for name, found in langevin.items():
        pull = real_pull(found, exact[name].mean.real, exact[name].err_re)
        cells = found.text, f"`reweight`: {exact[name].text}", f"{pull:.1f}", found.verdict
        yield f"{langevin.title}: {name}", *cells, "langevin", ""


PARTS = {part.__name__: part for part in (su2, random_matrix, xy, heavy_dense)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    rows = (row for name in parser.parse_args().parts or PARTS for row in PARTS[name]())
    print_platform()
    print_table(["case", "measured", "exact", "off/σ", "verdict", "method", "seconds"], rows)
