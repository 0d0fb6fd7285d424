"""Random actions with their exact values, from quadrature and closed forms."""

import math
import warnings
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from scipy.special import ive
from scipy.stats import ortho_group

import cljax
from experiments.calibration.families import FAMILIES, between, decades

DIVERGENT = complex(np.inf)


class Case(NamedTuple):
    family: str
    is_sound: bool
    model: cljax.Model
    params: dict
    exact: dict


def cases(seed, each, sizes=(1, 3)):
    """`each` actions of every family in every number of variables, then rings and SU(2) links."""
    for number, family in enumerate(FAMILIES):
        for size in sizes:
            rng = np.random.default_rng([seed, number, size])
            yield from (
                _drawn(family, size + (size == 1 and bool(family.spectator)), rng)
                for _ in range(each)
            )
    rng = np.random.default_rng(seed)
    yield from (draw(rng) for draw in (_ring, _su2_link) for _ in range(each))


def _drawn(family, size, rng):
    """The family's u is one mixture of the variables, shifted and rescaled. The others spectate."""
    own = {name: draw(rng) for name, draw in family.ranges.items()}
    if family.is_angle:  # whole numbers keep the period
        mixing, shift = np.eye(size), rng.uniform(-np.pi, np.pi, size)
        mixing[0, 1:] = rng.choice([-1, 1], size - 1)
    else:
        scale = decades(0.01, 100)(rng)
        mixing = (ortho_group.rvs(size, random_state=rng) if size > 1 else np.eye(1)) / scale
        shift = scale * rng.standard_normal(size) * rng.choice([0, 1, 30])
    placement = {
        "mixing": mixing,
        "shift": shift,
        "lift": family.lift(rng),
        "others": rng.uniform(1, 2, size - 1),
    }
    return Case(
        family.name,
        family.is_sound,
        _embedded(family, size),
        own | placement,
        _exact(family, size, own),
    )


def _embedded(family, size):
    def mixed(z, p):
        return p["mixing"] @ (z - p["shift"])

    def of_u(function):
        return lambda z, p: function(mixed(z, p)[0] - 1j * p["lift"], p)

    def action(z, p):
        rest = mixed(z, p)[1:]
        terms = -jnp.cos(rest) if family.is_angle else rest**2 / 2
        curvature = of_u(family.spectator)(z, p) if family.spectator else 1
        return of_u(family.action)(z, p) + curvature * jnp.sum(p["others"] * terms)

    observables = {name: of_u(function) for name, function in family.observables.items()}
    return cljax.Model(action, observables, shape=(size,), period=_period(family))


def _period(family):
    return 2 * math.pi if family.is_angle else None


def _exact(family, size, params):
    def action(u, p):
        """With the spectators integrated out."""
        extra = (size - 1) / 2 * jnp.log(family.spectator(u, p)) if family.spectator else 0
        return family.action(u, p) + extra

    with warnings.catch_warnings(action="ignore"):
        found = cljax.exact(cljax.Model(action, family.observables, period=_period(family)), params)
    return dict.fromkeys(family.observables, DIVERGENT) | found


def _ring(rng, sites=12):
    """S = −β Σ cos(zₜ₊₁ − zₜ − iμ), which winds. Z = Σₙ (Iₙ(β) e^(nμ))^sites."""
    beta, mu, n = between(1, 9)(rng), between(0, 0.15)(rng), np.arange(-40, 41)
    weights = (ive(n, beta) * np.exp(n * mu)) ** sites
    exact = np.average((ive(n - 1, beta) + ive(n + 1, beta)) / (2 * ive(n, beta)), weights=weights)

    def energy(z, p):
        return jnp.mean(jnp.cos(jnp.roll(z, -1) - z - 1j * p["mu"]))

    model = cljax.Model(
        lambda z, p: -p["beta"] * sites * energy(z, p),
        {"energy": energy},
        shape=(sites,),
        period=2 * math.pi,
    )
    return Case("winding", False, model, {"beta": beta, "mu": mu}, {"energy": complex(exact)})


def _su2_link(rng):
    """A function of Tr U / 2 = cos θ, whose Haar measure is sin²θ dθ."""
    params = {"a": between(-2, 2)(rng) + 1j * between(0, 1)(rng), "b": decades(0.5, 25)(rng)}

    def action(trace, p):
        return -p["a"] * trace - p["b"] * trace**2

    theta = np.linspace(0, np.pi, 512)
    exact = np.average(
        np.cos(theta), weights=np.sin(theta) ** 2 * np.exp(-action(np.cos(theta), params))
    )
    model = cljax.Model(
        lambda z, p: action(jnp.trace(z) / 2, p),
        {"trace": lambda z, p: jnp.trace(z) / 2},
        group=cljax.SU(2),
    )
    return Case("wells on SU(2)", False, model, params, {"trace": complex(exact)})
