"""The simulations behind the figures. Each runs once, when a figure first asks for it."""

import functools
import math

import jax.numpy as jnp
import numpy as np

import cljax

LINK = cljax.models.u1_link()
SHIFTED_COSINE = cljax.Model(
    lambda z, p: -jnp.cos(z - 1j * p["mu"]),
    {"x": lambda z, p: z, "x2": lambda z, p: z**2},
    period=2 * math.pi,
)
BETAS, KAPPAS = (1, 2, 3), (1, 2, 5)
MUS, FINE_MUS = np.linspace(0, 4, 17), np.linspace(0, 4, 61)
LOOPS = ["U", "U_inv"]


def taylor_series(order):
    """⟨exp(ix)⟩ from the moments up to `order`, as a function for `derive`."""
    names = ["x", *(f"x{n}" for n in range(2, order + 1))]
    return lambda o: 1 + sum(1j**n * o[name] / math.factorial(n) for n, name in enumerate(names, 1))


def seam_integral(observable, mu):
    """For `SHIFTED_COSINE`: what moving the contour from y = 0 to y = μ leaves along Re z = ±π."""
    nodes, weights = np.polynomial.legendre.leggauss(64)
    s = mu * (nodes + 1) / 2
    jump = observable(np.pi + 1j * s, {}) - observable(-np.pi + 1j * s, {})
    return -1j * mu / 2 * np.sum(weights * jump * np.exp(-np.cosh(s - mu))) / (2 * np.pi * np.i0(1))


@functools.cache
def exact(beta, kappa, mu):
    return cljax.exact(LINK, {"beta": beta, "kappa": kappa, "mu": mu})


class Runs:
    def __init__(self, walkers):
        self.walkers = walkers

    def scan(self, fixed, over, model=LINK, **options):
        options = {"key": 1, "walkers": self.walkers, "t_measure": 100, **options}
        scan = cljax.scan(model, fixed, over=over, **options)
        assert not scan.failed, scan.failed
        return scan

    @functools.cached_property
    def main(self):
        return self.scan({"kappa": 0.5}, {"beta": BETAS, "mu": MUS})

    @functools.cached_property
    def main_reweighted(self):
        return self.scan(
            {"kappa": 0.5}, {"beta": BETAS, "mu": MUS}, method="reweight", observables=["x"]
        )

    @functools.cached_property
    def imaginary_mu(self):
        return self.scan({"kappa": 0.5}, {"beta": BETAS, "mu": 1j * np.sqrt([0.5, 1, 2, 3, 4])})

    def large_kappa(self, method):
        return self.scan(
            {"beta": 1}, {"kappa": KAPPAS, "mu": MUS}, method=method, observables=LOOPS
        )

    def precise(self, fixed, over, **options):
        return self.scan(fixed, over, walkers=4 * self.walkers, observables=LOOPS, **options)
