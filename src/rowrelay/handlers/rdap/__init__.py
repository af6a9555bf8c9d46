"""A domain's registrar and dates, from its registry's RDAP server. See docs/built-ins.md."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from rowrelay import Answer, Context, Handler, Inputs, RowFailed, SetupError, handler
from rowrelay.config import convert, is_url
from rowrelay.handlers.rdap import record
from rowrelay.handlers.rdap.names import HOSTED, registered_name
from rowrelay.handlers.rdap.servers import Servers, known_servers, server_for

_HEADERS = {"Accept": "application/rdap+json, application/json"}


class Options(Struct):
    server: str | None = None


def build(options: Mapping[str, Any]) -> Handler:
    server = convert(options, Options, "options").server
    if server is not None and not is_url(server):
        raise SetupError("options.server must be an RDAP base URL, starting with https://.")

    def setup(context: Context) -> Servers:
        return {"": server} if server else known_servers(context)

    return handler(
        inputs=["domain"],
        outputs=record.FIELDS,
        setup=setup,
        rate="1/s",
        normalise=_normalise,
        host=_host,
        only_http=True,
    )(_look_up)


def _normalise(row: Inputs) -> Inputs:
    with suppress(RowFailed):
        return {"domain": registered_name(row["domain"])}
    return row


def _host(row: Inputs, servers: Servers) -> str:
    with suppress(RowFailed):
        return urlsplit(server_for(registered_name(row["domain"]), servers)).netloc
    return ""


def _look_up(row: Inputs, context: Context) -> Answer:
    name = registered_name(row["domain"])
    domain = name.removeprefix(HOSTED)
    url = f"{server_for(domain, context.state).rstrip('/')}/domain/{domain}"
    response = context.http.get(url, headers=_HEADERS, accept=(404,))
    if response.status_code == 404:
        detail = f"No record of {domain} at the registry. It may still be reserved."
        return Answer(dict.fromkeys(record.FIELDS), detail)
    answer = record.read(response.content)
    if name == domain:
        return answer
    platform = f"These are the details of {domain}, the service that this name is hosted under."
    return Answer(answer.outputs, f"{platform} {answer.detail}".strip())
