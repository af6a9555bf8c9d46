"""What a handler is. The built-in handlers use this and nothing more."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypedDict, Unpack

from rowrelay.errors import RowFailed

if TYPE_CHECKING:
    from rowrelay.client import Http

Inputs = Mapping[str, str]
Outputs = Mapping[str, object]


@dataclass(frozen=True)
class Answer:
    """Outputs with a remark for the row's `detail` cell. The row is still DONE."""

    outputs: Outputs
    detail: str = ""


Reply = Outputs | Answer


class Shared(Protocol):
    def __call__(self, name: str, seconds: float, fetch: Callable[[], Any]) -> Any:
        """The JSON payload stored under `name` if it is younger than `seconds`, else `fetch()`."""


class ReadColumn(Protocol):
    def __call__(self, sheet: str, column: str) -> Iterator[str]:
        """Stream the filled cells under a header of another sheet (URL, id or file)."""


@dataclass(frozen=True)
class Context:
    """What a handler may use."""

    http: "Http"  # paced, retrying and budgeted
    options: Mapping[str, Any]  # the job's `options`, with ${ENV} filled in
    shared: Shared
    read_column: ReadColumn
    state: Any = None  # what the set-up step returned
    idempotency_key: str = ""  # stable for a job and its inputs


@dataclass(frozen=True)
class Handler:
    """Turns rows' inputs into results. Made with `handler` or `bulk_handler`."""

    work: Callable[[Sequence[Inputs], Context], Sequence[Reply | RowFailed]]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    batch: int = 1
    # Runs once a slice, before the first row. What it returns is `context.state`.
    setup: Callable[[Context], Any] | None = None
    # The default for the job's `rate`.
    rate: str | None = None
    # Rows that normalise alike share one call, and `work` gets the normal form. Must not raise.
    normalise: Callable[[Inputs], Inputs] | None = None
    # The host that a row will call, given `context.state`, so that no host holds up another.
    host: Callable[[Inputs, Any], str] | None = None
    # Cells choose the host: private addresses are refused, and a dead host is its rows' error.
    any_host: bool = False
    # Costs nothing to repeat, so its results are not stored.
    free: bool = False
    # Changes something, so the same inputs must never go twice.
    sends: bool = False
    # It acts only through `context.http`, so a row that is still waiting its turn is not in doubt.
    only_http: bool = False
    # An output with few values, each of which the summary counts.
    count_by: str | None = None


class Traits(TypedDict, total=False):
    setup: Callable[[Context], Any] | None
    rate: str | None
    normalise: Callable[[Inputs], Inputs] | None
    host: Callable[[Inputs, Any], str] | None
    any_host: bool
    free: bool
    sends: bool
    only_http: bool
    count_by: str | None


def bulk_handler(
    *, inputs: Iterable[str], outputs: Iterable[str], batch: int, **traits: Unpack[Traits]
) -> Callable[[Callable[[Sequence[Inputs], Context], Sequence[Reply | RowFailed]]], Handler]:
    """Declare a function of up to `batch` rows that returns a reply or a RowFailed for each."""
    return lambda work: Handler(work, tuple(inputs), tuple(outputs), batch, **traits)


def handler(
    *, inputs: Iterable[str], outputs: Iterable[str], **traits: Unpack[Traits]
) -> Callable[[Callable[[Inputs, Context], Reply]], Handler]:
    """Declare a function of one row."""
    declare = bulk_handler(inputs=inputs, outputs=outputs, batch=1, **traits)
    return lambda work: declare(lambda rows, context: [work(rows[0], context)])
