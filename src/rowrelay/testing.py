"""Run a handler on a row with no sheet, store or network. See docs/handlers.md."""

import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from http.client import responses
from typing import Any

import msgspec
from requests import PreparedRequest, Response

from rowrelay.client import Client
from rowrelay.client.connections import Flight
from rowrelay.client.transport import NetworkError, make_response
from rowrelay.errors import RowFailed
from rowrelay.interface import Answer, Context, Handler, Inputs
from rowrelay.secrets import Secrets

_ATTEMPTS = 5


@dataclass(frozen=True)
class Reply:
    """What the pretend server answers. Text and bytes go as they are, any other body as JSON."""

    status: int = 200
    body: object = b""
    headers: Mapping[str, str] = field(default_factory=dict)


class Result(dict[str, object]):
    """A row's outputs, with its `detail` and the `requests` that the handler made."""

    def __init__(self, answer: Answer, requests: list[PreparedRequest]) -> None:
        super().__init__(answer.outputs)
        self.detail = answer.detail
        self.requests = requests


def run(
    handler: Handler,
    row: Inputs,
    *,
    replies: Iterable[object] = (),
    options: Mapping[str, Any] | None = None,
    columns: Mapping[str, Iterable[str]] | None = None,
) -> Result:
    """The row's outputs. If the row fails, the error is raised.

    Each request gets the next of `replies`: a Reply, an OSError such as `TimeoutError()`, or just
    the body of a 200. The client is the real one, so it retries and fails as in a run, but never
    waits. `columns` holds the cells that `context.read_column` finds under each header.
    """
    [outcome] = run_batch(handler, [row], replies=replies, options=options, columns=columns)
    if isinstance(outcome, RowFailed):
        raise outcome
    return outcome


def run_batch(
    handler: Handler,
    rows: Sequence[Inputs],
    *,
    replies: Iterable[object] = (),
    options: Mapping[str, Any] | None = None,
    columns: Mapping[str, Iterable[str]] | None = None,
) -> list[Result | RowFailed]:
    """Like `run`, for one batch of a bulk handler."""
    if len(rows) > handler.batch:
        raise AssertionError(f"The handler takes {handler.batch} at a time, not {len(rows)} rows.")
    secrets, server, turn = Secrets(required=False), _Server(replies), _Turn()
    client = Client(
        rate=None,
        attempts=_ATTEMPTS,
        concurrency=1,
        any_host=handler.any_host,
        sends=handler.sends,
        secrets=secrets,
        limits={},
        transport=server,
        clock=turn.clock,
    )
    context = Context(
        http=client.http(turn),
        options=secrets.fill(options or {}),
        shared=lambda name, seconds, fetch: msgspec.json.decode(msgspec.json.encode(fetch())),
        read_column=lambda sheet, column: iter((columns or {})[column]),
    )
    state = handler.setup(context) if handler.setup else None
    context = replace(context, http=client.http(turn, "test"), state=state, idempotency_key="test")
    outcomes = handler.work([_inputs(handler, row) for row in rows], context)
    if len(outcomes) != len(rows):
        raise AssertionError(f"The handler gave {len(outcomes)} replies for {len(rows)} rows.")
    return [
        outcome if isinstance(outcome, RowFailed) else _result(handler, outcome, server.requests)
        for outcome in outcomes
    ]


def _inputs(handler: Handler, row: Inputs) -> Inputs:
    """As in a run: only the declared columns, as text."""
    if missing := [name for name in handler.inputs if name not in row]:
        raise AssertionError(f"The row lacks the handler's inputs {missing}.")
    inputs = {name: str(row[name]) for name in handler.inputs}
    return handler.normalise(inputs) if handler.normalise else inputs


def _result(handler: Handler, reply: object, requests: list[PreparedRequest]) -> Result:
    if isinstance(reply, Mapping):
        reply = Answer(reply)
    if not isinstance(reply, Answer):
        raise AssertionError(f"The handler returned {reply!r}, not a dict or an Answer.")
    if undeclared := [name for name in reply.outputs if name not in handler.outputs]:
        raise AssertionError(f"The handler returned {undeclared}, which are not in its outputs.")
    return Result(reply, requests)


class _Server:
    """A transport that plays back replies."""

    def __init__(self, replies: Iterable[object]) -> None:
        self._replies = deque(replies)
        self.requests: list[PreparedRequest] = []

    def exchange(self, request: PreparedRequest, flight: Flight, whole_body: bool) -> Response:
        if not self._replies:
            raise AssertionError(f"No reply is left for {request.method} {request.url}.")
        self.requests.append(request)
        given = self._replies.popleft()
        flight.left |= not isinstance(given, ConnectionRefusedError)
        if isinstance(given, OSError):
            raise NetworkError(given)
        reply = given if isinstance(given, Reply) else Reply(body=given)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        if not isinstance(body, bytes):
            body = msgspec.json.encode(body)
        reason = responses.get(reply.status, "")
        return make_response(request, reply.status, reason, reply.headers, body)

    def close(self) -> None:
        """There are no connections."""


class _Turn:
    """A turn with no budget, in which sleeping moves the clock on instead."""

    is_under_way = False

    def __init__(self) -> None:
        self.attempts_used = 0
        self._slept = 0.0

    def clock(self) -> float:
        return time.monotonic() + self._slept

    def sleep(self, seconds: float) -> None:
        self._slept += seconds

    def use_attempt(self, trouble: str) -> None:
        self.attempts_used += 1

    def aside(self) -> AbstractContextManager[None]:
        return nullcontext()

    def before_request(self) -> float:
        return 120.0

    def throttled(self, trouble: str) -> None:
        """The replies run out, so throttling cannot be endless."""

    def timed_out(self) -> None:
        """No slice ends."""

    def no_effect(self) -> None:
        """No intent is recorded."""
