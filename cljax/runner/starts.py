"""From a user's `start` to positions, which the walkers take in turn."""

import jax
import numpy as np

from cljax.common.settings import NAMED_STARTS
from cljax.errors import InputError, suggestion
from cljax.results.result import Result
from cljax.spaces.space import Space
from cljax.system.memory import check_memory

_MOST_HOT = 4096  # positions; they are stored with the run


def positions(start: object, space: Space, walkers: int) -> np.ndarray:
    """Of shape (count, *shape)."""
    if isinstance(start, str):
        return _named(start, space, min(walkers, _MOST_HOT))
    given = _last(start, walkers) if isinstance(start, Result) else start
    points = space.taken("start", given)
    if points.shape not in (space.shape, (walkers, *space.shape)):
        raise InputError(
            f"start has shape {points.shape}. Give one walker's shape, {space.shape}, or "
            f"every walker's, {(walkers, *space.shape)}."
        )
    return points.reshape(-1, *space.shape)


def check_real(points: np.ndarray, space: Space) -> None:
    tolerance = 1e-9 if space.is_flat else 1e-4  # links from a single-precision run
    if np.abs(points - space.real_part(points)).max() > tolerance:
        raise InputError("Reweighting needs a real start, or on a group a unitary one.")


def _named(name: str, space: Space, count: int) -> np.ndarray:
    rng = np.random.default_rng(0)  # the pilot starts here too, and must not depend on the key
    if name == "hot":
        return space.scatter(rng, rng.standard_normal((count, *space.tangent_shape))) + 0j
    if name == "cold":
        return space.ordered(rng, 1) + 0j
    raise InputError(f"Unknown start {name!r}. {suggestion(name, NAMED_STARTS)}")


def _last(earlier: Result, walkers: int) -> object:
    """The living walkers of its last snapshot, in turn."""
    if not earlier.snapshots:
        raise InputError("start takes a result with snapshots. Run that one with snapshots=1.")
    fields, structure = jax.tree.flatten(earlier.snapshots[-1].z)
    whole = np.hstack([field.reshape(len(field), -1) for field in fields])
    check_memory(f"{walkers:,} walkers", whole[0].nbytes * walkers, "Use fewer, for longer.")
    chosen = np.resize(np.flatnonzero(np.isfinite(whole).all(axis=1)), walkers)
    return jax.tree.unflatten(structure, [field[chosen] for field in fields])
