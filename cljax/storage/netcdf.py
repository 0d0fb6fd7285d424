"""A list of entries, one per parameter point, as one netCDF-4 file.

Each array becomes a variable with `point` as its first dimension, padded with zeros where points
differ in size. Complex arrays get a last dimension, `part`. An entry's other facts are JSON.
"""

import functools
import json
import math
import zlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cljax.errors import InputError
from cljax.records.migrations import migrated
from cljax.records.schema import FORMAT_VERSION, Entry, Facts
from cljax.storage import blobs
from cljax.storage.files import reading, write_atomically
from cljax.storage.heaps import check_heaps
from cljax.system.memory import check_memory


class Damaged(InputError):
    """A file that is not whole."""


class Content(NamedTuple):
    entries: Sequence[Entry]
    header: Facts | None = None


def write(
    path: Path,
    kind: str,
    content: Content,
    *,
    overwrite: bool,
    labels: Mapping[str, Any] | None = None,
) -> None:
    """`labels` are extra variables for other readers, in xarray's form."""
    import xarray

    variables = _variables(content.entries)
    facts = [json.dumps(entry.facts | _layout(entry)) for entry in content.entries]
    header = json.dumps(content.header)
    dataset = xarray.Dataset(
        {**(labels or {}), **variables, "facts": ("point", np.array(facts, object))},
        coords={"part": ["re", "im"]},
        attrs={
            "cljax_format": FORMAT_VERSION,
            "cljax_kind": kind,
            "header": header,
            "crc32": _checksum(facts, header),
        },
    )
    encoding = {name: {"fletcher32": True, "_FillValue": None} for name in variables}
    has_blobs = any(entry.blobs for entry in content.entries)
    amend = functools.partial(blobs.append, content.entries) if has_blobs else None
    # Released at once: left in an error's traceback, it crashes the collector of Python 3.12.1.
    with dataset.to_netcdf(engine="h5netcdf", encoding=encoding) as image:
        write_atomically(path, image, overwrite=overwrite, amend=amend)


def _layout(entry: Entry) -> Facts:
    arrays = {name: (array.dtype.name, array.shape) for name, array in entry.arrays.items()}
    return {"arrays": arrays, "blobs": blobs.layout(entry)}


def read(path: Path, kind: str, only: Collection[str] | None = None) -> Content:
    """The entries in today's format, with all arrays or `only` some."""
    import h5netcdf

    with reading(path), path.open("rb") as raw:
        try:
            check_heaps(raw)
            with h5netcdf.File(raw, decode_vlen_strings=True) as file:
                return _content(path, file, kind, only, blobs.Reader(path, raw))
        except InputError:
            raise
        except Exception as error:  # damage takes any form on its way through HDF5
            raise Damaged(
                f"{path} is not a whole cljax file: it is empty, cut short, damaged or something "
                "else. Restore it, or move it away and run again."
            ) from error


def check_format(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this cljax reads up to {FORMAT_VERSION}. "
            "Upgrade cljax."
        )


def _variables(entries: Sequence[Entry]) -> dict[str, Any]:
    declared = {name: e.variables[name] for e in entries for name in e.arrays}
    sizes: dict[str, int] = {}
    for entry in entries:
        for name, array in entry.arrays.items():
            for dimension, size in zip(declared[name].dimensions, array.shape, strict=True):
                sizes[dimension] = max(size, sizes.get(dimension, 0))
    variables = {}
    for name, (dimensions, meaning) in declared.items():
        arrays = {i: entry.arrays[name] for i, entry in enumerate(entries) if name in entry.arrays}
        dtype = np.result_type(*{array.dtype for array in arrays.values()})
        stacked = np.zeros((len(entries), *(sizes[d] for d in dimensions)), dtype)
        for index, array in arrays.items():
            stacked[_corner(index, array.shape)] = array
        if dtype.kind == "c":
            stacked, dimensions = stacked[..., None].view(stacked.real.dtype), (*dimensions, "part")
        variables[name] = (("point", *dimensions), stacked, {"long_name": meaning})
    return variables


def _content(
    path: Path, file: Any, kind: str, only: Collection[str] | None, reader: blobs.Reader
) -> Content:
    check_format(path, version := file.attrs["cljax_format"])
    if (found := file.attrs["cljax_kind"]) != kind:
        raise InputError(f"{path} holds a {found}, not a {kind}.")
    texts, header = file["facts"][...], file.attrs["header"]
    if version > 1 and file.attrs["crc32"] != _checksum(texts, header):
        raise ValueError("the facts do not match their checksum")
    facts = list(map(json.loads, texts))
    variables = {k: file[k] for f in facts for k in f["arrays"] if only is None or k in only}
    size = sum(math.prod(each.shape) * each.dtype.itemsize for each in variables.values())
    check_memory(f"Reading {path}", 2 * size, "Open it on a larger one, or with xarray.")
    stacked = {name: variable[...] for name, variable in variables.items()}
    entries = [migrated(_entry(f, n, stacked, reader), version) for n, f in enumerate(facts)]
    return Content(entries, json.loads(header))


def _checksum(facts: Sequence[str], header: str) -> int:
    """HDF5 guards arrays of numbers, and not text."""
    return zlib.crc32("".join([*facts, header]).encode())


def _corner(point: int, shape: Sequence[int]) -> tuple[int | slice, ...]:
    """Where one point's array lies in a padded variable."""
    return (point, *map(slice, shape))


def _entry(
    facts: Facts, index: int, stacked: Mapping[str, np.ndarray], reader: blobs.Reader
) -> Entry:
    arrays = {}
    for name, (dtype, shape) in facts.pop("arrays").items():
        if name in stacked:
            array = np.array(stacked[name][_corner(index, shape)], order="C")
            if np.dtype(dtype).kind == "c":
                array = array.astype(np.finfo(dtype).dtype).view(dtype)[..., 0]
            arrays[name] = array.astype(dtype, copy=False)
    return Entry(facts, arrays, {}, reader.blobs(index, facts.pop("blobs", {})))
