"""The loop that a GPU runs, and its share of the work, checked without one."""

import collections
import dataclasses
import functools
from unittest import mock

import jax
import numpy as np
import pytest

import cljax
from cljax.ensemble import relay, slabs
from cljax.ensemble.devices import Devices
from cljax.ensemble.population import Population
from cljax.ensemble.slabs import Segment
from cljax.records.sums import Averages, Identities, Landmarks, Marks, Steps
from cljax.runner import programs
from cljax.runner.course import Course
from cljax.runner.planning import plan
from cljax.runner.point import Point
from cljax.runner.programs import Programs
from cljax.runner.request import Request
from tests.support import arrays, assert_same

FIND = Devices.find
SIGMA = {"sigma": 1 + 1j}


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    def pretend(memory=60 * 2**30):
        devices = dataclasses.replace(FIND("cpu"), platform="gpu", memory=memory)
        monkeypatch.setattr(Devices, "find", lambda wanted: devices)

    return pretend


@pytest.mark.parametrize(
    ("model", "params", "options"),
    [
        (cljax.models.u1_link(), {"beta": 1, "kappa": 0.5, "mu": 1}, {"observables": ["U", "x"]}),
        (cljax.models.bose_gas(2, 2), {"m": 1, "lam": 1, "mu": 1}, {"precision": "complex64"}),
        (cljax.models.su3_link(), {"beta": 1, "kappa": 0.25, "mu": 1}, {"checks": False}),
        (cljax.models.quartic(), {"sigma": 1, "lam": 1}, {"method": "reweight"}),
    ],
)
def test_it_lowers_for_cuda(model, params, options, as_on_a_gpu, x64):
    as_on_a_gpu()
    point = Point(Request.checked(model, params, 1, options), params)
    program = Programs(point.request, point.probe()).main
    for leg in relay.legs(program, *slabs.argument_shapes(program)).values():
        exported = jax.export.export(jax.jit(leg.function), platforms=["cuda"])(*leg.example)
        assert exported.platforms == ("cuda",)


@pytest.mark.slow
def test_it_gives_the_numbers_of_the_cpu_loop(as_on_a_gpu):
    # The points get different steps and durations, so that blocks of unequal length share a call.
    def scan():
        over = {"sigma": [1, 2 + 1j, 7]}
        return cljax.scan(cljax.models.gaussian(), over=over, key=1, walkers=1500, t_measure=9.1)

    expected = scan()
    as_on_a_gpu()
    for ours, theirs in zip(scan(), expected, strict=True):
        assert ours.settings == theirs.settings
        for name in ("time", "value", "boundary", "coarse_value"):
            assert arrays(ours)[name] == pytest.approx(arrays(theirs)[name], rel=1e-5, abs=1e-2)
        counts = (arrays(each)["drift_counts"].cumsum() for each in (ours, theirs))
        np.testing.assert_allclose(*counts, atol=2)  # rounding may move a sample to the next bin


@pytest.mark.slow
def test_blocks_with_unlike_intervals_share_its_calls(as_on_a_gpu, x64):
    def harvests():
        point = Point(Request.checked(cljax.models.gaussian(), SIGMA, 1, {"walkers": 256}), SIGMA)
        one = Course(plan([point], {})[point], "main").ensemble
        two = [
            dataclasses.replace(one, program=dataclasses.replace(one.program, rows=2)) for _ in "ab"
        ]
        segments = {
            two[0]: Segment(1, 300, checking=True, interval=64, stride=2),
            two[1]: Segment(2, 150, checking=True, interval=16, stride=1),
        }
        devices = dataclasses.replace(point.request.devices, threads=1)
        return Population([two], devices).run(segments)

    expected = harvests()
    as_on_a_gpu()
    for ours, theirs, steps, marks in zip(harvests(), expected, (300, 150), (2, 9), strict=True):
        assert ours.sums[Steps].steps == 256 * steps
        for kind, name in [(Averages, "value"), (Landmarks, "landmarks"), (Identities, "boundary")]:
            found, wanted = (getattr(each.sums[kind], name) for each in (ours, theirs))
            np.testing.assert_allclose(found, wanted, 1e-4, 1e-2)
        found, wanted = (each.sums[Marks].marks[:marks] for each in (ours, theirs))
        np.testing.assert_allclose(found, wanted, 1e-4, 1e-2)


