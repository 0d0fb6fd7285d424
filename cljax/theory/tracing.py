"""Freeze a model's Python functions into jaxprs, and explain those that JAX cannot trace.

Every run traces afresh, so it sees the globals that an action reads as they are now. Equal
traces compare equal, so they share compiled code.
"""

import collections
import hashlib
import inspect
import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import Literal

from cljax.errors import InputError, suggestion
from cljax.settings import Params, finite_array
from cljax.spaces.space import Links, Space, component_count
from cljax.theory.model import Function, Model


@dataclass(frozen=True)
class TracedModel:
    """Pure functions of (z, params) at one precision.

    Attributes:
        shapes: The shape of each observable, in the order that `observe` returns them.
        real_params: Parameters that are passed as real numbers. All others are complex.
        kernel_varies: Whether the kernel depends on z.
    """

    space: Space
    dtype: np.dtype
    digest: str
    parameters: tuple[str, ...]
    action: Function = field(compare=False)
    observe: Callable[[Array, Params], list[Array]] = field(compare=False)
    kernel: Function | None = field(compare=False)
    kernel_varies: bool = field(compare=False)
    shapes: Mapping[str, tuple[int, ...]] = field(compare=False)
    real_params: frozenset[str] = field(compare=False)

    def arguments(self, params: Params) -> dict[str, np.ndarray]:
        """The arrays that the functions take. Sizes among `params` are left out."""
        return _as_arrays({k: params[k] for k in self.parameters}, self.dtype, self.real_params)

    def columns(self, z: Array, params: Params) -> Array:
        """Every element of every observable, in one vector."""
        return jnp.concatenate([value.ravel() for value in self.observe(z, params)])

    @property
    def column_count(self) -> int:
        return sum(math.prod(shape) for shape in self.shapes.values())


def trace(
    model: Model,
    params: Params,
    observables: Sequence[str] | None = None,
    kernel: Any = None,
    precision: str = "complex128",
) -> TracedModel:
    """Trace `model`, inside a `jax.enable_x64` scope, and check its parameters' names."""
    names, dtype = model.selected(observables), np.dtype(precision)
    # Complex parameters let one compilation serve real and complex values alike. Only a model
    # that needs real ones, say for a special function, gets them.
    try:
        return _trace(model, params, names, kernel, dtype, frozenset())
    except InputError:
        real = frozenset(name for name, value in params.items() if np.all(np.isreal(value)))
    return _trace(model, params, names, kernel, dtype, real)


def parameter_names(model: Model) -> list[str]:
    """The scalar parameters that a model reads."""
    asked: dict[str, complex] = collections.defaultdict(lambda: 1 + 0j)
    for function in (model.action, *model.observables.values()):
        jax.eval_shape(lambda z, f=function: f(z, asked), jnp.zeros(model.space.shape, complex))
    return list(asked)


def _as_arrays(params: Params, dtype: np.dtype, real: frozenset[str]) -> dict[str, np.ndarray]:
    arrays = {name: np.asarray(value, dtype) for name, value in params.items()}
    for name in real:
        if arrays[name].imag.any():
            raise InputError(f"This model needs a real {name!r}; got {params[name]}.")
        arrays[name] = arrays[name].real
    return arrays


class _Reader(Mapping[str, Array]):
    """The `p` that a user's function sees. It notes which names are asked for."""

    def __init__(self, values: Params, asked: set[str]) -> None:
        self._values, self._asked = values, asked

    def __getitem__(self, name: str) -> Array:
        self._asked.add(name)
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def _trace(
    model: Model,
    params: Params,
    names: list[str],
    kernel: Any,
    dtype: np.dtype,
    real: frozenset[str],
) -> TracedModel:
    space, asked = model.space, set[str]()
    example = (jax.ShapeDtypeStruct(space.shape, dtype), _as_arrays(params, dtype, real))

    def freeze(functions: Mapping[str, Function]) -> Any:
        def call_all(z: Array, p: Params) -> list[Array]:
            return [_call(what, f, z, p, asked).astype(dtype) for what, f in functions.items()]

        return jax.make_jaxpr(call_all)(*example)

    def labelled(chosen: Sequence[str]) -> dict[str, Function]:
        return {f"Observable {name!r}": model.observables[name] for name in chosen}

    action, observe = freeze({"The action": model.action}), freeze(labelled(names))
    factor = None if kernel is None else freeze({"The kernel": _kernel_function(kernel)})
    if set(params) - asked:
        freeze(labelled(list(model.observables)))
    if unused := [name for name in params if name not in asked]:
        raise InputError(
            f"The model has no parameter {unused[0]!r}. {suggestion(unused[0], sorted(asked))}"
        )
    _check_shapes(space, action, factor)

    jaxprs = [jaxpr for jaxpr in (action, observe, factor) if jaxpr is not None]
    constants = [np.asarray(value) for jaxpr in jaxprs for value in _constants(jaxpr)]
    if dtype == np.complex128 and any(map(_is_single_precision, constants)):
        warnings.warn(
            "The model captures a single-precision constant, which limits this double-precision "
            "run to 7 digits. Build constants with NumPy, or inside the function.",
            stacklevel=2,
        )
    digest = hashlib.sha256(repr((names, list(map(str, jaxprs)))).encode())
    for constant in constants:
        digest.update(constant.tobytes())
    return TracedModel(
        space=space,
        dtype=dtype,
        digest=digest.hexdigest(),
        parameters=tuple(sorted(params)),
        action=_first(_thaw(action)),
        observe=_thaw(observe),
        kernel=None if factor is None else _first(_thaw(factor)),
        kernel_varies=factor is not None and _reads_z(factor.jaxpr),
        shapes={name: aval.shape for name, aval in zip(names, observe.out_avals, strict=True)},
        real_params=real,
    )


