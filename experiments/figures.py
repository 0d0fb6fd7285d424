"""The style of the figures, and a CSV beside each of what it shows."""

import csv

import matplotlib
import numpy as np
from matplotlib.figure import Figure

import cljax
from cljax import plots

STYLE = {
    "font.family": "STIXGeneral",
    "mathtext.fontset": "stix",
    "font.size": 12,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "legend.frameon": False,
    "legend.fontsize": 10.5,
    "axes.prop_cycle": matplotlib.cycler(color=["#0072B2", "#D55E00", "#009E73", "#CC79A7"]),
}


class Sheet:
    """A figure of labelled panels that remembers every point and curve drawn on it."""

    def __init__(self, rows, columns):
        size = (max(5, 3.9 * columns), 3.1 * rows + 0.3)
        self.figure = Figure(figsize=size, layout="constrained")
        self.axes = self.figure.subplots(rows, columns, squeeze=False).ravel()
        self.rows = []

    def panel(self, number, xlabel, ylabel, title=""):
        letter = f"({'abcdefgh'[number]}) " * (len(self.axes) > 1)
        self.axes[number].set(xlabel=xlabel, ylabel=ylabel)
        self.axes[number].set_title(letter + title, loc="left", fontsize=11)

    def data(self, number, series, x, estimates):
        """Estimates for the CSV alone."""
        for at, e in zip(x, estimates, strict=True):
            self.rows.append(
                [number, series, at, e.mean.real, e.mean.imag, e.err_re, e.err_im, e.verdict]
            )

    def points(self, number, series, x, estimates, part="re", **style):
        self.data(number, series, x, estimates)
        plots.error_bars(self.axes[number], x, estimates, part, **{"label": series, **style})

    def curve(self, number, series, x, values, part="re", **style):
        values = np.asarray(values, complex)
        self.rows += [
            [number, series, at, v.real, v.imag, "", "", ""]
            for at, v in zip(x, values, strict=True)
        ]
        shown = values.real if part == "re" else values.imag
        self.axes[number].plot(x, shown, **{"linewidth": 1, "zorder": 1, **style})

    def save(self, folder, name):
        folder.mkdir(parents=True, exist_ok=True)
        self.figure.savefig(folder / f"{name}.png", dpi=130)
        with (folder / f"{name}.csv").open("w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["panel", "series", "x", "re", "im", "err_re", "err_im", "verdict"])
            for number, series, *cells in self.rows:
                label = series.replace("$", "").replace("\\", "")
                writer.writerow(
                    [
                        "abcdefgh"[number],
                        label,
                        *(c if isinstance(c, str) else f"{c:.7g}" for c in cells),
                    ]
                )


def exact_curve(model, name, points):
    return [cljax.exact(model, params, [name])[name] for params in points]
