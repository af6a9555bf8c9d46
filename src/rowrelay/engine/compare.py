"""Comparing cells as a person would. A ValueError says why there is no safe answer.

A value is text ("" when blank), a Decimal, a bool or a list of values.
"""

import operator
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any

_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")
# Not 00501, +4420 or 12e3, which may be codes in which every character counts.
_QUANTITY = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_DATE_AND_TIME = re.compile(rf"{_DATE.pattern}[T ][0-9]{{2}}:")
_CLOCK = re.compile(r"([0-9]{1,4}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?")
_ERROR = re.compile(r"#(N/A|NAME\?|(REF|VALUE|NUM|NULL|ERROR|DIV/0|SPILL|CALC)!)")
_UNSEEN = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")
_YES = frozenset({"true", "yes", "y", "1"})
_NO = frozenset({"false", "no", "n", "0", ""})


def cell(text: str) -> str:
    text = unicodedata.normalize("NFC", _UNSEEN.sub("", text)).strip()
    if _ERROR.fullmatch(text):
        raise ValueError(f"a cell shows the error {text}")
    return text


def truthy(value: Any) -> bool:
    if not isinstance(value, str):
        return bool(value)
    return bool(Decimal(value)) if _QUANTITY.fullmatch(value) else folded(value) not in _NO


def number(value: Any) -> Decimal:
    if _NUMBER.fullmatch(str(value)):
        return Decimal(value)
    raise ValueError(f"{_shown(value)} is not a plain number")


def text(value: Any) -> str:
    if isinstance(value, bool | list):
        raise ValueError(f"{_shown(value)} is not text")
    return str(value)


def folded(value: Any) -> str:
    return unicodedata.normalize("NFC", text(value).casefold())


def equal(left: Any, right: Any) -> bool:
    pair = (left, right)
    if any(isinstance(side, bool) for side in pair):
        return _yes_or_no(left) == _yes_or_no(right)
    if folded(left) == folded(right):
        return True
    if not all(map(_has_digit, pair)):
        return False
    if (
        any(isinstance(side, Decimal) or _DATE.fullmatch(side) for side in pair)
        or all(map(_DATE_AND_TIME.match, pair))
        or all(map(_QUANTITY.fullmatch, pair))
        or all(map(_CLOCK.fullmatch, pair))
    ):
        return ordered(operator.eq, left, right)
    return False


def ordered(holds: Callable[[Any, Any], bool], left: Any, right: Any) -> bool:
    """A blank is neither before nor after anything."""
    pair = (text(left), text(right))
    if not all(pair):
        return False
    if any(map(_DATE.match, pair)):
        return _ordered_moments(holds, *pair)
    if all(map(_CLOCK.fullmatch, pair)):
        return holds(*map(_clock, pair))
    return holds(*map(number if any(map(_has_digit, pair)) else folded, pair))


def contains(whole: Any, part: Any) -> bool:
    if isinstance(whole, list):
        return any(equal(item, part) for item in whole)
    return matches(operator.contains, whole, part)


def matches(holds: Callable[[str, str], bool], whole: Any, part: Any) -> bool:
    """A blank is part of nothing."""
    return part != "" and holds(folded(whole), folded(part))


def _ordered_moments(holds: Callable[[Any, Any], bool], left: str, right: str) -> bool:
    first, second = _moment(left), _moment(right)
    if _DATE.fullmatch(left) or _DATE.fullmatch(right):  # a date alone stands for its whole day
        return holds(first.date(), second.date())
    if (first.tzinfo is None) != (second.tzinfo is None):
        raise ValueError("only one of the two times has a time zone")
    return holds(first, second)


def _moment(value: str) -> datetime:
    with suppress(ValueError):
        if _DATE.match(value):
            return datetime.fromisoformat(value.upper())
    raise ValueError(f"{_shown(value)} is not a date like 2027-01-31")


def _clock(value: str) -> list[Decimal]:
    return [Decimal(part) for part in f"{value}:0".split(":")[:3]]


def _yes_or_no(value: Any) -> bool:
    if isinstance(value, bool) or folded(value) in _YES | _NO:
        return truthy(value)
    raise ValueError(f"{_shown(value)} is neither true nor false")


def _has_digit(value: Any) -> bool:
    return any(map(str.isdigit, text(value)))


def _shown(value: Any) -> str:
    return "a list" if isinstance(value, list) else f'"{str(value)[:80]}"'
