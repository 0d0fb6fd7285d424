"""One ensemble over the processes of `jax.distributed`. With one process these do nothing.

Block b of every ensemble lives on process b mod n. Sums are shared after each segment, and the
walkers themselves only for a checkpoint.
"""

from typing import Any

import jax
import numpy as np


def is_first() -> bool:
    """Whether this process writes the files."""
    return jax.process_index() == 0


def owns(block_number: int) -> bool:
    return block_number % jax.process_count() == jax.process_index()


def count() -> int:
    return jax.process_count()


def summed(tree: Any) -> Any:
    """Arrays added over the processes. Every process must call this, with the same shapes."""
    if count() == 1:
        return tree
    from jax.experimental import multihost_utils

    leaves, structure = jax.tree.flatten(tree)
    leaves = [np.asarray(leaf) for leaf in leaves]
    packed = np.concatenate([leaf.ravel().astype(complex) for leaf in leaves]).view(float)
    total = np.sum(multihost_utils.process_allgather(packed), axis=0).view(complex)
    parts = np.split(total, np.cumsum([leaf.size for leaf in leaves])[:-1])
    restored = [
        (part if leaf.dtype.kind == "c" else part.real).astype(leaf.dtype).reshape(leaf.shape)
        for part, leaf in zip(parts, leaves, strict=True)
    ]
    return jax.tree.unflatten(structure, restored)


def anywhere(flag: bool) -> bool:
    """Whether `flag` holds on any process, so that all of them act alike."""
    return bool(summed(np.float64(flag)))


def wait_for_all() -> None:
    anywhere(False)


def gathered(walkers: np.ndarray, block: int) -> np.ndarray:
    """An array over walkers, along its last axis, with each block from its owner."""
    if count() == 1:
        return walkers
    is_mine = np.arange(walkers.shape[-1]) // block % jax.process_count() == jax.process_index()
    return summed(np.where(is_mine, walkers, 0).astype(walkers.dtype))
