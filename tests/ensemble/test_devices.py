"""The same numbers on several devices, several processes, and in pieces."""

import os
import socket
import subprocess
import sys

import pytest

import cljax
from tests.support import python

PARAMS, OPTIONS = {"sigma": 1 + 1j}, {"key": 1, "walkers": 5000, "dt": 0.05, "t_therm": 5}
RUN = f"""
import sys, jax, cljax
if len(sys.argv) > 3:
    address = "127.0.0.1:" + sys.argv[3]
    jax.distributed.initialize(address, 2, int(sys.argv[4]), coordinator_bind_address=address)
result = cljax.run(cljax.models.gaussian(), {PARAMS}, out=sys.argv[1], t_measure=int(sys.argv[2]),
                   observables=["z2"], **{OPTIONS})
print(result["z2"].mean, result.device, sep="|")
"""


def run(**options):
    return cljax.run(
        cljax.models.gaussian(), PARAMS, observables=["z2"], t_measure=20, **OPTIONS, **options
    )


@pytest.mark.slow
def test_a_checkpoint_moves_from_two_devices_to_four(tmp_path):
    for devices, duration in ((2, 10), (4, 20)):
        environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices), "JAX_PLATFORMS": "cpu"}
        done = python("-c", RUN, tmp_path / "run.nc", duration, env=environment)
        assert done.returncode == 0, done.stderr
    assert complex(done.stdout.split("|")[0]) == pytest.approx(run()["z2"].mean, rel=1e-12)


@pytest.mark.slow
def test_two_processes_share_one_ensemble_and_one_checkpoint(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [sys.executable, "-c", RUN, str(tmp_path / "run.nc"), "10", str(port)]
    environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    processes = [
        subprocess.Popen(
            [*command, str(i)],
            stdout=subprocess.PIPE,
            text=True,
            env=environment | {"JAX_PLATFORMS": "cpu"},
        )
        for i in range(2)
    ]
    try:
        outputs = [process.communicate(timeout=200)[0].splitlines()[-1] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert outputs[0] == outputs[1]
    assert "2 hosts" in outputs[0]
    assert run(out=tmp_path / "run.nc")["z2"].mean == pytest.approx(run()["z2"].mean, rel=1e-12)


def test_small_pieces():
    whole, pieces = run()["z2"], run(piece=128)["z2"]
    assert (pieces.mean, pieces.err_re) == pytest.approx((whole.mean, whole.err_re), rel=1e-6)


LOADS = """
import collections, dataclasses, sys, cljax
from cljax.ensemble import devices, slabs

found = dataclasses.replace(devices.Devices.find("cpu"), platform=sys.argv[1])
devices.Devices.find = lambda wanted: found
loads, run = collections.defaultdict(list), slabs.Slab.run

def counted(slab, segments):
    steps = [b.size * segments[b.ensemble].steps for b in slab.blocks if b.ensemble in segments]
    loads[slab.walkers.z.device.id] += steps
    return run(slab, segments)

slabs.Slab.run = counted
model = cljax.Model(lambda z, p: z**2 / 2, {"z": lambda z, p: z})
cljax.run(model, key=1, walkers=65536, t_therm=2, t_measure=5, checks=False)
print(*map(sum, loads.values()))
"""


@pytest.mark.parametrize("platform", ["cpu", "gpu"])
@pytest.mark.slow
def test_four_devices_are_loaded_evenly(platform):
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    done = python("-c", LOADS, platform, env=environment)
    loads = list(map(int, done.stdout.split()))
    assert len(loads) == 4, done.stderr
    assert max(loads) < 1.1 * min(loads)
