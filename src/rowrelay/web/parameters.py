"""A request's parameters. None is ever ignored: a lost `limit` would run the whole sheet."""

import re
from collections.abc import Sequence
from typing import get_args

import msgspec
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.wrappers import Request

from rowrelay.engine.record import Redo
from rowrelay.errors import SetupError

FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")
MOST_BYTES = 10_000


def of_start(request: Request) -> tuple[str | None, int | None]:
    """`redo` and `limit`."""
    given = read(request, known=("redo", "limit"))
    redo, limit = given.get("redo"), given.get("limit")
    if redo not in (None, *get_args(Redo)):
        raise SetupError(f"redo must be one of {', '.join(get_args(Redo))}, not {redo!r}.")
    if limit is not None and not re.fullmatch(r"[1-9][0-9]{0,14}", limit):
        raise SetupError(f"limit must be a whole number of rows, from 1 up, not {limit!r}.")
    return redo, None if limit is None else int(limit)


def read(request: Request, known: Sequence[str]) -> dict[str, str]:
    """What the query and the body hold, as text."""
    given: dict[str, str] = {}
    for name, value in [*request.args.items(multi=True), *_body(request)]:
        if name not in known:
            takes = " and ".join(known) or "none"
            raise SetupError(f"Unknown parameter {name!r}: {request.path} takes {takes}.")
        if given.setdefault(name, value) != value:
            raise SetupError(f"{name} is given as both {given[name]!r} and {value!r}. Give one.")
    return given


def _body(request: Request) -> list[tuple[str, str]]:
    if (request.content_length or 0) > MOST_BYTES:
        raise RequestEntityTooLarge(f"The body may have {MOST_BYTES:,} bytes at most.")
    body = request.get_data().strip()
    if not body:
        return []
    # `curl -d` calls JSON a form, and Scheduler calls it application/octet-stream.
    if request.mimetype in FORMS and not body.startswith(b"{"):
        return list(request.form.items(multi=True))
    try:
        fields = msgspec.json.decode(body, type=dict[str, str | int | float | None])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise SetupError(
            f'The body must be a form, or a JSON object such as {{"limit": 100}}. {error}.'
        ) from None
    return [(name, str(value)) for name, value in fields.items() if value is not None]
