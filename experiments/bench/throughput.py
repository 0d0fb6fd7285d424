"""Walker-steps per second, side by side. Contenders take turns, and each one's best turn counts."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import jax.numpy as jnp

import cljax
from cljax import models
from experiments.bench import peers
from experiments.tables import print_table

WALKERS = 2**16
LINK = {"beta": 1.0, "kappa": 0.5, "mu": 1.0}
BOSE = {"m": 1.0, "lam": 1.0, "mu": 0.5}
PAPERS_FOUR = ["U", "U_inv", "plaquette", "density"]
BARE = {"step_control": False, "checks": False, "dt": 0.01}

USER_ACTIONS = {
    "exp(z) − a z": lambda z, p: jnp.exp(z) - p["a"] * z,
    "a z² + log²(4 + z²)": lambda z, p: p["a"] * z**2 + jnp.log(4 + z**2) ** 2,
    "a (2 + z²)^1.3": lambda z, p: p["a"] * (2 + z**2) ** 1.3,
    "a cosh z": lambda z, p: p["a"] * jnp.cosh(z),
}


def ours(model, params, **options):
    """The rate of a whole call: tracing, pilot run, measurements, checks and companion."""

    def rate():
        began = time.perf_counter()
        result = cljax.run(model, params, key=1, **options)
        return result.throughput * result.seconds / (time.perf_counter() - began)

    rate()
    return rate


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def best(contenders, turns=5):
    contenders = {name: rate for name, rate in contenders.items() if rate is not None}
    rates = [{name: rate() for name, rate in contenders.items()} for _ in range(turns)]
    return {name: max(turn[name] for turn in rates) for name in contenders}


def u1_link():
    model, shared = models.u1_link(), {"walkers": WALKERS, "observables": PAPERS_FOUR}
    rates = best(
        {
            "diffrax Euler": peers.diffrax_euler(model, LINK, WALKERS, 60),
            "numba, hand-derived drift": peers.numba_u1(LINK, WALKERS, 200),
            "plain JAX": peers.plain_jax(model, LINK, WALKERS, 300),
            "cljax, defaults": ours(model, LINK, **shared),
            "cljax, checks off": ours(model, LINK, checks=False, **shared),
            "cljax, fixed step, checks off": ours(model, LINK, **BARE, **shared),
            "vectorised C": peers.vectorised_c(),
            "cljax, fixed step, checks off, single": ours(
                model, LINK, precision="complex64", **BARE, **shared
            ),
            "vectorised C, single": peers.vectorised_c(single=True),
        }
    )

    def row(name):
        c = rates.get("vectorised C, single" if "single" in name else "vectorised C", float("nan"))
        return (
            name,
            f"{rates[name] / 1e6:.0f}",
            f"{rates[name] / rates['plain JAX']:.1f}",
            f"{rates[name] / c:.2f}",
        )

    print_table(["U(1) link", "10⁶ walker-steps/s", "× plain JAX", "× C"], map(row, rates))
    share = 1 - rates["cljax, defaults"] / rates["cljax, checks off"]
    print(f"\nThe checks, companion included, take {share:.0%} of a default run.")


def other_actions():
    def row(label, model, params, walkers, steps, dt, **options):
        plain = peers.plain_jax(model, params, walkers, steps, dt)
        rates = best(
            {"plain": plain, "cljax": ours(model, params, walkers=walkers, **options)}, turns=3
        )
        return (
            label,
            *(f"{rate / 1e6:.3g}" for rate in rates.values()),
            f"{rates['cljax'] / rates['plain']:.1f}",
        )

    def rows():
        for label, action in USER_ACTIONS.items():
            yield row(
                label,
                cljax.Model(action, {"z": lambda z, p: z}),
                {"a": 2 + 0.5j},
                WALKERS,
                300,
                0.01,
            )
        yield row(
            "Bose gas, 4⁴",
            models.bose_gas(),
            BOSE,
            128,
            400,
            0.005,
            t_therm=5,
            t_measure=20,
        )
        chain = {"beta": 2.0, "kappa": 0.1, "mu": 1.0}
        yield row(
            "Polyakov chain, 16 links",
            models.polyakov_chain(),
            chain,
            256,
            100,
            3e-4,
            t_therm=0.3,
            t_measure=1,
        )

    print_table(["action", "plain JAX, 10⁶/s", "cljax with checks, 10⁶/s", "ratio"], rows())
