"""`only_if`: JMESPath's syntax, with the comparisons that a person expects of a spreadsheet.

JMESPath's own evaluator would take the text FALSE as true and "7" > 5 as null, so only its parser
is used.
"""

import operator
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import partial
from typing import Any

import jmespath

from rowrelay.engine import compare
from rowrelay.errors import RowFailed, SetupError

Node = Mapping[str, Any]
Evaluate = Callable[[Mapping[str, str]], Any]

_SYNTAX = (
    "Put text in single quotes, numbers and true or false in backticks, and a header with spaces "
    """or symbols in double quotes: "Lead score" > `5` && country == 'US'"""
)
_COMPARATORS: Mapping[str, Callable[..., bool]] = {
    "eq": compare.equal,
    "ne": lambda left, right: not compare.equal(left, right),
    "lt": partial(compare.ordered, operator.lt),
    "lte": partial(compare.ordered, operator.le),
    "gt": partial(compare.ordered, operator.gt),
    "gte": partial(compare.ordered, operator.ge),
}
# With how many arguments each takes.
_FUNCTIONS: Mapping[str, tuple[int, Callable[..., Any]]] = {
    "contains": (2, compare.contains),
    "starts_with": (2, partial(compare.matches, str.startswith)),
    "ends_with": (2, partial(compare.matches, str.endswith)),
    "length": (1, lambda value: Decimal(len(compare.text(value)))),
    "to_number": (1, lambda value: value if value == "" else compare.number(value)),
}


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
            return compare.truthy(self._evaluate(cells))
        except ValueError as error:
            raise RowFailed(f"only_if ({self.text}) cannot be decided: {error}.") from None

    def _compile(self, node: Node) -> Evaluate:
        match node["type"]:
            case "field":
                return self._column(node["value"])
            case "literal":
                constant = _constant(node["value"])
                return lambda cells: constant
            case "and_expression" | "or_expression":
                return self._either(node)
            case "not_expression":
                return self._call(lambda value: not compare.truthy(value), node)
            case "multi_select_list":
                return self._call(lambda *items: list(items), node)
            case "comparator":
                return self._comparison(node)
            case "function_expression":
                return self._function(node)
        raise self._refusal(f"looks inside a cell, but cells are plain text. {_SYNTAX}")

    def _column(self, name: str) -> Evaluate:
        if name.lower() in ("true", "false", "null"):
            raise self._refusal(f"takes {name} for a header. Write `{name.lower()}`, in backticks.")
        if name not in self.columns:
            self.columns += (name,)
        return lambda cells: compare.cell(cells[name])

    def _either(self, node: Node) -> Evaluate:
        if "literal" in _kinds(node):
            raise self._refusal(
                "has a fixed value on its own beside && or ||. Compare each time: "
                "a == 'x' || a == 'y'"
            )
        left, right = map(self._compile, node["children"])
        settled_by = node["type"] == "or_expression"

        def evaluate(cells: Mapping[str, str]) -> Any:
            value = left(cells)
            return value if compare.truthy(value) == settled_by else right(cells)

        return evaluate

    def _comparison(self, node: Node) -> Evaluate:
        kinds = _kinds(node)
        if kinds == {"literal"}:
            raise self._refusal(f"compares two fixed values. {_SYNTAX}")
        if kinds & {"comparator", "not_expression"}:
            raise self._refusal(
                "compares the outcome of a comparison or a !. Join comparisons with &&, and put "
                "brackets round what a ! applies to: a > `1` && !(b == 'x')"
            )
        return self._call(_COMPARATORS[node["value"]], node)

    def _function(self, node: Node) -> Evaluate:
        name = node["value"]
        if name not in _FUNCTIONS:
            raise self._refusal(f"calls {name}(). It can call: {', '.join(_FUNCTIONS)}.")
        count, function = _FUNCTIONS[name]
        if len(node["children"]) != count:
            raise self._refusal(f"gives {name}() the wrong number of arguments. It takes {count}.")
        return self._call(function, node)

    def _call(self, function: Callable[..., Any], node: Node) -> Evaluate:
        arguments = [self._compile(child) for child in node["children"]]
        return lambda cells: function(*[argument(cells) for argument in arguments])

    def _refusal(self, problem: str) -> SetupError:
        return SetupError(f"only_if ({self.text}) {problem}")


def _kinds(node: Node) -> set[str]:
    return {child["type"] for child in node["children"]}


def _constant(value: object) -> Any:
    if isinstance(value, list):
        return [_constant(item) for item in value]
    if isinstance(value, bool | str):
        return value
    return "" if value is None else compare.number(str(value))
