"""The options of a run, checked before anything compiles."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Literal, TypedDict

from cljax.common.inputs import real_number, scalar, whole_number
from cljax.errors import InputError, suggestion

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from cljax.results.result import Result

MAX_WALKERS = 2**32 - 1  # the noise counter holds a walker's index in 32 bits
MAX_SNAPSHOTS = 100_000

NAMED_STARTS = ("hot", "cold")
SOLVING = ("auto", "contour")  # the methods of `solve`
CHOICES = {
    "method": ("langevin", "reweight", *SOLVING),
    "integrator": ("leimkuhler_matthews", "euler", "implicit"),
    "precision": ("complex128", "complex64"),
    "device": ("auto", "cpu", "gpu"),
}


@dataclass(frozen=True)
class Settings:
    """Keyword options of the verbs, such as `run`, `solve` and `scan`. None means automatic.

    Attributes:
        walkers: The number of independent walkers.
        dt: The step in Langevin time. With step control, the largest step.
        t_therm: Langevin time discarded before measuring.
        t_measure: Langevin time averaged over.
        method: "langevin"; "reweight" for real sampling with the phase in the observable; "auto"
            for whichever `solve` finds best; or "contour" for exact sampling on a fitted contour.
        integrator: "leimkuhler_matthews" (second order), "euler" (first order), or "implicit"
            (second order), which is the default with `kernel="auto"`.
        step_control: Shrink a walker's step where its drift is large. On for Leimkuhler–Matthews.
        imaginary_noise: N_I. The noise has variance 2 (1 + N_I) in x and 2 N_I in y.
        cooling: Gauge-cool SU(N) links.
        stabilisation: The strength α of dynamic stabilisation, which pulls links towards SU(N).
        precision: "complex128" or "complex64". Sums are in double precision either way.
        checks: Run the witness, and stream what verdicts need. Without it nothing is "passed".
        second_boundary_term: Also measure B₂, for the bias estimate B₁²/B₂.
        device: "auto", "cpu" or "gpu".
        piece: The most walkers that a device steps at once; 128 at the least, for one variable.
        error: For `solve`, the standard error that both parts of every estimate are to reach.
        budget: The most walker-steps that `solve` may spend on repeating a method, larger.
        snapshots: Keep every walker at that many even times, the last at the end.

    Example:
        >>> cljax.run(cljax.models.gaussian(), {"sigma": 1}, key=1, walkers=256).settings.walkers
        256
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
    error: float | None = None
    budget: int | None = None
    snapshots: int | None = None
    stabilisation: float = 0.0

    @property
    def is_solving(self) -> bool:
        return self.method in SOLVING

    def asks_more_than(self, earlier: "Settings") -> bool:
        """Whether these could take `solve` further than `earlier` ones did."""
        if (self.error or math.inf) < (earlier.error or math.inf):
            return True
        return self.budget != earlier.budget and (self.budget or math.inf) > (earlier.budget or 0)

    @staticmethod
    def from_options(options: Mapping[str, object]) -> "Settings":
        """The settings among a user's keywords, each checked and given its canonical type."""
        for name in options:
            if name not in Options.__annotations__:
                hint = suggestion(name, Options.__annotations__)
                raise InputError(f"Unknown option {name!r}. {hint}")
        given = {
            field.name: _checked(field.name, value)
            for field in fields(Settings)
            if (value := options.get(field.name)) is not None
        }
        if is_auto(options.get("kernel")):
            given.setdefault("integrator", "implicit")
        given.setdefault("step_control", given.get("integrator") in (None, Settings.integrator))
        settings = Settings(**given)  # type: ignore[arg-type]
        if (settings.error or settings.budget) and not settings.is_solving:
            raise InputError('error and budget belong to solve, and in a scan to method = "auto".')
        return settings


@dataclass(frozen=True)
class Resolved(Settings):
    """Settings in which nothing is automatic any more."""

    walkers: int
    dt: float
    t_therm: float
    t_measure: float

    @property
    def steps(self) -> float:
        """walkers × (t_therm + t_measure) / dt."""
        return self.walkers * (self.t_therm + self.t_measure) / self.dt


class Options(TypedDict, total=False):
    """The keywords that all verbs share: the fields of `Settings`, and three more.

    Attributes:
        observables: The names to measure. By default, all.
        start: "hot" or "cold", a position for one walker or for each, or a result with snapshots.
        kernel: The factor H, as a number, a diagonal, a matrix, or a function of (z, p) or of z;
            or "auto", for a fitted matrix.
    """

    walkers: float | None
    dt: float | None
    t_therm: float | None
    t_measure: float | None
    method: Literal["langevin", "reweight", "auto", "contour"]
    integrator: Literal["leimkuhler_matthews", "euler", "implicit"]
    step_control: bool | None
    imaginary_noise: float
    cooling: bool
    stabilisation: float
    precision: Literal["complex128", "complex64"]
    checks: bool
    second_boundary_term: bool
    device: Literal["auto", "cpu", "gpu"]
    piece: float | None
    error: float | None
    budget: float | None
    snapshots: float | None
    observables: Sequence[str] | None
    start: "ArrayLike | Mapping[str, ArrayLike] | Result | None"
    kernel: "ArrayLike | Callable[..., ArrayLike] | Literal['auto'] | None"


def is_auto(kernel: object) -> bool:
    return isinstance(kernel, str) and kernel == "auto"


def _checked(name: str, value: object) -> object:
    if name in CHOICES:
        if not isinstance(value, str) or value not in CHOICES[name]:
            raise InputError(f"Unknown {name} {value!r}. {suggestion(value, CHOICES[name])}")
        return value
    if name in ("walkers", "piece"):
        return whole_number(name, value, limit=MAX_WALKERS)
    if name == "snapshots":
        is_none = isinstance(count := scalar(value), int) and count == 0
        return None if is_none else whole_number(name, value, limit=MAX_SNAPSHOTS)
    if name == "budget":
        return whole_number(name, value, limit=10**18)
    if name in ("dt", "t_measure", "error"):
        return real_number(name, value)
    if name in ("t_therm", "imaginary_noise", "stabilisation"):
        return real_number(name, value, may_be_zero=True)
    if not isinstance(scalar(value), bool):
        raise InputError(f"{name} must be true or false; got {value!r}.")
    return bool(value)
