"""Families of actions of one variable u, with the ranges of their parameters.

A family is `is_sound` where theory says that complex Langevin works and a default run suffices:
the walkers stay in a strip that is free of poles, and cross every barrier.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np


def between(low, high):
    return lambda rng: rng.uniform(low, high)


def decades(low, high):
    return lambda rng: np.exp(rng.uniform(np.log(low), np.log(high)))


def one_of(*values):
    return lambda rng: rng.choice(values)


def sometimes(draw):
    return lambda rng: draw(rng) * rng.integers(2)


class Family(NamedTuple):
    """
    Attributes:
        lift: For an entire weight, how far u is shifted along i. That changes no average, and
            blinds exact sampling.
        spectator: The curvature of the other variables, which may depend on u.
    """

    name: str
    action: Callable
    observables: Mapping[str, Callable]
    ranges: Mapping[str, Callable]
    is_sound: bool = False
    is_angle: bool = False
    lift: Callable = one_of(0.0)
    spectator: Callable | None = None


MOMENTS = {"u": lambda u, p: u, "u2": lambda u, p: u**2}
LOOPS = {"U": lambda u, p: jnp.exp(1j * u), "U_inv": lambda u, p: jnp.exp(-1j * u)}
WITH_POLE = MOMENTS | {"pole": lambda u, p: u**2 + p["size"] / (u**2 + p["c"] ** 2)}


def quartic(u, p):
    return (p["a"] + 1j * p["b"]) * u**2 / 2 + p["c"] * u**4 / 4


def tilted(u, p):
    return u**2 / 2 - 1j * p["b"] * u


def wells(u, p):
    return p["a"] * ((u - p["middle"]) ** 2 - 1) ** 2 + p["tilt"] * u


def far_well(u, p):
    other = p["weight"] / p["width"] * jnp.exp(-(((u - p["place"]) / p["width"]) ** 2) / 2)
    return -jnp.log(jnp.exp(-(u**2) / 2) + other)


def zero(u, p):
    return p["beta"] * u**2 - p["n"] * jnp.log(u - p["a"] - 1j * p["b"])


def link(u, p):
    return -p["beta"] * jnp.cos(u) - jnp.log(1 + p["kappa"] * jnp.cos(u - 1j * p["mu"]))


def cosines(u, p):
    return -p["a"] * jnp.cos(u) - p["b"] * jnp.cos(2 * u)


SOUND = [
    Family(
        "Gaussian",
        quartic,
        MOMENTS,
        {"a": one_of(1), "b": between(-1, 1), "c": one_of(0)},
        lift=between(0, 8),
    ),
    Family(
        "quartic in a strip",
        quartic,
        MOMENTS,
        {"a": between(1, 2), "b": between(-1, 1), "c": between(0.3, 1.5)},
    ),
    Family(
        "low barrier",
        wells,
        MOMENTS,
        {"a": between(0.1, 0.8), "middle": between(-1, 1), "tilt": between(-1, 1)},
    ),
    Family(
        "pole beyond the walkers",
        tilted,
        WITH_POLE,
        {"b": between(0, 1.5), "c": between(2, 4), "size": decades(0.1, 10)},
    ),
    Family(
        "zero beyond the walkers",
        zero,
        MOMENTS,
        {"beta": between(6, 12), "n": one_of(2), "a": one_of(0), "b": one_of(1)},
    ),
    Family(
        "cosine",
        cosines,
        LOOPS,
        {"a": between(1.5, 6), "b": one_of(0)},
        is_angle=True,
        lift=between(0, 1),
    ),
]

DOUBTFUL = [
    Family(
        "singular weight",
        lambda u, p: tilted(u, p) + p["n"] * jnp.log(u**2 + p["c"] ** 2),
        MOMENTS,
        {"b": between(1, 6), "c": between(0.3, 2), "n": one_of(0.5, 1, 2)},
    ),
    Family(
        "singular observable",
        tilted,
        WITH_POLE,
        {"b": between(0.5, 5), "c": between(0.2, 2), "size": decades(1e-4, 1)},
    ),
    Family(
        "wells",
        wells,
        MOMENTS,
        {"a": decades(2, 25), "middle": one_of(-1, 0, 1), "tilt": between(-4, 4)},
        lift=sometimes(between(0, 0.6)),
    ),
    Family(
        "far well",
        far_well,
        MOMENTS,
        {"place": between(5, 25), "width": decades(0.1, 2), "weight": decades(1e-3, 10)},
    ),
    Family(
        "beyond a zero",
        zero,
        MOMENTS,
        {
            "beta": one_of(1),
            "n": one_of(2, 4, 6, 8),
            "a": between(-1.5, 1.5),
            "b": sometimes(between(0, 1)),
        },
        lift=sometimes(between(0, 3)),
    ),
    Family(
        "slow mode",
        lambda u, p: u**2 / 2,
        MOMENTS,
        {"slow": decades(1e-7, 1e-2), "c": between(0.3, 3)},
        spectator=lambda u, p: p["slow"] * (p["c"] + u**2),
    ),
    Family(
        "heavy tail in x",
        lambda u, p: p["a"] * jnp.log(1 + u**2),
        MOMENTS | {"bounded": lambda u, p: 1 / (1 + u**2)},
        {"a": between(1, 3)},
    ),
    Family(
        "heavy observable",
        lambda u, p: u**2 / 2,
        {"exp": lambda u, p: jnp.exp(p["k"] * u)},
        {"k": between(1, 7)},
    ),
    Family(
        "jump",
        lambda u, p: u**2 / 2 + jnp.where(u.real > p["place"], p["height"], 0),
        MOMENTS,
        {"place": between(-2.5, 2.5), "height": decades(0.03, 5)},
    ),
    Family(
        "quartic with a tail",
        quartic,
        MOMENTS,
        {"a": between(0.3, 1.2), "b": between(1.5, 4), "c": one_of(1)},
    ),
    Family(
        "link",
        link,
        LOOPS,
        {"beta": between(0.5, 4), "kappa": between(0.2, 3), "mu": between(0, 2)},
        is_angle=True,
    ),
    Family(
        "imaginary cosine",
        lambda u, p: cosines(u, p | {"a": p["a"] + 1j * p["c"]}),
        LOOPS,
        {"a": between(0, 1.5), "b": one_of(0), "c": between(0.2, 2)},
        is_angle=True,
    ),
    Family(
        "wells on a circle",
        cosines,
        LOOPS,
        {"a": between(-3, 3), "b": between(2, 12)},
        is_angle=True,
        lift=sometimes(between(0, 0.5)),
    ),
]

FAMILIES = [family._replace(is_sound=True) for family in SOUND] + DOUBTFUL
