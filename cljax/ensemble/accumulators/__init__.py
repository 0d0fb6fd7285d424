"""What a run adds up, and the choice among it."""

from collections.abc import Iterator

from cljax.common.settings import Settings
from cljax.ensemble.accumulators import averages, identities, spread, stabilisation, steps, tails
from cljax.ensemble.accumulators.accumulator import Accumulator
from cljax.ensemble.shapes import walker_shapes
from cljax.records.constants import Constants
from cljax.samplers.sampler import Sampler


def accumulators_for(
    sampler: Sampler, settings: Settings, constants: Constants, has_modes: bool
) -> Iterator[Accumulator]:
    """`has_modes` means that some observable is to be projected on Fourier modes."""
    model, space, shapes = sampler.model, sampler.model.space, walker_shapes(sampler)
    is_complex = sampler.sampling.is_complex
    period = space.period if is_complex and has_modes else None
    yield (plain := averages.AverageAccumulator(sampler))
    yield steps.StepAccumulator()
    yield steps.ResolutionAccumulator()
    if shapes.info.accepted is not None:
        yield steps.AcceptanceAccumulator()
    if shapes.info.unsolved is not None:
        yield steps.ConvergenceAccumulator()
    if shapes.weight.log_weight is not None:
        yield steps.ImportanceAccumulator()
    if period is not None:
        yield averages.ModeAccumulator(period)
    if not settings.checks:
        return
    yield spread.LandmarkAccumulator(space)
    yield tails.ObservableTailAccumulator(plain, constants)
    if not space.is_compact:
        yield tails.PositionTailAccumulator(constants)
    if not is_complex:
        return
    yield tails.DriftTailAccumulator(constants)
    yield tails.ExcursionTailAccumulator(constants)
    yield spread.ExcursionAccumulator(space)
    yield identities.IdentityAccumulator(model, settings.second_boundary_term)
    if period is not None:
        yield identities.ModeIdentityAccumulator(model, period)
    if settings.stabilisation:
        yield stabilisation.DragAccumulator(model, settings.stabilisation)
    if space.is_flat:
        yield spread.DensityAccumulator()
