"""A slab is the blocks that share a call, with their walkers on its device."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import numpy as np

from cljax.backend.compiler import Compilation, compile_for
from cljax.ensemble import noise
from cljax.ensemble.loop import run_blocks, start_blocks
from cljax.ensemble.orders import Order, Report, Seat
from cljax.ensemble.program import Program
from cljax.ensemble.relay import Relay
from cljax.ensemble.shapes import walker_shapes
from cljax.ensemble.snapshots import snapshot_blocks
from cljax.records.traits import Frame
from cljax.samplers.sampler import Conditions, Stage, Walker


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Independent walkers under the same conditions.

    Attributes:
        origin: For the walkers with the given indices, arrays of shape (elements, walkers): the
            positions and then, unless the walkers are new, the leaves of the sampler's memory.
    """

    program: Program
    walkers: int
    seed: int
    at: Conditions
    frame: Frame
    origin: Callable[[np.ndarray], Sequence[np.ndarray]]


class Segment(NamedTuple):
    """A stretch of steps for all of an ensemble's walkers. See `Order` for the fields.

    Without an `interval`, a sample follows every burst.
    """

    seed: int
    steps: int
    checking: bool
    stage: Stage = Stage()
    pace: float = 0.0
    interval: int | None = None
    stride: int = 0
    skipped: int = 0
    comparing: bool = False


class Block(NamedTuple):
    """Up to `program.block` walkers of one ensemble."""

    ensemble: Ensemble
    first: int

    @property
    def size(self) -> int:
        return min(self.ensemble.program.block, self.ensemble.walkers - self.first)

    @property
    def indices(self) -> np.ndarray:
        """Of its walkers, which repeat to fill the block."""
        return self.first + np.arange(self.ensemble.program.block) % self.size


_IDLE = Segment(0, 0, False)


class Slab:
    """Rows beyond `blocks` do nothing. If not `is_resident`, it rests on the host between calls."""

    def __init__(self, blocks: Sequence[Block], device: jax.Device, is_resident: bool) -> None:
        self.blocks, self.device, self.is_resident = blocks, device, is_resident
        self.program = blocks[0].ensemble.program
        start, run = compilations(self.program, device)
        self._start, self._run = start.result(), run.result()
        self._seats = self._stacked([_seat(block) for block in blocks])
        self.walkers = Walker(None)  # type: ignore[arg-type]

    def load(self) -> None:
        """Fetch the walkers from their origins. The sampler starts those that are new."""
        shapes = walker_shapes(self.program.sampler)
        leaves, structure = jax.tree.flatten(_for_rows(self.program, shapes.walker))
        given = [block.ensemble.origin(block.indices) for block in self.blocks]
        arrays = [np.zeros(leaf.shape, leaf.dtype) for leaf in leaves]
        arrays[0][...] = self._stacked([row[0] for row in given]).reshape(arrays[0].shape)
        if any(len(row) < len(leaves) for row in given):
            shape = self.program.sampler.noise_shape
            normals = [noise.first_normals(b.ensemble.seed, b.indices, shape) for b in self.blocks]
            started = self._start(arrays[0], self._stacked(normals), self._seats)
            arrays = [np.array(leaf) for leaf in jax.tree.leaves(started)]
        for number, row in enumerate(given):
            for array, saved in zip(arrays[1:], row[1:], strict=False):
                array[number] = saved.reshape(array.shape[1:])
        walkers = jax.tree.unflatten(structure, arrays)
        self.walkers = jax.device_put(walkers, self.device) if self.is_resident else walkers

    def run(self, segments: Mapping[Ensemble, Segment]) -> tuple[Walker, Report]:
        """The walkers after these segments, which do not yet replace `walkers`, and the report."""
        own = [segments.get(block.ensemble, _IDLE) for block in self.blocks]
        orders = orders_for(self.program, own + [_IDLE] * (self.program.rows - len(own)))
        walkers, report = self._run(self.walkers, self._seats, orders)
        return walkers if self.is_resident else _on_host(walkers), _on_host(report)

    def fetch(self, row: int) -> list[np.ndarray]:
        """One block's walkers, in the form that `Ensemble.origin` gives."""
        rows = (leaf[row] for leaf in jax.tree.leaves(_on_host(self.walkers)))
        return [array.reshape(-1, self.program.block)[:, : self.blocks[row].size] for array in rows]

    def snapshot(self, row: int, stage: Stage) -> dict[str, np.ndarray]:
        """Of one block, with the walkers along the first axis."""
        orders = orders_for(self.program, [_IDLE._replace(stage=stage)] * self.program.rows)
        arrays = _snapshots(self.program, self.device)(self.walkers, self._seats, orders)
        size = self.blocks[row].size
        return {name: np.moveaxis(a[row], -1, 0)[:size] for name, a in _on_host(arrays).items()}

    def _stacked(self, rows: list[Any]) -> Any:
        rows = rows + rows[:1] * (self.program.rows - len(rows))
        return jax.tree.map(lambda *leaves: np.array(leaves), *rows)


