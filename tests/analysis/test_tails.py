import numpy as np
import pytest

from cljax.analysis.checks.tails import Tail
from cljax.records.constants import CONSTANTS

COUNT = 1_000_000


def histogram(samples):
    counts = np.histogram(np.abs(samples), CONSTANTS.tail_edges)[0].astype(float)
    return Tail(counts, counts, CONSTANTS.tail_edges)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
@pytest.mark.parametrize("exponent", [1, 2, 4])
def test_power_laws_are_found_with_their_exponent(scale, exponent):
    tail = histogram(scale * (1 + np.random.default_rng(1).pareto(exponent, COUNT)))
    assert tail.is_power_law(256)
    assert tail.exponent(256) == pytest.approx(exponent, rel=0.25)


def test_a_rare_power_law_under_a_gaussian():
    rng = np.random.default_rng(2)
    assert histogram(np.append(rng.normal(size=COUNT), 4 + 4 * rng.pareto(2, 100))).is_power_law(64)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
@pytest.mark.parametrize("law", ["standard_normal", "standard_exponential", "random"])
def test_fast_tails_raise_no_alarm(scale, law):
    tail = histogram(scale * getattr(np.random.default_rng(3), law)(COUNT))
    assert not any(map(tail.is_power_law, (16, 64, 256)))
    assert not tail.has_outliers()


def test_one_far_sample_is_an_outlier():
    assert histogram(np.append(np.random.default_rng(4).normal(size=COUNT), 20)).has_outliers()
