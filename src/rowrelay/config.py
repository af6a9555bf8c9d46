"""Tables from the jobs file, checked against a struct, with errors that a person can act on."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import TypeVar

import msgspec
from msgspec.inspect import StructType, type_info

from rowrelay.errors import SetupError

T = TypeVar("T", bound=msgspec.Struct)

_TOML_WORDS = {
    "str": "text in quotes",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "object": "a table",
    "array": "a list",
}


def convert(table: object, kind: type[T], where: str) -> T:
    """`table` as a `kind`. `where` names its place in messages, as in `[jobs.geocode]`."""
    if not isinstance(table, Mapping):
        raise SetupError(f"{where} must be a table of keys and values.")
    info = type_info(kind)
    assert isinstance(info, StructType)
    fields = {field.encode_name: field for field in info.fields}
    for key in table:
        if key not in fields:
            raise SetupError(f'{where} has an unknown key "{key}". {suggest(key, fields)}')
    for key, field in fields.items():
        if field.required and key not in table:
            raise SetupError(f'{where} lacks the key "{key}". Add it.')
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$.")
        place = f'{where}, key "{path.rstrip("`").replace("[...]", "")}"' if path else where
        raise SetupError(f"{place}: {_in_toml_words(problem).rstrip('.')}.") from None


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else all of them."""
    by_lower = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(wrong.lower(), by_lower, n=1):
        return f'Did you mean "{by_lower[nearest[0]]}"?'
    return f"Choose from: {', '.join(by_lower.values())}." if by_lower else "There are none."


def is_url(text: str) -> bool:
    """Whether it is an HTTP address, or will only be known once a ${NAME} is filled in."""
    return bool(re.fullmatch(r"(https?://[^\s/?#]|\$\{\w+\})\S*", text, re.IGNORECASE))


def _in_toml_words(problem: str) -> str:
    def reword(types: re.Match[str]) -> str:
        names = [name for name in types[1].split(" | ") if name != "null"] or ["nothing"]
        return " or ".join(_TOML_WORDS.get(name, name) for name in names)

    if not problem.startswith("Expected"):
        return problem
    return re.sub(r"`([^`]+)`", reword, problem.replace("Expected", "expected", 1))
