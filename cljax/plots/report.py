"""One self-contained HTML page for a referee: estimates, checks and how to rerun."""

import base64
import hashlib
import io
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from html import escape
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from cljax import plots
from cljax.analysis.estimate import VERDICTS, Estimate
from cljax.common.text import format_params
from cljax.records.sums import Density, DriftTail
from cljax.results import html
from cljax.results.result import Result
from cljax.results.scan import Scan
from cljax.results.solution import Solution
from cljax.storage.files import Place, as_path, check_place_for_picture, write_atomically

DETAILED_POINTS = 6  # of a scan, the worst first
PLOTTED_OBSERVABLES = 16

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; margin: 1rem 0 }
td, th { border-bottom: 1px solid #ddd; padding: .25rem .7rem; text-align: left }
img { max-width: 100% } pre { background: #f4f4f4; padding: .8rem; overflow-x: auto }
"""
_MEANING = (
    "“passed” means that no check found a problem; it is not a proof. “inconclusive” means that a "
    "check could not decide, and “failed” that one showed the value to be off. The bias is the "
    "estimate less what exact sampling finds. Errors are jackknife standard errors over batches of "
    "independent walkers."
)


def write_report(source: Result | Scan, path: Place, *, overwrite: bool = False) -> None:
    """Write one HTML page with the estimates and every check. It loads nothing from elsewhere.

    Args:
        source: A result or a scan.
        path: The page's file.
        overwrite: Replace that file, unless it holds a result or a checkpoint.

    Raises:
        OutputError: The file is occupied, or cannot be written.

    Example:
        >>> result = cljax.run(cljax.models.gaussian(), {"sigma": 1}, key=1)
        >>> cljax.write_report(result, "report.html")
    """
    path = as_path(path)
    check_place_for_picture(path, overwrite=overwrite)
    title = source.title if isinstance(source, Result) else str(source)
    with warnings.catch_warnings(action="ignore"):  # a failed run may have nothing to draw
        body = _result(source) if isinstance(source, Result) else _scan(source)
    page = (
        f'<!doctype html><meta charset="utf-8"><title>{escape(title)}</title>'
        f"<style>{_STYLE}</style><h1>{escape(title)}</h1><p>{_MEANING}</p>{body}\n"
    )
    write_atomically(path, page.encode(), overwrite=overwrite)


def _image(figure: Figure, description: str) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=90)
    encoded = base64.b64encode(png.getvalue()).decode()
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{encoded}">'


def _section(heading: str, text: str, panels: Sequence[Callable[..., Any]]) -> str:
    if not panels:
        return ""
    return f"<h3>{heading}</h3><p>{text}</p>{_image(plots.panels(panels), heading)}"


def _estimates(result: Result) -> str:
    phase = {"average phase": result.average_phase} if result.average_phase else {}
    return html.estimates({**result, **phase}, result.notes)


def _result(result: Result) -> str:
    body = _attempts(result) if isinstance(result, Solution) else _checks(result)
    return _estimates(result) + body + _rerun(result)


def _attempts(solution: Solution) -> str:
    page = _section(
        "The contour",
        "Exact sampling took place along it. Behind it is where complex Langevin's walkers went.",
        [partial(plots.contour, solution)] * bool(solution.work.by("contour")),
    )
    for number, attempt in enumerate(solution.attempts, 1):
        settings = attempt.settings
        page += (
            f"<h3>Attempt {number}: {settings.method}, {settings.walkers:,} walkers</h3>"
            f"<p>Its plain averages, without control variates.</p>{_estimates(attempt)}"
        )
        page += _checks(attempt) if number == 1 else ""
    return page


def _checks(result: Result) -> str:
    sums = result.record.main.sums
    finite = [name for name in result if np.isfinite(result[name].mean).all()][:PLOTTED_OBSERVABLES]
    smooth = [name for name in finite if result[name].boundary_term is not None]
    has_checks, history = DriftTail in sums, result.record.main.history
    has_paths = bool(history and history.places.size)
    sections = [
        _section(
            "Where the walkers are",
            "P(x, y), and for one variable the flow lines of the drift.",
            [partial(plots.density, result)] * (Density in sums),
        ),
        _section(
            "Tails",
            "The method needs all to fall at least exponentially. A straight line is a power law.",
            [partial(plots.tail, result)] * has_checks,
        ),
        _section(
            "Residuals and step size",
            "The step-size bias belongs below the dotted line, and the rest below the dashed one.",
            [partial(plots.residuals, result)] * has_checks,
        ),
        _section(
            "Boundary terms",
            "Each must level off at zero as the cutoff on |y| grows.",
            [partial(plots.boundary_term, result, name) for name in smooth],
        ),
        _section(
            "Single walkers",
            "Each should roam over the same range. One that keeps to itself is frozen.",
            [partial(plots.paths, result, name) for name in (None, *finite[:2])] * has_paths,
        ),
        _section(
            "Histories",
            "The ensemble mean, with thermalisation shaded. After that it must not drift or spike.",
            [partial(plots.history, result, name) for name in finite],
        ),
    ]
    return "".join(sections)


def _rerun(result: Result) -> str:
    record, subject = result.record, result.record.subject
    start, kernel = subject.identity.start, record.setup.kernel
    chosen = vars(result.work.settings).items()
    settings = {k: v for k, v in chosen if k not in ("device", "piece") and v is not None}
    verb = "solve" if isinstance(result, Solution) else "run"
    options = {"key": subject.seed, "observables": list(result), **settings}
    if start is not None and start.size == 1:
        options["start"] = start.item()
    params = {name: np.asarray(value).tolist() for name, value in subject.params.items()}
    lines = [f"    {name}={value!r}," for name, value in options.items()]
    if record.setup.fitted_kernel is not None:
        lines.append('    kernel="auto",')
    elif kernel != "none":
        lines.append(f"    kernel=...,  # the run had a {kernel} kernel")
    if start is not None and "start" not in options:
        lines.append('    start=...,  # flattened in the result file, as "start"')
    call = "\n".join([f"cljax.{verb}(\n    model,\n    {params!r},", *lines, ")"])
    facts = {
        "model": subject.model,
        "fingerprint of the model": hashlib.sha256(
            subject.identity.fingerprint.astype(np.complex64).tobytes()
        ).hexdigest()[:16],
        "lost walkers": result.lost_walkers,
        "steps shortened by step control": f"{result.limited_share:.2g}",
        "device": record.device,
        "wall time": f"{result.seconds:.3g} s",
        **subject.versions,
    }
    recipe = f"<h3>To rerun</h3><pre>{escape(call)}</pre>"
    if record.provenance is not None:
        keys = ", ".join(map(str, record.seeds))
        recipe = f"<h3>Origin</h3><p>Merged or measured from the runs with these keys: {keys}.</p>"
    return recipe + html.table(["", ""], facts.items())


def _objectors(estimate: Estimate) -> str:
    return ", ".join(finding.check for finding in estimate.findings)


def _scan(scan: Scan) -> str:
    rows, ranks = [], []
    for result in scan:
        point = format_params(result.coordinates)
        ranks.append(-VERDICTS.index(result.verdict))
        for name, estimate in result.items():
            rows += [
                [point, label, e.text, e.method or "", e.verdict, _objectors(e)]
                for label, e in estimate.rows(name)
            ]
    rows += [
        [format_params(params), "", reason, "", "no answer", ""] for params, reason in scan.failed
    ]
    rows += [[format_params(params), "", "", "", "missing", ""] for params in scan.missing]
    page = _image(plots.overview(scan), "The scan") if len(scan) and scan.grid.over else ""
    page += html.table(
        ["point", "observable", "estimate", "method", "verdict", "checks that object"], rows
    )
    if len(scan) > DETAILED_POINTS:
        page += (
            f"<p>The checks follow for the {DETAILED_POINTS} points with the worst verdicts.</p>"
        )
    for index in sorted(np.argsort(ranks, kind="stable")[:DETAILED_POINTS].tolist()):
        page += f"<h2>{escape(scan[index].title)}</h2>{_result(scan[index])}"
    return page
