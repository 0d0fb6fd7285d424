"""The walkers of several ensembles, dealt out over devices and hosts, where they stay.

Blocks are added in a fixed order, so sums do not depend on threads, or on what shared a call.
"""

import collections
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import jax
import numpy as np

from cljax.ensemble import hosts
from cljax.ensemble.devices import Devices
from cljax.ensemble.orders import Glimpse, Report
from cljax.ensemble.slabs import Block, Ensemble, Segment, Slab, begin_compiling, slab_bytes
from cljax.records.checkpoint import Pieces
from cljax.records.sums import Totals
from cljax.samplers.sampler import Stage


class Harvest(NamedTuple):
    """What one ensemble's segment gave. `glimpses` goes by the first walker of each block."""

    sums: Totals
    alive: int
    glimpses: Mapping[int, Glimpse]

    def merge(self, other: "Harvest") -> "Harvest":
        glimpses = {**self.glimpses, **other.glimpses}
        return Harvest(self.sums.merge(other.sums), self.alive + other.alive, glimpses)

    @property
    def glimpse(self) -> Glimpse:
        """The ensemble's first walkers, along the first axis."""
        blocks = [self.glimpses[first] for first in sorted(self.glimpses)]
        return jax.tree.map(lambda *parts: np.concatenate(parts), *blocks)


class Population:
    """Ensembles of one group, which should run for about equally long, may share calls."""

    def __init__(
        self, groups: Sequence[Sequence[Ensemble]], devices: Devices, piece: int | None = None
    ) -> None:
        self.devices = devices
        for ensemble, device in itertools.product(itertools.chain(*groups), devices.members):
            begin_compiling(ensemble.program, device)  # side by side, before a slab waits for one
        self.slabs = list(_dealt_out(groups, devices, piece))
        self._rows = collections.defaultdict(list)
        for slab in self.slabs:
            for row, block in enumerate(slab.blocks):
                self._rows[block.ensemble].append((slab, row))
        list(devices.map(slab.load for slab in self.slabs))

    def run(
        self, segments: Mapping[Ensemble, Segment], notify: Callable[[int], None] = lambda _: None
    ) -> list[Harvest]:
        """Run the segments side by side. If `notify` or a signal stops that, no walker has moved.

        Args:
            notify: Hears how many drifts each call evaluated.
        """
        due = [slab for slab in self.slabs if any(b.ensemble in segments for b in slab.blocks)]
        outputs = self.devices.map(functools.partial(slab.run, segments) for slab in due)
        harvests: dict[Ensemble, Harvest] = {}
        moved = []
        for slab, (walkers, report) in zip(due, outputs, strict=True):
            moved.append(walkers)
            work = 0
            for row, block in enumerate(slab.blocks):
                if segment := segments.get(block.ensemble):
                    _add(harvests, block.ensemble, _harvest(block, segment, report, row))
                    work += segment.steps * block.size * slab.program.sampler.cost
            notify(work)
        for slab, walkers in zip(due, moved, strict=True):
            slab.walkers = walkers
        shares = hosts.from_each([harvests.get(ensemble) for ensemble in segments])
        return [
            functools.reduce(Harvest.merge, filter(None, parts))
            for parts in zip(*shares, strict=True)
        ]

    def fetch(self, ensemble: Ensemble) -> Pieces:
        """This host's walkers of `ensemble`."""
        return {slab.blocks[row].first: slab.fetch(row) for slab, row in self._rows[ensemble]}

    def snapshot(self, ensemble: Ensemble, stage: Stage) -> dict[str, np.ndarray]:
        """Of all its walkers, on every host."""
        places = self._rows[ensemble]
        own = {slab.blocks[row].first: slab.snapshot(row, stage) for slab, row in places}
        blocks = collections.ChainMap(*hosts.from_each(own))
        return jax.tree.map(lambda *parts: np.concatenate(parts), *map(blocks.get, sorted(blocks)))


def _dealt_out(
    groups: Sequence[Sequence[Ensemble]], devices: Devices, piece: int | None
) -> Iterator[Slab]:
    """Blocks go round all devices in turn. The slabs of the local ones alternate likewise."""
    turn = itertools.cycle(range(devices.everywhere))
    held = {device: np.zeros(2) for device in devices.members}
    room = piece or np.inf, devices.memory / 4  # walkers and bytes; a segment needs two copies
    for group in groups:
        for program in dict.fromkeys(ensemble.program for ensemble in group):
            hands: list[list[Block]] = [[] for _ in range(devices.everywhere)]
            for ensemble in (each for each in group if each.program == program):
                for first in range(0, ensemble.walkers, program.block):
                    hands[next(turn)].append(Block(ensemble, first))
            hands, rows = hands[hosts.index() :: hosts.count()], program.rows
            if devices.platform == "cpu":  # short calls, rather than idle cores
                rows = max(1, min(rows, sum(map(len, hands)) // devices.threads))
            for start in range(0, max(map(len, hands)), rows):
                for device, hand in zip(devices.members, hands, strict=True):
                    if blocks := hand[start : start + rows]:
                        held[device] += program.rows * program.block, slab_bytes(program)
                        yield Slab(blocks, device, is_resident=all(held[device] <= room))


def _add(harvests: dict[Ensemble, Harvest], ensemble: Ensemble, harvest: Harvest) -> None:
    harvests[ensemble] = harvests[ensemble].merge(harvest) if ensemble in harvests else harvest


def _harvest(block: Block, segment: Segment, report: Report, row: int) -> Harvest:
    sums = Totals(
        accumulator.kind(**{name: rows[row, ...] for name, rows in arrays.items()})
        for accumulator, arrays in zip(
            block.ensemble.program.accumulators, report.sums, strict=True
        )
        if segment.checking or not accumulator.is_check
    )
    glimpses = {}
    if (seen := min(block.size, block.ensemble.program.glimpse - block.first)) > 0:
        glimpses[block.first] = jax.tree.map(
            lambda rows: np.moveaxis(rows[row], -1, 0)[:seen], report.glimpse
        )
    return Harvest(sums, int(report.alive[row]), glimpses)
