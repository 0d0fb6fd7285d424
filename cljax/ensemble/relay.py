"""A segment on a GPU: the host queues short calls, and waits only for the report.

A compiled loop of unknown length, or a branch, would make the GPU wait for the host at each turn.
Blocks lie along the first axis, and walkers along the last.
"""

import collections
import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cljax.backend import fusion
from cljax.backend.compiler import Compilation
from cljax.ensemble.accumulators.accumulator import ROUND
from cljax.ensemble.meter import Meter, Running
from cljax.ensemble.orders import Order, Report, Seat
from cljax.ensemble.program import Program
from cljax.ensemble.stepping import Moving
from cljax.samplers.sampler import Walker


class _State(NamedTuple):
    """Each leg gets its memory, and updates it in place. `burst` is the last one taken."""

    burst: Array
    moving: Moving
    running: Running
    costly: list[Any]


def _begin(meter: Meter, walker: Walker) -> _State:
    moving = jax.tree.map(jnp.copy, walker), meter.stepper.no_info  # a signal may want them back
    return _State(jnp.array(-1, np.int32), moving, *meter.zeros())


def _advance(meter: Meter, state: _State) -> _State:
    burst, advance = state.burst + 1, meter.stepper.bursts(state.moving[0])
    return state._replace(burst=burst, moving=advance(burst, state.moving))


def _measure(meter: Meter, state: _State) -> _State:
    moving, running = meter.measure(state.burst, state.moving, state.running)
    return state._replace(moving=moving, running=running)


def _check(meter: Meter, state: _State) -> _State:
    z, weight = state.moving[0].z, state.running.weight
    return state._replace(costly=meter.check(state.burst, z, weight, state.costly))


def _finish(meter: Meter, state: _State) -> tuple[Walker, Report]:
    return state.moving[0], meter.report(state.moving[0], state.running, state.costly)


_REPEATED = {"advance": _advance, "measure": _measure, "check": _check}


class Leg(NamedTuple):
    """A call, with the shapes of its arguments, and the numbers of those that it uses up."""

    function: Callable[..., Any]
    example: tuple[Any, ...]
    donated: tuple[int, ...] = ()


def legs(program: Program, walkers: Walker, *fixed: Any) -> dict[str, Leg]:
    """By name. The seats and orders are `fixed` for a segment.

    What follows from them alone is prepared at its beginning. Each such number would otherwise be
    a kernel in every call.
    """

    def on_blocks(leg: Callable[[Meter, Any], Any], fixed: Any, state: Any) -> Any:
        with fusion.tracing_for("gpu"):
            return jax.vmap(lambda place, own: leg(Meter(program, *place), own))(fixed, state)

    state = jax.eval_shape(partial(on_blocks, _begin), fixed, walkers)
    stages = {k: fusion.staged(partial(on_blocks, f), fixed, state) for k, f in _REPEATED.items()}

    def begin(fixed: Any, walkers: Walker) -> Any:
        return _packed(prepare(fixed)), on_blocks(_begin, fixed, walkers)

    def prepare(fixed: Any) -> dict[str, Any]:
        return {name: first(fixed) for name, (first, _) in stages.items()}

    def repeated(name: str, packed: dict[str, Array], fixed: Any, state: _State) -> Any:
        return stages[name][1](_unpacked(packed, prepared)[name], fixed, state)

    prepared = jax.eval_shape(prepare, fixed)
    example = jax.eval_shape(_packed, prepared), fixed, state
    return {
        "begin": Leg(begin, (fixed, walkers)),
        **{name: Leg(partial(repeated, name), example, donated=(2,)) for name in stages},
        "finish": Leg(partial(on_blocks, _finish), (fixed, state)),
    }


def _packed(tree: Any) -> dict[str, Array]:
    """One array for each type, which takes one kernel to write, and one argument to pass."""
    groups = collections.defaultdict(list)
    for leaf in jax.tree.leaves(tree):
        groups[leaf.dtype.name].append(leaf.ravel())
    return {name: jnp.concatenate(group) for name, group in groups.items()}


def _unpacked(packed: dict[str, Array], shapes: Any) -> Any:
    used: dict[str, int] = collections.Counter()

    def take(leaf: jax.ShapeDtypeStruct) -> Array:
        used[name := leaf.dtype.name] += leaf.size
        return packed[name][used[name] - leaf.size : used[name]].reshape(leaf.shape)

    return jax.tree.map(take, shapes)


def schedule(program: Program, orders: Order) -> Iterator[str]:
    """The legs between a segment's ends, where any block needs them. `orders` are on the host."""
    length = program.sampler.burst
    bursts = np.arange(-(-int(orders.steps.max()) // length))[:, None]
    measures = orders.ends_a_stretch(bursts, length, orders.interval)
    checks = orders.ends_a_stretch(bursts, length, orders.interval * ROUND) & (orders.checking > 0)
    for is_measured, is_checked in zip(measures.any(axis=1), checks.any(axis=1), strict=True):
        yield from itertools.compress(_REPEATED, (True, is_measured, is_checked))


class Relay:
    """Stands in for a `Compilation` of `loop.run_blocks`, with arguments like `example`."""

    def __init__(self, device: jax.Device, program: Program, *example: Any) -> None:
        self._device, self._program = device, program
        self._legs = {
            name: Compilation(device, leg.function, *leg.example, donated=leg.donated)
            for name, leg in legs(program, *example).items()
        }

    def begin(self) -> None:
        for leg in self._legs.values():
            leg.begin()

    def result(self) -> Callable[[Walker, Seat, Order], tuple[Walker, Report]]:
        compiled = {name: leg.result() for name, leg in self._legs.items()}

        def run(walkers: Walker, seats: Seat, orders: Order) -> Any:
            fixed = jax.device_put((seats, orders), self._device)
            prepared, state = compiled["begin"](fixed, walkers)
            for name in schedule(self._program, orders):
                state = compiled[name](prepared, fixed, state)
            return compiled["finish"](fixed, state)

        return run