def finished(value):
    return mock.Mock(result=lambda: value)


class InstantDevice:
    """Stands in for the compiled loop. It moves nobody, and notes what the host does."""

    def __init__(self, monkeypatch):
        self.calls, self.programs = [], []
        compilations = functools.cache(lambda *key: list(map(finished, self.compiled(*key))))
        for module in (slabs, programs):
            monkeypatch.setattr(module, "compilations", compilations)
        monkeypatch.setattr(slabs, "_on_host", self.on_host)
        self.bytes_to_host = 0

    def compiled(self, program, device):
        finish = relay.legs(program, *slabs.argument_shapes(program))["finish"]
        walkers, report = jax.eval_shape(finish.function, *finish.example)
        report = jax.tree.map(lambda a: np.ones(a.shape, a.dtype), report)

        def run(state, seats, orders):
            useful = int(np.asarray(seats.size) @ orders.steps)
            paid = program.rows * program.block * int(orders.steps.max())
            self.calls.append((program, useful, paid, isinstance(state.z, jax.Array)))
            return state, report

        return lambda *_: jax.tree.map(lambda a: np.zeros(a.shape, a.dtype), walkers), run

    def on_host(self, tree):
        self.bytes_to_host += sum(leaf.nbytes for leaf in jax.tree.leaves(tree))
        return jax.tree.map(np.asarray, tree)


def run_gaussian(walkers, **options):
    options = {"dt": 0.01, "t_therm": 10.24, "t_measure": 40.96, **options}
    return cljax.run(cljax.models.gaussian(), {"sigma": 1}, key=1, walkers=walkers, **options)


def test_the_hosts_work_does_not_grow_with_the_walkers(as_on_a_gpu, monkeypatch):
    as_on_a_gpu()
    work = []
    for walkers in (2**14, 2**22):
        device = InstantDevice(monkeypatch)
        run_gaussian(walkers)
        work.append((len(device.calls), device.bytes_to_host))
        assert all(is_resident for *_, is_resident in device.calls)
    assert work[0] == work[1]


@pytest.mark.parametrize("walkers", [65_536, 10**5, 10**6])
@pytest.mark.slow
def test_nine_tenths_of_every_call_are_useful(walkers, as_on_a_gpu, monkeypatch):
    as_on_a_gpu()
    device = InstantDevice(monkeypatch)
    run_gaussian(walkers)
    assert min(useful / paid for _, useful, paid, _ in device.calls) > 0.99
    blocks = collections.Counter(program.block for program, *_ in device.calls)
    assert sorted(blocks) == pytest.approx(
        [256, 1024, walkers / 16, walkers / 4, walkers], rel=0.01
    )


@pytest.mark.slow
def test_walkers_that_do_not_fit_rest_on_the_host(as_on_a_gpu, monkeypatch):
    def run():
        populations, begin = [], Population.__init__

        def noted(population, *args):
            populations.append(population)
            begin(population, *args)

        with monkeypatch.context() as patch:
            patch.setattr(Population, "__init__", noted)
            result = run_gaussian(2**14, t_therm=0.2, t_measure=0.5, piece=2**8, checks=False)
        return result, [slab.is_resident for slab in populations[-1].slabs]

    as_on_a_gpu()
    result, residence = run()
    assert residence == [True] + [False] * 63
    monkeypatch.setattr(slabs.Slab, "is_resident", property(lambda _: True, lambda *_: None), False)
    assert_same(run()[0], result)
