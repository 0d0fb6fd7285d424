"""One walker, one step. `SAMPLERS` holds the one that each `method` starts with."""

from collections.abc import Callable

from cljax.common.settings import Settings
from cljax.samplers.hybrid import Hybrid
from cljax.samplers.langevin import Langevin
from cljax.samplers.sampler import Sampler
from cljax.theory.tracing import TracedModel

SAMPLERS: dict[str, Callable[[TracedModel, Settings], Sampler]] = {
    "langevin": Langevin.from_settings,
    "reweight": Hybrid.from_settings,
    "auto": Langevin.from_settings,
    "contour": Hybrid.from_settings,
}
