"""Compile a function for one device."""

import functools
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import jax

from cljax.backend import callbacks, jaxprs, lapack
from cljax.backend.scope import double_precision
from cljax.system import memory, signals

_UNWANTED_PASSES = (
    "reshape-mover",  # it would undo the order in which `tiles` stores a field
    "cpu-parallel-task-assigner",  # its threads would fight ours, which already fill the cores
    "cse_barrier_expander",  # JAX 0.10 would drop our barriers before the fusion that they steer
    "while-loop-invariant-code-motion",  # `fusion.hoisted` does that, and compiles far sooner
)
_CPU_OPTIONS: dict[str, Any] = {
    "xla_disable_hlo_passes": ",".join(_UNWANTED_PASSES),
    "xla_cpu_multi_thread_eigen": False,  # an FFT on many threads can deadlock as LAPACK does
    "xla_backend_optimization_level": 2,  # 3 unrolls a loop over 8 walkers, and leaves it scalar
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",  # a field stays in cache
}
# Python traces one function at a time anyway. In turn, XLA can start on the first the sooner.
_tracing = threading.Lock()


def compile_for(device: jax.Device, function: Callable[..., Any], *example: Any) -> Any:
    """`function`, for arguments with the shapes and types of `example`."""
    return Compilation(device, function, *example).result()


def jitted(function: Callable[..., Any], donated: tuple[int, ...] = ()) -> Any:
    """A call uses up the arguments with the `donated` numbers, and updates them in place.

    JAX pairs arguments and results by their shapes, in order. None may drop out for being unused.
    """
    return jax.jit(function, donate_argnums=donated, keep_unused=bool(donated))


class Compilation:
    """Tracing begins at once, and compiling when it is asked for.

    Both take place on other threads, so that this one can answer a signal, or begin the next.
    """

    def __init__(
        self,
        device: jax.Device,
        function: Callable[..., Any],
        *example: Any,
        donated: tuple[int, ...] = (),
    ) -> None:
        self._jit = functools.partial(jitted, donated=donated)
        self._device, self._on_cpu = device, device.platform == "cpu"
        sharding = jax.sharding.make_single_device_sharding(device)
        shapes = jax.tree.map(
            lambda array: jax.ShapeDtypeStruct(array.shape, array.dtype, sharding=sharding), example
        )
        self._lowering = self._in_background(self._lower, function, shapes)

    def begin(self) -> Future[Any]:
        return self._compiling

    def result(self) -> Any:
        """Only waiting answers a signal: the checkpoint that follows one needs compiled code."""
        future = self._compiling
        return future.result() if future.done() else signals.result_of(future)

    @functools.cached_property
    def _compiling(self) -> Future[Any]:
        lowering, options = self._lowering, _CPU_OPTIONS if self._on_cpu else {}
        del self._lowering  # it is as large as the compiled code

        def compiled() -> Any:
            code = lowering.result().compile(options)
            memory.return_freed()  # what XLA needed on the way is several times the code
            return code

        return self._in_background(compiled)

    def _lower(self, function: Callable[..., Any], shapes: Any) -> Any:
        with _tracing:
            traced = self._jit(function).trace(*shapes)
            return (_without_deadlocks(traced, shapes) if self._on_cpu else traced).lower()

    def _in_background(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        def call() -> Any:
            with double_precision(), jax.default_device(self._device):
                return function(*arguments)

        pool = ThreadPoolExecutor(1)
        future = pool.submit(call)
        pool.shutdown(wait=False)
        return future


def _without_deadlocks(traced: Any, shapes: Any) -> Any:
    closed, structure = traced.jaxpr, jax.tree.structure(traced.out_info)
    if (safe := jaxprs.rewritten(closed, lapack.in_small_batches)) is closed:
        return traced
    return jax.jit(
        lambda *arguments: jax.tree.unflatten(structure, jaxprs.evaluated(safe, arguments))
    ).trace(*shapes)


def over_points(function: Callable[..., Any]) -> Callable[..., Any]:
    """`jax.vmap` of f(point, shared) over the first argument, in JAX's own arithmetic."""

    def on_one(*arguments: Any) -> Any:
        closed, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)
        results = jaxprs.evaluated(callbacks.vectorisable(closed), arguments)
        return jax.tree.unflatten(jax.tree.structure(shapes), results)

    return jax.vmap(on_one, in_axes=(0, None))
