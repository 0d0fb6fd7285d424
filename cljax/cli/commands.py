"""What each command does. One with a `--strict` option returns what it found."""

import dataclasses
import inspect
import io
import re
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cljax
from cljax.analysis.estimate import PASSED
from cljax.cli import inputs, tables
from cljax.cli.messages import tell
from cljax.cli.scan_file import read_scan_file
from cljax.errors import CljaxError, InputError, NumericalError, OutputError
from cljax.results import export
from cljax.results.result import Result
from cljax.results.scan import Scan
from cljax.storage.files import check_writable, write_atomically
from cljax.text import format_params, parse_number


def run(model: str, assignments: list[str] | None, csv: bool, json: bool, **given: Any) -> Any:
    params, options = inputs.parse_assignments(assignments or []), inputs.parse_options(given)
    inputs.cache_compilations()
    source = inputs.find_model(model)
    try:
        with tables.progress_bar("running") as progress:
            result = cljax.run(source, params, progress=progress, **options)
    except OutputError as error:
        if error.result is not None:
            _print(error.result, csv, json)
        raise
    _print(result, csv, json, source)
    return result


def extrapolate(
    model: str,
    assignments: list[str] | None,
    dts: str | None,
    plot: Path | None,
    overwrite: bool,
    csv: bool,
    **given: Any,
) -> Any:
    params, options = inputs.parse_assignments(assignments or []), inputs.parse_options(given)
    steps: Any = dts and [parse_number(step, "dts") for step in dts.split(",")]
    _check_picture(plot, overwrite)
    inputs.cache_compilations()
    source = inputs.find_model(model)
    with tables.progress_bar("running") as progress:
        limit = cljax.extrapolate(source, params, dts=steps, progress=progress, **options)
    first = limit.results[0]
    if csv:
        lost = sum(result.lost_walkers for result in limit.results)
        at_zero = dataclasses.replace(first.settings, dt=0.0)
        record = dataclasses.replace(first.record, settings=at_zero, lost_walkers=lost)
        sys.stdout.write(export.to_csv(params, [(record, limit)]))
    else:
        tables.print_extrapolation(limit, _exact(source, first))
    if plot is not None:
        draw = cljax.plots.extrapolation
        _save_picture(
            cljax.plots.panels([lambda ax, k=k: draw(limit, k, ax=ax) for k in limit]), plot
        )
    return limit


def scan(
    file: Path,
    out: Path | None,
    shard: str,
    dry_run: bool,
    checkpoint_every: float,
    csv: bool,
    json: bool,
) -> Any:
    wanted = read_scan_file(file)
    if not (numbers := re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", shard)):
        raise InputError(f"--shard takes I/N, as in 2/8 for the second of eight; got {shard!r}.")
    if out is None and not dry_run:
        raise InputError("Give a folder for the results with --out, or look first with --dry-run.")
    inputs.cache_compilations()
    from cljax.methods.scan import ScanJob

    source, key = inputs.find_model(wanted.model, file.parent), wanted.options.pop("key")
    job = ScanJob(
        source, wanted.params, wanted.over, key, wanted.options, (int(numbers[1]), int(numbers[2]))
    )
    if dry_run:
        _print_forecast(job, out)
        return None
    try:
        with tables.progress_bar("scanning") as progress:
            done = job.run(out, checkpoint_every, progress)
    except OutputError as error:
        if error.result is not None:
            _print(error.result, csv, json)
        raise
    _print(done, csv, json)
    ours = set(map(format_params, job.points))
    if failed := [params for params, _ in done.failed if format_params(params) in ours]:
        raise NumericalError(
            f"{len(failed)} of {len(job.points)} points have no answer; the rest are saved."
        )
    return done


def _print_forecast(job: Any, out: Path | None) -> None:
    rows, total = [], 0.0
    for params, settings, seconds in job.forecast(out):
        total += seconds
        if isinstance(settings, str):
            rows.append([format_params(params), "", "", "", "", f"no answer: {settings}"])
        else:
            numbers = (settings.walkers, settings.dt, settings.t_therm, settings.t_measure)
            rows.append([format_params(params), *(f"{n:.10g}" for n in numbers), f"{seconds:.2g}"])
    tables.print_table(["point", "walkers", "dt", "t_therm", "t_measure", "seconds"], rows)
    tables.say(
        f"{len(rows)} of {len(job.points)} points to run: about {total:,.0f} s, and "
        f"{job.peak_bytes / 1e6:,.0f} MB of memory beside JAX's own."
    )


def show(source: Path, plot: Path | None, overwrite: bool, csv: bool, json: bool) -> Any:
    _check_picture(plot, overwrite)
    found = cljax.load(source)
    _print(found, csv, json)
    if plot is not None:
        plots = cljax.plots
        if isinstance(found, Scan):
            _save_picture(plots.overview(found), plot)
        else:
            parts = [
                lambda ax, part=part: plots.result(found, part=part, ax=ax) for part in ("re", "im")
            ]
            _save_picture(plots.panels(parts), plot)
    return found


def has_passed(command: str, found: Any) -> bool:
    """For `--strict`. What a shard has not got to does not count against it."""
    if command == "show" and isinstance(found, Scan) and len(found) < len(found.grid):
        return False
    return found is None or found.verdict == PASSED


def report(source: Path, out: Path | None, overwrite: bool) -> None:
    found = cljax.load(source)
    out = out or (source / "report.html" if source.is_dir() else source.with_suffix(".html"))
    cljax.write_report(found, out, overwrite=overwrite)
    tell(f"Wrote {out}")


def models() -> None:
    from cljax.theory.tracing import parameter_names

    for name in cljax.models.__all__:
        factory = getattr(cljax.models, name)
        sizes = [f"{k}={size.default}" for k, size in inspect.signature(factory).parameters.items()]
        model = factory()
        tables.say(f"{name}: {factory.__doc__.splitlines()[0]}")
        tables.say(f"  parameters:  {', '.join([*parameter_names(model), *sizes])}")
        tables.say(f"  observables: {', '.join(model.observables)}")


def _print(found: Result | Scan, csv: bool, json: bool, model: Any = None) -> None:
    if csv or json:
        sys.stdout.write(found.to_csv() if csv else found.to_json() + "\n")
        for line in (
            [tables.describe(found)] if isinstance(found, Result) else tables.scan_status(found)
        ):
            tell(line)
    elif isinstance(found, Scan):
        tables.print_scan(found)
    else:
        tables.print_result(found, {} if model is None else _exact(model, found))


def _exact(model: Any, result: Result) -> dict[str, Any]:
    try:
        return cljax.exact(model, result.params, list(result))
    except NumericalError as error:
        warnings.warn(f"No exact values. {error}", stacklevel=1)
    except CljaxError:
        pass  # most models of many variables have none
    return {}


def _check_picture(
    path: Path | None, overwrite: bool, formats: Sequence[str] = (".png", ".pdf", ".svg")
) -> None:
    if path is None:
        return
    if path.suffix.lower() not in formats:
        raise InputError(f"--plot takes a file that ends in {', '.join(formats)}; got {path}.")
    if path.exists() and not overwrite:
        raise OutputError(f"{path} exists already. Choose another name, or add --overwrite.")
    check_writable(path.parent)


def _save_picture(figure: Any, path: Path) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format=path.suffix.lower()[1:], dpi=150)
    write_atomically(path, picture.getvalue(), overwrite=True)
