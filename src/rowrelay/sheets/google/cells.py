"""Cells to text, and values to cells."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from rowrelay.engine.ports import ERROR_CODES, LOADING, Value
from rowrelay.sheets.google.replies import Cell, NumberFormat, Plain
from rowrelay.sheets.google.transport import Json
from rowrelay.sheets.text import bool_text, moment_text, number_text

BLANK = Cell()
LONGEST_TEXT = 50_000

_EPOCH = datetime(1899, 12, 30)
_DAY = timedelta(days=1)
_DATE = NumberFormat("DATE", "yyyy-mm-dd")
_DATE_TIME = NumberFormat("DATE_TIME", "yyyy-mm-dd hh:mm:ss")
_DATED = ("DATE", "DATE_TIME")
_ELAPSED = re.compile(r"\[(h+|m+|s+)\]", re.IGNORECASE)
_ERRORS = {
    "NULL_VALUE": "#NULL!",
    "DIVIDE_BY_ZERO": "#DIV/0!",
    "VALUE": "#VALUE!",
    "REF": "#REF!",
    "NAME": "#NAME?",
    "NUM": "#NUM!",
    "N_A": "#N/A",
    "LOADING": LOADING,
}


def plain(cell: Cell) -> Plain:
    """What the cell comes to, with an error as its code."""
    value = cell.effective_value
    if value is None:
        return ""
    if value.string_value is not None:
        return value.string_value
    if value.number_value is not None:
        return value.number_value
    if value.error_value:
        return _ERRORS.get(value.error_value.type, "#ERROR!")
    return "" if value.bool_value is None else value.bool_value


def meant_text(cell: Cell) -> str:
    """An input or a header, as the person means it."""
    value = plain(cell)
    if not isinstance(value, float):
        return value if isinstance(value, str) else bool_text(value)
    shown = cell.effective_format.number_format
    with suppress(OverflowError):  # a number too big for a date stays a number
        if shown.type == "TIME" and (value < 1 or _ELAPSED.search(shown.pattern)):
            return moment_text(value * _DAY)
        if shown.type in (*_DATED, "TIME"):
            return moment_text(_EPOCH + value * _DAY)
    return number_text(value, shown.pattern)


def own_text(value: Plain) -> str:
    """The same from either kind of read, whatever the cell's format. A date is its serial."""
    if isinstance(value, str):
        return error_code(value) or value if value[:1] == "#" else value
    return bool_text(value) if isinstance(value, bool) else number_text(value)


def error_code(text: str) -> str | None:
    """A read of values gives an error as `#N/A (why)`, just as it would give that text."""
    code, bracket, _ = text.partition(" (")
    return code if bracket and code in ERROR_CODES else None


def stored(value: Value) -> Plain:
    if value is None:
        return ""
    if isinstance(value, str | bool):
        return value
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return (moment - _EPOCH) / _DAY
    return float(value)


def cell_data(value: Value, old: Cell = BLANK) -> Json:
    """Typed, so never parsed. It has a format only where the old one would misrepresent it."""
    if value is None or value == "":
        return {}
    if isinstance(value, str):
        return {"userEnteredValue": {"stringValue": value}}
    if isinstance(value, bool):
        return {"userEnteredValue": {"boolValue": value}}
    data: dict[str, object] = {"userEnteredValue": {"numberValue": stored(value)}}
    shown = old.effective_format.number_format
    if isinstance(value, date):
        fitting = _DATE_TIME if isinstance(value, datetime) else _DATE
        is_chosen = shown.type in _DATED and shown not in (_DATE, _DATE_TIME)
        if shown != fitting and not is_chosen:
            data["userEnteredFormat"] = {"numberFormat": fitting}
    elif shown.type in (*_DATED, "TEXT"):
        data["userEnteredFormat"] = {}
    return data
