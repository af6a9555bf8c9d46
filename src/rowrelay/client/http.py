"""`context.http`: what a handler calls."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack
from urllib.parse import urlsplit

import msgspec
from requests import PreparedRequest, Response
from requests.exceptions import InvalidHeader
from requests.structures import CaseInsensitiveDict

from rowrelay.errors import RowFailed

READING_METHODS = ("GET", "HEAD")
DEFAULT_HEADERS = {"User-Agent": "rowrelay", "Accept": "*/*", "Accept-Encoding": "gzip, deflate"}


class Arguments(TypedDict, total=False):
    params: Mapping[str, Any] | None
    headers: Mapping[str, str] | None
    json: object
    data: Mapping[str, Any] | str | bytes | None
    auth: tuple[str, str] | None
    # Statuses besides 2xx that are answers, not errors.
    accept: Container[int]
    # False if the body is of no interest: only its start is read, so its size cannot fail the row.
    whole_body: bool
    # True for a look-up by a handler that sends: it is retried like any other.
    safe_to_repeat: bool


@dataclass(frozen=True)
class Call:
    """A request, and what its caller wants of the reply."""

    request: PreparedRequest
    host: str
    accept: Container[int]
    whole_body: bool
    send: bool


class Http:
    """Makes one row's requests. What is not an answer is retried, or raised as the row's fate."""

    def __init__(
        self, perform: Callable[[Call], Response], sends: bool = False, idempotency_key: str = ""
    ) -> None:
        self._perform = perform
        self._sends = sends
        self._key = idempotency_key
        self._keys_used = 0

    def get(self, url: str, **arguments: Unpack[Arguments]) -> Response:
        return self.request("GET", url, **arguments)

    def post(self, url: str, **arguments: Unpack[Arguments]) -> Response:
        return self.request("POST", url, **arguments)

    def request(self, method: str, url: str, **arguments: Unpack[Arguments]) -> Response:
        """The final response, with its body read."""
        if unknown := arguments.keys() - Arguments.__optional_keys__:
            known = ", ".join(Arguments.__annotations__)
            raise TypeError(f"context.http takes no `{min(unknown)}`. It takes: {known}.")
        request = _prepare(method, url, arguments)
        send = self._sends and not arguments.get("safe_to_repeat")
        if self._key and (send if self._sends else request.method not in READING_METHODS):
            request.headers.setdefault("Idempotency-Key", self._next_key())
        accept, whole_body = arguments.get("accept", ()), arguments.get("whole_body", True)
        return self._perform(Call(request, host_of(request.url or ""), accept, whole_body, send))

    def _next_key(self) -> str:
        """A row's second send must not pass for a repeat of its first."""
        self._keys_used += 1
        return self._key if self._keys_used == 1 else f"{self._key}-{self._keys_used}"


def host_of(url: str) -> str:
    """The name, and the port if one is given."""
    return urlsplit(url).netloc.rpartition("@")[2].lower()


def set_url(request: PreparedRequest, url: str, params: Mapping[str, Any] | None = None) -> None:
    try:
        request.prepare_url(url, params)
        parts = urlsplit(request.url or "")
        usable = parts.scheme in ("http", "https") and (parts.hostname or "").encode("idna")
    except ValueError:
        usable = False
    if not usable:
        # Not quoted: it may hold a secret, and the row shows what went into it.
        raise RowFailed("The address to call is not a valid http or https URL.")


def _prepare(method: str, url: str, arguments: Arguments) -> PreparedRequest:
    """Step by step, since `PreparedRequest.prepare` spends most of its time on cookies."""
    headers = CaseInsensitiveDict(DEFAULT_HEADERS)
    data = arguments.get("data")
    if (json := arguments.get("json")) is not None:
        data = msgspec.json.encode(json)
        headers["Content-Type"] = "application/json"
    request = PreparedRequest()
    request.prepare_method(method)
    set_url(request, url, arguments.get("params"))
    for name, value in (arguments.get("headers") or {}).items():
        # Headers are written as Latin-1, so this puts UTF-8 on the wire.
        headers[name] = value.strip().encode().decode("latin-1")
    try:
        request.prepare_headers(headers)
    except InvalidHeader:
        raise RowFailed("A header of the request would hold a line break.") from None
    request.prepare_body(data.encode() if isinstance(data, str) else data, None)
    if arguments.get("auth") or "@" in url:
        request.prepare_auth(arguments.get("auth"))
    return request
