from . import models as models
from . import plots as plots
from .analysis.estimate import Estimate as Estimate
from .analysis.estimate import Finding as Finding
from .common.settings import Settings as Settings
from .errors import CljaxError as CljaxError
from .errors import InputError as InputError
from .errors import Interrupted as Interrupted
from .errors import NumericalError as NumericalError
from .errors import OutputError as OutputError
from .methods.exact import exact as exact
from .methods.extrapolate import extrapolate as extrapolate
from .methods.run import reweight as reweight
from .methods.run import run as run
from .methods.scan import scan as scan
from .methods.solve import solve as solve
from .plots.report import write_report as write_report
from .results.extrapolation import Extrapolation as Extrapolation
from .results.loading import load as load
from .results.result import Result as Result
from .results.scan import Scan as Scan
from .results.solution import Solution as Solution
from .spaces.links import SU as SU
from .theory.model import Model as Model

__version__: str
