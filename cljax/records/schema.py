"""Format 2: records and checkpoints as facts for JSON, and named arrays.

The arrays of the main ensemble go by their field names, and those of another role by
`<role>_<field>`. So a new kind of `Sums`, or an ensemble in a new role, needs no new format.
A dossier is its first attempt, with the others' arrays under `attempt<number>_<name>`.
"""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cljax.common.inputs import Params, checked_params
from cljax.common.settings import Resolved, Settings
from cljax.records.arrays import Arrays, Variable
from cljax.records.checkpoint import Checkpoint, Clock, Standing
from cljax.records.constants import Constants
from cljax.records.contour import Contour
from cljax.records.dossier import Dossier, Setback, Work
from cljax.records.history import History
from cljax.records.kernel import EuclideanValues, FittedKernel
from cljax.records.record import MAIN, Jump, Provenance, Record, Sampling, Setup, Subject, Tally
from cljax.records.snapshots import Blob, Snapshot
from cljax.records.sums import Sums, Totals
from cljax.records.terrain import Annealing, Leeway, Outposts, Outskirts, Residues, Terrain
from cljax.records.traits import Frame, Identity, Traits

FORMAT_VERSION = 2

_OF_TERRAIN = (Annealing, Outposts, Outskirts, Residues, Leeway)
_OF_SETUP = (Traits, Frame, Contour, FittedKernel, EuclideanValues, *_OF_TERRAIN)
# The arrays that `to_subject` and `to_setup` read.
DESCRIPTIVE = frozenset(name for group in (Identity, *_OF_SETUP) for name in group.variables())

Facts = dict[str, Any]
_Group = TypeVar("_Group", bound=Arrays)


class Entry(NamedTuple):
    """One parameter point in a file.

    Attributes:
        variables: They describe `arrays`, and are needed to write.
        blobs: By name, that array of each snapshot.
    """

    facts: Facts
    arrays: Mapping[str, np.ndarray]
    variables: Mapping[str, Variable] = {}
    blobs: Mapping[str, Sequence[Blob]] = {}

    def __or__(self, other: "Entry") -> "Entry":
        return Entry(*({**ours, **theirs} for ours, theirs in zip(self, other, strict=True)))  # type: ignore[dict-item]


def params_to_json(params: Params) -> Facts:
    return {k: {"re": np.real(v).tolist(), "im": np.imag(v).tolist()} for k, v in _arrays(params)}


def params_from_json(stored: Facts) -> Params:
    return checked_params(
        {k: np.array(v["re"]) + 1j * np.array(v["im"]) for k, v in stored.items()}
    )


def point_id(params: Params) -> str:
    """Equal for equal values, in whatever order the parameters come."""
    return json.dumps(params_to_json(params), sort_keys=True)


def _arrays(params: Params) -> list[tuple[str, np.ndarray]]:
    return [(name, np.asarray(value, complex)) for name, value in params.items()]


def _prefix(role: str) -> str:
    return "" if role == MAIN else f"{role}_"


def _entry(group: Arrays | None) -> Entry:
    return Entry({}, {}) if group is None else Entry({}, group.arrays(), group.variables())


def _optional(kind: type[_Group], entry: Entry) -> _Group | None:
    return kind.from_arrays(entry.arrays) if kind.variables().keys() & entry.arrays else None


def _prefixed(entry: Entry, prefix: str) -> Entry:
    """Its arrays alone."""
    return Entry._make([{}, *({prefix + k: v for k, v in part.items()} for part in entry[1:])])


def _under(entry: Entry, prefix: str, facts: Facts) -> Entry:
    def own(part: Mapping[str, Any]) -> dict[str, Any]:
        return {k.removeprefix(prefix): v for k, v in part.items() if k.startswith(prefix)}

    return Entry(facts, own(entry.arrays), {}, own(entry.blobs))


