"""The `http` handler: one request for each row, described in the jobs file. See docs/http.md."""

import json
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from rowrelay.client.http import READING_METHODS, host_of
from rowrelay.config import convert, suggest
from rowrelay.errors import RowFailed, SetupError
from rowrelay.handlers.http_outputs import Picker
from rowrelay.handlers.http_templates import JsonTemplate, Template, UrlTemplate
from rowrelay.interface import Answer, Context, Handler, Inputs, handler
from rowrelay.secrets import Secrets, names

_WHERE = "options"
_METHODS = (*READING_METHODS, "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")


class Options(msgspec.Struct):
    url: str
    method: str | None = None
    headers: dict[str, str | int] = {}
    json: dict[str, Any] | list[Any] | str | None = None
    outputs: dict[str, str] = {}
    accept_status: list[int | str] | int | str = []
    safe_to_repeat: bool | None = None


def build(table: Mapping[str, Any]) -> Handler:
    """`table` still has its ${NAME}s: only so can they be told from {column}s."""
    options = convert(table, Options, _WHERE)
    # Whether a missing variable matters is decided where the job is loaded.
    secrets = Secrets(required=False)
    method = _method(options)
    sends = _sends(method, options)
    accept = _accepted(options.accept_status)
    url = UrlTemplate(options.url, _key("url"), secrets)
    headers = _headers(options, secrets)
    body = JsonTemplate(_document(options.json), _key("json"), secrets)
    picker = Picker(options.outputs, _WHERE, secrets)
    templates: list[Template | JsonTemplate] = [url, *headers.values(), body]
    inputs = dict.fromkeys(name for template in templates for name in template.columns)
    if not inputs:
        raise SetupError(f"{_WHERE} has no {{column}} in url, headers or json. Add at least one.")
    if not options.outputs and method in READING_METHODS and not sends:
        raise SetupError(f'{_WHERE} lacks outputs. Add some, as in outputs = {{ id = "data.id" }}.')
    if url.any_host:
        _refuse_secrets(options)

    def host(row: Inputs, _state: object) -> str:
        try:
            return host_of(url.fill(row))
        except (RowFailed, ValueError):
            return ""

    @handler(
        inputs=inputs,
        outputs=options.outputs,
        host=host if url.any_host else None,
        any_host=url.any_host,
        sends=sends,
        only_http=True,
    )
    def call(row: Inputs, context: Context) -> Answer:
        response = context.http.request(
            method,
            url.fill(row),
            headers={name: template.fill(row) for name, template in headers.items()},
            json=body.fill(row),
            accept=accept,
            whole_body=picker.needs_body,
        )
        # A send that went through is done, whatever the reply looks like.
        return picker.pick(response, strict=not sends and response.status_code < 300)

    return call


def _key(name: str) -> str:
    return f'{_WHERE}, key "{name}"'


def _method(options: Options) -> str:
    method = (options.method or ("GET" if options.json is None else "POST")).strip().upper()
    if method not in _METHODS:
        raise SetupError(f'{_key("method")}: "{method}" is unknown. {suggest(method, _METHODS)}')
    return method


def _sends(method: str, options: Options) -> bool:
    if options.safe_to_repeat is None and method not in READING_METHODS:
        raise SetupError(
            f"{_WHERE} must say whether its {method} may be repeated. Add safe_to_repeat = true "
            "if it only asks for something, as of a language model: it is then retried after a "
            "timeout or a crash. Add safe_to_repeat = false if it sends or changes something: "
            "it then never goes twice, and a row in doubt is marked UNKNOWN."
        )
    return options.safe_to_repeat is False


def _accepted(given: list[int | str] | int | str) -> set[int]:
    accepted: set[int] = set()
    for status in given if isinstance(given, list) else [given]:
        if not (found := re.fullmatch(r"([2-5])([0-9]{2}|xx)", str(status).lower())):
            raise SetupError(
                f'{_key("accept_status")}: {status} is not a status like 404 or a class like "4xx".'
            )
        first = int(found[1]) * 100
        # Being throttled says nothing about the row, so only naming 429 makes it an answer.
        accepted |= set(range(first, first + 100)) - {429} if found[2] == "xx" else {int(status)}
    return accepted


def _headers(options: Options, secrets: Secrets) -> dict[str, Template]:
    for name in options.headers:
        if not _HEADER_NAME.fullmatch(name):
            raise SetupError(f'{_key("headers")}: "{name}" cannot be the name of a header.')
    return {
        name: Template(str(value), _key(f"headers.{name}"), secrets)
        for name, value in options.headers.items()
    }


def _document(given: object) -> object:
    if not isinstance(given, str):
        return given
    try:
        return json.loads(given, strict=False)  # a prompt may run over several lines
    except json.JSONDecodeError as error:
        raise SetupError(
            f"{_key('json')} is not JSON: {error.msg} (line {error.lineno}, column {error.colno}). "
            'A placeholder goes inside quotes, as in {"city": "{city}"}.'
        ) from None


def _refuse_secrets(options: Options) -> None:
    used = sorted(
        f"${{{name}}}" for name in names([options.url, options.headers, _document(options.json)])
    )
    used += [name for name in options.headers if name.lower() in ("authorization", "cookie")]
    if used:
        raise SetupError(
            f"{_key('url')} lets a cell decide the host, so whoever can edit the sheet could have "
            f"{used[0]} sent to a server of their own. Write the host out, with a / after it, "
            "or take the secret out."
        )
