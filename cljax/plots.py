"""Pictures of results and scans. Each function draws on `ax`, or on a new figure, and returns it.

A filled marker is "passed". An open one is "inconclusive" or "failed".
"""

import functools
import inspect
import math
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

import cljax
from cljax.analysis import boundary, jackknife, tails
from cljax.analysis.estimate import PASSED, Estimate
from cljax.errors import CljaxError, InputError, suggestion
from cljax.result import Result
from cljax.scan_result import Scan
from cljax.settings import Params
from cljax.text import format_params, printable

if TYPE_CHECKING:
    from cljax.extrapolation import Extrapolation

_PARTS: dict[str, Callable[[Any], Any]] = {"re": np.real, "im": np.imag}


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def _plain(text: str) -> str:
    return printable(text).replace("$", r"\$")


def _label(name: str, part: str) -> str:
    return f"{part.capitalize()} ⟨{_plain(name)}⟩"


def _larger_part(estimates: Sequence[Estimate]) -> str:
    return max(
        _PARTS, key=lambda part: np.nansum(np.abs(_PARTS[part]([e.mean for e in estimates])))
    )


def error_bars(
    ax: Axes, x: Any, estimates: Sequence[Estimate], part: str = "re", **style: Any
) -> Any:
    """Scalar estimates against x, with their verdicts in the markers. Returns the colour."""
    x, y = np.asarray(x), _PARTS[part]([estimate.mean for estimate in estimates])
    errors = [getattr(estimate, f"err_{part}") for estimate in estimates]
    style = {"marker": "o", "markersize": 4.5, "linestyle": "none", **style}
    colour = (
        ax.errorbar(x, y, errors, capsize=2, markerfacecolor="none", **style).lines[0].get_color()
    )
    passed = np.array([estimate.verdict == PASSED for estimate in estimates], bool)
    filled: dict[str, Any] = {**style, "color": colour, "label": None, "linestyle": "none"}
    ax.plot(x[passed], y[passed], **filled)
    return colour


def exact_value(model: Any, params: Params, name: str, element: int = 0) -> complex:
    """One element of an observable's exact value, or NaN where there is none."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return complex(np.ravel(cljax.exact(model, params, [name])[name])[element])
    except (CljaxError, KeyError):
        return complex(np.nan, np.nan)


def scan(
    scan: Scan,
    name: str,
    *,
    x: str | None = None,
    part: str | None = None,
    element: int = 0,
    model: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """An observable against the parameter `x`, with one curve for each value of the others.

    Args:
        x: By default, the scanned parameter with the most values.
        part: "re" or "im"; by default the larger.
        element: For an array-valued observable, which element, counted in C order.
        model: Draw its exact values as lines.
    """
    over = scan.grid.over
    if not over or not len(scan):
        raise InputError("There is nothing to draw: the scan has no finished point or no axis.")
    x = x or max(over, key=lambda axis: len(over[axis]))
    if x not in over:
        raise InputError(f"{x!r} was not scanned. {suggestion(x, over)}")
    ax, is_imaginary = _axes(ax), np.ptp(np.imag(over[x])) > np.ptp(np.real(over[x]))
    position = _PARTS["im" if is_imaginary else "re"]
    curves: dict[str, list[tuple[Params, Estimate]]] = {}
    for result in scan:
        others = format_params({axis: result.params[axis] for axis in over if axis != x})
        label, estimate = result[name].elements(name)[element]
        curves.setdefault(others, []).append((result.params, estimate))
    part = part or _larger_part([estimate for curve in curves.values() for _, estimate in curve])
    for others, curve in curves.items():
        values = np.array([params[x] for params, _ in curve])
        colour = error_bars(ax, position(values), [e for _, e in curve], part, label=_plain(others))
        if model is not None:
            line = np.sort(values)
            if not (callable(model) and x in inspect.signature(model).parameters):  # not a size
                line = np.interp(np.linspace(0, len(line) - 1, 61), np.arange(len(line)), line)
            exact = [exact_value(model, {**curve[0][0], x: v}, name, element) for v in line]
            ax.plot(position(line), _PARTS[part](exact), color=colour, linewidth=1, zorder=1)
    ax.set(xlabel=f"{'Im ' if is_imaginary else ''}{_plain(x)}", ylabel=_label(label, part))
    if 1 < len(curves) <= 12:
        ax.legend(frameon=False)
    return ax


def panels(drawings: Sequence[Callable[..., Any]]) -> Figure:
    """A figure with a panel for each drawing, a function that takes the keyword `ax`."""
    columns = 2 if len(drawings) == 4 else min(3, len(drawings))
    rows = math.ceil(len(drawings) / columns)
    figure = Figure(figsize=(max(5.5, 4.2 * columns), 3.3 * rows), layout="constrained")
    for number, draw in enumerate(drawings, 1):
        draw(ax=figure.add_subplot(rows, columns, number))
    return figure


def overview(results: Scan, model: Any = None) -> Figure:
    """A panel for each observable of a scan."""
    names = list(results[0]) if len(results) else [""]
    figure = panels([functools.partial(scan, results, name, model=model) for name in names])
    figure.suptitle(f"{_plain(results.manifest.model)} (filled: passed; open: not)", fontsize=10)
    return figure


def result(
    result: Result,
    name: str | None = None,
    *,
    part: str = "re",
    model: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Every scalar observable side by side, or the elements of `name`, over their exact values."""
    ax = _axes(ax)
    names = [name] if name else [k for k in result if not np.ndim(result[k].mean)] or list(result)
    labels, estimates = zip(*(pair for k in names for pair in result[k].elements(k)), strict=True)
    positions = np.arange(len(labels))
    if model is not None:
        elements = [(k, i) for k in names for i in range(np.size(result[k].mean))]
        values = _PARTS[part]([exact_value(model, result.params, *element) for element in elements])
        ax.hlines(values, positions - 0.3, positions + 0.3, "black", linewidth=1, label="exact")
        ax.legend(frameon=False)
    error_bars(ax, positions, estimates, part)
    if name is None:
        ax.set_xticks(positions, list(map(_plain, labels)), rotation=45, ha="right")
    else:
        ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    ax.set(xlabel="element" if name else "observable", ylabel=_label(name or "O", part))
    return ax


