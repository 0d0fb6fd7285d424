"""What `kernel="auto"` found, and what a complex kernel is held against."""

from dataclasses import dataclass

import numpy as np

from cljax.records.arrays import Arrays, stored


@dataclass(frozen=True, eq=False)
class FittedKernel(Arrays):
    kernel_factor: np.ndarray = stored("kernel_row", "kernel_column", meaning="H")
    kernel_relaxation: np.ndarray = stored(meaning="roughly, the time of its slowest mode")


@dataclass(frozen=True, eq=False)
class EuclideanValues(Arrays):
    """From exact sampling of the model's Euclidean part. NaN where that has none, or no pass."""

    euclidean_mean: np.ndarray = stored("column", meaning="the mean without the real-time branches")
    euclidean_error: np.ndarray = stored("column", meaning="the errors of its two parts")
