"""Complex Langevin dynamics in JAX, with a verdict on every number.

Names load on first use, so that `cljax --help` and reading results do not import JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cljax import models as models
    from cljax import plots as plots
    from cljax.analysis.estimate import Estimate as Estimate
    from cljax.errors import CljaxError as CljaxError
    from cljax.errors import InputError as InputError
    from cljax.errors import Interrupted as Interrupted
    from cljax.errors import NumericalError as NumericalError
    from cljax.errors import OutputError as OutputError
    from cljax.extrapolation import extrapolate as extrapolate
    from cljax.model.definition import Model as Model
    from cljax.model.spaces import SU as SU
    from cljax.quadrature import exact as exact
    from cljax.report import write_report as write_report
    from cljax.result import Result as Result
    from cljax.scan_result import Scan as Scan
    from cljax.scan_result import load as load
    from cljax.scans import scan as scan
    from cljax.simulate import reweight as reweight
    from cljax.simulate import run as run

__version__ = "0.1.0"

_HOMES = {
    "analysis.estimate": ["Estimate"],
    "errors": ["CljaxError", "InputError", "Interrupted", "NumericalError", "OutputError"],
    "extrapolation": ["extrapolate"],
    "model.definition": ["Model"],
    "model.spaces": ["SU"],
    "quadrature": ["exact"],
    "report": ["write_report"],
    "result": ["Result"],
    "scan_result": ["Scan", "load"],
    "scans": ["scan"],
    "simulate": ["reweight", "run"],
}
__all__ = ["models", "plots"]
__all__ += [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    if name in ("models", "plots"):
        return importlib.import_module(f"cljax.{name}")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"cljax.{home}"), name)
    raise AttributeError(f"module 'cljax' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
