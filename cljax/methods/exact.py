"""Exact references: a model's closed forms, and quadrature for any model of one variable."""

import functools
import itertools
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cljax.backend.compiler import compile_for, over_points
from cljax.backend.scope import double_precision
from cljax.common.inputs import Params, checked_params
from cljax.errors import InputError, NumericalError
from cljax.theory import quadrature
from cljax.theory.factory import ModelFactory, ModelOrFactory
from cljax.theory.tracing import TracedModel, trace

_BATCH = 1024  # points in every call, so that one compilation serves them all


def exact(
    model: ModelOrFactory, params: Params | None = None, observables: Sequence[str] | None = None
) -> dict[str, Any]:
    """⟨O⟩ = ∫dx O exp(−S) / Z, without sampling.

    Closed forms come first. For a model of one variable, quadrature gives the rest, to 1e-7 of
    the larger of |⟨O⟩| and the mean of |O| under |exp(−S)|. An observable whose integral diverges
    or misses that accuracy is left out, with a warning that says why.

    Args:
        model: A model, or a factory whose sizes are among `params`.
        params: Numbers or arrays by name.
        observables: The names wanted. By default, all.

    Returns:
        By observable, a complex number or an array of them.

    Raises:
        InputError: The model has many variables and no closed form.
        NumericalError: None of the observables has a value.

    Example:
        >>> cljax.exact(cljax.models.gaussian(), {"sigma": 2}, ["z2"])
        {'z2': (0.5+0j)}
    """
    with double_precision():
        built, params = ModelFactory(model).build(checked_params(params))
        names = built.selected(observables)
        traced = trace(built, params, names)
        with np.errstate(all="ignore"):
            closed = {} if built.exact is None else built.exact(params)
        values = {k: np.asarray(closed[k], complex) for k in names if k in closed}
        values = {name: value for name, value in values.items() if np.isfinite(value).all()}
        rest = [name for name in names if name not in values]
        if rest and traced.space.is_flat and traced.space.components == 1:
            integrals, refusals = _integrate(traced, params, rest)
            values |= integrals
            if not values:
                raise NumericalError(" ".join(refusals))
            for refusal in refusals:
                warnings.warn(refusal, stacklevel=2)
        elif not values:
            raise InputError(
                "No closed form is known for this model at these parameters, and quadrature "
                "covers one variable only. cljax.reweight gives an independent reference."
            )
    return {k: values[k] if values[k].ndim else complex(values[k]) for k in names if k in values}


@functools.lru_cache(maxsize=32)
def _compiled(model: TracedModel, device: jax.Device) -> Callable[[np.ndarray, Params], Array]:
    def at(x: Array, params: Params) -> Array:
        z = x.astype(complex).reshape(model.space.shape)
        return jnp.append(model.action(z, params), model.columns(z, params))

    return compile_for(device, over_points(at), np.zeros(_BATCH), model.signature)


def _integrate(
    model: TracedModel, params: Params, names: list[str]
) -> tuple[dict[str, np.ndarray], list[str]]:
    """The averages that quadrature finds, and messages on those that it refuses."""
    function, arguments = _compiled(model, jax.local_devices()[0]), model.arguments(params)
    owners = [name for name, shape in model.shapes.items() for _ in range(math.prod(shape))]
    is_wanted = [name in names for name in owners]

    def evaluate(x: np.ndarray) -> np.ndarray:
        batches = np.pad(x, (0, -len(x) % _BATCH)).reshape(-1, _BATCH)
        rows = np.concatenate([function(batch, arguments) for batch in batches])
        return rows[: len(x), [True, *is_wanted]]

    try:
        found = quadrature.averages(evaluate, model.space.period)
    except NumericalError as error:
        return {}, [f"No exact value for {', '.join(map(repr, names))}. {error}"]
    values, refusals = {}, []
    for name in names:
        owned = zip(itertools.compress(owners, is_wanted), found, strict=True)
        elements = [element for owner, element in owned if owner == name]
        if errors := [element for element in elements if isinstance(element, NumericalError)]:
            refusals.append(f"No exact value for {name!r}. {errors[0]}")
        else:
            values[name] = np.array(elements, complex).reshape(model.shapes[name])
    return values, refusals
