"""One record from those of independent runs of the same thing.

Sums add up batch by batch, so each run counts by its walkers and its time. The checks then judge
the whole, against its smaller error. What they can see only in a single run is kept as findings.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from cljax.analysis import averages, controls, jackknife
from cljax.analysis.assessment import Assessment
from cljax.analysis.checks import CHECKS
from cljax.analysis.checks.action import ActionJump
from cljax.analysis.checks.check import Check
from cljax.analysis.checks.elsewhere import RealWeight
from cljax.analysis.checks.error_bar import FewBatches
from cljax.analysis.checks.stationarity import Mixing, Transient
from cljax.analysis.estimate import INCONCLUSIVE, Finding
from cljax.records.history import History
from cljax.records.record import COMPANION, MAIN, WITNESS, Provenance, Record, Setup, Tally
from cljax.records.sums import (
    BATCHES,
    Controls,
    Corrections,
    Density,
    Importance,
    Landmarks,
    Totals,
)
from cljax.records.terrain import Outskirts, Residues, Terrain

_IN_OWN_UNITS = (Controls, Importance, Landmarks)  # which each run's pilot or scouts choose
_RUN_BY_RUN = (ActionJump, FewBatches, Mixing, RealWeight, Transient)
_DISAGREEMENT = Finding(
    "merge",
    INCONCLUSIVE,
    "The merged runs disagree with each other, so at least one depends on its start or its "
    "length: compare their histories.",
)


def pooled(records: Sequence[Record]) -> Record:
    """They must have the same model, method and step."""
    if len(records) == 1:
        return records[0]
    roles = [MAIN, *[COMPANION] * all(COMPANION in each.ensembles for each in records)]
    roles += [WITNESS] * any(WITNESS in each.ensembles for each in records)
    whole = Record(
        subject=next((r for r in records if r.subject.space), records[0]).subject,
        setup=_setup([record.setup for record in records]),
        ensembles={role: _tally(records, role) for role in roles},
        device=" and ".join(dict.fromkeys(record.device for record in records)),
        seconds=sum(record.seconds for record in records),
    )
    return replace(whole, provenance=_provenance(whole, records))


def _setup(setups: Sequence[Setup]) -> Setup:
    parts, first = [setup.settings for setup in setups], setups[0]
    walkers = sum(each.walkers for each in parts)
    settings = replace(
        first.settings,
        walkers=walkers,
        t_therm=sum(each.t_therm * each.walkers for each in parts) / walkers,
        t_measure=sum(each.t_measure * each.walkers for each in parts) / walkers,
        snapshots=sum(each.snapshots or 0 for each in parts) or None,
    )
    terrains = [setup.terrain for setup in setups if setup.terrain]
    doubts = [s.contour.doubt for s in setups if s.contour and s.contour.doubt is not None]
    return replace(
        next((setup for setup in setups if setup.terrain), first),
        settings=settings,
        terrain=_terrain(terrains) if terrains else None,
        contour=first.contour and replace(first.contour, doubt=np.max(doubts, axis=0)),
        predates=tuple(dict.fromkeys(name for setup in setups for name in setup.predates)),
    )


def _terrain(terrains: Sequence[Terrain]) -> Terrain:
    """The worst that any scouts or slices found. More walkers miss less by chance."""
    residues = [each.residues.residues for each in terrains if each.residues]
    leeways = [each.leeway for each in terrains if each.leeway]
    return replace(
        terrains[0],
        power=next((each.power for each in terrains if each.power), None),
        has_rival=any(each.has_rival for each in terrains),
        outskirts=Outskirts(
            np.max([each.outskirts.outskirts for each in terrains], axis=0),
            np.min([each.outskirts.unseen for each in terrains], axis=0),
        ),
        residues=Residues(np.concatenate(residues)) if residues else None,
        leeway=max(leeways, key=lambda leeway: float(leeway.least_share), default=None),
        outposts=next((each.outposts for each in terrains if each.outposts), None),
    )


@np.errstate(all="ignore")
def _tally(records: Sequence[Record], role: str) -> Tally:
    """A run's walkers follow those of the runs before it, so small runs fill different batches."""
    records = [record for record in records if role in record.ensembles]
    tallies = [record.ensembles[role] for record in records]
    firsts = np.cumsum([0, *(tally.batches for tally in tallies[:-1])]).tolist()
    parts = [_poolable(record, role) for record in records]
    kinds = [type(sums) for sums in parts[0] if all(type(sums) in each for each in parts)]
    sums = Totals(
        functools.reduce(
            kind.pooled, (p[kind].renumbered(n) for p, n in zip(parts, firsts, strict=True))
        )
        for kind in kinds
    )
    if Density in sums and len({tuple(r.setup.frame.window) for r in records}) > 1:
        picture = parts[0][Density].density  # the others show other windows
        sums = Totals([*sums, Density(picture * sums[Density].density.sum() / picture.sum())])
    snapshots = [
        replace(snapshot, first_batch=(snapshot.first_batch + first) % BATCHES)
        for tally, first in zip(tallies, firsts, strict=True)
        for snapshot in tally.snapshots
    ]
    histories = [tally.history for tally in tallies if tally.history]
    return replace(
        tallies[0],
        lost=sum(tally.lost for tally in tallies),
        sums=sums,
        log_norm=None if any(tally.log_norm is None for tally in tallies) else 0.0,
        history=_history(histories) if len(histories) == len(tallies) else None,
        snapshots=tuple(sorted(snapshots, key=lambda snapshot: snapshot.time)),
    )


