"""On a GPU: compare with the references, then time cljax beside plain JAX and a CUDA kernel.

Needs jax, scipy, lazy_loader, cloudpickle and nvcc. Exits with 1 if a comparison fails.
"""

import argparse
import sys
import time

import jax
import numpy as np

import cljax
from cljax import models
from experiments.accuracy import QUARTIC, u1_link
from experiments.bench import peers
from experiments.bench.lattices import WILSON
from experiments.bench.throughput import BARE, BOSE, LINK, PAPERS_FOUR, best, ours
from experiments.tables import print_platform, print_table

SECONDS = 480  # no timing starts after this


def comparisons(device):
    """Rows of what was compared, the figure, and whether it holds."""
    excess, pull, lost = u1_link(device=device)
    yield (
        "U(1) link against the separate simulator",
        f"{excess:.1f}σ, {lost} lost",
        excess < 4 and not lost,
    )
    yield "reweighting against exact", f"{pull:.1f}σ", pull < 4.5
    for factory, params, name, options in [
        (models.quartic, QUARTIC, "z2", {"precision": "complex64"}),
        (models.bose_gas, {"m": 1, "lam": 0, "mu": 0.5}, "density", {}),
        (models.su3_link, {"beta": 1, "kappa": 0.25, "mu": 1}, "U", {"checks": False}),
    ]:
        found = cljax.run(factory, params, key=1, device=device, observables=[name], **options)[
            name
        ]
        pull = found.distance(cljax.exact(factory, params)[name])
        yield f"{factory.__name__} against exact", f"{found.text}, {pull:.1f}σ", pull < 4.5
    means = [
        cljax.run(models.gaussian(), {"sigma": 1 + 1j}, key=1, device=d)["z2"].mean
        for d in (device, "cpu")
    ]
    yield (
        "the Gaussian against the CPU",
        f"{abs(means[0] - means[1]):.1e}",
        abs(means[0] - means[1]) < 1e-6,
    )


def timings(device, powers, deadline):
    precisions = ("complex128", "complex64")
    kernels = {
        p: peers.cuda_kernel(single=p == "complex64") if device == "gpu" else None
        for p in precisions
    }
    for power in powers:
        for precision, kernel in kernels.items():
            if time.perf_counter() > deadline:
                yield f"2^{power}", precision, "out of time", "", "", "", ""
                continue
            walkers, model = 2**power, models.u1_link()
            options = {
                "walkers": walkers,
                "observables": PAPERS_FOUR,
                "precision": precision,
                "device": device,
            }
            rates = best(
                {
                    "cljax": ours(model, LINK, t_therm=0, t_measure=40.96, **BARE, **options),
                    "plain": peers.plain_jax(
                        model, LINK, walkers, min(1024, 2**29 // walkers), dtype=np.dtype(precision)
                    ),
                    "cuda": kernel and (lambda run=kernel, n=walkers: run(n, 4096)),
                },
                turns=2,
            )
            mine, plain, cuda = (rates.get(name, np.nan) for name in ("cljax", "plain", "cuda"))
            yield (
                f"2^{power}",
                precision,
                *(f"{r / 1e9:.2f}" for r in (mine, plain, cuda)),
                f"{mine / plain:.1f}",
                f"{mine / cuda:.2f}",
            )


def defaults(device, is_small, deadline):
    """Whole calls with all checks on. The second call of each is timed."""
    link, su3 = models.u1_link(), models.yang_mills(size=2 if is_small else 4)
    walkers, fields, lattices = (2**12, 16, 16) if is_small else (2**22, 2**12, 2**8)
    four, durations = {"observables": PAPERS_FOUR}, {"t_therm": 1, "t_measure": 2}
    for label, verb, model, params, options, plain_steps in [
        ("U(1) link", cljax.run, link, LINK, {"walkers": walkers, **four}, 128),
        ("`solve` of it, to 10⁻⁶", cljax.solve, link, LINK, {"error": 1e-6, **four}, None),
        ("Bose gas, 4⁴", cljax.run, models.bose_gas(), BOSE, {"walkers": fields}, 128),
        ("SU(3) gauge field", cljax.run, su3, WILSON, {"walkers": lattices, **durations}, None),
    ]:
        if time.perf_counter() > deadline:
            yield label, "out of time", "", "", ""
            continue
        first, later = (seconds(verb, model, params, device=device, **options) for _ in range(2))
        rate = later[1].settings.steps / later[0] if verb is cljax.run else np.nan
        plain = plain_steps and peers.plain_jax(model, params, options["walkers"], plain_steps)()
        yield label, *(f"{x:.3g}" for x in (first[0], later[0], rate, rate / (plain or np.nan)))


def seconds(verb, *arguments, **options):
    began = time.perf_counter()
    result = verb(*arguments, key=1, **options)
    return time.perf_counter() - began, result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true", help="run on the CPU, at a small size")
    rehearse, deadline = parser.parse_args().rehearse, time.perf_counter() + SECONDS
    if not rehearse and jax.default_backend() != "gpu":
        sys.exit("JAX finds no GPU. Install jax[cuda13], or try this script out with --rehearse.")
    device = "cpu" if rehearse else "gpu"
    jax.config.update("jax_enable_x64", True)  # for plain JAX
    print_platform()
    rows = list(comparisons(device))
    print_table(["comparison", "figure", "holds"], rows)
    deadline += 600 * rehearse
    print_table(
        ["with defaults", "first call, s", "later, s", "walker-steps/s", "× plain JAX"],
        defaults(device, rehearse, deadline - SECONDS / 3),
    )
    print_table(
        ["walkers", "precision", "cljax, 10⁹/s", "plain JAX", "CUDA", "× plain", "× CUDA"],
        timings(device, [12] if rehearse else [22, 16, 18, 20, 24], deadline),
    )
    sys.exit(0 if all(holds for *_, holds in rows) else 1)


if __name__ == "__main__":
    main()
