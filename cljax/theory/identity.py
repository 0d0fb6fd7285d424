"""What a stored run keeps of its model, so that it never goes on with another.

A hash of the trace would change with the version of JAX, and with the last bit of a constant.
"""

import functools
import math

import numpy as np

from cljax.backend import jaxprs
from cljax.records.traits import Identity
from cljax.spaces.space import Space
from cljax.theory.evaluation import Evaluator
from cljax.theory.freezing import Frozen
from cljax.theory.probes import trial_points
from cljax.theory.tracing import TracedModel

_SCALES = 8  # trial points whose numbers differ by a multiple of this have the same scale
_NUDGE = 1 + 2e-15


def identify(evaluate: Evaluator, start: np.ndarray | None) -> Identity:
    model, (few, many) = evaluate.model, _points(evaluate.space)
    sizes = [1, *map(math.prod, model.shapes.values()), 1]

    def by_part(values: np.ndarray) -> np.ndarray:
        weighted = values * (1.5 + np.cos(np.arange(values.shape[1])))
        parts = np.add.reduceat(weighted, np.cumsum([0, *sizes[:-1]]), axis=1)
        return parts.reshape(-1, _SCALES, len(sizes)).sum(axis=0)

    found = evaluate(np.concatenate([few, many, few * _NUDGE, many * _NUDGE]))
    both = np.split(np.column_stack([found.value, found.kernel]), 2)
    with np.errstate(all="ignore"):
        fingerprint = _well_conditioned(*(values[: len(few)] for values in both))
        profile = _well_conditioned(*(by_part(values[len(few) :]) for values in both))
    return Identity(
        fingerprint, profile, _checksums(model), None if start is None else start.ravel()
    )


@functools.lru_cache(maxsize=4)
def _points(space: Space) -> tuple[np.ndarray, np.ndarray]:
    """Those of the fingerprint, and those of the profile, just off any cut along the real axis."""
    many = space.trial_points(_SCALES * max(1, min(14, 2**8 // space.components)))
    return trial_points(space)[:16], 0.999 * space.real_part(many) + 0.001 * many


@functools.lru_cache(maxsize=4)
def _checksums(model: TracedModel) -> np.ndarray:
    return np.array([*map(_checksum, model.parts), *[0.0] * (model.kernel is None)])


def _well_conditioned(values: np.ndarray, nudged: np.ndarray) -> np.ndarray:
    return np.where(np.abs(nudged - values) <= 3e-12 * np.abs(values), values, np.nan)


def _checksum(function: Frozen) -> float:
    """Changes with any number in the code, such as a threshold that no trial point crosses."""
    total = 0.0
    for constant in jaxprs.constants(function.jaxpr):
        numbers = np.nan_to_num(constant.astype(complex).ravel(), posinf=1e300, neginf=-1e300)
        if size := np.abs(numbers).max(initial=0):
            weights = np.exp(1j * (1 + np.arange(numbers.size)))
            total += math.cos(math.log(size)) + (weights @ (numbers / size)).real
    return total
