"""Rates and lengths of time as the jobs file spells them. A ValueError says what is expected."""

import re

_SECONDS = {
    **dict.fromkeys(("s", "sec", "second"), 1),
    **dict.fromkeys(("m", "min", "minute"), 60),
    **dict.fromkeys(("h", "hr", "hour"), 3_600),
    **dict.fromkeys(("d", "day"), 86_400),
    **dict.fromkeys(("w", "week"), 604_800),
}
_AMOUNT = r"([0-9]{1,9}(?:\.[0-9]{1,9})?)"
# "ms" is not the plural of "m".
_UNIT = rf"({'|'.join(_SECONDS)})(?:(?<=[a-z]{{2}})s)?"


def seconds(text: str) -> float:
    if found := re.fullmatch(rf"{_AMOUNT}\s*{_UNIT}", text.strip().lower()):
        return float(found[1]) * _SECONDS[found[2]]
    raise ValueError('Give a number and a unit, like "90s", "15min", "12h" or "30d".')


def per_second(text: str) -> float:
    found = re.fullmatch(rf"{_AMOUNT}\s*(?:/|per)\s*{_UNIT}", text.strip().lower())
    if found and float(found[1]):
        return float(found[1]) / _SECONDS[found[2]]
    raise ValueError('Give a number above zero and a unit, like "40/s", "600/min" or "100/h".')
