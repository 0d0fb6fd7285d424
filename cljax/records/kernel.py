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
    """For each element of z, exact values of the Euclidean variable that it folds onto."""

    euclidean_moments: np.ndarray = stored(
        "moment", "direction", meaning="its mean and variance; NaN if they did not pass"
    )
    euclidean_errors: np.ndarray = stored("moment", "direction", meaning="those of their two parts")
    is_euclidean: np.ndarray = stored("direction", meaning="whether no other element folds onto it")