def _checks_data(result: Result, array: str) -> np.ndarray:
    if array not in result.record.arrays:
        raise InputError(f"This run has no {array} data. It needs complex Langevin with checks on.")
    return result.record.arrays[array]


def density(result: Result, *, ax: Axes | None = None) -> Axes:
    """P(x, y), over the drift's flow lines for one variable. For a field, its first component."""
    counts, arrays = _checks_data(result, "density"), result.record.arrays
    ax, window = _axes(ax), arrays["window"]
    cell = (window[1] - window[0]) * (window[3] - window[2]) / counts.size
    values = np.ma.masked_equal(counts.T, 0) / arrays["shell_time"].sum() / cell
    peak = values.max() if values.count() else 1
    image = ax.imshow(
        values,
        "Blues",
        LogNorm(1e-5 * peak, peak),
        origin="lower",
        extent=tuple(window),
        aspect="auto",
    )
    if "flow" in arrays:
        flow = np.ma.masked_invalid(arrays["flow"].T)
        x, y = (np.linspace(window[i], window[i + 1], len(flow)) for i in (0, 2))
        ax.streamplot(
            x, y, flow.real, flow.imag, color="0.35", linewidth=0.5, arrowsize=0.7, density=0.9
        )
    ax.figure.colorbar(image, ax=ax, label="P(x, y)")
    ax.set(xlabel="x = Re z", ylabel="y = Im z", xlim=window[:2], ylim=window[2:])
    return ax


def tail(result: Result, *, ax: Axes | None = None) -> Axes:
    """The tails of |K| and of |y|. On these axes a power law is a straight line."""
    _checks_data(result, "drift_counts")
    ax, record = _axes(ax), result.record
    distance = "√(unitarity norm)" if record.on_group else "|y|"
    for label, found in (
        ("|K|", tails.drift_tail(record)),
        (distance, tails.excursion_tail(record)),
    ):
        size, share = found.survival()
        if (shown := (share > 0) & (share < 0.9)).any():
            ax.loglog(size[shown], share[shown], label=label)
    ax.set(xlabel="u", ylabel="share of time above u")
    if ax.lines:
        ax.legend(frameon=False)
    return ax


