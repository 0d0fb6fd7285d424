"""Numbers and names as text, in both directions."""

import cmath
import math
import re
from typing import Any

import numpy as np

from cljax.errors import InputError

_DASHES = str.maketrans(dict.fromkeys("\u2212\u2013\u2010\u2011", "-"))
_UNSIGNED = r"(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:e[+-]?\d+)?"
_NUMBER = re.compile(
    rf"[+-]?\s*(?:{_UNSIGNED}\s*[+-]\s*)?(?:{_UNSIGNED}\s*\*?\s*)?[ij]"
    rf"|[+-]?\s*{_UNSIGNED}",
    re.IGNORECASE,
)


def parse_number(text: str, what: str) -> int | float | complex:
    """A number as people type it: 1e6, 1_000, .5, 1+1i, 1 + 1j, i, or with a Unicode minus."""
    plain = text.translate(_DASHES).strip().removeprefix("(").removesuffix(")")
    if not _NUMBER.fullmatch(plain):
        advice = "Write it as 0.5, 1e6 or 1+2i; expressions are not evaluated."
        if "," in plain:
            advice = "Use a point for decimals, as in 0.5, and no comma in 1000 or 1_000."
        raise InputError(f"{what} = {text!r} is not a number. {advice}")
    plain = re.sub(r"[\s*]", "", plain).lower().replace("i", "j")
    if plain.lstrip("+-").replace("_", "").isdecimal() and len(plain) < 300:
        return int(plain)
    number = complex(plain)
    if not cmath.isfinite(number):
        raise InputError(f"{what} = {text!r} is too large for a floating-point number.")
    return number if number.imag else number.real


def format_number(value: Any) -> str:
    """A parameter's value, in the shortest form that reads back exactly."""
    if np.ndim(value):
        return f"[{' '.join(map(format_number, value))}]"
    value = complex(value)
    return repr(value).strip("()") if value.imag else repr(value.real).removesuffix(".0")


def format_params(params: Any) -> str:
    return " ".join(f"{printable(name)}={format_number(value)}" for name, value in params.items())


def with_error(value: float, error: float) -> str:
    """0.4563(2): the error, to one digit, in units of the value's last digit."""
    if not math.isfinite(value):
        return str(value)
    if error == 0 or not math.isfinite(error):
        return f"{value:.7g}({'0' if error == 0 else 'inf' if error > 0 else '?'})"
    digit, _, power = f"{error:.0e}".partition("e")
    last = int(power)
    lead = max(last, int(f"{value:e}".partition("e")[2])) if value else last
    if lead - last > 12:  # the error is rounding alone
        return f"{value:.13g}(0)"
    if last <= 0 and lead >= -6:
        return f"{round(value, -last) + 0.0:.{-last}f}({digit})"
    return f"{round(value / 10.0**lead, lead - last) + 0.0:.{lead - last}f}({digit})e{lead:+d}"


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that it cannot steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def spreadsheet_safe(text: str) -> str:
    """`text` behind an apostrophe, if a spreadsheet would take it for a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
