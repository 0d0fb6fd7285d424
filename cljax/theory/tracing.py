"""A model as pure functions.

Every run traces afresh, so it sees the globals that an action reads as they are now. Traces that
are equal, derivatives included, compare equal, so they share compiled code.
"""

import functools
import hashlib
import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from inspect import signature

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import ClosedJaxpr

from cljax.backend import callbacks, jaxprs
from cljax.common.inputs import Params, finite_array, takes_params
from cljax.common.settings import is_auto
from cljax.errors import InputError, suggestion
from cljax.spaces.space import Space
from cljax.theory import derivatives
from cljax.theory.freezing import Frozen, MissingParameter, freeze
from cljax.theory.model import Function, Model
from cljax.theory.parameters import check_fits

KERNEL = "\0kernel"  # a constant kernel is an argument, under a name that no parameter has
_LARGEST_FIT = 256  # components


class UnknownParameter(InputError):
    name: str


@dataclass(frozen=True)
class TracedModel:
    """Functions of (z, arguments) at one precision.

    Attributes:
        differentiable: The observables that JAX can differentiate twice.
        constants: Arguments that are not parameters.
    """

    space: Space
    dtype: np.dtype
    digest: str
    action: Frozen = field(compare=False)
    observables: Mapping[str, Frozen] = field(compare=False)
    kernel: Frozen | None = field(compare=False)
    differentiable: frozenset[str] = field(compare=False)
    constants: Params = field(compare=False)

    @property
    def parts(self) -> list[Frozen]:
        """The action, the observables, and last the kernel, if there is one."""
        return [self.action, *self.observables.values(), *filter(None, [self.kernel])]

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: observable.shape for name, observable in self.observables.items()}

    @property
    def column_count(self) -> int:
        return sum(map(math.prod, self.shapes.values()))

    @functools.cached_property
    def heft(self) -> int:
        """Roughly, what a walker costs beside one of a single variable. Python is slow."""
        calls_back = any(callbacks.PRIMITIVES & jaxprs.primitives(p.jaxpr) for p in self.parts)
        return self.space.components * (256 if calls_back else 1)

    @property
    def signature(self) -> dict[str, jax.ShapeDtypeStruct]:
        """The shapes and types of `arguments`."""
        return {
            name: jax.ShapeDtypeStruct(aval.shape, aval.dtype)
            for part in self.parts
            for name, aval in zip(part.inputs, part.jaxpr.in_avals[1:], strict=True)
        }

    def arguments(self, params: Params) -> dict[str, np.ndarray]:
        """The arrays that the functions take. Sizes among `params` are left out."""
        for part in self.parts:
            for name, kind in part.types.items():
                check_fits(name, params[name], kind)
        values = {**params, **self.constants}
        names = [*self.action.inputs, *self.constants]
        return {name: np.asarray(values[name], self.dtype) for name in names}

    @property
    def undeformed(self) -> "TracedModel":
        """The model as a function of `placed` points."""
        return self

    def placed(self, z: Array, params: Params) -> Array:
        """Where a walker is in the user's variables. On a contour, that is not where it walks."""
        return z

    def without_kernel(self) -> "TracedModel":
        if self.kernel is None:
            return self
        return replace(self, digest=f"{self.digest} without kernel", kernel=None, constants={})

    def observe(self, z: Array, params: Params) -> list[Array]:
        return [observable(z, params) for observable in self.observables.values()]

    def observe_differentiable(self, z: Array, params: Params) -> list[Array]:
        """`observe`, with zeros for the observables that lack a derivative."""
        return [
            f(z, params) if name in self.differentiable else jnp.zeros(f.shape, z.dtype)
            for name, f in self.observables.items()
        ]

    def columns(self, z: Array, params: Params) -> Array:
        """Every element of every observable, in one vector."""
        return jnp.concatenate([value.ravel() for value in self.observe(z, params)])


