"""The built-in models. Each is a factory whose arguments, if any, are sizes."""

from cljax.models.bose import bose_gas
from cljax.models.fermions import random_matrix, thirring
from cljax.models.gauge import heavy_dense_qcd, yang_mills
from cljax.models.line import gaussian, one_pole, quartic
from cljax.models.real_time import oscillator
from cljax.models.spins import xy
from cljax.models.su3 import polyakov_chain, su3_link
from cljax.models.u1 import cosine, u1_link

__all__ = [
    "bose_gas",
    "cosine",
    "gaussian",
    "heavy_dense_qcd",
    "one_pole",
    "oscillator",
    "polyakov_chain",
    "quartic",
    "random_matrix",
    "su3_link",
    "thirring",
    "u1_link",
    "xy",
    "yang_mills",
]
