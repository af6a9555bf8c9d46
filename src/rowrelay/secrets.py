"""${ENV} in a job's settings, and keeping those values out of everything that is shown."""

import base64
import html
import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus

from rowrelay.errors import SetupError

# ${NAME}, or $${ for a dollar sign that happens to stand before a brace.
REFERENCE = re.compile(r"\$\$(?=\{)|\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
# Shorter values, like "eu" or "2", are settings: hiding them would garble every result.
_SHORTEST = 4
# Below this length a value turns up inside other words by chance, so only a whole word is hidden.
_UNMISTAKABLE = 8
_URL_PUNCTUATION = "!#$%&'()*+,/:;=?@[]~"


def names(value: object) -> set[str]:
    """The variables that a string or nested table refers to."""
    if isinstance(value, str):
        return set(REFERENCE.findall(value)) - {""}
    if isinstance(value, Mapping):
        value = list(value.values())
    return set().union(*map(names, value)) if isinstance(value, list | tuple) else set()


class Secrets:
    """Fills in variables, and remembers their values so that it can mask them."""

    def __init__(self, required: bool = True) -> None:
        self._required = required
        self._masks: dict[str, str] = {}  # a form of a value -> ${NAME}
        self._pattern: re.Pattern[str] | None = None

    def fill(self, value: Any) -> Any:
        """A copy of a string or nested table with each ${NAME} replaced."""
        if isinstance(value, str):
            return REFERENCE.sub(self._look_up, value)
        if isinstance(value, Mapping):
            return {key: self.fill(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.fill(item) for item in value]
        return value

    def mask(self, text: str) -> str:
        """The text with each value, plain or escaped, turned back into its ${NAME}."""
        if self._pattern is None or not any(form in text for form in self._masks):
            return text
        return self._pattern.sub(lambda found: self._masks[found[0]], text)

    def _look_up(self, reference: re.Match[str]) -> str:
        name = reference[1]
        if not name:
            return "$"
        # A key saved with `echo` ends in a line break.
        if value := os.environ.get(name, "").strip():
            self._remember(value, reference[0])
            return value
        if not self._required:
            return reference[0]
        raise SetupError(
            f"The job uses ${{{name}}}, but the environment variable {name} is not set or is "
            f"empty. Set it, or write $${{{name}}} if you mean a dollar sign before a brace."
        )

    def _remember(self, value: str, mask: str) -> None:
        if len(value) < _SHORTEST or value in self._masks:
            return
        self._masks = self._masks | dict.fromkeys(_forms(value), mask)
        longest_first = sorted(self._masks, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(_pattern_for, longest_first)))


def _pattern_for(form: str) -> str:
    if len(form) >= _UNMISTAKABLE:
        return re.escape(form)
    return rf"(?<![A-Za-z0-9]){re.escape(form)}(?![A-Za-z0-9])"


def _forms(value: str) -> Iterator[str]:
    """The ways in which a request, or a reply that echoes it, may spell a value."""
    yield value
    for escaped in (
        quote_plus(value),
        *(quote(value, safe) for safe in ("", "/", _URL_PUNCTUATION)),
    ):
        yield escaped
        yield re.sub("%..", lambda code: code[0].lower(), escaped)
    for ascii_only in (True, False):
        escaped = json.dumps(value, ensure_ascii=ascii_only)[1:-1]
        yield escaped
        yield escaped.replace("/", r"\/")
        yield json.dumps(escaped, ensure_ascii=False)[1:-1]  # JSON held in a string
    yield from (html.escape(value), html.escape(value, quote=False))
    data = value.encode()
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(data).decode()
        # Inside longer text, as in Basic authentication, the value starts at any of three offsets.
        # The characters at either end also hold bits of its neighbours.
        for offset in range(3):
            core = encode(bytes(offset) + data)[(0, 2, 3)[offset] : (offset + len(data)) * 4 // 3]
            if len(core) >= _UNMISTAKABLE:
                yield core.decode()
