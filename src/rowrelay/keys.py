"""The keys of one job in the jobs file, and what their values mean."""

import re
from collections.abc import Mapping
from datetime import datetime
from itertools import combinations
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from msgspec import Meta, Struct, field

from rowrelay import units
from rowrelay.config import suggest
from rowrelay.engine.headers import plain
from rowrelay.errors import SetupError
from rowrelay.interface import Handler

OWN_COLUMNS = ("status", "detail")
MOST_CONCURRENCY = 1_000


class Keys(Struct):
    sheet: str
    handler: str
    options: dict[str, Any] = field(default_factory=dict)
    tab: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    concurrency: Annotated[int, Meta(ge=1, le=MOST_CONCURRENCY)] = 8
    rate: str | float | None = None
    call_timeout: str | float | None = None
    attempts: Annotated[int, Meta(ge=1, le=100)] = 5
    daily_calls: Annotated[int, Meta(ge=1)] | None = None
    timezone: str = "UTC"
    cache: str | float = "1d"
    refresh_after: str | float | None = None
    every: str | None = None
    only_if: str | None = None
    log_tab: str | None = None
    notify: str | None = None


# Each of these takes a value as text, and raises a ValueError that says what is expected.


def call_timeout(text: str) -> float:
    if limit := units.seconds(f"{text}s" if text[-1:].isdigit() else text):
        return limit
    raise ValueError("Give a number of seconds above zero.")


def cache(text: str) -> float:
    return 0.0 if text in ("0", "0.0") else units.seconds(text)


def refresh_after(text: str) -> float | None:
    word = text.strip().lower()
    if word in ("run", "never"):
        return 0.0 if word == "run" else None
    if word.endswith("m"):
        raise ValueError('That could be minutes or months. Write it like "30min" or "180d".')
    try:
        return units.seconds(word)
    except ValueError as error:
        raise ValueError(f'{error} Or write "run", for every run.') from None


def timezone(text: str) -> ZoneInfo:
    # Cloud Scheduler takes only the exact name, whatever this machine's file system would find.
    names = {"UTC"} if text == "UTC" else available_timezones()
    for name in names:
        if text.strip().lower() == name.lower():
            return ZoneInfo(name)
    city = "/" + text.strip().lower().replace(" ", "_").rpartition("/")[2]
    nearest = sorted(name for name in names if name.lower().endswith(city))
    hint = f' Did you mean "{nearest[0]}"?' if nearest else ""
    raise ValueError(f'Give a name from the tz database, like "Europe/Paris".{hint}')


def every(text: str) -> str:
    fields = text.split()
    advice = 'Give minute, hour, day, month and weekday: "0 6 * * 1" is Mondays at 06:00.'
    # cronsim also knows seconds, L and #, which Cloud Scheduler does not.
    if len(fields) != 5 or re.search(r"#|(?<!JU)L", text.upper()):
        raise ValueError(advice)
    try:
        CronSim(text, datetime(2000, 1, 1))
    except CronSimError as error:
        raise ValueError(f"{error}. {advice}") from None
    return " ".join(fields)


def check_columns(columns: Mapping[str, str], handler: Handler) -> None:
    """Refuse `columns` unless every input and every column of the job has a header to itself."""
    roles = [
        *((name, "the input") for name in handler.inputs),
        *((name, "the result") for name in handler.outputs),
        *((name, "the job's own") for name in OWN_COLUMNS),
    ]
    names = [name for name, _ in roles]
    for name in columns:
        if name not in names:
            reversed_pair = columns[name] in names
            hint = f'Write "{columns[name]}" = "{name}".' if reversed_pair else suggest(name, names)
            raise SetupError(f'columns renames "{name}", which the job does not have. {hint}')
    headers = {name: plain(columns.get(name, name)) for name in names}
    for name, header in headers.items():
        if not header or header.startswith("_stamp"):
            raise SetupError(f'The header for "{name}" is blank or starts with _stamp. Change it.')
    for (first, first_role), (second, second_role) in combinations(roles, 2):
        if headers[first] == headers[second]:
            renamed = first_role if second in OWN_COLUMNS else second_role
            fix = (
                f'Call {renamed} something else in the handler or its options, like "{first}_2".'
                if first == second
                else f'Give one another header: columns = {{ "{second}" = "{second} 2" }}'
            )
            raise SetupError(
                f'Both {first_role} "{first}" and {second_role} "{second}" would use the column '
                f'"{columns.get(first, first)}". {fix}'
            )
