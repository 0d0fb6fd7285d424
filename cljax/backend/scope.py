"""The JAX settings and back ends that a call works with. The user's own stay as they are."""

import contextlib
import importlib.metadata
import os
from collections.abc import Iterator

import jax
from jax._src.xla_bridge import backends_are_initialized
from jax.extend.backend import clear_backends

from cljax.errors import InputError


class _Process:
    """What has happened to JAX in this process."""

    owner: int | None = None  # the process in which JAX's threads run
    has_gpus_left_out = False


def _note_owner() -> None:
    if _Process.owner is None and backends_are_initialized():
        _Process.owner = os.getpid()


os.register_at_fork(before=_note_owner)


@contextlib.contextmanager
def double_precision() -> Iterator[None]:
    """Our JAX settings, for this thread alone."""
    if _Process.owner not in (None, os.getpid()):
        raise InputError(
            "This process was forked from one in which JAX was running, and JAX would hang in it. "
            'Start workers with multiprocessing.get_context("spawn"), or use cljax.scan.'
        )
    with jax.enable_x64(True), jax.default_matmul_precision("highest"):
        yield


def local_devices(wanted: str) -> list[jax.Device]:
    """This process's devices of the kind "cpu" or "gpu", or for "auto" of the best kind.

    JAX starts every back end that it finds, once, and takes most of a GPU's memory. If the CPU is
    wanted before that, JAX starts without the others, and starts anew when they are wanted.
    """
    if wanted == "cpu" and not backends_are_initialized():
        _start_cpu_alone()
    elif wanted != "cpu" and _Process.has_gpus_left_out:
        clear_backends()
        _Process.has_gpus_left_out = False
    try:
        return jax.local_devices(backend=None if wanted == "auto" else wanted)
    except RuntimeError as error:
        raise InputError(
            f"device = {wanted!r} was asked for, but JAX finds no such device. For an NVIDIA GPU, "
            'install cljax[cuda] and check nvidia-smi; device = "cpu" needs none. JAX says: '
            + str(error).partition("\n")[0]
        ) from None


def _start_cpu_alone() -> None:
    platforms = jax.config.values["jax_platforms"]
    jax.config.update("jax_platforms", "cpu")
    try:
        jax.devices()
    finally:
        jax.config.update("jax_platforms", platforms)
    _Process.has_gpus_left_out = bool(importlib.metadata.entry_points(group="jax_plugins"))
