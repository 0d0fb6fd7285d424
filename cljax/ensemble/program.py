"""What gets compiled: its static description, and the inputs of one block of walkers."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from cljax.records.record import BATCHES
from cljax.samplers.langevin import Conditions, Langevin, Walker
from cljax.samplers.metropolis import Metropolis
from cljax.settings import Settings
from cljax.spaces.space import component_count
from cljax.theory.tracing import TracedModel

INTERVAL = 16  # steps between measurements; their noise is drawn at once
ROUND = 4  # intervals between the samples of the costlier checks
SAMPLE = 256  # walkers whose position and drift the host gets to see

# Components in a block, and in one call. A CPU's block stays in cache; a GPU's fills it.
_BLOCK_COMPONENTS = {"cpu": 2**13, "gpu": 2**20}
_CALL_COMPONENTS = {"cpu": 2**12, "gpu": 2**20}
_FEWEST_COMPONENTS = 128  # XLA compiles smaller loops in a way that cannot take our barriers


class Frame(NamedTuple):
    """Where the checks look: the shells' outer edges in |y|, and the window of P(x, y)."""

    cutoffs: Any
    window: Any


class Block(NamedTuple):
    """Walkers of one ensemble, along the last axis, and the segment that they are to run."""

    walker: Walker
    at: Conditions
    frame: Frame
    key: Any
    first: Any  # the index of the first walker in its ensemble
    count: Any  # walkers from here on are padding
    steps: Any
    checking: Any


@dataclass(frozen=True)
class Program:
    """Equal programs share one compilation. A call runs `rows` blocks of `block` walkers."""

    process: Langevin | Metropolis
    checks: bool
    second_boundary_term: bool
    fourier_modes: bool
    cooling: bool
    platform: str
    block: int
    rows: int

    @classmethod
    def build(
        cls,
        model: TracedModel,
        settings: Settings,
        platform: str,
        *,
        fourier_modes: bool,
        points: int,
    ) -> "Program":
        process: Langevin | Metropolis = Metropolis(model)
        if settings.is_langevin:
            process = Langevin(
                model,
                settings.integrator,
                bool(settings.step_control),
                settings.imaginary_noise > 0,
            )
        assert settings.walkers is not None
        size, piece = component_count(model.space), settings.piece or 2**32
        load = max(size, model.column_count // 8)  # each walker also carries its running sums
        fitting = _BLOCK_COMPONENTS[platform] // load
        if platform == "cpu":  # at least one vector of walkers, unless they are huge
            fitting = min(1024, max(fitting, 8 if size <= 2**16 else 1))
        block = min(power_of_two(min(fitting, piece)), 2 * power_of_two(settings.walkers - 1))
        block = max(block, power_of_two(_FEWEST_COMPONENTS // size))
        rows = min(_CALL_COMPONENTS[platform] // (block * load), piece // block, 256)
        if platform == "gpu":  # there, empty rows cost as much as full ones
            rows = min(rows, points * (-(-settings.walkers // block) + 1))
        return cls(
            process=process,
            checks=settings.checks and settings.is_langevin,
            second_boundary_term=settings.second_boundary_term,
            fourier_modes=fourier_modes and settings.is_langevin,
            cooling=settings.cooling and settings.is_langevin,
            platform=platform,
            block=block,
            rows=max(1, rows),
        )

    @property
    def model(self) -> TracedModel:
        return self.process.model

    @property
    def lanes(self) -> int:
        """The batches that one block feeds."""
        return min(self.block, BATCHES)

    @property
    def longest_segment(self) -> int:
        """Steps between visits to the host. Short enough to answer Ctrl-C at once."""
        return min(
            1024, max(INTERVAL * ROUND, power_of_two(2**19 // component_count(self.model.space)))
        )


def power_of_two(limit: int) -> int:
    """The largest power of two that is at most `limit`, and at least 1."""
    return 1 << max(0, limit.bit_length() - 1)
