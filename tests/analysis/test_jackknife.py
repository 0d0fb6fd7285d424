import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cljax.analysis import jackknife

A, B, ONES = np.array([1.0, 2, 3, 4]), np.array([1.0, 1, 2, 4]), np.ones(4)


def mean_of(values):
    return jackknife.ratio(values, np.ones(len(values)))


def test_worked_example():
    a, b = mean_of(A), mean_of(B)
    assert (a.mean, a.err_re) == pytest.approx((2.5, 0.645497), abs=1e-6)
    assert jackknife.apply(lambda o: o["a"] / o["a"], {"a": a}).err_re == 0
    assert jackknife.apply(lambda o: o["a"] / o["b"], {"a": a, "b": b}).mean == pytest.approx(1.25)


@given(st.lists(st.floats(-1e3, 1e3), min_size=2, max_size=70))
def test_a_plain_mean_has_the_textbook_error(values):
    expected = np.std(values, ddof=1) / np.sqrt(len(values))
    assert mean_of(np.array(values)).err_re == pytest.approx(expected, abs=1e-9)


def test_both_errors_and_their_covariance():
    covariance = np.array([[1, 6], [6, 100]])
    parts = np.random.default_rng(1).multivariate_normal([0, 0], covariance, 64)
    sample = np.cov(parts.T) / 64
    estimate = mean_of(parts @ [1, 1j])
    assert (estimate.err_re**2, estimate.covariance, estimate.err_im**2) == pytest.approx(
        sample.flat[[0, 1, 3]]
    )
    turned = jackknife.apply(lambda o: 2j * o["z"], {"z": estimate})
    assert (turned.err_im**2, -turned.covariance, turned.err_re**2) == pytest.approx(
        4 * sample.flat[[0, 1, 3]]
    )
    assert turned.reliable


def test_one_batch_has_no_error():
    estimate = mean_of(np.array([3.0]))
    assert estimate.mean == 3
    assert np.isnan(estimate.err_re)
    assert "(?)" in str(estimate)


@pytest.mark.parametrize(
    ("distance", "reliable"), [(0.1, False), (1, False), (2, False), (10, True)]
)
def test_a_denominator_near_zero(distance, reliable):
    noise = np.random.default_rng(2).standard_normal(64)
    denominator = mean_of((noise - noise.mean()) * 8 + distance)
    assert jackknife.apply(lambda o: 1 / o["d"], {"d": denominator}).reliable == reliable


def test_huge_values_keep_a_finite_error():
    assert mean_of(1e200 * A).err_re == pytest.approx(0.645497e200, rel=1e-5)
