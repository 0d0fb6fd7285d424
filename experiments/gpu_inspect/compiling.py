"""The main ensemble's program, compiled for an H100 that is not there."""

import collections
import dataclasses
import math
import sysconfig
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import jax
from jax.experimental import topologies

from cljax.backend.compiler import jitted
from cljax.backend.scope import double_precision
from cljax.ensemble import relay, slabs
from cljax.ensemble.accumulators.bins import Bins
from cljax.ensemble.devices import Devices
from cljax.ensemble.program import Program
from cljax.records import history
from cljax.runner.planning import plan
from cljax.runner.point import Point
from cljax.runner.programs import Programs
from cljax.runner.request import Request

TOOLKIT = Path(sysconfig.get_path("purelib")) / "nvidia" / "cu13"
_TARGET = Path(__file__).with_name("h100.txtpb")


class Leg(NamedTuple):
    """`dump` is the folder that holds XLA's kernels and their order."""

    calls: int
    hlo: str
    dump: Path


class Compiled(NamedTuple):
    """One whole segment of the measurement.

    Attributes:
        crowding: The atomic adds to one address in a kernel, were all walkers in one bin.
    """

    program: Program
    legs: dict[str, Leg]
    crowding: int
    seconds: float


@double_precision()
def for_h100(model, params, options, folder):
    devices = dataclasses.replace(Devices.find("cpu"), platform="gpu", memory=60 * 2**30)
    with mock.patch.object(Devices, "find", return_value=devices):
        point = Point(Request.checked(model, params, 1, options), params)
    program = Programs(point.request, point.probe()).main
    interval, stride = _spacings(point, program)
    segment = slabs.Segment(0, program.longest_segment, True, interval=interval, stride=stride)
    orders = slabs.orders_for(program, [segment] * program.rows)
    calls = collections.Counter(["begin", *relay.schedule(program, orders), "finish"])

    target = {"platform": "cuda", "target_config": _TARGET.read_text(), "topology": "1x1x1"}
    device = topologies.get_topology_desc(**target).devices[0]
    sharding = jax.sharding.make_single_device_sharding(device)
    legs, began = {}, time.process_time()
    with mock.patch.object(Bins, "add", autospec=True, side_effect=Bins.add) as add:
        for name, leg in relay.legs(program, *slabs.argument_shapes(program)).items():
            placed = jax.tree.map(
                lambda a: jax.ShapeDtypeStruct(a.shape, a.dtype, sharding=sharding), leg.example
            )
            lowered = jitted(leg.function, leg.donated).lower(*placed)
            paths = {"xla_dump_to": str(folder / name), "xla_gpu_cuda_data_dir": str(TOOLKIT)}
            legs[name] = Leg(calls[name], lowered.compile(paths).as_text(), folder / name)
    crowding = max(
        math.ceil(values.shape[-1] / (len(totals) // bins.count))
        for (bins, totals, _, values), _ in add.call_args_list
    )
    return Compiled(program, legs, crowding, time.process_time() - began)


def _spacings(point, program):
    """The interval and the history's stride. They follow from the pilot, here on the CPU.

    The lattices have too few walkers for a longer interval, and are counted without marks.
    """
    request = point.request
    if not program.is_fused:
        return request.sampler.burst, 0
    settings = dataclasses.replace(request.settings, checks=False)
    on_cpu = dataclasses.replace(request, devices=Devices.find("cpu"), settings=settings)
    (planned,) = plan([Point(on_cpu, point.params)], {}).values()
    main = planned.members["main"]
    intervals, columns = main.t_measure / main.dt / main.interval, request.reference.column_count
    return main.interval, history.stride(history.MEASUREMENT, intervals, columns)
