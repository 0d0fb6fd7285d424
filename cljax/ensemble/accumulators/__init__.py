"""What a run adds up, and the choice among it."""

from collections.abc import Iterator

from cljax.common.settings import Settings
from cljax.ensemble.accumulators import averages, identities, spread, steps
from cljax.ensemble.accumulators.accumulator import Accumulator
from cljax.ensemble.shapes import walker_shapes
from cljax.records.constants import Constants
from cljax.records.traits import Traits
from cljax.samplers.sampler import Sampler


def accumulators_for(
    sampler: Sampler, settings: Settings, traits: Traits, constants: Constants
) -> Iterator[Accumulator]:
    model, space = sampler.model, sampler.model.space
    yield averages.AverageAccumulator(model)
    yield steps.StepAccumulator()
    yield steps.ResolutionAccumulator()
    if walker_shapes(sampler).info.accepted is not None:
        yield steps.AcceptanceAccumulator()
    if not sampler.sampling.is_complex:
        return
    if space.period is not None and traits.fourier is not None:
        yield averages.ModeAccumulator(space.period)
    if settings.checks:
        yield spread.DriftTailAccumulator(constants)
        yield spread.ExcursionTailAccumulator(constants)
        yield spread.ExcursionAccumulator()
        yield identities.IdentityAccumulator(model, settings.second_boundary_term)
        if space.is_flat:
            yield spread.DensityAccumulator()
