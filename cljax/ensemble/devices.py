"""Find the devices, compile for them, and keep each one busy from a host thread."""

import collections
import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from cljax.ensemble.loop import Output, run_blocks
from cljax.ensemble.program import Block, Program
from cljax.errors import InputError

# Threads over blocks fill the cores; XLA's own, inside a block, would only fight them. And JAX
# 0.10 would drop our optimization barriers before the fusion that they are meant to steer.
_CPU_OPTIONS: dict[str, Any] = {
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner,cse_barrier_expander",
    "xla_cpu_prefer_vector_width": 512,
}
_compiling = threading.Lock()


@contextlib.contextmanager
def double_precision() -> Iterator[None]:
    """Our JAX settings, for this thread alone. The user's configuration stays as it is."""
    with jax.enable_x64(True), jax.default_matmul_precision("highest"):
        yield


@dataclass(frozen=True)
class Devices:
    """The local devices that a run uses, and the number of host threads that feed them."""

    members: tuple[Any, ...]
    threads: int

    @classmethod
    def find(cls, wanted: str) -> "Devices":
        try:
            members = tuple(jax.local_devices(backend=None if wanted == "auto" else wanted))
        except RuntimeError:
            raise InputError(
                f"device = {wanted!r} was asked for, but JAX finds no such device. For an NVIDIA "
                "GPU, install cljax[cuda] and check nvidia-smi."
            ) from None
        if members[0].platform != "cpu":  # a second thread hides the copies to and from a GPU
            return cls(members, 2 * len(members))
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return cls(members, max(cores or 1, len(members)))

    @property
    def platform(self) -> str:
        return "cpu" if self.members[0].platform == "cpu" else "gpu"

    def __str__(self) -> str:
        hosts = f" on each of {jax.process_count()} hosts" if jax.process_count() > 1 else ""
        if self.platform == "cpu":
            return f"cpu ({self.threads} threads{hosts})"
        return f"gpu ({len(self.members)} × {self.members[0].device_kind}{hosts})"

    def run(self, program: Program, calls: Iterable[Callable[[], Block]]) -> Iterator[Output]:
        """The output of each call, in order. Only a few calls are in memory at a time."""
        pending: collections.deque[Future[Output]] = collections.deque()
        pool = ThreadPoolExecutor(self.threads)
        try:
            for number, call in enumerate(calls):
                device = self.members[number % len(self.members)]
                pending.append(pool.submit(_execute, program, device, call))
                if len(pending) > 2 * self.threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C waits for no compilation


def _execute(program: Program, device: Any, call: Callable[[], Block]) -> Output:
    blocks = call()
    with double_precision():
        leaves, structure = jax.tree.flatten(blocks)
        with _compiling:
            compiled = _compile(
                program, device, structure, tuple((a.shape, a.dtype) for a in leaves)
            )
        return jax.tree.map(np.asarray, compiled(blocks))


@functools.lru_cache(maxsize=64)
def _compile(program: Program, device: Any, structure: Any, types: tuple[Any, ...]) -> Any:
    sharding = jax.sharding.SingleDeviceSharding(device)
    shapes = [jax.ShapeDtypeStruct(shape, dtype, sharding=sharding) for shape, dtype in types]

    def segment(blocks: Block) -> Output:
        return run_blocks(program, blocks)

    lowered = jax.jit(segment).lower(jax.tree.unflatten(structure, shapes))
    return lowered.compile(_CPU_OPTIONS if device.platform == "cpu" else None)
