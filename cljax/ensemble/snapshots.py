"""What a snapshot holds of each walker, compiled apart from the loop."""

import functools

import jax
import jax.numpy as jnp
from jax import Array

from cljax.arithmetic import over_walkers
from cljax.ensemble.orders import Order, Seat
from cljax.samplers.drift import action_and_drift
from cljax.samplers.sampler import Conditions, Sampler, Walker


def snapshot_blocks(
    sampler: Sampler, walkers: Walker, seats: Seat, orders: Order
) -> dict[str, Array]:
    """With blocks along the first axis and walkers along the last."""

    def of_block(walker: Walker, seat: Seat, order: Order) -> dict[str, Array]:
        at = seat.at._replace(stage=order.stage)
        return over_walkers(functools.partial(_of_walker, sampler, at))(walker)

    return jax.vmap(of_block)(walkers, seats, orders)


def _of_walker(sampler: Sampler, at: Conditions, walker: Walker) -> dict[str, Array]:
    found, z = sampler.weight(walker, at), sampler.position(walker.z)
    z = sampler.model.placed(z, at.params)
    weight = jnp.ones((), z.dtype)
    for factor in (found.time, found.importance, found.phase):
        weight = weight if factor is None else weight * factor.astype(z.dtype)
    arrays = {"z": z, "weight": jnp.where(jnp.isfinite(z.real + z.imag).all(), weight, 0)}
    if sampler.sampling.is_complex:
        arrays["drift"] = action_and_drift(sampler.model, z, at.params)[1]
    return arrays
