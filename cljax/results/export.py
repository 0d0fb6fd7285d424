"""Estimates as CSV, JSON, xarray and pyerrors objects."""

import csv
import io
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from cljax.analysis.estimate import Estimate
from cljax.records.record import Record
from cljax.settings import Params
from cljax.storage.records import to_entry
from cljax.text import format_number, spreadsheet_safe

Point = tuple[Record, Mapping[str, Estimate]]

_PARTS = ("re", "im", "err_re", "err_im")
_COLUMNS = ["observable", *_PARTS, "verdict", *(f"projected_{part}" for part in _PARTS)]
_COLUMNS += ["lost_walkers", "dt", "reasons"]


def _numbers(estimate: Estimate) -> list[float]:
    parts = (estimate.mean.real, estimate.mean.imag, estimate.err_re, estimate.err_im)
    return [float(part) for part in parts]


def _elements(estimates: Mapping[str, Estimate]) -> Iterator[tuple[str, Estimate]]:
    for name, estimate in estimates.items():
        yield from estimate.elements(name)


def to_csv(names: Iterable[str], points: Iterable[Point]) -> str:
    """A column for each parameter in `names`, and a row for each point and observable."""
    names, text = list(names), io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*map(spreadsheet_safe, names), *_COLUMNS])
    for record, estimates in points:
        values = [format_number(record.params[name]) for name in names]
        for label, estimate in _elements(estimates):
            projected = [""] * 4 if estimate.projected is None else _numbers(estimate.projected)
            row = [spreadsheet_safe(label), *_numbers(estimate), estimate.verdict, *projected]
            writer.writerow(
                [*values, *row, record.lost_walkers, record.dt, " ".join(estimate.reasons)]
            )
    return text.getvalue()


def to_json(points: Iterable[Point]) -> str:
    """A list with one object per point. Numbers that are not finite become null."""

    def described(estimate: Estimate) -> dict[str, Any]:
        numbers = [number if math.isfinite(number) else None for number in _numbers(estimate)]
        return dict(zip(_PARTS, numbers, strict=True)) | {
            "verdict": estimate.verdict,
            "reasons": estimate.reasons,
            "projected": None if estimate.projected is None else described(estimate.projected),
        }

    objects = [
        to_entry(record).facts | {"observables": {k: described(e) for k, e in _elements(estimates)}}
        for record, estimates in points
    ]
    return json.dumps(objects, indent=1)


def to_pyerrors(ensemble: str, estimates: Mapping[str, Estimate]) -> dict[str, Any]:
    """A `pyerrors.CObs` for each element, on one ensemble whose configurations are the batches."""
    import pyerrors

    def converted(estimate: Estimate) -> Any:
        values = np.append(estimate.mean, estimate.samples)
        parts = [pyerrors.import_jackknife(part, ensemble) for part in (values.real, values.imag)]
        for part in parts:
            part.gamma_method(S=0)  # batches are independent
        return pyerrors.CObs(*parts)

    return {label: converted(estimate) for label, estimate in _elements(estimates)}


def to_xarray(fixed: Params, over: Mapping[str, list[Any]], points: Iterable[Point | None]) -> Any:
    """A dataset with a dimension per scanned parameter. Points come in C order; None is absent."""
    import xarray

    shape, absent = (
        tuple(map(len, over.values())),
        Estimate(complex(np.nan, np.nan), np.nan, np.nan),
    )
    rows, lost = [], []
    for point in points:
        elements = () if point is None else _elements(point[1])
        rows.append(
            {k: (*_fields(e), e.verdict, *_fields(e.projected or absent)) for k, e in elements}
        )
        lost.append(np.nan if point is None else point[0].lost_walkers)
    labels = list(dict.fromkeys(label for row in rows for label in row))
    blank = (*_fields(absent), "missing", *_fields(absent))
    names = (
        "mean",
        "err_re",
        "err_im",
        "verdict",
        "projected",
        "projected_err_re",
        "projected_err_im",
    )
    variables: dict[str, Any] = {
        name: (
            (*over, "observable"),
            np.reshape(
                [[row.get(k, blank)[i] for k in labels] for row in rows], (*shape, len(labels))
            ),
        )
        for i, name in enumerate(names)
    }
    variables["lost_walkers"] = (tuple(over), np.reshape(lost, shape))
    scalars = {name: value for name, value in fixed.items() if not np.ndim(value)}
    return xarray.Dataset(variables, coords={**scalars, **over, "observable": labels})


def _fields(estimate: Estimate) -> tuple[complex, float, float]:
    return estimate.mean, estimate.err_re, estimate.err_im
