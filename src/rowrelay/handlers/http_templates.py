"""`{column}` and `${ENV}` in the `http` handler's URL, headers and JSON body."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import quote

from rowrelay.errors import RowFailed, SetupError
from rowrelay.interface import Inputs
from rowrelay.secrets import REFERENCE, Secrets

_TOKEN = re.compile(
    rf"(?P<variable>{REFERENCE.pattern})|(?P<brace>\{{\{{|\}}\}})"
    r"""|\{(?P<column>\s*[^{}"\s][^{}]*)\}|(?P<stray>[{}])"""
)
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
_PAST_THE_HOST = re.compile(r"[^/?#]*://[^/?#]*[/?#]|\$\{\w+\}/")
_HOST_PART = re.compile(r"[^\s/\\?#@%]+")

Escape = Callable[[str], str]
T = TypeVar("T")


@dataclass(frozen=True)
class _Column:
    name: str


class Template:
    """Parsed once, so that nothing in a cell or in a secret is ever taken for a placeholder."""

    def __init__(self, text: str, where: str, secrets: Secrets) -> None:
        self._parts: list[str | _Column] = []
        position = 0
        for token in _TOKEN.finditer(text):
            self._parts.append(text[position : token.start()])
            position = token.end()
            if token["variable"]:
                filled = "$" if token[0] == "$$" else secrets.fill(token[0])
                self._parts.append(self._escape_secret(filled, text[position:]))
            elif token["brace"]:
                self._parts.append(token[0][0])
            elif token["column"]:
                self._parts.append(_Column(token["column"].strip()))
            else:
                raise SetupError(
                    f"{where} has a {token[0]} that is not part of a {{column}}. "
                    f"Write {token[0] * 2} for the brace itself."
                )
        self._parts.append(text[position:])
        self.columns = [part.name for part in self._parts if isinstance(part, _Column)]

    def fill(self, row: Inputs) -> str:
        return "".join(part if isinstance(part, str) else row[part.name] for part in self._parts)

    def _escape_secret(self, value: str, rest: str) -> str:
        return value


class UrlTemplate(Template):
    """A cell stays inside the part of the URL in which its placeholder stands."""

    def __init__(self, text: str, where: str, secrets: Secrets) -> None:
        super().__init__(text.strip(), where, secrets)
        self._steps: list[str | tuple[str, Escape]] = []
        self.any_host = False
        sample = ""
        for index, part in enumerate(self._parts):
            if isinstance(part, str):
                self._steps.append(part)
                sample += part
            elif not sample:
                goes_on = str(self._parts[index + 1]).startswith("/")
                self._steps.append((part.name, _as_base if goes_on else _as_url))
                self.any_host, sample = True, "https://x"
            else:
                in_host = not _PAST_THE_HOST.match(sample)
                self._steps.append((part.name, _as_host if in_host else _as_text))
                self.any_host |= in_host
                sample += "x"
        if not re.match(r"https?://[^/?#\s]|\$\{\w+\}", sample, re.IGNORECASE):
            raise SetupError(f"{where} must start with https://, http:// or a {{column}}.")

    def fill(self, row: Inputs) -> str:
        # `plain` is the URL without the cells' text in its path, to show what that text changed.
        url = plain = ""
        for step in self._steps:
            if isinstance(step, str):
                url, plain = url + step, plain + step
                continue
            name, escape = step
            try:
                text = escape(row[name])
            except ValueError as problem:
                raise RowFailed(f'"{name}" {problem}.') from None
            url, plain = url + text, plain + ("x" if escape is _as_text else text)
        if _void_segments(url) != _void_segments(plain):
            raise RowFailed(
                "A cell that is part of the URL's path is empty or only dots, "
                "which would call a different address."
            )
        return url

    def _escape_secret(self, value: str, rest: str) -> str:
        """Only in the query or as a password: elsewhere it may be a whole base URL."""
        before = "".join(part for part in self._parts if isinstance(part, str))
        is_login = not _PAST_THE_HOST.match(before) and re.match(r"[^/?#]*@", rest)
        return _as_text(value) if "?" in before or is_login else value


class JsonTemplate:
    """Fills the strings of a parsed document, so no cell can change its structure."""

    def __init__(self, document: object, where: str, secrets: Secrets) -> None:
        self.columns: list[str] = []

        def parse(text: str) -> Template:
            template = Template(text, where, secrets)
            self.columns += template.columns
            return template

        self._document = _map_leaves(document, str, parse)

    def fill(self, row: Inputs) -> object:
        return _map_leaves(self._document, Template, lambda template: template.fill(row))


def _map_leaves(value: object, kind: type[T], change: Callable[[T], object]) -> object:
    if isinstance(value, kind):
        return change(value)
    if isinstance(value, Mapping):
        return {key: _map_leaves(item, kind, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_leaves(item, kind, change) for item in value]
    return value


def _as_text(cell: str) -> str:
    return quote(cell, safe="")


def _as_url(cell: str) -> str:
    """People leave the scheme out."""
    cell = cell.strip()
    url = cell if _SCHEME.match(cell) else f"https://{cell.removeprefix('//')}"
    if not re.match(r"https?://[^\s/?#@]+([/?#]|$)", url, re.IGNORECASE):
        raise ValueError("is not an http or https address")
    return url


def _as_base(cell: str) -> str:
    return re.split("[?#]", _as_url(cell))[0].rstrip("/")


def _as_host(cell: str) -> str:
    """People paste a site's address where its name is wanted."""
    host = re.sub(r"(?i)^https?://", "", cell.strip()).rstrip("/")
    if not _HOST_PART.fullmatch(host):
        raise ValueError("is not a host name")
    return host


def _void_segments(url: str) -> int:
    path = url.partition("?")[0].partition("#")[0]
    return sum(segment in ("", ".", "..") for segment in path.split("/"))
