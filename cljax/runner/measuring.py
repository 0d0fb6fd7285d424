"""The record that a run would have left of other observables, had it sampled only its snapshots.

The action is not at hand. The snapshots hold its drift, and the run's terrain what else is needed.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import jax.numpy as jnp
import numpy as np
from jax import Array

from cljax.analysis.assessment import Assessment
from cljax.analysis.checks import CHECKS
from cljax.analysis.checks.advice import remedies
from cljax.analysis.estimate import FAILED, INCONCLUSIVE, Finding
from cljax.common.inputs import Params
from cljax.ensemble.devices import Devices
from cljax.records.contour import Contour
from cljax.records.history import MEASUREMENT, History
from cljax.records.record import MAIN, Provenance, Record, Setup, Subject, Tally
from cljax.records.sums import Averages, Controls, Corrections, Drag, Fluctuations, Totals
from cljax.records.traits import Frame, Identity
from cljax.runner.framing import usual_and_unit
from cljax.runner.outposts import outskirts
from cljax.runner.replay import OF_OBSERVABLES, Replay
from cljax.spaces.space import Space
from cljax.theory import clearance
from cljax.theory.evaluation import Evaluator
from cljax.theory.identity import identify
from cljax.theory.model import Function, Model
from cljax.theory.probes import check_gauge_invariance, probe
from cljax.theory.singularities import find_residues
from cljax.theory.tracing import trace

_OUTDATED = (*OF_OBSERVABLES, Controls, Corrections, Drag, Fluctuations)
_OF_THE_DISTRIBUTION = ("witness", "boundary_term", "dyson")
# Residues, in spreads. Without the action, how much either kind weighs is not known.
_OF_THE_WEIGHT, _OF_THE_OBSERVABLE = 1e-7, 1e-9
_MARGIN = 100  # by which a new observable may be the larger at a pole of the weight


def measured(
    record: Record, observables: Mapping[str, Function], space: Space, devices: Devices
) -> Record:
    """Needs `double_precision`."""
    params = record.subject.params
    model = trace(Model(_no_action, observables, space=space), params)
    evaluate = Evaluator(model, params, devices.members[0])
    if space.gauge and record.settings.cooling and record.main.sampling.is_complex:
        check_gauge_invariance(evaluate, space.gauge)
    walkers = record.main.snapshots[-1].z[:256].astype(complex)
    walkers = walkers[np.isfinite(walkers).reshape(len(walkers), -1).all(axis=1)]
    setup = _setup(record.setup, evaluate, walkers)
    identity = _spliced(record.subject.identity, identify(evaluate, None))
    subject = replace(record.subject, shapes=model.shapes, identity=identity)
    replay = Replay(model, params, setup, record.main, devices)
    ensembles = {
        role: _tally(tally, replay.sums(tally.snapshots), setup.settings.t_therm, role == MAIN)
        for role, tally in record.ensembles.items()
        if tally.snapshots
    }
    poles = _poles(record, subject, setup, evaluate, walkers)
    provenance = Provenance(record.seeds, _run_findings(record), poles)
    return replace(record, subject=subject, setup=setup, ensembles=ensembles, provenance=provenance)


def _no_action(z: Array, p: Params) -> Array:
    """It reads every parameter, since the run's own action may have."""
    return jnp.zeros(()) * len(list(p.values()))


def _setup(earlier: Setup, evaluate: Evaluator, walkers: np.ndarray) -> Setup:
    usual, unit = usual_and_unit(evaluate(walkers).value[:, 1:])
    blank = Frame.blank(evaluate.space.components, evaluate.model.column_count)
    frame = replace(replace(blank, **earlier.frame.arrays()), usual_value=usual, unit_value=unit)
    terrain, contour = earlier.terrain, earlier.contour
    if terrain is not None and (places := terrain.outposts) is not None:
        if contour is not None:
            far, near = (
                clearance.on_contour(evaluate, contour, rows.real)
                for rows in (places.outposts, places.usual_places)
            )
            places = replace(places, outposts=far, usual_places=near)
        terrain = replace(
            terrain, outskirts=outskirts(evaluate, places), residues=None, outposts=None
        )
    settings = replace(earlier.settings, snapshots=None, second_boundary_term=False)
    setup = replace(
        earlier, settings=settings, traits=probe(evaluate), frame=frame, terrain=terrain
    )
    contour = contour and _cleared(contour, earlier.frame, setup, evaluate)
    return replace(setup, contour=contour)


