"""What parts of a default run cost, by leaving them out."""

import contextlib
import statistics
import time
from unittest import mock

import cljax
from cljax.ensemble.accumulators import accumulators_for
from cljax.records.sums import Landmarks, ModeIdentities, ObservableTails, PositionTail
from experiments.bench.throughput import BOSE, LINK, PAPERS_FOUR, in_new_process
from experiments.tables import print_table

RUNS = {
    "U(1) link, four observables": ("u1_link", LINK, PAPERS_FOUR, 25),
    "U(1) link, all fourteen": ("u1_link", LINK, None, 25),
    "Bose gas, 4⁴": ("bose_gas", BOSE, None, 11),
}


@contextlib.contextmanager
def unwatched():
    """No witness, scouts or dispersed starts: only checks on the walkers and their companion."""

    def fewer(*arguments):
        left_out = (Landmarks, ModeIdentities, ObservableTails, PositionTail)
        return (each for each in accumulators_for(*arguments) if each.kind not in left_out)

    with (
        mock.patch("cljax.runner.request.Request.is_watched", False),
        mock.patch("cljax.runner.programs.accumulators_for", fewer),
    ):
        yield


@contextlib.contextmanager
def without_histories():
    with (
        mock.patch("cljax.runner.programs.history_accumulators", return_value=()),
        mock.patch("cljax.runner.marks.at_start", return_value=None),
    ):
        yield


def seconds(label, setting):
    model, params, observables, _ = RUNS[label]
    run, model = cljax.run, getattr(cljax.models, model)  # their imports do not count
    with setting():
        began = time.perf_counter()
        run(model, params, key=1, observables=observables)
        return time.perf_counter() - began


def compilation(label, setting):
    return seconds(label, setting) - seconds(label, setting)


def first_compilation(label, setting):
    return in_new_process(compilation, label, setting)


def ratio(timed, label, setting, turns):
    """With it over without it: the median of pairs in a row, since the machine's pace drifts."""
    ratios = []
    for turn in range(turns):
        order = [setting, contextlib.nullcontext][:: (-1) ** turn]
        times = {each: timed(label, each) for each in order}
        ratios.append(times[contextlib.nullcontext] / times[setting])
    return statistics.median(ratios)


def share(label, setting):
    return f"{1 - 1 / ratio(seconds, label, setting, RUNS[label][-1]):.1%}"


def witness():
    rows = (
        (label, share(label, unwatched), f"{ratio(first_compilation, label, unwatched, 5) - 1:.0%}")
        for label in RUNS
    )
    print_table(["default run", "the witness's share", "added to the first compilation"], rows)


def histories():
    rows = ((label, share(label, without_histories)) for label in RUNS)
    print_table(["default run", "the share of histories and τ_int"], rows)
