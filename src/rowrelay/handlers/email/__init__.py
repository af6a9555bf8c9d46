"""Whether an address is valid, and whether it is already a subscriber's. See docs/built-ins.md."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from email_validator import EmailNotValidError, ValidatedEmail
from msgspec import Struct

from rowrelay import Answer, Context, Handler, Inputs, RowFailed, SetupError, bulk_handler
from rowrelay.config import convert
from rowrelay.handlers.email import addresses

if TYPE_CHECKING:
    from rowrelay.handlers.email.mx import MailDomains

INPUT = "EmailAddress"
OUTPUTS = ("isChecked", "isValid", "validationStatus")
MOST_SUBSCRIBERS = 1_000_000


class Options(Struct):
    subscribers: str | None = None
    subscribers_column: str | None = None
    check_mx: bool = False


@dataclass(frozen=True)
class _State:
    subscribers: set[str]
    domains: "MailDomains | None"


def build(options: Mapping[str, Any]) -> Handler:
    given = convert(options, Options, "options")
    if given.subscribers_column is not None and given.subscribers is None:
        raise SetupError("options has subscribers_column but no subscribers. Add the list's path.")
    return bulk_handler(
        inputs=[INPUT],
        outputs=OUTPUTS,
        # A batch that waits for DNS must still fit a short slice.
        batch=20 if given.check_mx else 500,
        setup=lambda context: _set_up(given, context),
        free=True,
        count_by="validationStatus",
    )(_check)


def _set_up(options: Options, context: Context) -> _State:
    domains = None
    if options.check_mx:
        from rowrelay.handlers.email.mx import MailDomains

        domains = MailDomains()
    if options.subscribers is None:
        return _State(set(), domains)
    column = options.subscribers_column or INPUT
    return _State(_subscribers(options.subscribers, column, context), domains)


def _subscribers(sheet: str, column: str, context: Context) -> set[str]:
    subscribers: set[str] = set()
    cell = None
    for cell in context.read_column(sheet, column):
        subscribers.update(addresses.keys_in(cell))
        if len(subscribers) > MOST_SUBSCRIBERS:
            raise SetupError(f"{sheet} has over {MOST_SUBSCRIBERS:,} subscribers. Split the list.")
    if cell is not None and not subscribers:
        raise SetupError(
            f'The column "{column}" of {sheet} holds no address. Set subscribers_column to the '
            "header of the one that does."
        )
    return subscribers


def _check(rows: Sequence[Inputs], context: Context) -> list[Answer | RowFailed]:
    state: _State = context.state
    parsed = [_parse(row[INPUT]) for row in rows]
    valid = [email for email in parsed if isinstance(email, ValidatedEmail)]
    troubles = state.domains.check({email.ascii_domain for email in valid}) if state.domains else {}

    def reply(cell: str, email: ValidatedEmail | str) -> Answer | RowFailed:
        if isinstance(email, str):
            return _answer("INVALID_EMAIL", email)
        if trouble := troubles.get(email.ascii_domain):
            return trouble if isinstance(trouble, RowFailed) else _answer("INVALID_EMAIL", trouble)
        known = addresses.key(email) in state.subscribers
        detail = "" if email.original == addresses.trim(cell) else f"Read as {email.original}"
        return _answer("HAS_SUBSCRIBER" if known else "TO_BE_ADDED", detail)

    return [reply(row[INPUT], email) for row, email in zip(rows, parsed, strict=True)]


def _parse(cell: str) -> ValidatedEmail | str:
    """The address, or why the cell is not one."""
    try:
        return addresses.parse(cell)
    except EmailNotValidError as error:
        return str(error)


def _answer(status: str, detail: str) -> Answer:
    values = (True, status != "INVALID_EMAIL", status)
    return Answer(dict(zip(OUTPUTS, values, strict=True)), detail)