def from_subject(subject: Subject) -> Entry:
    facts = {
        "model": subject.model,
        "params": params_to_json(subject.params),
        "seed": subject.seed,
        "shapes": subject.shapes,
        "period": subject.period,
        "excursion_limit": subject.excursion_limit,
        "versions": subject.versions,
        "scanned": subject.scanned,
        "space": subject.space,
    }
    return Entry(facts, {}) | _entry(subject.identity)


def to_subject(entry: Entry) -> Subject:
    facts = entry.facts
    return Subject(
        model=facts["model"],
        params=params_from_json(facts["params"]),
        seed=facts["seed"],
        shapes={name: tuple(shape) for name, shape in facts["shapes"].items()},
        period=facts["period"],
        excursion_limit=facts["excursion_limit"],
        versions=facts["versions"],
        identity=Identity.from_arrays(entry.arrays),
        scanned=facts["scanned"],
        space=facts["space"],
    )


def from_record(record: Record) -> Entry:
    setup = record.setup
    facts = {
        "settings": dataclasses.asdict(setup.settings),
        "default_t_measure": setup.default_t_measure,
        "kernel": setup.kernel,
        "jump": setup.jump and setup.jump._asdict(),
        "is_confined": setup.is_confined,
        "is_flat": setup.is_flat,
        "predates": setup.predates,
        "constants": dataclasses.asdict(setup.constants),
        "ensembles": {role: _tally_facts(tally) for role, tally in record.ensembles.items()},
        "lost_walkers": record.main.lost,  # for readers without cljax
        "device": record.device,
        "seconds": record.seconds,
        "provenance": record.provenance and record.provenance._asdict(),
    }
    entry = from_subject(record.subject) | Entry(facts, {})
    entry |= _entry(setup.traits) | _entry(setup.frame) | _entry(setup.contour)
    entry |= _from_terrain(setup.terrain) | _entry(setup.fitted_kernel) | _entry(setup.euclidean)
    for role, tally in record.ensembles.items():
        entry |= _prefixed(_from_snapshots(tally.snapshots), _prefix(role))
        for group in (*tally.sums, tally.history):
            entry |= _prefixed(_entry(group), _prefix(role))
    return entry


def _from_snapshots(snapshots: Sequence[Snapshot]) -> Entry:
    names = snapshots[0].arrays if snapshots else ()
    return Entry({}, {}, {}, {name: [each.arrays[name] for each in snapshots] for name in names})


def _from_terrain(terrain: Terrain | None) -> Entry:
    if terrain is None:
        return Entry({"terrain": None}, {})
    names = ("decay", "has_valley", "power", "has_rival")
    facts = {"terrain": {name: getattr(terrain, name) for name in names}}
    entry = Entry(facts, {}) | _entry(terrain.annealing) | _entry(terrain.outskirts)
    return entry | _entry(terrain.residues) | _entry(terrain.leeway) | _entry(terrain.outposts)


def _to_terrain(entry: Entry) -> Terrain | None:
    if (facts := entry.facts["terrain"]) is None:
        return None
    return Terrain(
        **facts,
        annealing=Annealing.from_arrays(entry.arrays),
        outskirts=Outskirts.from_arrays(entry.arrays),
        residues=_optional(Residues, entry),
        leeway=_optional(Leeway, entry),
        outposts=_optional(Outposts, entry),
    )


def _tally_facts(tally: Tally) -> Facts:
    return {
        "sampling": tally.sampling._asdict(),
        "dt": tally.dt,
        "lost": tally.lost,
        "log_norm": tally.log_norm,
        "sums": [type(sums).__name__ for sums in tally.sums],
        "snapshots": [
            {"time": each.time, "first_batch": each.first_batch, "arrays": list(each.arrays)}
            for each in tally.snapshots
        ],
    }


