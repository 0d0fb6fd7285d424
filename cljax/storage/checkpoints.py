"""Checkpoint files, and the test of whether a stored run is the one being asked for."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cljax.errors import InputError
from cljax.records.record import ARRAYS, Record
from cljax.settings import Params, Settings
from cljax.storage import netcdf
from cljax.storage.records import from_entry, to_entry
from cljax.text import format_number

IDENTITY = ("fingerprint", "start")  # the arrays that `differences` reads


class Checkpoint(NamedTuple):
    """A record without sums, and by role each ensemble's counters and arrays."""

    description: Record
    ensembles: Mapping[str, netcdf.Entry]


def write_checkpoints(path: Path, checkpoints: Sequence[Checkpoint]) -> None:
    entries = []
    for description, ensembles in checkpoints:
        facts, arrays = to_entry(description)
        facts["ensembles"] = {role: entry.facts for role, entry in ensembles.items()}
        states = {f"{role}.{k}": a for role, e in ensembles.items() for k, a in e.arrays.items()}
        entries.append(netcdf.Entry(facts, {**arrays, **states}))
    netcdf.write(path, "checkpoint", entries, _describe, overwrite=True)


def _describe(name: str) -> tuple[tuple[str, ...], str]:
    role, _, array = name.rpartition(".")
    return ARRAYS.get(array, ((f"{array}_component", f"{role}_walker"), "the walkers' state"))


def read_checkpoints(path: Path, only: Collection[str] | None = None) -> list[Checkpoint]:
    def ensemble(entry: netcdf.Entry, role: str) -> netcdf.Entry:
        own = {k.partition(".")[2]: a for k, a in entry.arrays.items() if k.startswith(f"{role}.")}
        return netcdf.Entry(entry.facts["ensembles"][role], own)

    return [
        Checkpoint(
            from_entry(entry), {role: ensemble(entry, role) for role in entry.facts["ensembles"]}
        )
        for entry in netcdf.read(path, ["checkpoint"], only)[0]
    ]


def changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    return [
        f"{name} was {before.get(name, 'absent')} and is {now.get(name, 'absent')}"
        for name in {**before, **now}
        if before.get(name) != now.get(name)
    ]


def changed_params(before: Params, now: Params) -> list[str]:
    return changes(*({k: format_number(v) for k, v in params.items()} for params in (before, now)))


def changed_settings(before: Settings, now: Settings) -> list[str]:
    """Where a run takes place does not matter, and it may grow longer."""
    now = dataclasses.replace(now, device=before.device, piece=before.piece)
    if now.t_measure and before.t_measure and now.t_measure > before.t_measure:
        now = dataclasses.replace(now, t_measure=before.t_measure)
    return changes(
        *({k: "automatic" if v is None else v for k, v in vars(s).items()} for s in (before, now))
    )


def changed_model(before: Record, now: Record) -> list[str]:
    """Differences in what is simulated, judged by values at the fingerprint's points."""
    found = changes(
        *({"observables": list(r.shapes.items()), "period": r.period} for r in (before, now))
    )
    if not np.array_equal(before.arrays.get("start", []), now.arrays.get("start", [])):
        found.append("the start differs")
    if found:
        return found
    old, new = before.arrays["fingerprint"], now.arrays["fingerprint"]
    if old.shape != new.shape:
        return ["the shape of z differs"]
    with np.errstate(all="ignore"):
        differs = ~np.isclose(old, new, rtol=1e-10, atol=0) & np.isfinite(old) & np.isfinite(new)
        # A value that happens to cancel at one point is judged by its size at others.
        differs &= np.abs(old - new) > 1e-13 * np.nanmin(np.abs(old[:2]), axis=0, initial=np.inf)
    columns = [f"observable {name!r}" for name in now.shapes for _ in range(now.columns(name).size)]
    for column, name in enumerate(["the action", *columns, "the kernel"]):
        if differs[:, column].any():
            row = differs[:, column].argmax()
            return [
                f"{name} changed: at a trial point it was {old[row, column]:.12g} and is "
                f"{new[row, column]:.12g}"
            ]
    return []


def differences(before: Record, now: Record) -> list[str]:
    found = changed_params(before.params, now.params)
    found += changes({"the seed": before.seed}, {"the seed": now.seed})
    return found or changed_model(before, now) or changed_settings(before.settings, now.settings)


def refuse_if_different(path: Path, found: Sequence[str]) -> None:
    if found:
        raise InputError(
            f"{path} belongs to a different run: {'; '.join(found)}. Undo the change, or write "
            "to a new place. Only t_measure may grow."
        )
