"""SIGTERM and Ctrl-C, acted on only where it is safe to stop.

An exception raised by a handler lands anywhere: an import or a finaliser swallows it, and native
code crashes on it. So the handler only takes a note, which `check` turns into `Interrupted`.
"""

import contextlib
import signal
import threading
from collections.abc import Iterator
from concurrent import futures
from typing import TypeVar

from cljax.errors import Interrupted

Value = TypeVar("Value")

_POLL_SECONDS = 0.05


class _Notes(threading.local):
    """Handlers run on the main thread, so a run on another thread hears of no signal."""

    has_arrived = False
    stops_alone = True


_notes = _Notes()


@contextlib.contextmanager
def deferred(*, stops_alone: bool = True) -> Iterator[None]:
    """Hold signals back until the next `check`, or else until the end of the block.

    Args:
        stops_alone: False where several processes must agree, by `has_arrived`, when to stop.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def take_note(*_: object) -> None:
        _notes.has_arrived = True

    _notes.has_arrived, _notes.stops_alone = False, stops_alone
    before = {n: signal.signal(n, take_note) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        came_late, _notes.has_arrived = _notes.has_arrived, False
    if came_late:
        raise Interrupted


def has_arrived() -> bool:
    return _notes.has_arrived


def check() -> None:
    if _notes.has_arrived and _notes.stops_alone:
        raise Interrupted


def result_of(future: "futures.Future[Value]") -> Value:
    """Wait for another thread's work, and stay open to signals."""
    check()
    while not futures.wait([future], _POLL_SECONDS).done:
        check()
    return future.result()
