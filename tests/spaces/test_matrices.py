import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cljax
from cljax.arithmetic import over_walkers
from cljax.backend import jaxprs
from cljax.spaces.matrices import determinant_and_inverse, group_inverse, small_inverse
from cljax.theory.tracing import trace
from tests.support import Z

pytestmark = pytest.mark.usefixtures("x64")
factored, inverted = jax.jit(determinant_and_inverse), jax.jit(small_inverse)


def random_matrices(seed, *shape):
    return np.random.default_rng(seed).normal(size=(*shape, 2)) @ [1, 1j]


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.sampled_from([1, 2, 5]), st.floats(-20, 20))
def test_any_order_and_scale_of_the_rows_gives_numpys_values(seed, n, exponent):
    rng = np.random.default_rng(seed)
    sparse = random_matrices(seed, n, n) * (np.eye(n) + (rng.random((n, n)) < 0.3))
    matrix = 10**exponent * rng.permutation(sparse)
    determinant, inverse = factored(matrix)
    assert determinant == pytest.approx(np.linalg.det(matrix), rel=1e-9, abs=0)
    assert np.asarray(inverse) @ matrix == pytest.approx(np.eye(n), abs=1e-8)


def test_a_tiny_first_element_is_not_taken_for_a_pivot():
    matrix = np.array([[1e-18, 1], [1, 1]], complex)
    assert np.asarray(factored(matrix)[1]) == pytest.approx(np.array([[-1, 1], [1, 0]]))


def test_the_derivative_of_a_singular_determinant_is_the_cofactor():
    gradient = jax.jit(jax.grad(lambda m: factored(m)[0], holomorphic=True))
    found = gradient(np.diag([2, 0, 3, 4]).astype(complex))
    assert np.asarray(found) == pytest.approx(np.diag([0, 24, 0, 0]))


@pytest.mark.parametrize("n", [2, 3, 4])
def test_the_group_inverse_is_the_inverse_off_the_group_too(n):
    matrices = random_matrices(n, 2, 3, n, n)
    assert np.asarray(jax.jit(group_inverse)(matrices)) == pytest.approx(np.linalg.inv(matrices))


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.sampled_from([2, 3]), st.floats(0, 11), st.floats(0, 1))
def test_a_small_inverse_loses_no_more_digits_than_the_condition_number(seed, n, digits, middle):
    left, right = np.linalg.qr(random_matrices(seed, 2, n, n))[0]
    values = 10 ** (-digits * np.array([0, 1, middle][:n]))
    expected = right.conj().T / values @ left.conj().T
    error = np.abs(inverted(left * values @ right) - expected).max() / np.abs(expected).max()
    assert error < 5e-15 * 10**digits


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.sampled_from([2, 3]))
def test_a_small_inverse_takes_zeros_and_any_scale_of_rows_and_columns(seed, n):
    rng = np.random.default_rng(seed)
    sparse = random_matrices(seed, n, n) * (np.eye(n) + (rng.random((n, n)) < 0.5))
    matrix = rng.permutation(sparse)
    rows, columns = 10 ** rng.uniform(-200, 200, (n, 1)), 10 ** rng.uniform(-20, 20, n)
    found = np.asarray(inverted(rows * matrix * columns)) * rows.T * columns[:, None]
    assert found @ matrix == pytest.approx(np.eye(n), abs=1e-10)


def fermions(z, p):
    return jnp.log(jnp.linalg.det(z)) + jnp.sum(jnp.linalg.inv(z)[0] ** 2)


@pytest.mark.parametrize("n", [3, 4])
def test_an_action_with_det_and_inv_needs_no_lapack_and_keeps_its_derivatives(n):
    action = trace(cljax.Model(fermions, Z, shape=(n, n)), {}).action
    assert "lu" not in jaxprs.primitives(action.jaxpr)

    def derivatives(function):
        both = jax.value_and_grad(lambda z: function(z, {}), holomorphic=True)
        return lambda z: jax.tree.leaves(jax.jvp(both, (z,), (z * z,)))

    points = random_matrices(1, n, n, 128)
    ours = jax.jit(over_walkers(derivatives(action)))(points)
    theirs = jax.jit(jax.vmap(derivatives(fermions), -1, -1))(points)
    for found, expected in zip(ours, theirs, strict=True):
        assert np.allclose(found, expected, rtol=1e-8)


def test_a_users_own_function_of_the_same_name_stays():
    @jax.jit
    def inv(matrix):
        return 2 * matrix

    action = trace(cljax.Model(lambda z, p: inv(z).sum(), Z, shape=(2, 2)), {}).action
    assert action(jnp.eye(2, dtype=complex), {}) == 4