def trace(
    model: Model,
    params: Params,
    observables: Sequence[str] | None = None,
    kernel: object = None,
    precision: str = "complex128",
) -> TracedModel:
    """Trace `model`, inside `double_precision`, and check its parameters' names."""
    space, dtype = model.domain, np.dtype(precision)

    def frozen(what: str, function: Function, values: Params = params) -> Frozen:
        shapes = {k: jax.ShapeDtypeStruct(np.shape(v), dtype) for k, v in values.items()}
        return freeze(what, function, jax.ShapeDtypeStruct(space.shape, dtype), shapes, space.shown)

    def frozen_observables(names: Iterable[str]) -> dict[str, Frozen]:
        return {name: frozen(f"Observable {name!r}", model.observables[name]) for name in names}

    names = model.selected(observables)
    action, measured = frozen("The action", model.action), frozen_observables(names)
    factor, constants = None, {}
    if callable(kernel):
        factor = frozen("The kernel", _of_z_and_p(kernel))
    elif kernel is not None:
        given = _stand_in(space) if is_auto(kernel) else kernel
        constants = {KERNEL: finite_array("kernel", given)}
        factor = frozen("The kernel", lambda z, p: p[KERNEL], constants)
    parts = [action, *measured.values(), *filter(None, [factor])]
    if _unread(params, parts):
        _refuse_unread(params, [*parts, *frozen_observables(model.observables).values()])
    _check_shapes(space, action, factor)
    if empty := [name for name, observable in measured.items() if 0 in observable.shape]:
        raise InputError(f"Observable {empty[0]!r} returns an empty array. Check its slices.")
    if dtype == np.complex128:
        _warn_of_single_precision(parts)

    slopes = _derivatives(action, factor)
    curvatures = {
        name: derivatives.forward_trace(observable, 2)
        for name, observable in measured.items()
        if not derivatives.is_plainly_differentiable(observable)
    }
    traces = [*(part.jaxpr for part in parts), *slopes, *filter(None, curvatures.values())]
    return TracedModel(
        space=space,
        dtype=dtype,
        digest=_digest((names, sorted(params)), traces),
        action=action,
        observables=measured,
        kernel=factor,
        differentiable=frozenset(name for name in names if curvatures.get(name, True)),
        constants=constants,
    )


def parameter_names(model: Model) -> list[str]:
    """The scalar parameters that a model cannot do without."""
    params: dict[str, float] = {}
    while True:
        try:
            trace(model, params)
        except MissingParameter as missing:
            params[missing.name] = 1.0
        else:
            return list(params)


def _stand_in(space: Space) -> np.ndarray:
    """For a fitted kernel. It is no user's own, so that a stored run tells the two apart."""
    if not space.is_flat or len(space.factors) > 1 or space.components > _LARGEST_FIT:
        raise InputError(
            f'kernel="auto" takes one field of up to {_LARGEST_FIT} numbers or angles.'
        )
    return math.e * np.eye(space.components)


def _of_z_and_p(kernel: Callable[..., object]) -> Function:
    is_variadic = any(a.kind == a.VAR_POSITIONAL for a in signature(kernel).parameters.values())
    return kernel if is_variadic or takes_params(kernel) else lambda z, p: kernel(z)


def _unread(params: Params, parts: Sequence[Frozen]) -> list[str]:
    return [name for name in params if not any(name in part.reads for part in parts)]


def _refuse_unread(params: Params, parts: Sequence[Frozen]) -> None:
    if unread := _unread(params, parts):
        known = sorted({name for part in parts for name in part.reads} - {KERNEL})
        error = UnknownParameter(
            f"The model has no parameter {unread[0]!r}. {suggestion(unread[0], known)}"
        )
        error.name = unread[0]
        raise error


def _check_shapes(space: Space, action: Frozen, factor: Frozen | None) -> None:
    if action.shape:
        raise InputError(
            f"The action returns an array of shape {action.shape}, not one number. Add up its "
            "terms with jnp.sum."
        )
    if factor is None:
        return
    if not space.is_flat:
        raise InputError("Kernels apply to models of numbers and arrays, not to SU(N) links.")
    if factor.shape and len(space.factors) > 1:
        raise InputError("For a model of several fields, the kernel must be one number.")
    matrix = (space.components, space.components)
    if factor.shape not in ((), space.shape, matrix):
        raise InputError(
            f"The kernel has shape {factor.shape}. Give one number, a diagonal of shape "
            f"{space.shape}, or a matrix of shape {matrix}."
        )


def _derivatives(action: Frozen, factor: Frozen | None) -> list[ClosedJaxpr]:
    """The traces of what the drift needs, where the functions' own do not imply them."""
    traces = []
    if not derivatives.is_plainly_differentiable(action):
        try:
            traces.append(derivatives.gradient_trace(action))
        except (ValueError, TypeError, NotImplementedError) as error:
            summary = str(error).partition("\n")[0]
            raise InputError(f"JAX cannot differentiate the action. {summary}") from error
    if factor is not None and factor.reads_z:
        if (slope := derivatives.forward_trace(factor, 1)) is None:
            raise InputError("JAX cannot differentiate the kernel forwards. Give it a custom_jvp.")
        traces.append(slope)
    return traces


def _digest(names: object, traces: Sequence[ClosedJaxpr]) -> str:
    digest = hashlib.sha256(repr((names, list(map(str, traces)))).encode())
    for closed in traces:
        for constant in jaxprs.constants(closed):
            digest.update(constant.tobytes())
        for equation in jaxprs.equations(closed):
            if equation.primitive.name in callbacks.PRIMITIVES:  # its code is not in the trace
                digest.update(str(id(equation.params.get("callback"))).encode())
    return digest.hexdigest()


def _warn_of_single_precision(parts: Sequence[Frozen]) -> None:
    if any(_is_single_precision(c) for part in parts for c in jaxprs.constants(part.jaxpr)):
        warnings.warn(
            "The model captures a single-precision constant, which limits this double-precision "
            "run to 7 digits. Build constants with NumPy, or inside the function.",
            stacklevel=2,
        )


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
