"""Exact references: a model's closed forms, and quadrature for any model of one variable."""

import functools
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.integrate import quad_vec

from cljax.errors import InputError, NumericalError
from cljax.settings import Params, checked_params
from cljax.spaces.space import Flat, component_count
from cljax.theory.factory import ModelFactory, ModelOrFactory
from cljax.theory.tracing import TracedModel, trace

_GRID = 4096
_NEGLIGIBLE = 100.0  # the weight is ignored where Re S is this far above its minimum
_QUANTILES = np.array([1e-12, 1e-6, 1e-3, 0.1, 0.5, 0.9, 0.999, 1 - 1e-6, 1 - 1e-12])

Evaluate = Callable[[np.ndarray], np.ndarray]


def exact(
    model: ModelOrFactory, params: Params | None = None, observables: Sequence[str] | None = None
) -> dict[str, Any]:
    """⟨O⟩ = ∫dx O exp(−S) / Z by observable: a complex number, or an array of them.

    Closed forms come first. For a model of one variable, quadrature gives the rest; an observable
    whose integral fails is left out, with a warning.

    Raises:
        InputError: The model has many variables and no closed form.
        NumericalError: The weight overflows or does not decay, or Z cancels to rounding.
    """
    built, params = ModelFactory(model).build(checked_params({} if params is None else params))
    names = built.selected(observables)
    with jax.enable_x64(True):
        traced = trace(built, params, names)
        with np.errstate(all="ignore"):
            closed = {} if built.exact is None else built.exact(params)
        values = {k: np.asarray(closed[k], complex) for k in names if k in closed}
        values = {name: value for name, value in values.items() if np.isfinite(value).all()}
        rest = [name for name in names if name not in values]
        if rest and isinstance(traced.space, Flat) and component_count(traced.space) == 1:
            try:
                values |= _integrate(traced, params, rest)
            except NumericalError as error:
                if not values:
                    raise
                warnings.warn(f"No exact value for {', '.join(rest)}. {error}", stacklevel=2)
        elif not values:
            raise InputError(
                "No closed form is known for this model at these parameters, and quadrature "
                "covers one variable only. cljax.reweight gives an independent reference."
            )
    return {k: values[k] if values[k].ndim else complex(values[k]) for k in names if k in values}


@functools.lru_cache(maxsize=32)
def _compiled(model: TracedModel) -> Callable[..., Any]:
    def at(x: Any, params: Params) -> Any:
        z = x.astype(complex).reshape(model.space.shape)
        return jnp.append(model.action(z, params), model.columns(z, params))

    return jax.jit(jax.vmap(at, in_axes=(0, None)))


def _integrate(model: TracedModel, params: Params, names: list[str]) -> dict[str, np.ndarray]:
    arguments = jax.device_put(model.arguments(params))

    def evaluate(x: np.ndarray) -> np.ndarray:
        return np.asarray(_compiled(model)(x, arguments))

    with np.errstate(all="ignore"):
        edges, lowest = _support(evaluate, model.space.period)

        @functools.cache
        def weighted(x: float) -> np.ndarray:
            row = evaluate(np.array([x]))[0]
            weight = np.exp(lowest - row[0]) if row[0].real < lowest + 700 else 0 * 1j
            return np.where(weight == 0, 0, weight * np.append(1, row[1:]))

        def integral(columns: Any) -> tuple[Any, float, float]:
            """The value, its error, and the integral of the modulus, which sets the tolerance."""
            moduli = np.abs([weighted(x)[columns] for x in _midpoints(edges)])
            size = float(np.max(np.diff(edges) @ moduli))
            value, error = quad_vec(
                lambda x: weighted(x)[columns],
                edges[0],
                edges[-1],
                epsabs=1e-13 * size + 1e-300,
                epsrel=1e-12,
                points=edges[1:-1],
                limit=len(edges) + 400,
                norm="max",
            )
            return value, error, size

        partition, error, size = integral(0)
        if not abs(partition) > 1e3 * max(error, 1e-15 * size):
            raise NumericalError(
                f"Z cancels to {abs(partition) / size:.0e} of the integral of |exp(−S)|, which is "
                "within the error of quadrature, so no average can be computed."
            )
        values, first = {}, 1
        for name, shape in model.shapes.items():
            columns = first + np.arange(math.prod(shape))
            first += len(columns)
            if name in names:
                value, error, size = integral(columns)
                if error <= 1e-7 * size < np.inf:
                    values[name] = (value / partition).reshape(shape)
                else:
                    warnings.warn(
                        f"The integral of {name!r} overflows or does not converge.", stacklevel=3
                    )
    return values


def _midpoints(edges: np.ndarray) -> np.ndarray:
    return edges[:-1] + 0.41 * np.diff(edges)  # off centre, to miss the zeros of a symmetry


def _support(evaluate: Evaluate, period: float | None) -> tuple[np.ndarray, float]:
    """Edges of panels that cover the weight's peaks, and the least Re S."""
    unit = np.linspace(-1, 1, _GRID)
    x = unit * period / 2 if period else 1e-9 * np.sinh(49 * unit)
    action = evaluate(x)[:, 0].real
    if not np.isfinite(action).any():
        raise NumericalError("The action overflows, or is undefined, all along the real axis.")
    if period is None and min(action[0], action[-1]) <= _lowest(action) + _NEGLIGIBLE / 4:
        raise NumericalError(
            "exp(−S) does not decay along the real axis, so the integral diverges."
        )
    # Zoom in on each dip until the grid resolves it: a narrow peak may hide between two nodes.
    for _ in range(6):
        padded = np.pad(np.nan_to_num(action, nan=np.inf, posinf=np.inf), 1, mode="edge")
        rise = np.maximum(padded[:-2], padded[2:]) - action
        is_dip = (action <= padded[:-2]) & (action <= padded[2:]) & (rise > 0.1) & np.isfinite(rise)
        dips = np.flatnonzero(is_dip & (action - rise < _lowest(action) + _NEGLIGIBLE))[:16]
        ends = [(x[max(i - 8, 0)], x[min(i + 8, len(x) - 1)]) for i in dips]
        for finer in (np.linspace(low, high, _GRID) for low, high in ends):
            x, action = np.append(x, finer), np.append(action, evaluate(finer)[:, 0].real)
        x, order = np.unique(x, return_index=True)
        action = action[order]
    lowest = _lowest(action)
    matters = np.convolve(action < lowest + _NEGLIGIBLE, np.ones(3), "same") > 0
    bounds = np.flatnonzero(np.diff(matters, prepend=False, append=False)).reshape(-1, 2)
    mass = np.cumsum(np.nan_to_num(np.exp(lowest - action)) * np.gradient(x))
    quantiles = x[np.searchsorted(mass, mass[-1] * _QUANTILES)]
    panels = [np.linspace(x[start], x[stop - 1], 9) for start, stop in bounds]
    return np.unique(np.concatenate([*panels, quantiles])), lowest


def _lowest(action: np.ndarray) -> float:
    return float(np.min(action[np.isfinite(action)]))
