"""Reference numbers from quadrature and from a plain, separate simulator.

u1_link.csv: exact values beside what that simulator converges to, at a step of 0.005 with 16,384
walkers and Langevin time 200.
verdict_cases.json: 38 actions, labelled by a script from that simulator's results. "wrong" is over
8 standard errors from exact, "sound" agrees and has a fast tail, and "grey" is neither.
"""

import csv
import json
import math
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import jax.numpy as jnp

import cljax

HERE = Path(__file__).parent


class Row(NamedTuple):
    exact: complex
    langevin: complex
    err_re: float
    err_im: float
    allowance: float  # for step-size effects, which fade slowly near poles and at the seam

    def excess(self, estimate):
        """Standard errors by which an estimate misses `langevin`, beyond the allowance."""
        miss = estimate.mean - self.langevin
        return max(
            (abs(miss.real) - self.allowance) / math.hypot(estimate.err_re, self.err_re),
            (abs(miss.imag) - self.allowance) / math.hypot(estimate.err_im, self.err_im),
        )


def u1_link_points():
    """Pairs of parameters and their rows by observable."""
    points = defaultdict(dict)
    with (HERE / "u1_link.csv").open() as file:
        for line in csv.DictReader(file):
            name = line.pop("observable")
            beta, kappa, mu, *parts, err_re, err_im = map(float, line.values())
            allowance = 0.005 if "x" in name else 0.003 if kappa == 2 else 0.001
            exact, langevin = complex(*parts[:2]), complex(*parts[2:])
            points[beta, kappa, mu][name] = Row(exact, langevin, err_re, err_im, allowance)
    return [
        (dict(zip(("beta", "kappa", "mu"), key, strict=True)), rows) for key, rows in points.items()
    ]


_ACTIONS = {
    "-a*cos(z) - log(1 + b*cos(z - 1j*c))": lambda z, a, b, c: (
        -a * jnp.cos(z) - jnp.log(1 + b * jnp.cos(z - 1j * c))
    ),
    "(a + 1j*b)*z**2/2 + c*z**4/4": lambda z, a, b, c: (a + 1j * b) * z**2 / 2 + c * z**4 / 4,
    "a*z**2 - b*log(z - 1j*c)": lambda z, a, b, c: a * z**2 - b * jnp.log(z - 1j * c),
    "1j*a*cos(z) - b*cos(z - 1j*c)": lambda z, a, b, c: (
        1j * a * jnp.cos(z) - b * jnp.cos(z - 1j * c)
    ),
}
_OBSERVABLES = {
    "exp(1j*z)": lambda z: jnp.exp(1j * z),
    "exp(-1j*z)": lambda z: jnp.exp(-1j * z),
    "z": lambda z: z,
    "z**2": lambda z: z**2,
    "z**4": lambda z: z**4,
}


class Case(NamedTuple):
    label: str
    model: cljax.Model
    params: dict
    exact: dict


def verdict_cases(scale=1.0):
    """The cases, written in the variable `scale` · z. Langevin time then scales as its square."""

    def built(case):
        action = _ACTIONS[case["action"]]
        model = cljax.Model(
            lambda z, p: action(z / scale, p["a"], p["b"], p["c"]),
            {k: lambda z, p, k=k: _OBSERVABLES[k](z / scale) for k in case["observables"]},
            period=2 * math.pi * scale if case["periodic"] else None,
        )
        exact = {name: complex(*values["exact"]) for name, values in case["observables"].items()}
        return Case(case["label"], model, {name: case[name] for name in "abc"}, exact)

    return [built(case) for case in json.loads((HERE / "verdict_cases.json").read_text())]
