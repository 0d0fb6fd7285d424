"""A segment on the CPU: one compiled loop, in which blocks of walkers run and return their sums.

Blocks lie along the first axis, and walkers along the last.
"""

from collections.abc import Callable
from functools import partial

import jax
import numpy as np
from jax import Array, lax

from cljax.arithmetic import over_walkers
from cljax.backend import fusion
from cljax.ensemble.accumulators.accumulator import Turn
from cljax.ensemble.meter import Meter, State
from cljax.ensemble.orders import Order, Report, Seat
from cljax.ensemble.program import Program
from cljax.samplers.sampler import Walker

_ZERO = np.int32(0)


def start_blocks(program: Program, z: Array, normals: Array, seats: Seat) -> Walker:
    """The sampler's `init`, on any device."""

    def start(z: Array, normals: Array, seat: Seat) -> Walker:
        return over_walkers(partial(program.sampler.init, at=seat.at))(z, normals)

    return jax.vmap(start)(z, normals, seats)


def run_blocks(
    program: Program, walkers: Walker, seats: Seat, orders: Order
) -> tuple[Walker, Report]:
    """One block at a time, which stays in cache."""
    with fusion.tracing_for("cpu"):
        return lax.map(lambda row: _run(program, *row), (walkers, seats, orders))


def _run(program: Program, walker: Walker, seat: Seat, order: Order) -> tuple[Walker, Report]:
    meter, length = Meter(program, seat, order), program.sampler.burst
    state, advance = meter.begin(walker), meter.stepper.bursts(walker)
    takes = {turn: fusion.hoisted(partial(meter.take, [turn]), _ZERO, state) for turn in Turn}

    def one_burst(burst: Array, state: State) -> State:
        state = state._replace(moving=advance(burst, state.moving))
        for turn, is_due in order.due_after(burst, length).items():
            state = _only_if(is_due, partial(takes[turn], burst), state)
        return state

    bursts = (order.steps + length - 1) // length
    return meter.finish(lax.fori_loop(_ZERO, bursts, one_burst, state))


def _only_if(is_due: Array, update: Callable[[State], State], state: State) -> State:
    """A loop of no or one turn is a branch that updates the state in place."""
    return lax.fori_loop(_ZERO, is_due.astype(np.int32), lambda _, now: update(now), state)