def _cleared(contour: Contour, earlier: Frame, setup: Setup, evaluate: Evaluator) -> Contour:
    """For observables without any pole, the doubt is the weight's: the least of the run's own."""
    share = _MARGIN * np.min(np.asarray(contour.doubt) / earlier.unit_value)
    is_clear = clearance.entire_columns(evaluate) & clearance.movable_columns(
        evaluate, setup.traits
    )
    return replace(contour, doubt=np.where(is_clear, share * setup.frame.unit_value, np.inf))


def _spliced(earlier: Identity, new: Identity) -> Identity:
    """The run's action and kernel, which come first and last, around the new observables."""
    arrays, old = new.arrays(), earlier.arrays()
    return Identity(
        **{
            name: np.concatenate([old[name][..., :1], a[..., 1:-1], old[name][..., -1:]], axis=-1)
            for name, a in arrays.items()
            if name in old
        },
        start=earlier.start,
    )


@np.errstate(all="ignore")
def _tally(tally: Tally, by_snapshot: Sequence[Totals], t_therm: float, is_main: bool) -> Tally:
    sums = Totals()
    for number, each in enumerate(by_snapshot):
        sums = each.continued(sums, epoch=number.bit_length())
    kept = [each for each in tally.sums if type(each) not in _OUTDATED]
    new = [each for each in sums if type(each) in tally.sums or is_main]
    times = np.array([snapshot.time for snapshot in tally.snapshots]) - t_therm
    history = _history([each[Averages] for each in by_snapshot], times) if is_main else None
    return replace(tally, sums=Totals([*kept, *new]), history=history, snapshots=())


def _history(by_snapshot: Sequence[Averages], times: np.ndarray) -> History:
    """Each snapshot is a bin of one sample."""
    rows = np.cumsum([[a.weight.sum(), *a.value.sum(axis=0)] for a in by_snapshot], axis=0)
    phases, no_places = np.full(len(rows), MEASUREMENT), np.zeros((len(rows), 0), complex)
    return History(phases, 1 + np.arange(len(rows)), times, rows[:, None], no_places)


def _run_findings(record: Record) -> list[Finding]:
    """An observable that is regular and yet wrong shows that the distribution is."""
    assessment, subject = Assessment(record, CHECKS), record.subject
    for name in subject.shapes:
        findings = assessment.estimate(name).findings
        is_regular = record.setup.traits.is_smooth(subject.columns(name))
        is_regular &= not any(finding.check == "singularity" for finding in findings)
        if is_regular and any(
            f.check in _OF_THE_DISTRIBUTION and f.verdict == FAILED for f in findings
        ):
            reason = (
                "An observable of the run itself is shown to be off, so these walkers do not "
                f"follow exp(−S): {remedies(record)}."
            )
            return [*assessment.run_findings, Finding("run", INCONCLUSIVE, reason)]
    return assessment.run_findings


def _poles(
    record: Record, subject: Subject, setup: Setup, evaluate: Evaluator, walkers: np.ndarray
) -> dict[str, list[Finding]]:
    if setup.terrain is None or not record.main.sampling.is_complex:
        return {name: [] for name in subject.shapes}
    spreads = np.asarray(setup.frame.unit_value)
    found = find_residues(evaluate, walkers, setup.traits.has_slices, spreads)
    is_singular = np.full(len(spreads), any(_weight_is_singular(record)))
    if found is not None:
        is_singular |= np.any(found.residues > _OF_THE_OBSERVABLE * spreads, axis=0)
    remedy = remedies(record, "measure it in a run")
    reason = (
        "A pole or cut of the weight or of this observable lies between the real manifold and some "
        f"of the walkers, so the average may miss its residue: {remedy}."
    )
    finding = Finding("singularity", INCONCLUSIVE, reason)
    return {k: [finding] * bool(is_singular[subject.columns(k)].any()) for k in subject.shapes}


def _weight_is_singular(record: Record) -> Iterator[bool]:
    """By slice. A pole of the weight shows in every column of the run that slices could see."""
    setup = record.setup
    if setup.terrain is not None and setup.terrain.residues is not None:
        shares = setup.terrain.residues.residues / setup.frame.unit_value
        yield from np.all(shares[:, setup.traits.has_slices] > _OF_THE_WEIGHT, axis=1)
