"""What a cell can hold: None, text, a number, a boolean, a Formula or an Error.

Its style (number format, validation, note) is kept apart, as a CellData without a value.
"""

import operator
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import cache

from tests.standins.sheets import formats
from tests.standins.sheets.refusal import Refusal
from tests.standins.sheets.schema import CellData, CellFormat, Condition, NumberFormat, Validation

MAX_CELL_UNITS = 50_000
ERROR_TEXTS = {
    "ERROR": "#ERROR!",
    "NULL_VALUE": "#NULL!",
    "DIVIDE_BY_ZERO": "#DIV/0!",
    "VALUE": "#VALUE!",
    "REF": "#REF!",
    "NAME": "#NAME?",
    "NUM": "#NUM!",
    "N_A": "#N/A",
    "LOADING": "Loading...",
}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
CHECKBOX = CellData(data_validation=Validation(Condition("BOOLEAN")))


@dataclass(frozen=True, slots=True)
class Formula:
    text: str
    value: object = ""  # or a function of the row, called at each read


@dataclass(frozen=True, slots=True)
class Error:
    type: str = "N_A"  # a key of ERROR_TEXTS
    message: str = "Did not find value 'X' in VLOOKUP evaluation."

    @property
    def text(self):
        return ERROR_TEXTS[self.type]


LOADING = Error("LOADING", "Loading data...")


@dataclass(frozen=True, slots=True)
class Formatted:
    value: object
    pattern: str  # such as "00000", "0.0%", "#,##0.00", "dd.mm.yyyy" or "@"


@dataclass(frozen=True, slots=True)
class Checkbox:
    ticked: bool | None = None  # None if nobody ever clicked it


@cache
def style_of(pattern):
    number_format = NumberFormat(formats.type_of(pattern), pattern)
    return CellData(user_entered_format=CellFormat(number_format))


def number_format(style):
    return style and style.user_entered_format and style.user_entered_format.number_format


def is_checkbox(style):
    return bool(style and style.data_validation) and (
        style.data_validation.condition.type == "BOOLEAN"
    )


def stored(value):
    """A plain value as the grid keeps it: every number is a double, and "" is no value."""
    if type(value) is str:
        if len(value) > MAX_CELL_UNITS // 2 and len(value.encode("utf-16-le")) > 2 * MAX_CELL_UNITS:
            raise Refusal(
                f"Your input contains more than the maximum of {MAX_CELL_UNITS} characters"
                " in a single cell."
            )
        return value or None
    if type(value) in (int, float):
        return int(value) if abs(value) <= 2**53 and value == int(value) else float(value)
    return value


def from_test(value, locale):
    """The content and the style (None to keep the cell's) of a value that a test gives."""
    match value:
        case Formatted():
            return from_test(value.value, locale)[0], style_of(value.pattern)
        case Checkbox():
            return value.ticked, CHECKBOX
        case datetime():
            pattern = f"{formats.LOCALES[locale][2]} h:mm:ss"
        case date():
            value, pattern = datetime.combine(value, time()), formats.LOCALES[locale][2]
        case time():
            value, pattern = datetime.combine(formats.EPOCH, value), "h:mm:ss"
        case _:
            return stored(value), None
    return stored(formats.serial(value)), style_of(pattern)


def from_extended(value):
    """The content that an ExtendedValue stands for."""
    if value is None:
        return None
    text, number, truth = value.string_value, value.number_value, value.bool_value
    if (text, number, truth, value.formula_value).count(None) < 3:
        raise Refusal("oneof field 'value' is already set.")
    if value.formula_value is not None:
        return _formula(value.formula_value)
    return stored(text if text is not None else truth if number is None else number)


def from_typing(value):
    """The content and the style of a USER_ENTERED value, read as in the United States."""
    if not isinstance(value, str):
        return stored(value), None
    if value.startswith("="):
        return _formula(value), None
    if value.upper() in ("TRUE", "FALSE"):
        return value.upper() == "TRUE", None
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?", value):
        return stored(float(value)), None
    if re.fullmatch(r"(\d{4}-)?\d\d?-\d\d?", value):
        dated = value.count("-") == 2
        with suppress(ValueError):
            day = datetime.strptime(value if dated else f"{date.today().year}-{value}", "%Y-%m-%d")
            return stored(formats.serial(day)), style_of("yyyy-mm-dd" if dated else "m-d")
    return stored(value.removeprefix("'")), None


def _formula(text):
    """Only one operation on two whole numbers is worked out."""
    sum_ = re.fullmatch(r"=(\d+)([-+*/])([1-9]\d*)", text.replace(" ", ""))
    if not sum_:
        return Formula(stored(text), Error("NAME", "Unknown function."))
    return Formula(text, ARITHMETIC[sum_[2]](int(sum_[1]), int(sum_[3])))


def shown(value, style, locale):
    """An effective value as FORMATTED_VALUE gives it."""
    match value:
        case None:
            return ""
        case str():
            return value
        case bool():
            return "TRUE" if value else "FALSE"
        case Error():
            return value.text
    return formats.show(value, number_format(style), locale)


def extended(value):
    """A content or an effective value as an ExtendedValue."""
    match value:
        case str():
            return {"stringValue": value}
        case bool():
            return {"boolValue": value}
        case Formula():
            return {"formulaValue": value.text}
        case Error():
            return {"errorValue": {"type": value.type, "message": value.message}}
    return {"numberValue": value}


def formula_behind(content):
    """Only a formula can come to an error, so a bare Error reads as the result of one."""
    return Formula("=NA()", content) if isinstance(content, Error) else content
