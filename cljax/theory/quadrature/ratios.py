"""⟨O⟩ = ∫dx O exp(−S) / Z, with a judgement of its error."""

from collections.abc import Callable

import numpy as np

from cljax.errors import NumericalError
from cljax.theory.quadrature.integral import Integral, integrate
from cljax.theory.quadrature.mesh import first_cover
from cljax.theory.quadrature.panels import Integrand, Panels, nodes

Evaluate = Callable[[np.ndarray], np.ndarray]

ACCURACY = 1e-7  # of an average's natural size, the larger of |⟨O⟩| and ∫|O exp(−S)| / ∫|exp(−S)|
_LEAST_PHASE = 1e-8  # if Z cancels further, rounding alone exceeds that accuracy
_UNRESOLVED = "it is too singular, too narrow or too noisy, or its tail is too long."


def averages(evaluate: Evaluate, period: float | None) -> list[complex | NumericalError]:
    """For each observable its average, or the error that says why it has none.

    Args:
        evaluate: From real x of shape (n,), for any n, to an array of shape (n, 1 + columns): the
            action, then the observables. S = +∞ is a wall.
        period: For an angle, which runs from −period/2 to period/2. None for the whole line.

    Raises:
        NumericalError: Z diverges, overflows or cancels, so that there is no average at all.
    """
    with np.errstate(all="ignore"):
        partition = _partition(evaluate, period)
        # Every numerator starts from the weight's panels, and goes on to its own.
        samples = evaluate(nodes(partition.bounds).ravel())
        found: list[complex | NumericalError] = []
        for column in range(1, samples.shape[1]):
            start = Panels.from_samples(partition.bounds, samples[:, 0], samples[:, column])
            try:
                integrand = _integrand(evaluate, column)
                numerator = integrate(integrand, start, period, partition.mean_phase, "O exp(−S)")
                found.append(_ratio(numerator, partition))
            except NumericalError as error:
                found.append(error)
    return found


def _partition(evaluate: Evaluate, period: float | None) -> Integral:
    def weight(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return evaluate(x)[:, 0], np.ones(len(x))

    start = Panels.sample(weight, first_cover(period))
    partition = integrate(weight, start, period, _LEAST_PHASE, "exp(−S)")
    if not partition.error <= ACCURACY * partition.size:
        raise NumericalError(f"The integral of exp(−S) does not converge: {_UNRESOLVED}")
    if not partition.error <= ACCURACY * abs(partition.value):
        raise NumericalError(
            f"Z cancels to {partition.mean_phase:.0e} of the integral of "
            "|exp(−S)|, too far for the accuracy of quadrature, so no average can be computed."
        )
    return partition


def _integrand(evaluate: Evaluate, column: int) -> Integrand:
    def integrand(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        samples = evaluate(x)
        return samples[:, 0], samples[:, column]

    return integrand


def _ratio(numerator: Integral, partition: Integral) -> complex:
    natural_size = max(abs(numerator.value), partition.mean_phase * numerator.size)
    error = numerator.error + abs(numerator.value / partition.value) * partition.error
    if not numerator.error <= ACCURACY * numerator.size:
        raise NumericalError(f"The integral of O exp(−S) does not converge: {_UNRESOLVED}")
    if not error <= ACCURACY * natural_size:
        raise NumericalError("The integrals cancel too far for the accuracy of quadrature.")
    root_of_unit = np.exp((numerator.scale - partition.scale) / 2)  # the unit itself may overflow
    average = numerator.value / partition.value * root_of_unit * root_of_unit
    if not np.isfinite(average):
        raise NumericalError("The average overflows.")
    return complex(average)
