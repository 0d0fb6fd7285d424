"""Complex Langevin dynamics in JAX, with a verdict on every number.

The public names stand in `__init__.pyi`. They load on first use, so that `cljax --help` and
reading results do not import JAX.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
