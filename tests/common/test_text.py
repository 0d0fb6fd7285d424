import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cljax.common.text import format_number, parse_number, printable, spreadsheet_safe, with_error
from cljax.errors import InputError


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("1e6", 1e6), ("1_000_000", 10**6), (".5", 0.5), ("-1e-3", -1e-3), ("\u22121.5", -1.5)],
        *[("1+1i", 1 + 1j), ("1 + 1j", 1 + 1j), ("i", 1j), ("-i", -1j), ("1-i", 1 - 1j)],
        *[("2*i", 2j), ("(1+2j)", 1 + 2j), ("1E\u22123", 1e-3), (str(2**64 + 1), 2**64 + 1)],
    ],
)
def test_numbers_as_people_type_them(text, value):
    assert parse_number(text, "x") == value


@pytest.mark.parametrize(
    "text", ["0,5", "1,000", "1 000", "", "nan", "inf", "1e999", "1/2", "2**3", "exit()"]
)
def test_ambiguous_text_is_refused_by_name(text):
    with pytest.raises(InputError, match=r"^mu = "):
        parse_number(text, "mu")


@given(st.complex_numbers(allow_nan=False, allow_infinity=False))
def test_formatting_reads_back_exactly(value):
    assert complex(parse_number(format_number(value), "x")) == value


@given(st.text("0123456789+-.eij_*() ,", max_size=8))
def test_any_text_is_a_number_or_a_clear_error(text):
    try:
        value = parse_number(text, "x")
    except InputError:
        value = 0
    assert isinstance(value, int | float | complex)


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.45634, 0.00021, "0.4563(2)"),
        (0.45634, 0.00096, "0.456(1)"),
        (-0.00001, 0.0003, "0.0000(3)"),
        (12345.0, 230.0, "1.23(2)e+4"),
        (1.5, 0.0, "1.5(0)"),
        (1.5, math.nan, "1.5(?)"),
        (1.5, math.inf, "1.5(inf)"),
        (math.nan, 1.0, "nan"),
    ],
)
def test_errors_print_in_brackets(value, error, text):
    assert with_error(value, error) == text


@given(st.floats(-1e8, 1e8), st.floats(1e-3, 1e8))
def test_the_printed_value_and_error_are_the_rounded_ones(value, error):
    digits, bracket, power = re.fullmatch(r"(.*)\((\d)\)(.*)", with_error(value, error)).groups()
    unit = 10.0 ** -len(digits.partition(".")[2]) * float(f"1{power}")
    assert abs(float(digits + power) - value) <= 0.501 * unit
    assert abs(int(bracket) * unit - error) <= 0.501 * unit


def test_names_stay_text():
    assert printable("a\x1b[2Jμ\n") == r"a\x1b[2Jμ\n"
    assert [spreadsheet_safe(name) for name in ("=1+1", "@x", "z2")] == ["'=1+1", "'@x", "z2"]
