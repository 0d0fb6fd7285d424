"""What all pictures share: axes, labels, and markers that show the verdict."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cljax.analysis.estimate import PASSED, Estimate
from cljax.common.text import printable

PARTS: dict[str, Callable[[Any], Any]] = {"re": np.real, "im": np.imag}


def axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def plain(text: str) -> str:
    return printable(text).replace("$", r"\$")


def axis_label(name: str, part: str) -> str:
    return f"{part.capitalize()} ⟨{plain(name)}⟩"


def larger_part(estimates: Sequence[Estimate]) -> str:
    return max(PARTS, key=lambda part: np.nansum(np.abs(PARTS[part]([e.mean for e in estimates]))))


def error_bars(
    ax: Axes, x: Any, estimates: Sequence[Estimate], part: str = "re", **style: Any
) -> Any:
    """Scalar estimates against x, with their verdicts in the markers. Returns the colour."""
    x, y = np.asarray(x), PARTS[part]([estimate.mean for estimate in estimates])
    errors = [getattr(estimate, f"err_{part}") for estimate in estimates]
    style = {"marker": "o", "markersize": 4.5, "linestyle": "none", **style}
    colour = (
        ax.errorbar(x, y, errors, capsize=2, markerfacecolor="none", **style).lines[0].get_color()
    )
    passed = np.array([estimate.verdict == PASSED for estimate in estimates], bool)
    filled: dict[str, Any] = {**style, "color": colour, "label": None, "linestyle": "none"}
    ax.plot(x[passed], y[passed], **filled)
    return colour


def panels(drawings: Sequence[Callable[..., Any]]) -> Figure:
    """A figure with a panel for each drawing, a function that takes the keyword `ax`."""
    columns = 2 if len(drawings) == 4 else min(3, len(drawings))
    rows = math.ceil(len(drawings) / columns)
    figure = Figure(figsize=(max(5.5, 4.2 * columns), 3.3 * rows), layout="constrained")
    for number, draw in enumerate(drawings, 1):
        draw(ax=figure.add_subplot(rows, columns, number))
    return figure
