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
from cljax.ensemble.accumulators.accumulator import Turn
from cljax.ensemble.meter import Meter, State
from cljax.ensemble.orders import Order, Report, Seat
from cljax.ensemble.program import Program
from cljax.samplers.sampler import Walker

_Baton = tuple[Array, State]  # with the number of the last burst


def _begin(meter: Meter, walker: Walker) -> _Baton:
    """The walkers are copied, since a signal may call the segment off."""
    return jnp.array(-1, np.int32), meter.begin(jax.tree.map(jnp.copy, walker))


def _advance(meter: Meter, baton: _Baton) -> _Baton:
    burst, state = baton[0] + 1, baton[1]
    return burst, state._replace(moving=meter.stepper.bursts(state.moving[0])(burst, state.moving))


def _take(turns: tuple[Turn, ...], meter: Meter, baton: _Baton) -> _Baton:
    return baton[0], meter.take(turns, *baton)


# Both rounds share their passes over memory. Only a small ensemble has checks that it does not use.
_TURNS = {
    "measure": (Turn.INTERVAL,),
    "mark": (Turn.BIN,),
    "check": (Turn.ROUND, Turn.CHECKED_ROUND),
}
_REPEATED = {"advance": _advance} | {name: partial(_take, turns) for name, turns in _TURNS.items()}


def schedule(program: Program, orders: Order) -> Iterator[str]:
    """The legs between a segment's ends, where any block needs them. `orders` are on the host."""
    length = program.sampler.burst
    bursts = np.arange(-(-int(orders.steps.max()) // length))
    due = orders.due_after(bursts[:, None], length)
    for needs in np.any([due[turns[0]] for turns in _TURNS.values()], axis=-1).T:
        yield from itertools.compress(_REPEATED, (True, *needs))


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

    def on_blocks(leg: Callable[[Meter, Any], Any], fixed: Any, given: Any) -> Any:
        with fusion.tracing_for("gpu"):
            return jax.vmap(lambda place, own: leg(Meter(program, *place), own))(fixed, given)

    baton = jax.eval_shape(partial(on_blocks, _begin), fixed, walkers)
    stages = {k: fusion.staged(partial(on_blocks, f), fixed, baton) for k, f in _REPEATED.items()}

    def prepare(fixed: Any) -> dict[str, Any]:
        return {name: first(fixed) for name, (first, _) in stages.items()}

    def begin(fixed: Any, walkers: Walker) -> tuple[dict[str, Array], _Baton]:
        return _packed(prepare(fixed)), on_blocks(_begin, fixed, walkers)

    def repeated(name: str, packed: dict[str, Array], fixed: Any, baton: _Baton) -> Any:
        return stages[name][1](_unpacked(packed, prepared)[name], fixed, baton)

    prepared = jax.eval_shape(prepare, fixed)
    example = jax.eval_shape(_packed, prepared), fixed, baton
    return {
        "begin": Leg(begin, (fixed, walkers)),
        **{name: Leg(partial(repeated, name), example, donated=(2,)) for name in stages},
        "finish": Leg(partial(on_blocks, lambda meter, own: meter.finish(own[1])), (fixed, baton)),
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
            prepared, baton = compiled["begin"](fixed, walkers)
            for name in schedule(self._program, orders):
                baton = compiled[name](prepared, fixed, baton)
            return compiled["finish"](fixed, baton)

        return run
