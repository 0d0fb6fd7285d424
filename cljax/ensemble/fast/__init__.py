"""The fast path: complex JAX code, re-evaluated on pairs of real arrays.

XLA does not vectorise complex functions on the CPU, and calls scalar code for sin, cos, log and
atan2. On (re, im) pairs with polynomial functions, a whole drift becomes one vector loop.
"""

from cljax.ensemble.fast.interpreter import on_pairs

__all__ = ["on_pairs"]
