"""What the witness costs, with the scouts, dispersed starts and checks that go with it."""

import contextlib
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

import cljax
from cljax.ensemble.accumulators import accumulators_for
from cljax.records.sums import Landmarks, ModeIdentities, ObservableTails, PositionTail
from experiments.bench.throughput import BOSE, LINK, PAPERS_FOUR
from experiments.tables import print_table

RUNS = {
    "U(1) link, four observables": ("u1_link", LINK, PAPERS_FOUR, 10),
    "U(1) link, all fourteen": ("u1_link", LINK, None, 10),
    "Bose gas, 4⁴": ("bose_gas", BOSE, None, 3),
}


@contextlib.contextmanager
def unwatched():
    """Only the checks that need nothing but the walkers and their companion."""

    def fewer(*arguments):
        left_out = (Landmarks, ModeIdentities, ObservableTails, PositionTail)
        return (each for each in accumulators_for(*arguments) if each.kind not in left_out)

    with (
        mock.patch("cljax.runner.request.Request.is_watched", False),
        mock.patch("cljax.runner.programs.accumulators_for", fewer),
    ):
        yield


def seconds(label, is_watched):
    model, params, observables, _ = RUNS[label]
    run, model = cljax.run, getattr(cljax.models, model)  # their imports do not count
    with contextlib.nullcontext() if is_watched else unwatched():
        began = time.perf_counter()
        run(model, params, key=1, observables=observables)
        return time.perf_counter() - began


def compilation(label, is_watched):
    return seconds(label, is_watched) - seconds(label, is_watched)


def in_new_process(*arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(compilation, *arguments).result()


def witness():
    def least(timed, label, turns):
        """Without the witness, and with it."""
        times = [(timed(label, False), timed(label, True)) for _ in range(turns)]
        return map(min, zip(*times, strict=True))

    def row(label):
        bare, whole = least(seconds, label, RUNS[label][-1])
        before, after = least(in_new_process, label, 2)
        return (
            label,
            f"{bare:.2f} → {whole:.2f} s",
            f"{1 - bare / whole:.0%}",
            f"{before:.1f} → {after:.1f} s",
            f"{after / before - 1:.0%}",
        )

    print_table(["default run", "time", "share", "compilation", "added"], map(row, RUNS))
