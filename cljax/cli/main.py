"""The commands and their options. What they do is in `commands`, which loads only when needed."""

import contextlib
import gc
import os
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

import cljax
from cljax.cli import start
from cljax.cli.streams import page, tell, tell_the_log
from cljax.common.defaults import CHECKPOINT_SECONDS
from cljax.errors import InputError, NumericalError, OutputError

EXIT_CODES = {InputError: 2, NumericalError: 3, OutputError: 5}
EXIT_NOT_PASSED = 4

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _option(help: str, metavar: str = "NUMBER") -> Any:
    return typer.Option(help=help, metavar=metavar, show_default=False, readable=False)


ModelName = Annotated[str, typer.Argument(help="A built-in model, or FILE.py:NAME.")]
Assignments = Annotated[
    list[str] | None, typer.Argument(metavar="[NAME=VALUE]...", help="Parameters and sizes.")
]
Source = Annotated[
    Path, typer.Argument(help="A result file, or a scan's file or folder.", readable=False)
]
Seed = Annotated[str | None, _option("The random seed. Default: 0.")]
Walkers = Annotated[str | None, _option("Independent walkers, as in 1e6.")]
Therm = Annotated[str | None, _option("Langevin time to discard. Default: from the action.")]
Measure = Annotated[str | None, _option("Langevin time to average over. Default: from the action.")]
Observables = Annotated[str | None, _option("Measure only these.", "A,B")]
Integrator = Annotated[str | None, _option("leimkuhler_matthews, euler or implicit.", "NAME")]
StepControl = Annotated[
    bool | None,
    typer.Option(
        "--step-control/--fixed-step",
        help="Shrink steps at large drifts. On for leimkuhler_matthews.",
    ),
]
Precision = Annotated[str | None, _option("complex128 (default) or complex64.", "NAME")]
Device = Annotated[str | None, _option("auto (default), cpu or gpu.", "NAME")]
Start = Annotated[str | None, _option("hot, cold, or a number for every component.", "WHERE")]
Kernel = Annotated[str | None, _option("A constant kernel factor H, or auto to fit a matrix.")]
Step = Annotated[str | None, _option("The step. Default: from the action.")]
ImaginaryNoise = Annotated[str | None, _option("N_I, the noise in Im z. Default: 0.")]
Cooling = Annotated[bool, typer.Option(help="Gauge-cool SU(N) links.")]
Stabilisation = Annotated[str | None, _option("α of dynamic stabilisation. Default: 0.")]
Piece = Annotated[str | None, _option("The most walkers on a device at once.")]
Snapshots = Annotated[str | None, _option("Keep every walker at this many even times.")]
Out = Annotated[Path | None, _option("Save here; the same command then resumes.", "FILE")]
Csv = Annotated[bool, typer.Option("--csv", help="Write CSV to standard output.")]
Json = Annotated[bool, typer.Option("--json", help="Write JSON to standard output.")]
Strict = Annotated[bool, typer.Option("--strict", help="Exit with 4 unless everything passed.")]
Plot = Annotated[Path | None, _option("Draw a picture: .png, .pdf or .svg.", "FILE")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]
Every = Annotated[float, typer.Option(help="Seconds between checkpoints.", metavar="SECONDS")]


def _call(command: str, arguments: dict[str, Any]) -> None:
    is_strict = arguments.pop("strict", False)
    if arguments.get("csv") and arguments.get("json"):
        raise InputError("--csv and --json both take standard output. Choose one.")
    from cljax.cli import commands

    tell_the_log()
    paths = {k: Path(os.path.expanduser(v)) for k, v in arguments.items() if isinstance(v, Path)}
    try:
        found = getattr(commands, command)(**arguments | paths)
    except KeyboardInterrupt:
        start.stop()
    if is_strict and not commands.has_passed(command, found):
        raise typer.Exit(EXIT_NOT_PASSED)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"cljax {cljax.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Complex Langevin dynamics, with a verdict on every number."""


@app.command()
def solve(
    model: ModelName,
    assignments: Assignments = None,
    seed: Seed = None,
    error: Annotated[str | None, _option("Go on until every standard error is this small.")] = None,
    budget: Annotated[str | None, _option("The most walker-steps to spend on that.")] = None,
    observables: Observables = None,
    method: Annotated[
        str | None, _option("auto (default), or contour to force one.", "NAME")
    ] = None,
    walkers: Walkers = None,
    dt: Step = None,
    t_therm: Therm = None,
    t_measure: Measure = None,
    integrator: Integrator = None,
    step_control: StepControl = None,
    imaginary_noise: ImaginaryNoise = None,
    start: Start = None,
    kernel: Kernel = None,
    cooling: Cooling = True,
    stabilisation: Stabilisation = None,
    precision: Precision = None,
    device: Device = None,
    piece: Piece = None,
    snapshots: Snapshots = None,
    out: Out = None,
    checkpoint_every: Every = CHECKPOINT_SECONDS,
    csv: Csv = False,
    json: Json = False,
    strict: Strict = False,
) -> None:
    """Find each observable by a method that can vouch for it."""
    _call("solve", dict(locals()))


