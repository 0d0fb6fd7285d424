"""Find the devices, and keep each one busy from host threads."""

import collections
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self, TypeVar

import jax

from cljax.backend.scope import double_precision, local_devices
from cljax.ensemble import hosts
from cljax.system import signals
from cljax.system.memory import available_bytes

Value = TypeVar("Value")


@dataclass(frozen=True)
class Devices:
    """The local devices that a run uses. Every host has as many.

    Attributes:
        platform: "cpu" or "gpu".
        threads: On the host, which feed the devices.
        memory: Bytes on each device.
    """

    members: tuple[jax.Device, ...]
    platform: str
    threads: int
    memory: int

    @classmethod
    def find(cls, wanted: str) -> Self:
        members = tuple(local_devices(wanted))
        if members[0].platform != "cpu":  # a second thread hides the host's share of a call
            limit = (members[0].memory_stats() or {}).get("bytes_limit", 2**33)
            return cls(members, "gpu", 2 * len(members), limit)
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return cls(members, "cpu", max(cores or 1, len(members)), available_bytes())

    @property
    def everywhere(self) -> int:
        """The number of devices on all hosts."""
        return len(self.members) * hosts.count()

    def __str__(self) -> str:
        where = f" on each of {hosts.count()} hosts" if hosts.count() > 1 else ""
        if self.platform == "cpu":
            return f"cpu ({self.threads} threads{where})"
        return f"gpu ({len(self.members)} × {self.members[0].device_kind}{where})"

    def map(self, calls: Iterable[Callable[[], Value]]) -> Iterator[Value]:
        """The result of each call, in order. Only a few are under way at a time."""
        pending: collections.deque[Future[Value]] = collections.deque()
        pool = ThreadPoolExecutor(self.threads)
        try:
            for call in calls:
                pending.append(pool.submit(double_precision()(call)))
                if len(pending) > 4 * self.threads:
                    yield signals.result_of(pending.popleft())
            while pending:
                yield signals.result_of(pending.popleft())
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
