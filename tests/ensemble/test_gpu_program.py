"""The loop that a GPU runs, checked without one."""

import dataclasses
import functools

import jax
import pytest

import cljax
from cljax.ensemble import loop, scheduler
from cljax.ensemble.devices import Devices
from cljax.runner.pilot import Pilot
from cljax.runner.points import Point, Study


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    return functools.partial(monkeypatch.setattr, Devices, "platform", "gpu")


@pytest.mark.parametrize(
    ("model", "params", "options"),
    [
        (cljax.models.u1_link(), {"beta": 1, "kappa": 0.5, "mu": 1}, {"observables": ["U", "x"]}),
        (cljax.models.bose_gas(2, 2), {"m": 1, "lam": 1, "mu": 1}, {"precision": "complex64"}),
        (cljax.models.su3_link(), {"beta": 1, "kappa": 0.25, "mu": 1}, {"checks": False}),
    ],
)
def test_it_lowers_for_cuda(model, params, options, as_on_a_gpu, x64):
    as_on_a_gpu()
    point = Point(Study.prepare(model, params, 1, options), params)
    blocks = scheduler.pack([Pilot(point.job).next_segment()], [(0, 0)])
    function = jax.jit(functools.partial(loop.run_blocks, point.job.program))
    exported = jax.export.export(function, platforms=["cuda"])(blocks)
    assert exported.platforms == ("cuda",)
    assert "stablehlo.while" in exported.mlir_module()


def test_it_gives_the_numbers_of_the_cpu_loop(as_on_a_gpu):
    # The points get different steps and durations, so that blocks of unequal length share a call.
    def scan():
        return cljax.scan(
            cljax.models.gaussian(),
            over={"sigma": [1, 2 + 1j, 7]},
            key=1,
            walkers=1500,
            t_measure=9.1,
        )

    expected = scan()
    as_on_a_gpu()
    for ours, theirs in zip(scan(), expected, strict=True):
        assert dataclasses.asdict(ours.settings) == dataclasses.asdict(theirs.settings)
        for name in ("time", "value", "boundary", "coarse_value", "drift_counts"):
            assert ours.record.arrays[name] == pytest.approx(
                theirs.record.arrays[name], rel=1e-5, abs=1e-2
            )
