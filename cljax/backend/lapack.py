"""Keep LAPACK off XLA's thread pool, where it deadlocks.

On the CPU, jaxlib shares a large batch of matrices out over the pool and waits. XLA runs
independent operations on that same pool, so once every thread waits, none is left to work.
Batches that are too small to be shared out run on the calling thread.
"""

import math
from collections.abc import Sequence

import jax
from jax import Array, lax
from jax.extend.core import JaxprEqn

from cljax.backend.jaxprs import Replacement

_FACTORISATIONS = {
    *("lu", "cholesky", "triangular_solve", "tridiagonal", "hessenberg", "schur"),
    *("eig", "eigh", "svd", "qr", "geqrf", "geqp3", "householder_product", "ormqr"),
}
_LARGEST_BATCH = 2**12  # matrices times their side cubed; far below what jaxlib shares out


def in_small_batches(equation: JaxprEqn) -> Replacement | None:
    """A rule for `jaxprs.rewritten`, to be applied after all `vmap`s."""
    if equation.primitive.name not in _FACTORISATIONS:
        return None
    shapes = [var.aval.shape for var in equation.invars]  # type: ignore[attr-defined]
    batch = shapes[0][:-2]
    side = max(size for shape in shapes for size in shape[len(batch) :])
    count, at_once = math.prod(batch), max(1, _LARGEST_BATCH // max(side, 1) ** 3)
    if count <= at_once:
        return None

    def on_one(matrices: Sequence[Array]) -> list[Array]:
        return jax.tree.leaves(equation.primitive.bind(*matrices, **equation.params))

    def on_all(*stacks: Array) -> list[Array]:
        rows = [stack.reshape(count, *stack.shape[len(batch) :]) for stack in stacks]
        results = lax.map(on_one, rows, batch_size=at_once)
        return [result.reshape(*batch, *result.shape[1:]) for result in results]

    return on_all
