"""Estimates as CSV, JSON, xarray and pyerrors objects."""

import csv
import io
import json
import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cljax.analysis.estimate import Estimate
from cljax.common.inputs import Params
from cljax.common.text import format_number, spreadsheet_safe
from cljax.records.grid import Grid
from cljax.records.schema import Facts, params_to_json

if TYPE_CHECKING:
    import xarray

NO_ANSWER, MISSING = "no answer", "missing"

_PARTS = ("re", "im", "err_re", "err_im")
_ABSENT = Estimate(complex(np.nan, np.nan), np.nan, np.nan)


class Listing(NamedTuple):
    """What is exported of one parameter point.

    Attributes:
        failure: Why the point has no answer. One with neither that nor estimates has not run.
        facts: Settings, versions and so on, for JSON.
    """

    params: Params
    estimates: Mapping[str, Estimate] = {}
    lost_walkers: float = math.nan
    dt: float = math.nan
    average_phase: Estimate | None = None
    failure: str | None = None
    facts: Mapping[str, object] = {}

    def elements(self) -> Iterator[tuple[str, Estimate]]:
        for name, estimate in self.estimates.items():
            yield from estimate.elements(name)


def _columns(prefix: str) -> list[str]:
    return [f"{prefix}_{part}" for part in _PARTS]


_COLUMNS = ["observable", *_PARTS, "verdict", *_columns("projected")]
_COLUMNS += ["lost_walkers", "dt", "reasons", *_columns("corrected"), *_columns("average_phase")]
_COLUMNS += [*_columns("bias"), "method", *_columns("langevin"), "langevin_verdict"]


def _numbers(estimate: Estimate) -> list[float]:
    parts = (estimate.mean.real, estimate.mean.imag, estimate.err_re, estimate.err_im)
    return [float(part) for part in parts]


def _langevin_verdict(estimate: Estimate) -> str:
    return "" if estimate.langevin is None else estimate.langevin.verdict


def _unambiguous(names: Collection[str], taken: Collection[str]) -> dict[str, str]:
    """A label for each parameter. One whose name is `taken` becomes param_<name>."""
    labels: dict[str, str] = {}
    for name in names:
        label = name
        while label in taken or label in labels.values() or (label != name and label in names):
            label = f"param_{label}"
        labels[name] = label
    return labels


def to_csv(names: Collection[str], listings: Iterable[Listing]) -> str:
    """A column for each parameter in `names`, and a row for each point and observable."""

    def cells(estimate: Estimate | None) -> list[float] | list[str]:
        return [""] * len(_PARTS) if estimate is None else _numbers(estimate)

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*map(spreadsheet_safe, _unambiguous(names, _COLUMNS).values()), *_COLUMNS])
    for point in listings:
        values = [format_number(point.params[name]) for name in names]
        if point.failure is not None:
            known = dict.fromkeys(_PARTS, "nan") | {"verdict": NO_ANSWER}
            known["reasons"] = spreadsheet_safe(point.failure)
            writer.writerow([*values, *(known.get(column, "") for column in _COLUMNS)])
        for label, estimate in point.elements():
            row = [spreadsheet_safe(label), *cells(estimate), estimate.verdict]
            row += [*cells(estimate.projected), point.lost_walkers, point.dt]
            row += [" ".join(estimate.reasons), *cells(estimate.corrected)]
            row += [*cells(point.average_phase), *cells(estimate.bias), estimate.method]
            writer.writerow([*values, *row, *cells(estimate.langevin), _langevin_verdict(estimate)])
    return text.getvalue()


def to_json(listings: Iterable[Listing]) -> str:
    """A list with one object per point. Numbers that are not finite become null."""

    def described(estimate: Estimate | None) -> Facts | None:
        if estimate is None:
            return None
        numbers = [number if math.isfinite(number) else None for number in _numbers(estimate)]
        return dict(zip(_PARTS, numbers, strict=True)) | {
            "verdict": estimate.verdict,
            "reasons": estimate.reasons,
            "projected": described(estimate.projected),
            "corrected": described(estimate.corrected),
            "bias": described(estimate.bias),
            "method": estimate.method,
            "langevin": described(estimate.langevin),
        }

    objects = [
        {
            **point.facts,
            "params": params_to_json(point.params),
            "observables": {label: described(estimate) for label, estimate in point.elements()},
            "average_phase": described(point.average_phase),
            "failure": point.failure,
        }
        for point in listings
    ]
    return json.dumps(objects, indent=1)


def to_pyerrors(ensemble: str, listing: Listing) -> dict[str, Any]:
    """A `pyerrors.CObs` for each element, on one ensemble whose configurations are the batches."""
    import pyerrors

    def converted(estimate: Estimate) -> Any:
        values = np.append(estimate.mean, estimate.samples)
        parts = [pyerrors.import_jackknife(part, ensemble) for part in (values.real, values.imag)]
        for part in parts:
            part.gamma_method(S=0)  # batches are independent
        return pyerrors.CObs(*parts)

    return {label: converted(estimate) for label, estimate in listing.elements()}


def to_xarray(grid: Grid, listings: Iterable[Listing]) -> "xarray.Dataset":
    """A dataset with a dimension per scanned parameter, from a listing for each point."""
    import xarray

    by_point, by_element, blanks = [], [], []
    for point in listings:
        phase = _fields("average_phase", point.average_phase)
        by_point.append(
            {"lost_walkers": point.lost_walkers, **phase, "failure": point.failure or ""}
        )
        by_element.append({label: _element(e, e.verdict) for label, e in point.elements()})
        blanks.append(_element(_ABSENT, MISSING if point.failure is None else NO_ANSWER))
    labels = list(dict.fromkeys(label for row in by_element for label in row))
    cells = [
        row.get(k, blank) for row, blank in zip(by_element, blanks, strict=True) for k in labels
    ]
    named = _unambiguous(grid.names, [*blanks[0], *by_point[0], "observable"])
    dimensions = [named[name] for name in grid.over]
    variables = {
        name: (
            (*dimensions, "observable"),
            np.reshape([cell[name] for cell in cells], (*grid.shape, len(labels))),
        )
        for name in blanks[0]
    } | {
        name: (tuple(dimensions), np.reshape([row[name] for row in by_point], grid.shape))
        for name in by_point[0]
    }
    scalars = {name: value for name, value in grid.fixed.items() if not np.ndim(value)}
    coordinates = {named[name]: values for name, values in {**scalars, **grid.over}.items()}
    return xarray.Dataset(variables, coords=coordinates | {"observable": labels})


def _element(estimate: Estimate, verdict: str) -> dict[str, complex | str]:
    own = {"mean": estimate.mean, "err_re": estimate.err_re, "err_im": estimate.err_im}
    variants = _fields("projected", estimate.projected) | _fields("corrected", estimate.corrected)
    variants |= _fields("bias", estimate.bias) | _fields("langevin", estimate.langevin)
    labels = {"method": estimate.method or "", "langevin_verdict": _langevin_verdict(estimate)}
    return {**own, "verdict": verdict, **variants, **labels}


def _fields(name: str, estimate: Estimate | None) -> dict[str, complex]:
    found = estimate or _ABSENT
    return {name: found.mean, f"{name}_err_re": found.err_re, f"{name}_err_im": found.err_im}