def _poolable(record: Record, role: str) -> Totals:
    sums = record.ensembles[role].sums
    has_controls = role != WITNESS and Controls in sums and Corrections not in sums
    fitted = [controls.taken_from(record, role)] if has_controls else []
    return Totals([*(each for each in sums if type(each) not in _IN_OWN_UNITS), *fitted])


def _history(histories: Sequence[History]) -> History:
    """At the marks of the longest run, whose paths it keeps."""
    longest, *others = sorted(histories, key=lambda each: -each.mark_time[-1])
    running = longest.running.copy()
    for other, phase in itertools.product(others, set(longest.mark_phase)):
        ours, theirs = longest.mark_phase == phase, other.select(other.mark_phase == phase)
        times = np.append(0, theirs.mark_time)
        for summand, totals in enumerate(theirs.running[:, 0].T):
            found = np.interp(longest.mark_time[ours], times, np.append(0, totals))
            running[ours, 0, summand] += found
    return replace(longest, running=running)


def _provenance(whole: Record, records: Sequence[Record]) -> Provenance:
    assessment, parts = Assessment(whole, CHECKS), [Assessment(r, CHECKS) for r in records]
    largest = max(records, key=lambda record: record.settings.steps)

    def alone(part: Assessment) -> Iterator[Check]:
        return (c for c in part.checks if isinstance(c, _RUN_BY_RUN) or c not in assessment.checks)

    def of_run(part: Assessment) -> list[Finding]:
        if part.record.provenance is not None:
            return part.run_findings
        return [finding for check in alone(part) for finding in check.of_run(part.record)]

    def of_estimate(name: str, part: Assessment) -> list[Finding]:
        record, columns = part.record, whole.subject.columns(name)
        own = averages.mean(record.main, columns)
        found = [f for check in alone(part) for f in check.of_estimate(record, name, own)]
        gap = jackknife.gap(own, averages.mean(largest.main, columns))
        batches = min(record.main.batches, largest.main.batches)
        pull = jackknife.significance(gap, record.rounding * np.abs(own.mean), batches)
        return part.inherited(name) + found + [_DISAGREEMENT] * bool(pull > 5)

    def gathered(find: Callable[[Assessment], list[Finding]], *more: Finding) -> list[Finding]:
        return list(dict.fromkeys([*itertools.chain(*map(find, parts)), *more]))

    return Provenance(
        [seed for record in records for seed in record.seeds],
        gathered(of_run, *assessment.run_findings),
        {name: gathered(functools.partial(of_estimate, name)) for name in whole.subject.shapes},
    )
