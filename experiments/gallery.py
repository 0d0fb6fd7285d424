"""One plot for each built-in model, with its data, and those of the tutorial."""

import argparse
import contextlib
import re
import shutil
import tempfile
import time
from pathlib import Path

import matplotlib
import numpy as np

import cljax
from cljax import models, plots
from cljax.plots.drawing import PARTS, error_bars
from experiments.figures import STYLE

SOLVING = {"walkers": 8192, "method": "auto"}
BOSE_MUS = [0, 0.4, 0.8, 1.0, 1.1, 1.2, 1.35, 1.5]
# By model: the observable, the fixed parameters, the scanned ones, and options.
GALLERY = {
    "gaussian": ("z2", {}, {"sigma": 1 + 1j * np.linspace(0, 3, 7)}, {"walkers": 8192}),
    "quartic": ("z2", {"lam": 1}, {"sigma": 1 + 1j * np.linspace(0, 5, 11)}, {"walkers": 8192}),
    "solved": ("U", {"beta": 1, "kappa": 5}, {"mu": np.linspace(0, 3, 13)}, SOLVING),
    "one_pole": ("z", {"n": 2, "z_p": 1j}, {"beta": np.linspace(1.4, 5.4, 11)}, {"walkers": 8192}),
    "cosine": ("U", {}, {"beta": np.linspace(0.25, 1.5, 6)}, {"walkers": 8192}),
    "u1_link": ("U", {"beta": 1, "kappa": 2}, {"mu": np.linspace(0, 4, 9)}, {"walkers": 8192}),
    "thirring": ("density", {"beta": 1, "m": 1}, {"mu": np.linspace(0, 3, 13)}, {}),
    "su3_link": ("U", {"beta": 1, "kappa": 0.25}, {"mu": np.linspace(0, 3, 7)}, {"walkers": 1024}),
    "polyakov_chain": (
        "P",
        {"links": 16, "beta": 2, "kappa": 0.1},
        {"mu": [0, 1, 2, 2.5]},
        {"walkers": 64, "t_therm": 1, "t_measure": 3},
    ),
    "bose_gas": (
        "density",
        {"m": 1, "lam": 1},
        {"size": [4, 6], "mu": BOSE_MUS},
        {"walkers": 32, "t_therm": 25, "t_measure": 25},
    ),
    "xy": ("action", {"mu": 0.3}, {"beta": np.linspace(0.1, 0.7, 7)}, SOLVING | {"walkers": 128}),
    "random_matrix": (
        "condensate",
        {"size": 3, "m": 1},
        {"mu": np.linspace(0, 1, 6)},
        SOLVING | {"walkers": 1024},
    ),
    "yang_mills": (
        "plaquette",
        {"colours": 2, "dimensions": 2},
        {"beta": np.linspace(1, 5, 5) + 0.5j},
        SOLVING | {"walkers": 128},
    ),
    "heavy_dense_qcd": (
        "density",
        {"beta": 5.9, "kappa": 0.12},
        {"mu": [0.8, 1.0, 1.15, 1.3, 1.45, 1.6, 1.75, 2.0]},
        {"walkers": 16, "t_therm": 3, "t_measure": 4},
    ),
}
MODEL_OF = {"solved": "u1_link"}


def draw(name, folder):
    observable, params, over, options = GALLERY[name]
    factory, began = getattr(models, MODEL_OF.get(name, name)), time.perf_counter()
    scan = cljax.scan(factory, params, over=over, key=1, observables=[observable], **options)
    seconds = time.perf_counter() - began
    part = "im" if name in ("cosine", "one_pole") else "re"
    figure = plots.panels(
        [lambda ax: plots.scan(scan, observable, model=factory, part=part, ax=ax)]
    )
    fixed = " ".join(f"{parameter}={value:g}" for parameter, value in params.items())
    figure.suptitle(f"{factory.__name__}  {fixed}", fontsize=11)
    figure.savefig(folder / f"{name}.png", dpi=100)
    (folder / f"{name}.csv").write_text(scan.to_csv(), encoding="utf-8")
    passed = [result for result in scan if result.verdict == "passed"]
    pulls = [
        r[observable].distance(plots.exact_value(factory, r.params, observable)) for r in passed
    ]
    worst = max((f"{pull:.1f}σ" for pull in sorted(pulls)[-1:] if np.isfinite(pull)), default="?")
    print(
        f"{name}: {seconds:.0f} s; {len(passed)} of {len(scan.grid)} passed, off by {worst}",
        flush=True,
    )


def oscillator(folder):
    model, params = models.oscillator(extent=1.5, steps=12), {"m": 1, "lam": 24}
    result = cljax.run(model, params, key=1, kernel="auto", walkers=1024)
    found, exact = result["correlator"], cljax.exact(model, params)["correlator"]
    times, elements = np.arange(13) / 8, [each for _, each in found.elements("correlator")]

    def panel(ax):
        for part, of in PARTS.items():
            colour = error_bars(ax, times, elements, part, label=part.capitalize())
            ax.plot(times, of(exact), color=colour, linewidth=1, zorder=1)
        ax.set(xlabel="t", ylabel="⟨x(0) x(t)⟩")
        ax.legend(frameon=False)

    figure = plots.panels([panel])
    figure.suptitle(result.title.replace(" ", "  ", 1), fontsize=11)
    figure.savefig(folder / "oscillator.png", dpi=100)
    (folder / "oscillator.csv").write_text(result.to_csv(), encoding="utf-8")


def tutorial(docs):
    """The page saves its own pictures."""
    page = (docs / "tutorial.md").read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as place:
        with contextlib.chdir(place):
            exec("\n".join(re.findall(r"^```python\n(.*?)^```", page, re.S | re.M)), {})
        for picture in Path(place).glob("*.png"):
            shutil.copy(picture, docs / "tutorial")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=[*GALLERY, "oscillator", "tutorial"])
    parser.add_argument("--out", type=Path, default=Path("docs/gallery"))
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context(STYLE):
        for name in arguments.models:
            if name == "tutorial":
                tutorial(Path("docs"))
            elif name == "oscillator":
                oscillator(arguments.out)
            else:
                draw(name, arguments.out)


if __name__ == "__main__":
    main()