def _both_parts(ax: Axes, x: Any, estimate: Estimate, line: str = "none") -> None:
    """Raw data of a check, for the first element of an array. These carry no verdict."""
    for part, take in _PARTS.items():
        y, error = (
            np.reshape(a, (len(x), -1))[:, 0]
            for a in (take(estimate.mean), getattr(estimate, f"err_{part}"))
        )
        ax.errorbar(x, y, error, marker=".", linestyle=line, capsize=2, label=part.capitalize())
    ax.axhline(0, color="black", linewidth=0.6)
    ax.legend(frameon=False)


def boundary_term(result: Result, name: str, *, ax: Axes | None = None) -> Axes:
    """B₁(Y) = ⟨θ(Y − |y|) L O⟩, which must level off at zero."""
    _checks_data(result, "boundary")
    ax, cutoffs = _axes(ax), result.record.arrays["cutoffs"][:-1]
    curve = boundary.against_cutoff(*result.assessment.by_shell("boundary", name))[:-1]
    _both_parts(ax, cutoffs, curve, "-")
    errors = np.reshape(curve.error, (len(cutoffs), -1))[:, 0]
    sizes = np.abs(np.reshape(curve.mean, (len(cutoffs), -1))[:, 0]) + errors
    if (
        0
        < (limit := 1.5 * sizes[errors <= 30 * np.median(errors[:6])].max(initial=0))
        < sizes.max()
    ):
        ax.set_ylim(-limit, limit)  # far out there is only noise
    ax.set(xscale="log", xlabel="cutoff Y", ylabel=f"B₁(Y) of {_plain(name)}")
    return ax


def history(result: Result, name: str, *, ax: Axes | None = None) -> Axes:
    """The average in each epoch, less the overall one, against Langevin time."""
    ax, (value, weight, time) = _axes(ax), result.assessment.by_epoch(name)
    epochs = [jackknife.ratio(*sums) for sums in zip(value, weight, strict=True)]
    spans = time.sum(axis=1) / time.sum() * result.measured_time
    numbers = zip(*((e.mean - result[name].mean, e.err_re, e.err_im) for e in epochs), strict=True)
    _both_parts(ax, np.cumsum(spans) - spans / 2, Estimate(*map(np.array, numbers)))  # type: ignore[arg-type]
    ax.set(xlabel="Langevin time measured", ylabel=f"⟨{_plain(name)}⟩ − its average")
    return ax


def residuals(result: Result, *, ax: Axes | None = None) -> Axes:
    """For each observable, what should vanish, in standard errors."""
    ax, names = _axes(ax), list(result)
    kinds = {"boundary_term": "boundary term", "dyson_residual": "Schwinger–Dyson"}
    for marker, (part, label) in zip("os", kinds.items(), strict=True):
        found = [getattr(result[name], part) for name in names]
        ax.plot(
            [np.nan if e is None else np.max(e.distance(0)) for e in found], marker, label=label
        )
    biases = [(result[name], result[name].step_bias) for name in names]
    sizes = [np.nan if b is None else np.max(e.distance(e.mean + b.mean)) for e, b in biases]
    ax.plot(sizes, "^", label="step-size bias / error bar")
    ax.axhline(5, color="0.4", linestyle="--", linewidth=0.8)
    ax.axhline(0.8, color="C2", linestyle=":", linewidth=0.8)
    ax.set_xticks(range(len(names)), list(map(_plain, names)), rotation=45, ha="right")
    ax.set(yscale="symlog", ylabel="standard errors", ylim=(0, None), xlim=(-0.5, len(names) - 0.5))
    ax.legend(frameon=False, fontsize=8)
    return ax


def extrapolation(
    limit: "Extrapolation", name: str, *, part: str | None = None, ax: Axes | None = None
) -> Axes:
    """The runs against dt, the fit, and the value at dt = 0. For an array, its first element."""
    ax, fit = _axes(ax), limit.fits[name]
    label, value = fit.value.elements(name)[0]
    part = part or _larger_part([value])
    dts = np.linspace(0, max(limit.dts), 100)
    curve = value.mean + np.ravel(fit.slope)[0] * dts**fit.order
    ax.plot(
        dts,
        _PARTS[part](curve),
        "black",
        linewidth=1,
        label=f"order {fit.order}, χ²/dof = {fit.chi2:.1f}/{fit.dof}",
    )
    error_bars(ax, limit.dts, [run[name].elements(name)[0][1] for run in limit.results], part)
    error_bars(ax, [0], [value], part, marker="s")
    ax.set(xlabel="dt", ylabel=_label(label, part))
    ax.legend(frameon=False)
    return ax
