"""What becomes of a row, given how its turn ended."""

import random
import traceback
from pathlib import Path

from rowrelay.engine import results
from rowrelay.engine.gate import Gate
from rowrelay.engine.job import Job
from rowrelay.engine.order import Order
from rowrelay.engine.results import Result
from rowrelay.engine.stamp import Mark, digest
from rowrelay.engine.turn import RowTurn
from rowrelay.errors import (
    Denied,
    GaveUp,
    Interrupted,
    MaybeSent,
    Outage,
    RelayError,
    RowFailed,
    SetupError,
    StopRun,
    TryLater,
)

LONGEST_BACKOFF = 30.0


class Hung(TryLater):
    """The handler is still running, and nobody is waiting for it any more."""


def idempotency_key(job: Job, orders: list[Order]) -> str:
    return digest("\n".join([job.name, *(order.key for order in orders)]), 18)


def describe(error: BaseException) -> str:
    if isinstance(error, RelayError):
        return str(error)
    if isinstance(error, Interrupted):
        return str(error) or "the slice ended during the call."
    where = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(where.filename).name}, line {where.lineno}"
    return f"The handler raised {type(error).__name__}: {error} ({place})"


def is_in_doubt(turn: RowTurn, error: BaseException) -> bool:
    """Whether a send may have gone out, although its handler gave no answer."""
    if isinstance(error, MaybeSent):
        return True
    if not turn.is_intended or type(error) is RowFailed:
        return False
    # A handler that declines of its own accord, before any request, is taken at its word.
    declined = isinstance(error, TryLater | StopRun | SetupError | Denied | GaveUp)
    return not declined or isinstance(error, Hung) or turn.requests > 0


def asks_for_a_wait(error: BaseException) -> TryLater | None:
    if isinstance(error, Outage):
        return TryLater(str(error))
    return error if isinstance(error, TryLater) else None


def backoff(attempts_used: int) -> float:
    return min(LONGEST_BACKOFF, 2.0 ** min(attempts_used - 2, 20)) * random.uniform(0.5, 1)


def of_error(gate: Gate, turn: RowTurn, error: BaseException) -> Result:
    detail = describe(error)
    if isinstance(error, MaybeSent):
        mark = Mark.UNKNOWN
    elif is_in_doubt(turn, error):
        mark, detail = Mark.UNKNOWN, f"It may have been sent, so it is not repeated: {detail}"
    elif gate.job.handler.sends:  # only what never went out may be tried again
        mark = Mark.ERROR if turn.is_intended and type(error) is RowFailed else Mark.AGAIN
    else:
        is_lasting = isinstance(error, RowFailed) and not isinstance(error, GaveUp | Denied)
        mark = Mark.ERROR if is_lasting else Mark.AGAIN
    return Result(mark, gate.moment(), results.as_detail(detail, gate.job))


def of_reply(gate: Gate, turn: RowTurn, reply: object, longest_text: int) -> Result:
    if isinstance(reply, RowFailed):
        return of_error(gate, turn, reply)
    try:
        return results.of_reply(reply, gate.job, longest_text, gate.moment())
    except (RowFailed, TypeError) as error:
        if gate.job.handler.sends:  # it went out all the same
            return Result(Mark.DONE, gate.moment(), f"Sent, but {error}")
        if isinstance(error, TypeError):
            raise
        return of_error(gate, turn, error)