@app.command()
def run(
    model: ModelName,
    assignments: Assignments = None,
    seed: Seed = None,
    walkers: Walkers = None,
    dt: Step = None,
    t_therm: Therm = None,
    t_measure: Measure = None,
    observables: Observables = None,
    method: Annotated[str | None, _option("langevin (default) or reweight.", "NAME")] = None,
    integrator: Integrator = None,
    step_control: StepControl = None,
    imaginary_noise: ImaginaryNoise = None,
    start: Start = None,
    kernel: Kernel = None,
    cooling: Cooling = True,
    stabilisation: Stabilisation = None,
    checks: Annotated[bool, typer.Option(help="Without the checks, nothing passes.")] = True,
    second_boundary_term: Annotated[
        bool, typer.Option("--second-boundary-term", help="Also correct by B1²/B2.")
    ] = False,
    precision: Precision = None,
    device: Device = None,
    piece: Piece = None,
    snapshots: Snapshots = None,
    out: Out = None,
    checkpoint_every: Every = CHECKPOINT_SECONDS,
    csv: Csv = False,
    json: Json = False,
    strict: Strict = False,
) -> None:
    """Simulate a model at one parameter point, by one plain method."""
    _call("run", dict(locals()))


@app.command()
def extrapolate(
    model: ModelName,
    assignments: Assignments = None,
    dts: Annotated[
        str | None, _option("The steps. Default: 1 to 4 times the automatic one.", "A,B,C")
    ] = None,
    seed: Seed = None,
    walkers: Walkers = None,
    t_therm: Therm = None,
    t_measure: Measure = None,
    observables: Observables = None,
    integrator: Integrator = None,
    step_control: StepControl = None,
    start: Start = None,
    kernel: Kernel = None,
    precision: Precision = None,
    device: Device = None,
    plot: Plot = None,
    overwrite: Overwrite = False,
    csv: Csv = False,
    strict: Strict = False,
) -> None:
    """Run at several step sizes, and fit the limit dt → 0."""
    _call("extrapolate", dict(locals()))


@app.command()
def scan(
    file: Annotated[Path, typer.Argument(help="The scan file, in TOML.")],
    out: Annotated[
        Path | None, _option("The scan's folder; the same command resumes.", "DIR")
    ] = None,
    shard: Annotated[str, _option("Run the I-th of N parts, with I from 1.", "I/N")] = "1/1",
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the points and their cost.")
    ] = False,
    checkpoint_every: Every = CHECKPOINT_SECONDS,
    csv: Csv = False,
    json: Json = False,
    strict: Strict = False,
) -> None:
    """Simulate a model over a grid of parameters."""
    _call("scan", dict(locals()))


@app.command()
def show(
    source: Source,
    plot: Plot = None,
    overwrite: Overwrite = False,
    csv: Csv = False,
    json: Json = False,
    strict: Strict = False,
) -> None:
    """Print what is done and what is missing. Takes no GPU."""
    _call("show", dict(locals()))


@app.command()
def merge(
    sources: Annotated[
        list[Path], typer.Argument(help="Results, or scans, with different seeds.", readable=False)
    ],
    out: Annotated[Path | None, _option("Save the whole here, as one file.", "FILE")] = None,
    overwrite: Overwrite = False,
    csv: Csv = False,
    json: Json = False,
    strict: Strict = False,
) -> None:
    """Join runs or scans, each by its weight. Takes no GPU."""
    _call("merge", dict(locals()))


@app.command()
def report(
    source: Source,
    out: Annotated[Path | None, _option("Default: beside the source.", "FILE")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write one HTML page with the estimates and every check."""
    _call("report", dict(locals()))


@app.command()
def models() -> None:
    """List the built-in models."""
    _call("models", {})


def main() -> None:
    gc.set_threshold(100_000)  # imports and tracing make many objects, and little garbage
    warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
    try:
        with page() if {"--help", "--version"} & {*sys.argv} else contextlib.nullcontext():
            app(prog_name="cljax")
    except (InputError, NumericalError, OutputError) as error:
        tell(f"error: {error}")
        sys.exit(next(code for kind, code in EXIT_CODES.items() if isinstance(error, kind)))
