"""The built-in models. Each is a factory whose arguments, if any, are sizes."""

from cljax.models.line import gaussian, one_pole, quartic
from cljax.models.u1 import cosine, u1_link

__all__ = ["cosine", "gaussian", "one_pole", "quartic", "u1_link"]
