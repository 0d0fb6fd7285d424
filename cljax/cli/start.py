"""The first thing that the command runs. It imports nothing slow, so no signal finds it unready."""

import gc
import os
import signal

EXIT_INTERRUPTED = 75  # EX_TEMPFAIL: run the same command again
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def stop(*_: object) -> None:
    """Leave at once. While there is work to save, `system.signals` holds this back."""
    try:
        os.write(2, b"\n" * os.isatty(2) + b"Stopped. With --out, the same command resumes.\n")
    finally:
        os._exit(EXIT_INTERRUPTED)  # without waiting for a thread that is still compiling


def main() -> None:
    for number in _SIGNALS:
        signal.signal(number, stop)
    gc.set_threshold(50_000)  # imports and tracing make many objects, and hardly any garbage
    from cljax.cli import main, streams

    streams.prepare()
    try:
        main.main()
    finally:  # the work is done, and Python would drop our handlers as it shuts down
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        gc.freeze()  # nor need it search them all on its way out
