"""`only_if`: JMESPath's syntax, with the comparisons that a person expects of a spreadsheet.

JMESPath's own evaluator would take the text FALSE as true and "7" > 5 as null, so only its parser
is used.
"""

import operator
import re
import unicodedata
from collections.abc import Callable, Mapping
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any

import jmespath

from rowrelay.errors import RowFailed, SetupError

Evaluate = Callable[[Mapping[str, str]], Any]

_SYNTAX = (
    "Put text in single quotes, numbers and true or false in backticks, and a header with spaces "
    """or symbols in double quotes: "Lead score" > `5` && country == 'US'"""
)
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")
_CODE = re.compile(r"0[0-9]|\+")  # a postcode or phone number, where every character counts
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_UNSEEN = re.compile("[\u200b\u2060\ufeff]")
_YES = frozenset({"true", "yes", "y", "1"})
_NO = frozenset({"false", "no", "n", "0", ""})


class Condition:
    """Says which rows a job takes. `columns` are the headers that it reads."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.columns: tuple[str, ...] = ()
        try:
            self._evaluate = self._compile(jmespath.compile(text).parsed)
        except (ValueError, RecursionError):  # JMESPath's errors are ValueErrors
            raise self._refusal(f"is not a JMESPath condition. {_SYNTAX}") from None
        if not self.columns:
            raise self._refusal(f"reads no column. {_SYNTAX}")

    def holds(self, cells: Mapping[str, str]) -> bool:
        try:
            return _truthy(self._evaluate(cells))
        except ValueError as error:
            raise RowFailed(f"only_if ({self.text}) cannot be decided: {error}.") from None

    def _compile(self, node: Mapping[str, Any]) -> Evaluate:
        kind, value = node["type"], node.get("value")
        if kind == "field":
            return self._column(node["value"])
        if kind == "literal" and not isinstance(value, dict):
            constant = _constant(value)
            return lambda cells: constant
        if kind == "multi_select_list":
            function: Callable[..., Any] = lambda *items: list(items)  # noqa: E731
        elif kind in ("comparator", "function_expression"):
            function = self._function(node)
        elif kind not in ("and_expression", "or_expression", "not_expression"):
            raise self._refusal(f"looks inside a cell, but cells are plain text. {_SYNTAX}")
        parts = [self._compile(child) for child in node["children"]]
        if kind == "not_expression":
            return lambda cells: not _truthy(parts[0](cells))
        if kind in ("and_expression", "or_expression"):
            return partial(_either, parts[0], parts[1], kind == "or_expression")
        return lambda cells: function(*[part(cells) for part in parts])

    def _column(self, name: str) -> Evaluate:
        if name.lower() in ("true", "false", "null"):
            raise self._refusal(f"takes {name} for a header. Write `{name.lower()}`, in backticks.")
        if name not in self.columns:
            self.columns += (name,)
        return lambda cells: _folded(cells[name])

    def _function(self, node: Mapping[str, Any]) -> Callable[..., Any]:
        name, arguments = node["value"], node["children"]
        if node["type"] == "comparator":
            if all(argument["type"] == "literal" for argument in arguments):
                raise self._refusal(f"compares two fixed values. {_SYNTAX}")
            return _COMPARATORS[name]
        if name not in _FUNCTIONS:
            raise self._refusal(f"calls {name}(). It can call: {', '.join(_FUNCTIONS)}.")
        count, function = _FUNCTIONS[name]
        if len(arguments) != count:
            raise self._refusal(f"gives {name}() {len(arguments)} argument(s). It takes {count}.")
        return function

    def _refusal(self, problem: str) -> SetupError:
        return SetupError(f"only_if ({self.text}) {problem}")


# While evaluating, a value is folded text ("" for blank or null), a Decimal, a bool or a list.


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", _UNSEEN.sub("", text)).strip().casefold()


def _constant(value: object) -> Any:
    if isinstance(value, list):
        return [_constant(item) for item in value]
    if isinstance(value, bool):
        return value
    if isinstance(value, int | float):
        return _number(str(value))
    return "" if value is None else unicodedata.normalize("NFC", str(value)).casefold()


def _either(left: Evaluate, right: Evaluate, settled_by: bool, cells: Mapping[str, str]) -> Any:
    value = left(cells)
    return value if _truthy(value) == settled_by else right(cells)


def _truthy(value: Any) -> bool:
    return value not in _NO if isinstance(value, str) else bool(value)


def _yes_or_no(value: Any) -> bool:
    if isinstance(value, bool) or str(value) in _YES | _NO:
        return _truthy(value)
    raise ValueError(f"{_shown(value)} is neither true nor false")


def _number(value: Any) -> Decimal:
    if _NUMBER.fullmatch(str(value)):
        return Decimal(value)
    raise ValueError(f"{_shown(value)} is not a plain number")


def _text(value: Any) -> str:
    if isinstance(value, bool | list):
        raise ValueError(f"{_shown(value)} is not text")
    return str(value)


def _shown(value: Any) -> str:
    return "a list" if isinstance(value, list) else f'"{str(value)[:80]}"'


def _has_digit(value: Any) -> bool:
    return any(map(str.isdigit, _text(value)))


def _is_date(value: Any) -> bool:
    return bool(_DATE.match(_text(value)))


def _moments(*texts: Any) -> list[Any]:
    """Both as moments, or as days if either has no time."""
    moments = []
    for text in texts:
        if not _is_date(text):
            raise ValueError(f"{_shown(text)} is not a date like 2027-01-31")
        moments.append(datetime.fromisoformat(text.upper()))
    if any(_DATE.fullmatch(text) for text in texts):
        return [moment.date() for moment in moments]
    if len({moment.tzinfo is None for moment in moments}) > 1:
        raise ValueError("only one of the two times has a time zone")
    return moments


def _equal(left: Any, right: Any) -> bool:
    pair = (left, right)
    if any(isinstance(side, bool) for side in pair):
        return _yes_or_no(left) == _yes_or_no(right)
    if _text(left) == _text(right):
        return True
    if not all(map(_has_digit, pair)):
        return False
    if any(isinstance(side, Decimal) for side in pair) or all(
        _NUMBER.fullmatch(side) and not _CODE.match(side) for side in pair
    ):
        return _number(left) == _number(right)
    return any(map(_DATE.fullmatch, pair)) and bool(operator.eq(*_moments(*pair)))


def _ordered(compare: Callable[[Any, Any], bool], *pair: Any) -> bool:
    if "" in pair:
        return False
    if any(map(_is_date, pair)):
        return compare(*_moments(*pair))
    return compare(*map(_number if any(map(_has_digit, pair)) else _text, pair))


def _contains(whole: Any, part: Any) -> bool:
    if isinstance(whole, list):
        return any(_equal(item, part) for item in whole)
    return part != "" and _text(part) in _text(whole)


_COMPARATORS: Mapping[str, Callable[..., bool]] = {
    "eq": _equal,
    "ne": lambda left, right: not _equal(left, right),
    "lt": partial(_ordered, operator.lt),
    "lte": partial(_ordered, operator.le),
    "gt": partial(_ordered, operator.gt),
    "gte": partial(_ordered, operator.ge),
}
_FUNCTIONS: Mapping[str, tuple[int, Callable[..., Any]]] = {
    "contains": (2, _contains),
    "starts_with": (2, lambda whole, part: part != "" and _text(whole).startswith(_text(part))),
    "ends_with": (2, lambda whole, part: part != "" and _text(whole).endswith(_text(part))),
    "length": (1, lambda value: Decimal(len(_text(value)))),
    "to_number": (1, lambda value: value if value == "" else _number(value)),
}