def _call(what: str, function: Function, z: Array, params: Params, asked: set[str]) -> Array:
    try:
        return jnp.asarray(function(z, _Reader(params, asked)))
    except jax.errors.TracerArrayConversionError:
        problem = "calls NumPy or SciPy on z or a parameter. Use jax.numpy: jnp.cos, not np.cos."
    except jax.errors.TracerBoolConversionError:
        problem = "branches with `if` on z or a parameter. Use jnp.where(condition, a, b)."
    except (jax.errors.ConcretizationTypeError, jax.errors.TracerIntegerConversionError):
        problem = (
            "turns z or a parameter into a Python number, as math, cmath, float() and range() do. "
            "Use jax.numpy, and pass sizes to the function that builds the model."
        )
    except Exception as error:
        missing = error.args[0] if isinstance(error, KeyError) and error.args else None
        if missing in asked:
            stray = [name for name in params if name not in asked]
            hint = suggestion(missing, stray)
            hint = hint.replace("Did you mean", "Is it misspelt as") if "?" in hint else "Give it."
            raise InputError(f"Parameter {missing!r} is missing. {hint}") from None
        summary = str(error).partition("\n")[0]
        raise InputError(
            f"{what} raised {type(error).__name__}: {summary} (it is called as f(z, p), with z "
            f"of shape {z.shape} and p a dict of the parameters)."
        ) from error
    raise InputError(f"{what} {problem}")


def _kernel_function(kernel: Any) -> Function:
    if not callable(kernel):
        constant = finite_array("kernel", kernel)
        return lambda z, p: constant
    if len(inspect.signature(kernel).parameters) == 1:
        return lambda z, p: kernel(z)
    return kernel


def _check_shapes(space: Space, action: Any, factor: Any) -> None:
    if shape := action.out_avals[0].shape:
        raise InputError(
            f"The action returns an array of shape {shape}, not one number. Add up its terms "
            "with jnp.sum."
        )
    if factor is None:
        return
    if isinstance(space, Links):
        raise InputError("Kernels apply to models of numbers and arrays, not to SU(N) links.")
    count, shape = component_count(space), factor.out_avals[0].shape
    if shape not in ((), space.shape, (count, count)):
        raise InputError(
            f"The kernel has shape {shape}. Give one number, a diagonal of shape {space.shape}, "
            f"or a matrix of shape {(count, count)}."
        )


def _thaw(closed: Any) -> Callable[[Array, Params], list[Array]]:
    consts = [np.array(const) for const in closed.consts]  # the user may change theirs in place
    return lambda z, p: jax.core.eval_jaxpr(closed.jaxpr, consts, z, *jax.tree.leaves(p))


def _first(function: Callable[[Array, Params], list[Array]]) -> Function:
    return lambda z, p: function(z, p)[0]


def _reads_z(jaxpr: Any) -> bool:
    inputs = [var for equation in jaxpr.eqns for var in equation.invars] + list(jaxpr.outvars)
    return any(var is jaxpr.invars[0] for var in inputs)


def _constants(closed: Any) -> Iterator[Any]:
    """Every number built into a jaxpr and the jaxprs nested in it."""
    yield from getattr(closed, "consts", ())
    jaxpr = getattr(closed, "jaxpr", closed)
    yield from (var.val for var in jaxpr.outvars if isinstance(var, Literal))
    for equation in jaxpr.eqns:
        yield from (var.val for var in equation.invars if isinstance(var, Literal))
        for nested in jax.tree.leaves(dict(equation.params)):
            if hasattr(nested, "eqns"):
                yield from _constants(nested)


def _is_single_precision(constant: np.ndarray) -> bool:
    if constant.dtype in (np.float32, np.complex64):
        return True
    if constant.dtype.kind not in "fc":
        return False
    # JAX widens scalars while it traces. They keep a mantissa that ends near bit 24.
    parts = np.stack([constant.real, constant.imag])
    parts = parts[np.isfinite(parts) & (parts != np.round(parts))]
    mantissa = np.frexp(parts)[0]
    return bool(np.any((mantissa * 2**24 % 1 == 0) & (mantissa * 2**18 % 1 != 0)))
