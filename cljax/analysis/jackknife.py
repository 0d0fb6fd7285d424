"""Jackknife errors over batches of independent walkers. The batch is always the first axis."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cljax.analysis.estimate import INCONCLUSIVE, Estimate, Finding, in_errors


def from_samples(mean: Any, samples: np.ndarray) -> Estimate:
    """Var = (n − 1)/n · Σ (θ₍ᵢ₎ − θ̄)², for both parts and their covariance."""
    count = len(samples)
    with np.errstate(all="ignore"):
        deviations = samples - samples[:1]  # exactly zero if the samples are all equal
        deviations = deviations - deviations.sum(axis=0) / count
        size = np.abs(deviations).max(axis=0, initial=np.finfo(float).tiny)
        re, im = deviations.real / size, deviations.imag / size  # so that squares stay in range
        factor = (count - 1) / count if count > 1 else np.nan
        numbers = (
            np.asarray(mean, complex),
            size * np.sqrt(factor * np.sum(re**2, axis=0)),
            size * np.sqrt(factor * np.sum(im**2, axis=0)),
            size**2 * factor * np.sum(re * im, axis=0),
        )
    mean, err_re, err_im, covariance = (n if np.ndim(n) else n.item() for n in numbers)
    return Estimate(mean, err_re, err_im, covariance, samples)


def ratio(values: np.ndarray, weights: np.ndarray) -> Estimate:
    """Σ values / Σ weights, from sums of shape (batches, ...) and (batches,)."""
    weights = weights.reshape(-1, *[1] * (values.ndim - 1))
    with np.errstate(all="ignore"):
        total, norm = values.sum(axis=0), weights.sum(axis=0)
        return from_samples(total / norm, np.asarray((total - values) / (norm - weights), complex))


def difference(a: Estimate, b: Estimate) -> Estimate:
    """a − b for estimates from the same batches, correlations kept."""
    with np.errstate(all="ignore"):
        return from_samples(a.mean - b.mean, a.samples - b.samples)


def gap(a: Estimate, b: Estimate) -> Estimate:
    """a − b for estimates from independent ensembles."""
    with np.errstate(all="ignore"):
        errors = np.hypot(a.err_re, b.err_re), np.hypot(a.err_im, b.err_im)
        return Estimate(a.mean - b.mean, *errors, a.covariance + b.covariance)


def with_batches(estimate: Estimate, count: int) -> Estimate:
    """The same errors from `count` samples, which is no fewer, to go with another ensemble's."""
    samples, own = estimate.samples, len(estimate.samples)
    middle = samples.mean(axis=0)
    padding = np.zeros((count - own, *samples.shape[1:]))
    stretch = math.sqrt((1 - 1 / own) / (1 - 1 / count))
    return replace(
        estimate, samples=middle + np.concatenate([stretch * (samples - middle), padding])
    )


def largest_share(estimate: Estimate) -> Any:
    """The part of the variance that the most extreme batch carries."""
    with np.errstate(all="ignore"):
        deviations = np.abs(estimate.samples - estimate.samples.mean(axis=0))
        return np.nan_to_num(1 / np.sum((deviations / deviations.max(axis=0)) ** 2, axis=0))


def apply(function: Callable[[Any], Any], inputs: Mapping[str, Estimate]) -> Estimate:
    """A function of means, jackknifed. Its error is flagged if the function is far from linear."""
    means = {name: np.asarray(estimate.mean)[()] for name, estimate in inputs.items()}
    count = len(next(iter(inputs.values())).samples)

    def over(samples: Mapping[str, np.ndarray]) -> np.ndarray:
        points = ({name: rows[i] for name, rows in samples.items()} for i in range(count))
        return np.array([function(point) for point in points], complex)

    with np.errstate(all="ignore"):
        result = from_samples(function(means), over({k: e.samples for k, e in inputs.items()}))
        # Jackknife samples stay close to the mean. Mixing them gives fluctuations of full size.
        mixing = np.random.default_rng(0).standard_normal((count, count))

        def fluctuations(estimate: Estimate) -> np.ndarray:
            return np.tensordot(mixing, estimate.samples - estimate.samples.mean(axis=0), 1)

        actual = over({name: means[name] + fluctuations(e) for name, e in inputs.items()})
        bend = np.sqrt(np.mean(np.abs(actual - result.mean - fluctuations(result)) ** 2, axis=0))
        is_linear = bend <= 0.5 * result.error + 1e-12 * (np.abs(result.mean) + _size(means))
    if count < 2 or np.all(is_linear):
        return result
    reason = (
        "The function is far from linear within the errors of its inputs, as when a denominator "
        "is consistent with 0, so its error is unreliable: use more walkers."
    )
    return result.with_findings([Finding("error", INCONCLUSIVE, reason)])


def _size(means: Mapping[str, Any]) -> float:
    return min(float(np.max(np.abs(mean))) for mean in means.values())


def significance(estimate: Estimate, floor: Any, batches: int | None = None) -> float:
    """How many standard errors the worst element lies from zero, as if it were the only one.

    An error from few `batches` is itself uncertain, which Student's t allows for.
    """
    pulls = np.nan_to_num(in_errors(estimate.mean, estimate, floor), posinf=1e100)
    largest = min(float(np.max(pulls)), 1e100)
    if batches is not None:
        largest = math.sqrt(max(0, batches - 1.5) * math.log1p(largest**2 / max(1, batches - 1)))
    return max(0, largest**2 - 2 * np.log(np.size(pulls))) ** 0.5
