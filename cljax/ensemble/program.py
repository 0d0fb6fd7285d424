"""What gets compiled, and how its calls are sized for the devices."""

import math
from dataclasses import dataclass, replace
from typing import Self

from cljax.ensemble.accumulators.accumulator import LONGEST_SEGMENT, ROUND, Accumulator
from cljax.ensemble.devices import Devices
from cljax.samplers.sampler import Sampler

_CPU_BLOCK, _CPU_CALL = 2**13, 2**12  # components: a block stays in cache, and a call is short
_CPU_SUMS = 2**16  # running sums of a block's walkers, which only a sample reads
_GPU_CALL = 2**24  # components; more would keep a signal waiting
_BYTES_IN_FLIGHT = 4096  # for each component of a call: noise, totals and room for a second call
_FEWEST_COMPONENTS = 128  # XLA compiles smaller loops in a way that cannot take our barriers
_LARGE_RUN = 2**16  # walkers; wide blocks step faster, but a pilot has to fill one too
_WARP = 32


@dataclass(frozen=True)
class Program:
    """Equal programs share one compilation. A call runs `rows` blocks of `block` walkers."""

    sampler: Sampler
    accumulators: tuple[Accumulator, ...]
    platform: str
    block: int = 1
    rows: int = 1

    def sized(self, devices: Devices, walkers: int, ensembles: int, piece: int | None) -> Self:
        """For that many `ensembles` of `walkers` side by side, with at most `piece` in a call."""
        model, piece = self.sampler.model, piece or 2**32
        size = model.space.components
        load = max(size, model.column_count // 4)  # each walker also carries its running sums
        fewest = power_of_two(_FEWEST_COMPONENTS // size)
        if self.platform == "cpu":
            cost = self.sampler.cost
            widest = 4096 if walkers >= _LARGE_RUN and cost == 1 else 1024
            cached = min(_CPU_BLOCK // size, _CPU_SUMS // model.column_count)
            fitting = min(widest, max(cached, _lanes(size, walkers)), piece)
            block = max(fewest, min(power_of_two(fitting), 2 * power_of_two(walkers - 1)))
            rows = min(_CPU_CALL // (block * load * cost), piece // block, 256)
            return replace(self, block=block, rows=max(1, rows))
        # Each GPU takes an equal share of every ensemble, in as few equal calls as will fit.
        most = max(1, min(piece, min(_GPU_CALL, devices.memory // _BYTES_IN_FLIGHT) // load))
        block = _evenly(math.ceil(walkers / devices.everywhere), most)
        if block >= 32 * _WARP:
            block = min(most, math.ceil(block / _WARP) * _WARP)
        block = max(block, fewest)
        return replace(self, block=block, rows=_evenly(ensembles, max(1, most // block)))

    def without_checks(self) -> Self:
        return replace(self, accumulators=tuple(a for a in self.accumulators if not a.is_check))

    @property
    def glimpse(self) -> int:
        """How many of an ensemble's first walkers the host gets to see."""
        return max(16, min(1024, 2**14 // self.sampler.model.space.components))

    @property
    def is_fused(self) -> bool:
        """Whether a GPU takes several steps in one kernel. A field's step needs several kernels."""
        return self.sampler.model.space.components == 1 and self.sampler.cost == 1

    @property
    def first_epoch(self) -> int:
        """In steps: at least one round."""
        return max(32, self.sampler.burst * ROUND)

    @property
    def longest_segment(self) -> int:
        """Steps between reports to the host. A block takes a second or two at the most."""
        steps = power_of_two(2**23 // self.sampler.model.space.components // self.sampler.cost)
        return min(LONGEST_SEGMENT, max(self.first_epoch, steps))


def power_of_two(limit: int) -> int:
    """The largest power of two that is at most `limit`, and at least 1."""
    return 1 << max(0, limit.bit_length() - 1)


def _lanes(components: int, walkers: int) -> int:
    """The walkers in a block of large fields. Too few for a vector are better spread over cores."""
    if components > 2**16 or walkers < 8:
        return 1
    return 16 if walkers >= 128 else 8


def _evenly(count: int, most: int) -> int:
    """The size of the fewest equal parts of `count` that hold at most `most`."""
    return math.ceil(count / math.ceil(count / most))