def to_setup(entry: Entry) -> Setup:
    facts = entry.facts
    return Setup(
        settings=Resolved(**facts["settings"]),
        default_t_measure=facts["default_t_measure"],
        kernel=facts["kernel"],
        jump=facts["jump"] and Jump(**facts["jump"]),
        is_confined=facts["is_confined"],
        constants=Constants(**facts["constants"]),
        traits=Traits.from_arrays(entry.arrays),
        frame=Frame.from_arrays(entry.arrays),
        is_flat=facts["is_flat"],
        terrain=_to_terrain(entry),
        contour=_optional(Contour, entry),
        predates=tuple(facts["predates"]),
        fitted_kernel=_optional(FittedKernel, entry),
        euclidean=_optional(EuclideanValues, entry),
    )


def to_record(entry: Entry) -> Record:
    facts = entry.facts
    ensembles = {role: _tally(entry, role) for role in facts["ensembles"]}
    provenance = facts["provenance"] and Provenance(**facts["provenance"])
    subject, setup = to_subject(entry), to_setup(entry)
    return Record(subject, setup, ensembles, facts["device"], facts["seconds"], provenance)


def _tally(entry: Entry, role: str) -> Tally:
    """Sums of a kind that this process has not defined are left in the file."""
    own = _under(entry, _prefix(role), facts := entry.facts["ensembles"][role])
    kinds = [Sums.kinds[kind] for kind in facts["sums"] if kind in Sums.kinds]
    return Tally(
        sampling=Sampling(**facts["sampling"]),
        dt=facts["dt"],
        lost=facts["lost"],
        sums=Totals(kind.from_arrays(own.arrays) for kind in kinds),
        log_norm=facts["log_norm"],
        history=_optional(History, own),
        snapshots=tuple(
            Snapshot(**each | {"arrays": {name: own.blobs[name][n] for name in each["arrays"]}})
            for n, each in enumerate(facts["snapshots"])
        ),
    )


def from_work(work: Work) -> Entry:
    if isinstance(work, Record):
        return from_record(work)
    entry, *later = map(from_record, work.attempts)
    facts = {
        "settings": dataclasses.asdict(work.settings),
        "setbacks": [setback._asdict() for setback in work.setbacks],
        "later_attempts": [each.facts for each in later],
    }
    for number, each in enumerate(later, 2):
        entry |= _prefixed(each, f"attempt{number}_")
    return entry | Entry({"solve": facts}, {})


def to_settings(entry: Entry) -> Settings:
    """Those of a run as it ran, and those of `solve` as they were asked for."""
    facts = entry.facts.get("solve")
    return Settings(**facts["settings"]) if facts else Resolved(**entry.facts["settings"])


def to_work(entry: Entry) -> Work:
    if (facts := entry.facts.get("solve")) is None:
        return to_record(entry)
    later = [
        _under(entry, f"attempt{number}_", each)
        for number, each in enumerate(facts["later_attempts"], 2)
    ]
    setbacks = tuple(Setback(**each) for each in facts["setbacks"])
    return Dossier(to_settings(entry), tuple(map(to_record, [entry, *later])), setbacks)


def from_checkpoint(checkpoint: Checkpoint) -> Entry:
    clocks = {role: standing.clock._asdict() for role, standing in checkpoint.standings.items()}
    entry = from_record(checkpoint.record) | Entry({"clocks": clocks}, {})
    for role, standing in checkpoint.standings.items():
        for number, array in enumerate(standing.arrays):
            name = f"{role}_state_{number}"
            meaning = "what the sampler remembers" if number else "the walkers' positions"
            variable = Variable((f"{name}_element", f"{role}_walker"), meaning)
            entry |= Entry({}, {name: array}, {name: variable})
    return entry


def to_checkpoint(entry: Entry) -> Checkpoint:
    def standing(role: str) -> Standing:
        arrays = [a for name, a in entry.arrays.items() if name.startswith(f"{role}_state_")]
        return Standing(Clock(**entry.facts["clocks"][role]), arrays)

    return Checkpoint(to_record(entry), {role: standing(role) for role in entry.facts["clocks"]})
