"""Regenerate the figures of arXiv:1408.3577, and those beyond it, each with its data."""

import argparse
import time
from pathlib import Path

import matplotlib

from experiments.figures import STYLE
from experiments.paper import beyond, reproduced
from experiments.paper.runs import Runs

FIGURES = [
    reproduced.observables,
    reproduced.large_kappa,
    reproduced.moments,
    reproduced.first_moment,
    reproduced.rebuilt,
    reproduced.exponential,
    beyond.offset,
    beyond.seam,
    beyond.cure,
    beyond.distribution,
    beyond.solved,
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("figures", nargs="*", type=int, help="by number; by default all")
parser.add_argument("--walkers", type=float, default=16384, help="per point; try 1e6 on a GPU")
parser.add_argument("--out", type=Path, default=Path("docs/paper"))
arguments = parser.parse_args()
runs, began = Runs(arguments.walkers), time.perf_counter()
with matplotlib.rc_context(STYLE):
    for number in arguments.figures or range(1, len(FIGURES) + 1):
        draw = FIGURES[number - 1]
        draw(runs).save(arguments.out, name := f"{number:02}_{draw.__name__}")
        print(f"{time.perf_counter() - began:4.0f} s  {arguments.out / name}.png", flush=True)
