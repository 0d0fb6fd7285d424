"""`Model`: what a user writes down."""

import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from cljax.errors import InputError, suggestion
from cljax.settings import MAX_COMPONENTS, Params, whole_number
from cljax.spaces.space import SU, Flat, Links, Space, component_count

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
        name: A label for tables and files.
        exact: Closed forms: a function from the parameters to values by observable.
    """

    action: Function
    observables: Mapping[str, Function]
    _: KW_ONLY
    shape: tuple[int, ...] = ()
    period: float | None = None
    group: SU | None = None
    name: str = "model"
    exact: Callable[[Params], Mapping[str, Any]] | None = None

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
        sizes = self.shape if isinstance(self.shape, Sequence) else (self.shape,)
        shape = tuple(whole_number("Each size in shape", n, limit=MAX_COMPONENTS) for n in sizes)
        object.__setattr__(self, "shape", shape)
        self._check_space()

    def _check_space(self) -> None:
        if self.period is not None and not (
            isinstance(self.period, numbers.Real) and 0 < self.period < math.inf
        ):
            raise InputError(f"period must be a positive real number; got {self.period!r}.")
        if self.group is not None:
            if not isinstance(self.group, SU) or self.period is not None:
                raise InputError("group must be cljax.SU(n), and goes without a period.")
            links = math.prod(self.shape)
            if self.group.ends is not None and len(self.group.ends) != links:
                raise InputError(f"ends names {len(self.group.ends)} links; shape has {links}.")
        if (count := component_count(self.space)) > MAX_COMPONENTS:
            raise InputError(
                f"A walker of shape {self.shape} has {count:,} components, beyond the limit of "
                f"{MAX_COMPONENTS:,}."
            )

    @property
    def space(self) -> Space:
        if self.group is not None:
            return Links(self.shape, self.group)
        return Flat(self.shape, None if self.period is None else float(self.period))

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
