"""A list of entries, one per parameter point, as one netCDF-4 file.

Each array becomes a variable with `point` as its first dimension, padded with zeros where points
differ in size. Complex arrays get a last dimension, `part`. An entry's other facts are JSON.
"""

import json
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cljax.errors import InputError
from cljax.settings import check_memory
from cljax.storage.files import write_atomically

FORMAT_VERSION = 1

Describe = Callable[[str], tuple[tuple[str, ...], str]]


class Entry(NamedTuple):
    facts: dict[str, Any]
    arrays: Mapping[str, np.ndarray]


def write(
    path: Path,
    kind: str,
    entries: Sequence[Entry],
    describe: Describe,
    *,
    overwrite: bool,
    labels: Mapping[str, Any] | None = None,
    header: Any = None,
) -> None:
    """`describe` gives an array's dimensions and meaning; `labels` are extras for other readers."""
    import xarray

    variables: dict[str, Any] = {}
    sizes: dict[str, int] = {}
    for entry in entries:
        for name, array in entry.arrays.items():
            for dimension, size in zip(describe(name)[0], array.shape, strict=True):
                sizes[dimension] = max(size, sizes.get(dimension, 0))
    for name in dict.fromkeys(name for entry in entries for name in entry.arrays):
        dimensions, meaning = describe(name)
        arrays = {i: entry.arrays[name] for i, entry in enumerate(entries) if name in entry.arrays}
        dtype = np.result_type(*{array.dtype for array in arrays.values()})
        stacked = np.zeros((len(entries), *(sizes[d] for d in dimensions)), dtype)
        for index, array in arrays.items():
            stacked[_corner(index, array.shape)] = array
        if dtype.kind == "c":
            stacked, dimensions = stacked[..., None].view(stacked.real.dtype), (*dimensions, "part")
        variables[name] = (("point", *dimensions), stacked, {"long_name": meaning})
    encoding = {name: {"fletcher32": True, "_FillValue": None} for name in variables}
    facts = [
        json.dumps(e.facts | {"arrays": {k: (a.dtype.name, a.shape) for k, a in e.arrays.items()}})
        for e in entries
    ]
    dataset = xarray.Dataset(
        {**(labels or {}), **variables, "facts": ("point", np.array(facts, object))},
        coords={"part": ["re", "im"]},
        attrs={"cljax_format": FORMAT_VERSION, "cljax_kind": kind, "header": json.dumps(header)},
    )
    write_atomically(
        path, dataset.to_netcdf(engine="h5netcdf", encoding=encoding), overwrite=overwrite
    )


def read(
    path: Path, kinds: Collection[str], only: Collection[str] | None = None
) -> tuple[list[Entry], Any]:
    """The entries, with all arrays or `only` some, and the header."""
    import h5netcdf

    if not path.is_file():
        raise InputError(f"{path} does not exist, or is not a file.")
    try:
        with path.open("rb") as raw, h5netcdf.File(raw, decode_vlen_strings=True) as file:
            check_format(path, file.attrs["cljax_format"])
            if (kind := file.attrs["cljax_kind"]) not in kinds:
                raise InputError(f"{path} holds a {kind}, not a {' or '.join(kinds)}.")
            facts = [json.loads(text) for text in file["facts"][...]]
            names = {name for f in facts for name in f["arrays"] if only is None or name in only}
            size = sum(math.prod(file[name].shape) * file[name].dtype.itemsize for name in names)
            check_memory(f"Reading {path}", 2 * size, "Open it on a larger one, or with xarray.")
            stacked = {name: file[name][...] for name in names}
            return [_entry(f, i, stacked) for i, f in enumerate(facts)], json.loads(
                file.attrs["header"]
            )
    except InputError:
        raise
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{path} is not a whole cljax file: it is empty, cut short, damaged, unreadable or "
            "something else. Restore it, or move it away and run again."
        ) from error


def check_format(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this cljax reads up to {FORMAT_VERSION}. "
            "Upgrade cljax."
        )


def _corner(point: int, shape: Sequence[int]) -> Any:
    """Where one point's array lies in a padded variable."""
    return (point, *map(slice, shape))


def _entry(facts: dict[str, Any], index: int, stacked: Mapping[str, np.ndarray]) -> Entry:
    arrays = {}
    for name, (dtype, shape) in facts.pop("arrays").items():
        if name in stacked:
            array = np.array(stacked[name][_corner(index, shape)], order="C")
            is_complex = np.dtype(dtype).kind == "c"
            arrays[name] = array.view(dtype)[..., 0] if is_complex else array.astype(dtype)
    return Entry(facts, arrays)
