"""The request that a row would make, for `plan`."""

from typing import NoReturn

from requests import PreparedRequest

from rowrelay.client.http import DEFAULT_HEADERS, Call, Http
from rowrelay.secrets import Secrets


class WouldCall(BaseException):
    """Stops a handler at its first request, which is the message. `except Exception` misses it."""


def preview_http(secrets: Secrets) -> Http:
    def stop(call: Call) -> NoReturn:
        raise WouldCall(secrets.mask(as_text(call.request)))

    return Http(stop)


def as_text(request: PreparedRequest) -> str:
    lines = [f"{request.method} {request.url}"]
    for name, value in request.headers.items():
        if DEFAULT_HEADERS.get(name) != value:
            lines.append(f"{name}: {str(value).encode('latin-1').decode()}")
    if body := request.body:
        lines += ["", body.decode(errors="replace") if isinstance(body, bytes) else str(body)]
    return "\n".join(lines)
