"""Everything that a run leaves behind. Estimates, verdicts and reports derive from it alone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cljax.settings import Settings

BATCHES = 64  # walker i belongs to batch i mod 64
SHELLS = 16  # slices in the distance from the real manifold
DENSITY_BINS = 64
COARSE_FACTOR = {1: 8, 2: 4}  # the companion ensemble's step over dt, by the integrator's order

# Histograms of a square use the top bits of its float32: four bins to an octave, 2⁻⁶⁴ to 2⁶⁴.
TAIL_BINS = 512
TAIL_SHIFT, TAIL_OFFSET = 21, (127 - 64) * 4
TAIL_EDGES = np.sqrt(
    ((np.arange(TAIL_BINS + 1, dtype=np.int32) + TAIL_OFFSET) << TAIL_SHIFT).view(np.float32),
    dtype=float,
)

# A column is one element of one observable. An epoch is a stretch of the measurement, each as
# long as all before it. Sums are over samples, weighted by Langevin time in units of dt.
ARRAYS: dict[str, tuple[tuple[str, ...], str]] = {
    "time": (("epoch", "batch"), "sum of 1"),
    "weight": (("epoch", "batch"), "sum of the phase (1 unless reweighting)"),
    "value": (("epoch", "batch", "column"), "sum of phase times O"),
    "steps": ((), "walker-steps measured"),
    "limited": ((), "walker-steps that step control shortened"),
    "modes": (("batch", "mode"), "sum of exp(2 pi i k z / period), k = 1, -1, 2, -2, ..."),
    "fourier": (("column", "coefficient"), "Fourier coefficients of O, k = 0, 1, -1, ..."),
    "holomorphic": (("column",), "whether O is holomorphic"),
    "jumps_at_seam": (("column",), "whether O jumps at Re z = period / 2"),
    "jumps_inside": (("column",), "whether O jumps elsewhere"),
    "fingerprint": (("probe", "function"), "the action, columns and kernel at fixed points"),
    "cutoffs": (("shell",), "outer edge Y of each shell in |y|"),
    "shell_time": (("batch", "shell"), "sum of 1, over the samples of the checks"),
    "boundary": (("batch", "shell", "column"), "sum of L O"),
    "second_boundary": (("batch", "shell", "column"), "sum of L L O"),
    "dyson": (("batch", "column"), "sum of O' + K O"),
    "excursion": (("epoch", "batch"), "sum of y squared, or of the unitarity norm"),
    "excursion_time": (("epoch", "batch"), "sum of 1, over the same samples"),
    "drift_counts": (("tail_bin",), "unweighted histogram of |K| sqrt(dt)"),
    "excursion_counts": (("tail_bin",), "histogram of |y| / cutoffs[0], in samples"),
    "window": (("corner",), "x_min, x_max, y_min, y_max of density and flow"),
    "density": (("x_bin", "y_bin"), "histogram P(x, y) of the first component"),
    "flow": (("flow_x", "flow_y"), "the drift K on a grid"),
    "coarse_weight": (("batch",), "as weight, for the companion at a coarser step"),
    "coarse_value": (("batch", "column"), "as value, for the companion"),
    "coarse_modes": (("batch", "mode"), "as modes, for the companion"),
    "coarse_steps": ((), "as steps, for the companion"),
    "coarse_limited": ((), "as limited, for the companion"),
    "start": (("start_element",), "the start that the user gave, flattened"),
}


@dataclass(frozen=True)
class Record:
    """One run at one parameter point.

    Attributes:
        settings: As resolved: nothing in them is automatic any more.
        shapes: The shape of each observable. Their elements, in order, are the columns.
        order: The power of dt in the step-size bias; None if there is no such bias.
        kernel: "none", "real" or "complex".
        seconds: The wall time of the stepping, without compilation and pilot run.
        arrays: Those of `ARRAYS` that this kind of run has.
    """

    model: str
    params: Mapping[str, Any]
    seed: int
    settings: Settings
    shapes: Mapping[str, tuple[int, ...]]
    period: float | None
    on_group: bool
    order: int | None
    kernel: str
    lost_walkers: int
    device: str
    seconds: float
    versions: Mapping[str, str]
    arrays: Mapping[str, np.ndarray]

    def columns(self, name: str) -> np.ndarray:
        """The column indices of an observable, in its own shape."""
        names = list(self.shapes)
        first = sum(math.prod(self.shapes[other]) for other in names[: names.index(name)])
        return first + np.arange(math.prod(self.shapes[name])).reshape(self.shapes[name])

    @property
    def dt(self) -> float:
        assert self.settings.dt is not None
        return self.settings.dt

    @property
    def walkers(self) -> int:
        assert self.settings.walkers is not None
        return self.settings.walkers

    @property
    def rounding(self) -> float:
        """The relative size below which a difference may be rounding alone."""
        return 1e-11 if self.settings.precision == "complex128" else 1e-5
