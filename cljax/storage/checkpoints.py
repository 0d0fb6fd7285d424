"""Checkpoint files, and the files in which hosts hand their walkers to the one that writes."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cljax.records import schema
from cljax.records.checkpoint import Checkpoint, Pieces
from cljax.storage import netcdf
from cljax.storage.claims import short_hash
from cljax.storage.files import writing

_LONGEST_NAME = 255  # bytes


def checkpoint_beside(out: Path, suffix: str = "checkpoint") -> Path:
    name = f"{out.name}.{suffix}"
    if len(os.fsencode(name)) > _LONGEST_NAME:
        name = f"{out.name[:48]}-{short_hash(out.name)}.{suffix}"
    return out.parent / name


def write_checkpoints(path: Path, checkpoints: Sequence[Checkpoint]) -> None:
    content = netcdf.Content([schema.from_checkpoint(checkpoint) for checkpoint in checkpoints])
    netcdf.write(path, "checkpoint", content, overwrite=True)


def read_checkpoints(path: Path) -> list[Checkpoint]:
    return [schema.to_checkpoint(entry) for entry in netcdf.read(path, "checkpoint").entries]


def write_pieces(path: Path, ensembles: Sequence[Pieces]) -> None:
    arrays = {
        f"{ensemble} {first} {number}": array
        for ensemble, pieces in enumerate(ensembles)
        for first, block in pieces.items()
        for number, array in enumerate(block)
    }
    with writing(path), path.open("xb") as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def read_pieces(path: Path, count: int) -> list[Pieces]:
    ensembles: list[Pieces] = [{} for _ in range(count)]
    with writing(path), np.load(path) as arrays:
        for name, array in arrays.items():
            ensemble, first, _ = map(int, name.split())
            ensembles[ensemble].setdefault(first, []).append(array)
    return ensembles
