"""The time to a total error of 1e-4 on the quartic's ⟨z²⟩."""

import time

import numpy as np

import cljax
from experiments.bench import peers
from experiments.bench.throughput import WALKERS, best
from experiments.tables import print_table

TARGET = 1e-4
QUARTIC = {"sigma": 1 + 1j, "lam": 1.0}


def time_to_precision():
    """Euler's times are extrapolated from a short run's rate, at the step that suits it best."""
    model, options = cljax.models.quartic(), {"key": 1, "walkers": WALKERS, "observables": ["z2"]}
    exact = cljax.exact(model, QUARTIC)["z2"]
    began = time.perf_counter()
    result = cljax.run(model, QUARTIC, t_measure=600, **options)
    seconds, found = time.perf_counter() - began, result["z2"]
    total_error = np.hypot(found.error, abs(found.step_bias.mean))
    variance = found.error**2 * WALKERS * 600  # of an average over one unit of Langevin time

    dts = np.array([0.01, 0.02, 0.03, 0.04])
    runs = [
        cljax.run(model, QUARTIC, dt=dt, t_measure=300, integrator="euler", checks=False, **options)
        for dt in dts
    ]
    biases = np.array([run["z2"].mean - exact for run in runs])
    linear, quadratic = np.abs(np.linalg.lstsq(np.column_stack([dts, dts**2]), biases)[0])
    rate = best({"plain": peers.plain_jax(model, QUARTIC, WALKERS, 500)})["plain"]
    # The cost is least when a bias of order p takes 1 / (2p + 1) of the squared error.
    euler_dt = TARGET / 3**0.5 / linear
    euler = variance / (2 / 3 * TARGET**2) / euler_dt / rate
    richardson_dt = (TARGET / 5**0.5 / (2 * quadratic)) ** 0.5  # for 2 E(dt) − E(2 dt)
    richardson = variance / (4 / 5 * TARGET**2) * (2 + 0.5**0.5) ** 2 / richardson_dt / rate
    print_table(
        ["⟨z²⟩ of the quartic to 1e-4", "dt", "seconds", "× cljax"],
        [
            (
                f"cljax, with compilation (total error {total_error:.1e})",
                result.settings.dt,
                f"{seconds:.0f}",
                1,
            ),
            (
                "plain JAX Euler, extrapolated",
                f"{euler_dt:.2g}",
                f"{euler:.0f}",
                f"{euler / seconds:.0f}",
            ),
            (
                "the same with Richardson, extrapolated",
                f"{richardson_dt:.2g}",
                f"{richardson:.0f}",
                f"{richardson / seconds:.0f}",
            ),
        ],
    )
