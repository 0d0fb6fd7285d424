"""How much memory this process may use."""

import ctypes
import os
import platform
from collections.abc import Iterator
from pathlib import Path

from cljax.errors import InputError

MEMBERSHIPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def available_bytes() -> int:
    """The machine's memory, or less where a batch system or a container sets a limit."""
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_cgroup_limits()])


def check_memory(what: str, size: float, remedy: str) -> None:
    """Refuse `size` bytes if this process cannot have them."""
    if size > (memory := available_bytes()):
        raise InputError(
            f"{what} would take {size / 1e9:,.1f} GB, beyond the limit of this machine's memory, "
            f"{memory / 1e9:,.1f} GB. {remedy}"
        )


def _cgroup_limits() -> Iterator[int]:
    """The limits of this process's control group and of all above it, in version 2 and 1."""
    for line in _text(MEMBERSHIPS).splitlines():
        _, controllers, name = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        file = "memory.limit_in_bytes" if controllers else "memory.max"
        group = Path(name.lstrip("/"))
        for level in (group, *group.parents):
            if (limit := _text(CGROUPS / controllers / level / file).strip()).isdecimal():
                yield int(limit)


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def return_freed() -> None:
    """Hand freed memory back to the system. glibc would keep it for the thread that had it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
