"""The six figures of the paper. Lines are exact values."""

import numpy as np

from experiments.figures import Sheet
from experiments.paper.runs import BETAS, FINE_MUS, KAPPAS, MUS, exact, taylor_series

MU, MARKERS = r"$\mu$", "os^"


def against_mu(sheet, number, scan, name, part):
    """One observable at κ = 0.5, for each β."""
    for i, beta in enumerate(BETAS):
        estimates = [scan.at(beta=beta, mu=mu)[name] for mu in MUS]
        sheet.points(
            number, rf"$\beta$ = {beta}", MUS, estimates, part, color=f"C{i}", marker=MARKERS[i]
        )
        values = [exact(beta, 0.5, mu)[name] for mu in FINE_MUS]
        sheet.curve(number, f"exact, beta = {beta}", FINE_MUS, values, part, color=f"C{i}")
    if number == 0:
        sheet.axes[0].legend()


def observables(runs):
    sheet = Sheet(2, 2)
    for number, (name, label) in enumerate(
        [("U", "e^{ix}"), ("U_inv", "e^{-ix}"), ("density", "n")]
    ):
        against_mu(sheet, number, runs.main, name, "re")
        sheet.panel(number, MU, rf"Re $\langle {label} \rangle$")
    squares = np.linspace(-4, 4, 41)
    for i, beta in enumerate(BETAS):
        points = [
            r
            for scan in (runs.imaginary_mu, runs.main)
            for r in scan
            if r.params["beta"] == beta and abs(r.params["mu"]) <= 2
        ]
        x, estimates = (
            [np.real(r.params["mu"] ** 2) for r in points],
            [r["plaquette"] for r in points],
        )
        sheet.points(3, rf"$\beta$ = {beta}", x, estimates, color=f"C{i}", marker=MARKERS[i])
        values = [exact(beta, 0.5, complex(square) ** 0.5)["plaquette"] for square in squares]
        sheet.curve(3, f"exact, beta = {beta}", squares, values, color=f"C{i}")
    sheet.axes[3].axvline(0, color="0.7", linewidth=0.7, zorder=0)
    sheet.panel(3, r"$\mu^2$", r"Re $\langle \cos x \rangle$", r"real Langevin for $\mu^2 \leq 0$")
    return sheet


def large_kappa(runs):
    sheet = Sheet(1, 2)
    sheet.axes[1].sharey(sheet.axes[0])
    for number, (method, title) in enumerate(
        [("langevin", "complex Langevin"), ("reweight", "reweighting")]
    ):
        scan = runs.large_kappa(method)
        for i, kappa in enumerate(KAPPAS):
            estimates = [scan.at(kappa=kappa, mu=mu)["U"] for mu in MUS]
            sheet.points(
                number, rf"$\kappa$ = {kappa}", MUS, estimates, color=f"C{i}", marker=MARKERS[i]
            )
            values = [exact(1, kappa, mu)["U"] for mu in FINE_MUS]
            sheet.curve(number, f"exact, kappa = {kappa}", FINE_MUS, values, color=f"C{i}")
        sheet.panel(number, MU, r"Re $\langle e^{ix} \rangle$", title)
    sheet.axes[0].legend()
    return sheet


def moments(runs):
    sheet = Sheet(2, 2)
    for n, name in enumerate(["x", "x2", "x3", "x4"], 1):
        part = "im" if n % 2 else "re"
        against_mu(sheet, n - 1, runs.main, name, part)
        sheet.panel(n - 1, MU, rf"{part.capitalize()} $\langle x^{{{n if n > 1 else ''}}} \rangle$")
    for name in ("x5", "x6", "x7"):
        for beta in BETAS:
            sheet.data(
                3,
                f"{name}, not drawn, beta = {beta}",
                MUS,
                [runs.main.at(beta=beta, mu=mu)[name] for mu in MUS],
            )
    return sheet


def first_moment(runs):
    sheet = Sheet(1, 2)
    sheet.axes[1].sharey(sheet.axes[0])
    for number, (scan, title) in enumerate(
        [(runs.main, "complex Langevin"), (runs.main_reweighted, "reweighting")]
    ):
        against_mu(sheet, number, scan, "x", "im")
        sheet.panel(number, MU, r"Im $\langle x \rangle$", title)
    return sheet


def rebuilt(runs):
    sheet = Sheet(1, 2)
    for number, order in enumerate((3, 7)):
        for i, beta in enumerate(BETAS):
            estimates = [runs.main.at(beta=beta, mu=mu).derive(taylor_series(order)) for mu in MUS]
            sheet.points(
                number, rf"$\beta$ = {beta}", MUS, estimates, color=f"C{i}", marker=MARKERS[i]
            )
            values = [exact(beta, 0.5, mu)["U"] for mu in FINE_MUS]
            sheet.curve(number, f"exact U, beta = {beta}", FINE_MUS, values, color=f"C{i}")
        sheet.panel(
            number, MU, r"Re $\langle e^{ix} \rangle$", rf"from the moments up to $x^{order}$"
        )
    sheet.axes[1].sharey(sheet.axes[0])
    sheet.axes[0].autoscale()
    sheet.axes[0].legend()
    return sheet


def exponential(runs):
    sheet = Sheet(1, 2)
    for number, part in enumerate(("re", "im")):
        against_mu(sheet, number, runs.main, "exp_x", part)
        for i, beta in enumerate(BETAS):
            mirrored = [
                runs.main.at(beta=beta, mu=mu).derive(lambda o: np.conj(o["exp_minus_x"]))
                for mu in MUS
            ]
            label = r"$\langle e^{-x} \rangle^*$" if i == 0 else None
            sheet.points(
                number,
                f"conjugate of exp_minus_x, beta = {beta}",
                MUS,
                mirrored,
                part,
                color="black",
                marker="+",
                markersize=3,
                label=label,
            )
        sheet.panel(number, MU, rf"{part.capitalize()} $\langle e^x \rangle$")
    sheet.axes[0].legend()
    return sheet
