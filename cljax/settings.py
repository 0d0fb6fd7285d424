"""The options of a run, checked before anything compiles."""

import math
import numbers
import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from cljax.errors import InputError, suggestion

MAX_WALKERS = 2**32 - 1  # the noise counter holds a walker's index in 32 bits
MAX_COMPONENTS = 2**22
MAX_STEPS = 10**10

# Step control lets the drift move a walker by at most two standard deviations of the noise:
# h |K| ≤ 2 √(2 dt), that is |K| √dt ≤ √8. The rule is free of the scale of z.
DRIFT_LIMIT = 8**0.5

CHOICES = {
    "method": ("langevin", "reweight"),
    "integrator": ("leimkuhler_matthews", "euler"),
    "precision": ("complex128", "complex64"),
    "device": ("auto", "cpu", "gpu"),
}

Params = Mapping[str, Any]


@dataclass(frozen=True)
class Settings:
    """Keyword options of `run`, `reweight`, `scan` and `extrapolate`. None means automatic.

    Attributes:
        walkers: The number of independent walkers.
        dt: The step in Langevin time. With step control, the largest step.
        t_therm: Langevin time discarded before measuring.
        t_measure: Langevin time averaged over.
        method: "langevin", or "reweight" for real sampling with the phase in the observable.
        integrator: "leimkuhler_matthews" (second order) or "euler" (first order).
        step_control: Shrink a walker's step where its drift is large. On, except for Euler.
        imaginary_noise: N_I. The noise has variance 2 (1 + N_I) in x and 2 N_I in y.
        cooling: Gauge-cool SU(N) links.
        precision: "complex128" or "complex64". Sums are in double precision either way.
        checks: Stream the data that verdicts need. Without it nothing is "passed".
        second_boundary_term: Also measure B₂, for the bias estimate B₁²/B₂.
        device: "auto", "cpu" or "gpu".
        piece: The most walkers that a device steps at once; 128 at the least, for one variable.
    """

    walkers: int | None = None
    dt: float | None = None
    t_therm: float | None = None
    t_measure: float | None = None
    method: str = "langevin"
    integrator: str = "leimkuhler_matthews"
    step_control: bool | None = None
    imaginary_noise: float = 0.0
    cooling: bool = True
    precision: str = "complex128"
    checks: bool = True
    second_boundary_term: bool = False
    device: str = "auto"
    piece: int | None = None

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "Settings":
        """Settings from a user's keywords, each checked and given its canonical type."""
        known = [field.name for field in fields(cls)]
        for name in options:
            if name not in known:
                raise InputError(f"Unknown option {name!r}. {suggestion(name, known)}")
        given = {name: _checked(name, v) for name, v in options.items() if v is not None}
        given.setdefault("step_control", given.get("integrator") != "euler")
        settings = cls(**given)
        if settings.second_boundary_term and not (settings.checks and settings.is_langevin):
            raise InputError("second_boundary_term needs a complex Langevin run with checks on.")
        return settings

    @property
    def is_langevin(self) -> bool:
        return self.method == "langevin"


def _checked(name: str, value: Any) -> Any:
    if name in CHOICES:
        if not isinstance(value, str) or value not in CHOICES[name]:
            raise InputError(f"Unknown {name} {value!r}. {suggestion(value, CHOICES[name])}")
        return value
    if name in ("walkers", "piece"):
        return whole_number(name, value, limit=MAX_WALKERS)
    if name in ("dt", "t_therm", "t_measure", "imaginary_noise"):
        may_be_zero = name in ("t_therm", "imaginary_noise")
        if not (_is_real(value) and (value > 0 or (may_be_zero and value == 0))):
            wanted = "zero or positive" if may_be_zero else "positive"
            raise InputError(f"{name} must be a finite real number, {wanted}; got {value!r}.")
        return float(value)
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false; got {value!r}.")
    return bool(value)


def _is_real(value: Any) -> bool:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    return is_number and abs(value) < math.inf


def whole_number(name: str, value: Any, *, limit: int) -> int:
    """A count from 1 to `limit`. It may be written as a float, as in 1e6."""
    if not (_is_real(value) and value >= 1 and value == int(value)):
        raise InputError(f"{name} must be a whole number of at least 1; got {value!r}.")
    if value > limit:
        raise InputError(f"{name} = {int(value):,} is beyond the limit of {limit:,}.")
    return int(value)


def checked_params(params: Any) -> dict[str, Any]:
    """Parameters as floats, complex numbers or complex arrays: 1 and 1.0 become the same."""
    if not isinstance(params, Mapping) or not all(isinstance(name, str) for name in params):
        raise InputError(f'params must be a dict such as {{"beta": 1}}; got {params!r}.')
    checked = {}
    for name, given in params.items():
        value = finite_array(f"Parameter {name!r}", given)
        checked[name] = (
            value if value.ndim else (complex(value) if value.imag else float(value.real))
        )
    return checked


def finite_array(what: str, given: Any) -> np.ndarray:
    """`given` as a complex array without negative zeros, or an error that names `what`."""
    try:
        value = np.asarray(given)
    except ValueError:  # a ragged list
        value = np.asarray(None)
    if value.dtype.kind not in "biufc" or not np.isfinite(value).all():
        raise InputError(f"{what} must be a finite number or an array of them; got {given!r}.")
    return np.asarray(value.astype(complex) + 0.0)


def check_memory(what: str, size: float, remedy: str) -> None:
    """Refuse `size` bytes if this machine does not have them."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if size > memory:
        raise InputError(
            f"{what} would take {size / 1e9:,.1f} GB, beyond the limit of this machine's memory, "
            f"{memory / 1e9:,.1f} GB. {remedy}"
        )


def step_count(duration: float, dt: float) -> int:
    """Steps of `dt` that cover `duration`. Rounding adds none: 0.3 / 0.1 is three."""
    steps = duration / dt
    if steps > MAX_STEPS:
        raise InputError(
            f"Langevin time {duration:g} at dt = {dt:g} takes {steps:.3g} steps, beyond the limit "
            f"of {MAX_STEPS:.0e}. Shorten the run or raise dt, and use more walkers instead."
        )
    return math.ceil(steps * (1 - 1e-12))
