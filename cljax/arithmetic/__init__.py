"""The fast path: one walker's complex JAX code, re-evaluated on real arrays over many walkers.

XLA does not vectorise complex functions on the CPU, and calls scalar code for sin, cos, log and
atan2. On (re, im) pairs with polynomial functions, a whole drift becomes one vector loop.
"""

from cljax.arithmetic.interpreter import over_walkers

__all__ = ["over_walkers"]
