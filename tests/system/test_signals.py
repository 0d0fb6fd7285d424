import contextlib
import signal
from concurrent.futures import Future

import pytest

import cljax
from cljax.system import signals


def test_code_that_swallows_exceptions_does_not_swallow_a_signal():
    def work():
        with contextlib.suppress(BaseException):
            signal.raise_signal(signal.SIGTERM)
        reached.append("the end")

    reached = []
    with pytest.raises(cljax.Interrupted):
        signals.deferred()(work)()
    assert reached == ["the end"]
    signals.check()  # the note is gone


def test_a_signal_ends_the_wait_for_a_thread():
    def wait():
        signal.raise_signal(signal.SIGINT)
        signals.result_of(Future())

    with pytest.raises(cljax.Interrupted):
        signals.deferred()(wait)()
