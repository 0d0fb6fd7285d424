import os

from tests.support import python

RUN = """
import cljax
def run(**options):
    model = cljax.Model(lambda z, p: z**2, {"z": lambda z, p: z})
    return cljax.run(model, key=1, walkers=128, checks=False, **options).device[:3]
"""

FORK = """
import multiprocessing
run()
with multiprocessing.get_context("fork").Pool(1) as pool:
    try:
        pool.apply_async(run).get(timeout=60)
    except cljax.InputError as error:
        print(error)
"""

BROKEN_GPU = """
import importlib.metadata, jax.extend.backend
def start():
    print("touched")
    raise RuntimeError("out of memory")
jax.extend.backend.register_backend_factory("busy", start, priority=400, fail_quietly=False)
installed = importlib.metadata.entry_points
def with_plugin(**which):
    return ["busy"] if jax._src.xla_bridge.backends_are_initialized() else installed(**which)
importlib.metadata.entry_points = with_plugin

print(run(device="cpu"), run(device="cpu"), jax.config.jax_platforms)
try:
    run()
except cljax.InputError as error:
    print("out of memory" in str(error))
"""


def test_a_forked_worker_is_told_to_spawn():
    done = python("-c", RUN + FORK)
    assert '"spawn"' in done.stdout, done.stderr


def test_a_cpu_run_leaves_the_gpu_alone_until_it_is_wanted():
    environment = {name: value for name, value in os.environ.items() if name != "JAX_PLATFORMS"}
    done = python("-c", RUN + BROKEN_GPU, env=environment)
    assert done.stdout.split() == ["cpu", "cpu", "None", "touched", "True"], done.stderr
