"""Compile a function for one device."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax

from cljax.backend import callbacks, jaxprs, lapack
from cljax.backend.scope import double_precision
from cljax.system import signals

_CPU_OPTIONS: dict[str, Any] = {
    # Threads over blocks fill the cores; XLA's own, inside a block, would only fight them. And
    # JAX 0.10 would drop our optimization barriers before the fusion that they are meant to steer.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner,cse_barrier_expander",
    "xla_cpu_multi_thread_eigen": False,  # an FFT on many threads can deadlock as LAPACK does
    "xla_cpu_prefer_vector_width": 512,
}


def compile_for(device: jax.Device, function: Callable[..., Any], *example: Any) -> Any:
    """`function`, for arguments with the shapes and types of `example`.

    The work is done on another thread, so that this one can answer a signal.
    """
    sharding = jax.sharding.SingleDeviceSharding(device)
    shapes = jax.tree.map(
        lambda array: jax.ShapeDtypeStruct(array.shape, array.dtype, sharding=sharding), example
    )
    pool = ThreadPoolExecutor(1)
    future = pool.submit(_compile, device, function, shapes)
    pool.shutdown(wait=False)
    return signals.result_of(future)


def _compile(device: jax.Device, function: Callable[..., Any], shapes: Any) -> Any:
    with double_precision(), jax.default_device(device):
        traced = jax.jit(function).trace(*shapes)
        if device.platform != "cpu":
            return traced.lower().compile()
        closed, structure = traced.jaxpr, jax.tree.structure(traced.out_info)
        if (safe := jaxprs.rewritten(closed, lapack.in_small_batches)) is not closed:
            traced = jax.jit(
                lambda *arguments: jax.tree.unflatten(structure, jaxprs.evaluated(safe, arguments))
            ).trace(*shapes)
        return traced.lower().compile(_CPU_OPTIONS)


def over_points(function: Callable[..., Any]) -> Callable[..., Any]:
    """`jax.vmap` of f(point, shared) over the first argument, in JAX's own arithmetic."""

    def on_one(*arguments: Any) -> Any:
        closed, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)
        results = jaxprs.evaluated(callbacks.vectorisable(closed), arguments)
        return jax.tree.unflatten(jax.tree.structure(shapes), results)

    return jax.vmap(on_one, in_axes=(0, None))
