"""Typed cells as the text that a person means, the same from every kind of sheet."""

import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache

# One piece of a number format: "quoted", \escaped, [directive], _spacing or *fill, or a character.
_PIECE = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]|[_*].|.')
_THRESHOLD = re.compile(r"\[<(=?)(\d+)\]([^;]*);(.*)")
_DIGITS = ("0", "#", "?")
_OF_A_QUANTITY = frozenset(".,%Ee/")
_MILLISECOND = timedelta(milliseconds=1)


def number_text(number: float, pattern: str = "") -> str:
    """The number in full. A format that pads, like 00000-0000, marks a code, which is as shown."""
    if number % 1:
        return format(Decimal(f"{number:.15g}"), "f")
    digits = str(int(Decimal(str(number))))  # int(1e23) would end in noise
    if number < 0 or "0" not in pattern:
        return digits
    if choice := _THRESHOLD.match(pattern):
        pattern = choice[3] if number < int(choice[2]) + len(choice[1]) else choice[4]
    gaps, width = _code_layout(pattern)
    if width < 2:
        return digits
    digits, places = digits.zfill(width), len(gaps) - 1
    # Places fill from the right, and the first takes whatever is left over.
    split = max(0, len(digits) - places + 1)
    filled = [digits[:split], *[""] * (places - 1 - len(digits)), *digits[split:], ""]
    return "".join(gap + digit for gap, digit in zip(gaps, filled, strict=True)).strip()


def moment_text(value: datetime | date | time | timedelta) -> str:
    """ISO 8601, to the millisecond. Midnight gives the date alone, and a duration is 26:30:00."""
    if isinstance(value, timedelta):
        days, clock = divmod(_rounded(abs(value)), timedelta(days=1))
        text = moment_text((datetime.min + clock).time())
        return f"{'-' * (value.days < 0)}{days * 24 + int(text[:2]):02}{text[2:]}"
    if isinstance(value, time):
        return value.isoformat("milliseconds" if value.microsecond >= 1000 else "seconds")
    if isinstance(value, datetime):
        value = datetime.min + _rounded(value.replace(tzinfo=None) - datetime.min)
        clock_text = f"T{moment_text(value.time())}" if value.time() != time.min else ""
        return value.date().isoformat() + clock_text
    return value.isoformat()


def bool_text(value: bool) -> str:
    return "TRUE" if value else "FALSE"


def _rounded(span: timedelta) -> timedelta:
    """Sheets keep moments as fractions of a day, so 12:00:00 can arrive as 11:59:59.999999."""
    return round(span / _MILLISECOND) * _MILLISECOND


@lru_cache(maxsize=256)
def _code_layout(pattern: str) -> tuple[tuple[str, ...], int]:
    """The literal text around a format's digit places, and how many digits it always shows."""
    gaps, width = [""], 0
    for piece in _PIECE.findall(pattern):
        if piece == ";":
            break
        if piece in _OF_A_QUANTITY:
            return (), 0
        if piece in _DIGITS:
            gaps.append("")
            width += bool(width) or piece == "0"
        elif piece[0] not in "[_*":
            gaps[-1] += piece[1:] if piece[0] == "\\" else piece.strip('"')
    return tuple(gaps), width
