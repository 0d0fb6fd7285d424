"""What places that a run's walkers may well miss would add to its averages."""

import numpy as np

from cljax.runner.scouts import Scouts
from cljax.spaces.scatter import flung
from cljax.theory.evaluation import Evaluator

_SAMPLES = 32  # independent ones that a walker can be counted on for
_BARRIER = 1.5  # in Re S, on the way to the deepest well


def unseen(scouts: Scouts) -> np.ndarray | None:
    """By column. In a field, the thermal noise of S would hide such places."""
    request, evaluate = scouts.point.request, scouts.point.evaluate
    is_exact = not request.sampler.sampling.is_complex
    if not (request.has_few_components and scouts.decay == "decays" and len(scouts.points)):
        return None
    if evaluate.space.is_compact and not is_exact:
        return None
    from_tails = _from_tails(evaluate, scouts.points[:256], _SAMPLES * request.walkers)
    if not is_exact:  # its dispersed walkers watch the wells
        return from_tails
    return np.maximum(
        from_tails, _from_side_wells(evaluate, scouts.resting_places, request.walkers)
    )


@np.errstate(all="ignore")
def _from_side_wells(evaluate: Evaluator, places: np.ndarray, walkers: int) -> np.ndarray:
    """A well can be missed if it is worth less than about one walker."""
    values = evaluate(places).value
    lowest = np.nanargmin(values[:, 0].real)
    weights = np.fmin(1 / walkers, np.exp(3 + values[lowest, 0].real - values[:, 0].real))
    is_apart = weights > 1e-9 / walkers
    way = [evaluate.space.towards(places[is_apart], places[lowest], n / 8) for n in range(8)]
    heights = evaluate(np.concatenate(way)).value[:, 0].real.reshape(len(way), -1)
    is_apart[is_apart] = ~(heights.max(axis=0) < heights[0] + _BARRIER)
    deviations = np.abs(values[:, 1:] - np.nanmedian(values[weights == weights.max(), 1:], axis=0))
    return np.fmax.reduce((weights[:, None] * deviations)[is_apart], axis=0, initial=0)


@np.errstate(all="ignore")
def _from_tails(evaluate: Evaluator, walkers: np.ndarray, samples: int) -> np.ndarray:
    """Half of what one sample would add, from anywhere that may be missed or is fainter still."""
    space, rng = evaluate.space, np.random.default_rng(0)
    offsets, _ = flung(rng, 1024, space.tangent_shape, 1, 300)
    places = space.scatter(rng, offsets)  # on a compact space, anywhere
    if not space.is_compact:
        places = np.resize(walkers, places.shape) + offsets * space.widths(walkers)
    usual, values = evaluate(walkers).value, evaluate(places).value
    volumes = np.linalg.norm(offsets.reshape(len(offsets), -1), axis=1) ** space.components
    weights = np.minimum(
        1 / samples, volumes * np.exp(np.nanmedian(usual[:, 0].real) - values[:, 0].real)
    )
    shifts = weights[:, None] * np.abs(values[:, 1:] - np.nanmedian(usual[:, 1:], axis=0))
    return np.fmax.reduce(shifts, axis=0, initial=0) / 2
