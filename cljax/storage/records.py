"""Result files: records, beside their estimates for readers without cljax."""

import dataclasses
import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cljax.analysis.estimate import Estimate, element_labels
from cljax.records.record import ARRAYS, Record
from cljax.settings import Params, Settings, checked_params
from cljax.storage import netcdf
from cljax.text import format_params, printable


def params_to_json(params: Params) -> dict[str, Any]:
    return {
        k: {"re": np.real(v).tolist(), "im": np.imag(v).tolist()}
        if isinstance(v, np.ndarray)
        else {"re": v.real, "im": v.imag}
        for k, v in params.items()
    }


def params_from_json(stored: Mapping[str, Any]) -> dict[str, Any]:
    return checked_params(
        {k: np.array(v["re"]) + 1j * np.array(v["im"]) for k, v in stored.items()}
    )


def point_id(params: Params) -> str:
    """Equal for equal values, in whatever order the parameters come."""
    return json.dumps(params_to_json(params), sort_keys=True)


def to_entry(record: Record) -> netcdf.Entry:
    facts = {name: value for name, value in vars(record).items() if name != "arrays"}
    facts |= {
        "params": params_to_json(record.params),
        "settings": dataclasses.asdict(record.settings),
    }
    return netcdf.Entry(facts, record.arrays)


def from_entry(entry: netcdf.Entry) -> Record:
    facts = {f.name: entry.facts[f.name] for f in dataclasses.fields(Record) if f.name != "arrays"}
    facts |= {
        "params": params_from_json(facts["params"]),
        "settings": Settings(**facts["settings"]),
        "shapes": {name: tuple(shape) for name, shape in facts["shapes"].items()},
    }
    return Record(**facts, arrays={k: array for k, array in entry.arrays.items() if k in ARRAYS})


def write_records(
    path: Path,
    records: Sequence[Record],
    estimates: Sequence[Mapping[str, Estimate]] = (),
    *,
    overwrite: bool,
    header: Any = None,
) -> None:
    """Without a header the file is one run, or part of a scan's folder; with one, a whole scan."""
    entries = [to_entry(record) for record in records]
    labels = _labels(records) | _summary(estimates)
    netcdf.write(
        path,
        "result",
        entries,
        ARRAYS.__getitem__,
        overwrite=overwrite,
        labels=labels,
        header=header,
    )


def read_records(path: Path, only: Collection[str] | None = None) -> tuple[list[Record], Any]:
    entries, header = netcdf.read(path, ["result"], only)
    return [from_entry(entry) for entry in entries], header


def _labels(records: Sequence[Record]) -> dict[str, Any]:
    shapes = records[0].shapes if records else {}
    columns = [label for name, shape in shapes.items() for label, _ in element_labels(name, shape)]
    labels = {
        "parameters": ("point", [format_params(record.params) for record in records]),
        "lost_walkers": ("point", [record.lost_walkers for record in records]),
    }
    # In a scan over sizes, a column may mean something else from point to point.
    if all(record.shapes == shapes for record in records):
        labels["column"] = ("column", list(map(printable, columns)))
    return labels


def _summary(estimates: Sequence[Mapping[str, Estimate]]) -> dict[str, Any]:
    table = [[e for name in point for _, e in point[name].elements(name)] for point in estimates]
    if len(set(map(len, table))) != 1:
        return {}

    def cells(read: Any) -> np.ndarray:
        return np.array([[read(estimate) for estimate in row] for row in table])

    by_part = ("point", "column", "part")
    return {
        "mean": (by_part, cells(lambda e: (e.mean.real, e.mean.imag))),
        "error": (by_part, cells(lambda e: (e.err_re, e.err_im))),
        "verdict": (by_part[:2], cells(lambda e: e.verdict)),
    }
