"""Reference numbers from quadrature and from a plain, separate simulator.

u1_link.csv: exact values beside what that simulator converges to, at a step of 0.005 with 16,384
walkers and Langevin time 200.
hard_cases.json: actions that mislead a Langevin run or its checks, in `jax.numpy`, with exact
values from quadrature or closed forms.
biased_cases.json: actions of one variable for which that simulator is off, clearly or slightly,
with exact values to seven decimals from quadrature.
"""

import csv
import json
import math
import re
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


class HardCase(NamedTuple):
    kind: str
    action: str
    model: cljax.Model
    exact: complex  # infinite if the average diverges


def function(expression):
    return eval(f"lambda z, p: {expression}", dict(vars(jnp)))


def biased_cases():
    """Triples of a model, its parameters and the exact values."""
    for case in json.loads((HERE / "biased_cases.json").read_text()):
        action = function(re.sub(r"\b([abc])\b", r"p['\1']", case["action"]))
        observables = {name: function(name) for name in case["exact"]}
        model = cljax.Model(action, observables, period=2 * math.pi if case["angle"] else None)
        exact = {name: complex(*parts) for name, parts in case["exact"].items()}
        yield model, {name: case[name] for name in "abc"}, exact


def hard_cases():
    def built(case):
        model = cljax.Model(
            function(case["action"]),
            {"O": function(case["observable"])},
            shape=case.get("shape", ()),
            period=2 * math.pi if case.get("angle") else None,
            group=cljax.SU(case["su"]) if "su" in case else None,
        )
        return HardCase(case["kind"], case["action"], model, complex(*case["exact"] or [math.inf]))

    return [built(case) for case in json.loads((HERE / "hard_cases.json").read_text())]