def slab_bytes(program: Program) -> int:
    leaves = jax.tree.leaves(_for_rows(program, walker_shapes(program.sampler).walker))
    return sum(math.prod(leaf.shape) * leaf.dtype.itemsize for leaf in leaves)


def argument_shapes(program: Program) -> tuple[Walker, Seat, Order]:
    """What `run_blocks` takes."""
    shapes = walker_shapes(program.sampler)
    model = program.sampler.model
    seat = Seat(shapes.at, *_place(Frame.blank(model.space.components, model.column_count), 0, 0))
    seats = jax.tree.map(lambda a: jax.ShapeDtypeStruct((program.rows, *a.shape), a.dtype), seat)
    return _for_rows(program, shapes.walker), seats, orders_for(program, [_IDLE] * program.rows)


@functools.lru_cache(maxsize=64)
def compilations(program: Program, device: jax.Device) -> tuple[Compilation, Compilation | Relay]:
    """Of `start_blocks`, and of a segment."""
    walkers, seats, orders = argument_shapes(program)
    normals = _for_rows(program, walker_shapes(program.sampler).noise)
    start = Compilation(device, functools.partial(start_blocks, program), walkers.z, normals, seats)
    if program.platform == "gpu":
        return start, Relay(device, program, walkers, seats, orders)
    loop = functools.partial(run_blocks, program)
    return start, Compilation(device, loop, walkers, seats, orders)


def begin_compiling(program: Program, device: jax.Device) -> None:
    for each in compilations(program, device):
        each.begin()


@functools.lru_cache(maxsize=16)
def _snapshots(program: Program, device: jax.Device) -> Callable[..., dict[str, jax.Array]]:
    function = functools.partial(snapshot_blocks, program.sampler)
    return compile_for(device, function, *argument_shapes(program))


def _for_rows(program: Program, shapes: Any) -> Any:
    return jax.tree.map(
        lambda a: jax.ShapeDtypeStruct((program.rows, *a.shape, program.block), a.dtype), shapes
    )


def _seat(block: Block) -> Seat:
    return Seat(block.ensemble.at, *_place(block.ensemble.frame, block.first, block.size))


def _place(frame: Frame, first: int, size: int) -> tuple[Any, Any, Any]:
    return replace(frame, flow=None).arrays(), np.uint32(first), np.int32(size)


def orders_for(program: Program, segments: Sequence[Segment]) -> Order:
    seeds, steps, checking, stages, paces, intervals, *rest = zip(*segments, strict=True)
    intervals = tuple(each or program.sampler.burst for each in intervals)
    return Order._make(
        [
            np.array(list(map(noise.as_key, seeds))),
            *np.array([steps, checking], np.int32),
            Stage(*np.array(stages, float).T),
            np.array(paces, float),
            *np.array([intervals, *rest], np.int32),
        ]
    )


def _on_host(tree: Any) -> Any:
    return jax.tree.map(np.asarray, tree)
