"""The main ensemble's program, compiled for an H100 that is not there."""

import dataclasses
import functools
import sysconfig
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import jax
from jax.experimental import topologies

from cljax.backend.scope import double_precision
from cljax.ensemble import loop, slabs
from cljax.ensemble.devices import Devices
from cljax.ensemble.program import Program
from cljax.runner.point import Point
from cljax.runner.programs import Programs
from cljax.runner.request import Request

TOOLKIT = Path(sysconfig.get_path("purelib")) / "nvidia" / "cu13"
_TARGET = Path(__file__).with_name("h100.txtpb")


class Compiled(NamedTuple):
    """`dump` is the folder that holds XLA's kernels and their order."""

    program: Program
    hlo: str
    dump: Path
    seconds: float


@double_precision()
def for_h100(model, params, options, dump):
    devices = dataclasses.replace(Devices.find("cpu"), platform="gpu", memory=60 * 2**30)
    with mock.patch.object(Devices, "find", return_value=devices):
        point = Point(Request.checked(model, params, 1, options), params)
    program = Programs(point.request, point.probe()).main
    target = {"platform": "cuda", "target_config": _TARGET.read_text(), "topology": "1x1x1"}
    sharding = jax.sharding.SingleDeviceSharding(topologies.get_topology_desc(**target).devices[0])
    shapes = jax.tree.map(
        lambda a: jax.ShapeDtypeStruct(a.shape, a.dtype, sharding=sharding),
        slabs.argument_shapes(program),
    )
    began = time.process_time()
    lowered = jax.jit(functools.partial(loop.run_blocks, program)).lower(*shapes)
    compiled = lowered.compile({"xla_dump_to": str(dump), "xla_gpu_cuda_data_dir": str(TOOLKIT)})
    return Compiled(program, compiled.as_text(), dump, time.process_time() - began)
