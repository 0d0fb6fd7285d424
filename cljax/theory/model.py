"""`Model`: what a user writes down."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import cloudpickle
import numpy as np
from numpy.typing import ArrayLike

from cljax.common.inputs import MAX_COMPONENTS, Params, array_shape
from cljax.errors import InputError, suggestion
from cljax.spaces.fields import Fields
from cljax.spaces.flat import Angle, Real
from cljax.spaces.links import SU, Links
from cljax.spaces.space import Space

Function = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Model:
    """The integral ⟨O⟩ = ∫dx O(x) exp(−S(x)) / Z.

    Attributes:
        action: S(z, p) for one walker, holomorphic in z and written with `jax.numpy`.
        observables: Functions O(z, p) by name. Each returns a number or an array.
        shape: The shape of z. With a group, the shape of the links: z is (*shape, n, n).
        period: The period of Re z, for an angle. Observables see Re z in [−period/2, period/2).
        group: `SU(n)`, for matrix-valued links.
        space: In place of the last three, `Lattice.links` or a manifold of your own.
        fields: In place of the last four, several spaces by name. z is then a dict.
        name: A label for tables and files.
        exact: Closed forms: a function from the parameters to values by observable.
        euclidean: For real time, whole numbers in the shape of z. Elements have the same one if
            they coincide when the real-time branches of the contour shrink to a point.

    Example:
        >>> model = cljax.Model(lambda z, p: p["sigma"] * z**2 / 2, {"z2": lambda z, p: z**2})
    """

    action: Function
    observables: Mapping[str, Function]
    _: KW_ONLY
    shape: tuple[int, ...] = ()
    period: float | None = None
    group: SU | None = None
    space: Space | None = None
    fields: Mapping[str, Space] | None = None
    name: str = "model"
    exact: Callable[[Params], Mapping[str, Any]] | None = None
    euclidean: ArrayLike | None = None

    def __post_init__(self) -> None:
        if not callable(self.action):
            raise InputError(f"The action must be a function S(z, p); got {self.action!r}.")
        if not (
            isinstance(self.observables, Mapping)
            and self.observables
            and all(isinstance(k, str) and callable(f) for k, f in self.observables.items())
        ):
            raise InputError(
                'observables must map names to functions, as in {"z2": lambda z, p: z**2}.'
            )
        object.__setattr__(self, "shape", array_shape("shape", self.shape))
        if self.group is not None and (not isinstance(self.group, SU) or self.period is not None):
            raise InputError("group must be cljax.SU(n), and goes without a period.")
        if self.space is not None and (self.shape or self.period or self.group):
            raise InputError("space goes without shape, period and group.")
        if self.fields is not None and (self.shape or self.period or self.group or self.space):
            raise InputError("fields goes without shape, period, group and space.")
        if self.euclidean is not None:
            labels = np.asarray(self.euclidean)
            if labels.dtype.kind not in "iu" or self.domain != Real(labels.shape):
                raise InputError("euclidean must hold a whole number for each real number of z.")
        if (count := self.domain.components) > MAX_COMPONENTS:
            raise InputError(
                f"A walker has {count:,} components, beyond the limit of {MAX_COMPONENTS:,}."
            )

    @property
    def domain(self) -> Space:
        """Where z lives."""
        if self.space is not None:
            return self.space
        if self.fields is not None:
            return Fields.of(self.fields)
        if self.group is not None:
            return Links(self.shape, self.group)
        if self.period is not None:
            return Angle(self.shape, self.period)
        return Real(self.shape)

    def selected(self, names: Sequence[str] | None) -> list[str]:
        """The observables to measure: `names`, checked, or else all of them."""
        if names is None:
            return list(self.observables)
        names = [names] if isinstance(names, str) else list(dict.fromkeys(names))
        for name in names:
            if name not in self.observables:
                raise InputError(
                    f"Unknown observable {name!r}. {suggestion(name, self.observables)}"
                )
        if not names:
            raise InputError("observables is empty. Name at least one, or leave it out for all.")
        return names

    # Models are made of lambdas and closures, which `pickle` alone cannot send to a worker.
    def __getstate__(self) -> bytes:
        return cloudpickle.dumps(vars(self))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    def __deepcopy__(self, _: object = None) -> Self:
        return self

    __copy__ = __deepcopy__
