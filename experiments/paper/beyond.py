"""Figures that the paper does not have: the offset, the seam, and their cures."""

import dataclasses

import numpy as np

import cljax
from cljax import plots
from experiments.figures import Sheet, exact_curve
from experiments.paper.runs import FINE_MUS, LINK, SHIFTED_COSINE, exact, seam_integral

OFFSET = "complex Langevin $-$ exact"
MOMENTS = [("x", "im", "x"), ("x2", "re", "x^2")]
LOOPS = [("U", r"$\langle e^{ix} \rangle$", "o"), ("U_inv", r"$\langle e^{-ix} \rangle$", "s")]


def _offset(result, name):
    return _less(result[name], exact(**result.params)[name])


def _less(estimate, value):
    return dataclasses.replace(estimate, mean=estimate.mean - value)


def offset(runs):
    sheet = Sheet(1, 3)
    for number, (axis, values, fixed) in enumerate(
        [("beta", np.arange(1, 7) / 2, "mu"), ("mu", np.arange(9) / 2, "beta")]
    ):
        scan = runs.precise({"kappa": 0.5, fixed: 1}, {axis: values})
        for name, label, marker in LOOPS:
            sheet.points(
                number,
                label,
                values,
                [_offset(result, name) for result in scan],
                marker=marker,
                color=f"C{int(name != 'U')}",
            )
        sheet.panel(number, rf"$\{axis}$", OFFSET, rf"$\{fixed}$ = 1")
    steps = [0.005, 0.01, 0.02, 0.04, 0.07, 0.1]
    for integrator, label, colour, marker in [
        ("leimkuhler_matthews", "Leimkuhler–Matthews", "C1", "s"),
        ("euler", "Euler", "C2", "D"),
    ]:
        options = {"integrator": integrator, "step_control": True, "t_therm": 15}
        results = [
            runs.precise({"beta": 1, "kappa": 0.5}, {"mu": [1]}, dt=dt, **options)[0]
            for dt in steps
        ]
        sheet.points(
            2,
            label,
            steps,
            [_offset(result, "U_inv") for result in results],
            color=colour,
            marker=marker,
        )
    sheet.panel(
        2, r"step size $\epsilon$", OFFSET, r"$\langle e^{-ix} \rangle$ at $\beta = \mu = 1$"
    )
    sheet.axes[2].set_xlim(0)
    for ax in sheet.axes:
        ax.axhline(0, color="black", linewidth=0.7, zorder=0)
    sheet.axes[0].legend()
    sheet.axes[2].legend()
    return sheet


def seam(runs):
    sheet, mus = Sheet(1, 2), np.linspace(0, 2, 9)
    scan = runs.scan({}, {"mu": mus}, SHIFTED_COSINE, t_therm=40)
    for number, (name, part, label) in enumerate(MOMENTS):
        terms = [seam_integral(SHIFTED_COSINE.observables[name], mu) for mu in mus]
        mended = [
            r.derive(lambda o, k=name, t=term: o[k] + t)
            for r, term in zip(scan, terms, strict=True)
        ]
        sheet.points(
            number, "complex Langevin", mus, [result[name] for result in scan], part, color="C1"
        )
        sheet.points(number, "plus the seam integral", mus, mended, part, color="C0", marker="s")
        values = exact_curve(SHIFTED_COSINE, name, [{"mu": mu} for mu in FINE_MUS / 2])
        sheet.curve(number, "exact", FINE_MUS / 2, values, part, color="black", label="exact")
        sheet.panel(
            number,
            r"$\mu$",
            rf"{part.capitalize()} $\langle {label} \rangle$",
            r"$S = -\cos(z - i\mu)$",
        )
    sheet.axes[0].legend()
    return sheet


def cure(runs):
    sheet, mus = Sheet(1, 2), np.linspace(0.125, 1.25, 10)
    scan = runs.scan({"beta": 1, "kappa": 1}, {"mu": mus}, t_measure=200)
    for number, (name, part, label) in enumerate(MOMENTS):
        sheet.points(
            number, "raw", mus, [_offset(result, name) for result in scan], part, color="C1"
        )
        cured = {
            result.params["mu"]: _less(result[name].projected, exact(**result.params)[name])
            for result in scan
            if result[name].projected is not None
        }
        sheet.points(
            number, "projected", list(cured), list(cured.values()), part, color="C0", marker="s"
        )
        sheet.axes[number].axhline(0, color="black", linewidth=0.7, zorder=0)
        ylabel = rf"{part.capitalize()} $\langle {label} \rangle$ $-$ exact"
        sheet.panel(number, r"$\mu$", ylabel, r"$\beta = \kappa = 1$")
    sheet.axes[0].legend()
    return sheet


def solved(runs):
    """The paper's failures, by `solve`."""
    sheet, mus = Sheet(1, 3), np.linspace(0, 4, 9)
    over, names = {"kappa": [0.5, 5], "mu": mus}, ["U", "x2", "exp_x"]
    scan = runs.scan({"beta": 1}, over, method="auto", observables=names)
    for number, (kappa, name, part, label) in enumerate(
        [(5, "U", "re", "e^{ix}"), (0.5, "x2", "re", "x^2"), (0.5, "exp_x", "im", "e^x")]
    ):
        found = [scan.at(kappa=kappa, mu=mu)[name] for mu in mus]
        sheet.points(number, "complex Langevin", mus, [e.langevin for e in found], part, color="C1")
        sheet.points(number, "solve", mus, found, part, color="C0", marker="s")
        values = [exact(1, kappa, mu)[name] for mu in FINE_MUS]
        sheet.curve(number, "exact", FINE_MUS, values, part, color="black", label="exact")
        ylabel = rf"{part.capitalize()} $\langle {label} \rangle$"
        sheet.panel(number, r"$\mu$", ylabel, rf"$\beta$ = 1, $\kappa$ = {kappa}")
    sheet.axes[0].legend()
    return sheet


def distribution(runs):
    """Its CSV holds the two tails; the histogram P(x, y) is in any result file."""
    sheet = Sheet(1, 2)
    result = cljax.run(LINK, {"beta": 1, "kappa": 0.5, "mu": 1}, key=1, walkers=4 * runs.walkers)
    plots.density(result, ax=sheet.axes[0])
    plots.tail(result, ax=sheet.axes[1])
    for line in sheet.axes[1].lines:
        sheet.rows += [[1, line.get_label(), x, y, 0, "", "", ""] for x, y in line.get_xydata()]
    sheet.panel(0, "$x$", "$y$", "walkers and drift")
    sheet.panel(1, "$u$", "share of time above $u$", "tails")
    return sheet
