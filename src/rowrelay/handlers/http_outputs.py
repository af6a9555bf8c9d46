"""The `http` handler's `outputs`: picking cells out of a reply."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions, signature
from jmespath.parser import ParsedResult
from requests import Response

from rowrelay.client.replies import describe
from rowrelay.config import suggest
from rowrelay.errors import RowFailed, SetupError
from rowrelay.interface import Answer
from rowrelay.secrets import Secrets

_OF_THE_RESPONSE: dict[str, Callable[[Response], object]] = {
    "$status": lambda response: response.status_code,
    "$url": lambda response: response.url,
}
_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL | re.IGNORECASE)


class _Functions(Functions):
    @signature({"types": ["string", "null"]})
    def _func_from_json(self, text: str | None) -> Any:
        """The JSON in a string, which models like to put in a Markdown code block."""
        if text is None:
            return None
        if not text.lstrip().startswith(("{", "[", '"')) and (fenced := _FENCED.search(text)):
            text = fenced[1]
        try:
            return json.loads(text, strict=False)
        except ValueError:
            raise ValueError("the text given to from_json is not JSON") from None


_OPTIONS = jmespath.Options(custom_functions=_Functions())


class Picker:
    def __init__(self, outputs: Mapping[str, str], where: str, secrets: Secrets) -> None:
        self._secrets = secrets
        self._facts, self._paths = {}, {}
        for name, expression in outputs.items():
            if fact := _OF_THE_RESPONSE.get(expression.strip()):
                self._facts[name] = fact
            else:
                self._paths[name] = _compile(expression, f'{where}, output "{name}"')

    @property
    def needs_body(self) -> bool:
        return bool(self._paths)

    def pick(self, response: Response, *, strict: bool) -> Answer:
        """With `strict`, a body that does not fit fails the row. Otherwise it is remarked on."""
        found, detail = dict.fromkeys(self._paths), ""
        try:
            if self._paths and response.content:
                found = self._search(response)
            if found and all(value is None for value in found.values()):
                detail = f"Nothing found. {describe(response, self._secrets)}"
        except RowFailed as misfit:
            detail = f"{misfit} {describe(response, self._secrets)}"
            if strict:
                raise RowFailed(detail) from None
        found |= {name: fact(response) for name, fact in self._facts.items()}
        return Answer({name: self._cell(value) for name, value in found.items()}, detail)

    def _search(self, response: Response) -> dict[str, Any]:
        try:
            document = response.json()
        except (ValueError, RecursionError):
            raise RowFailed("The reply is not JSON.") from None
        found = {}
        for name, path in self._paths.items():
            try:
                found[name] = path.search(document, _OPTIONS)
            except (JMESPathError, ValueError, TypeError, RecursionError) as error:
                problem = self._secrets.mask(str(error))[:200]
                raise RowFailed(f'"{name}" could not be picked: {problem}.') from None
        return found

    def _cell(self, value: object) -> object:
        if isinstance(value, list | dict):
            value = json.dumps(value, ensure_ascii=False)
        return self._secrets.mask(value) if isinstance(value, str) else value


def _compile(expression: str, where: str) -> ParsedResult:
    try:
        path = jmespath.compile(expression)
    except JMESPathError:
        raise SetupError(f"{where}: `{expression}` is not JMESPath. {_hint(expression)}") from None
    known = _Functions.FUNCTION_TABLE
    for name in _functions_in(path.parsed):
        if name not in known:
            raise SetupError(f'{where}: there is no function "{name}". {suggest(name, known)}')
    return path


def _functions_in(node: object) -> Iterator[str]:
    """JMESPath itself notices a misspelt function only after a call has been paid for."""
    if isinstance(node, dict):
        if node["type"] == "function_expression":
            yield node["value"]
        for child in node["children"]:
            yield from _functions_in(child)


def _hint(expression: str) -> str:
    if expression.startswith(("$.", "$[", ".")):
        return f"Write `{expression.lstrip('$.')}`."
    if expression.startswith("$"):
        return suggest(expression, _OF_THE_RESPONSE)
    return (
        "An item of a list is written a[0], a key with a hyphen, space or accent goes in double "
        "quotes, and a number in a filter goes in backticks."
    )
