"""What cljax raises. Every message says what is wrong and what to do about it."""

import difflib
from collections.abc import Iterable
from typing import Any


class CljaxError(Exception):
    """The base of every error that cljax raises on purpose."""


class InputError(CljaxError, ValueError):
    """A model, parameter, setting or file that cannot be used."""


class NumericalError(CljaxError, ValueError):
    """There is no answer at these parameters: a runaway, an overflow or a cancellation."""


class OutputError(CljaxError, OSError):
    """A file that cannot be written, or that holds something else already.

    Attributes:
        result: What was computed but could not be saved, if anything.
    """

    result: Any = None


class Interrupted(KeyboardInterrupt):
    """SIGTERM or Ctrl-C stopped a run. Its checkpoint is written, and the same call resumes."""


def suggestion(name: object, known: Iterable[str]) -> str:
    """The sentence that follows "unknown name": its likely spelling, or else the choices."""
    choices = list(known)
    if close := difflib.get_close_matches(str(name), choices, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from {', '.join(choices)}." if choices else "There is none to choose from."
