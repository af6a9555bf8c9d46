"""What the status page and the terminal say about jobs, so that both say the same."""

from datetime import datetime
from typing import TYPE_CHECKING

from msgspec import Struct

from rowrelay.errors import SetupError
from rowrelay.report import Counts, Status

if TYPE_CHECKING:
    from rowrelay.operations import Relay

ACTIVE = ("running", "waiting")


class Overview(Struct, omit_defaults=True):
    jobs: list[Status]
    problems: dict[str, str] = {}  # why a job has no status

    @property
    def active(self) -> bool:
        return any(status.state in ACTIVE for status in self.jobs)


def survey(relay: "Relay") -> Overview:
    """Every job. One that is set up wrongly does not hide the others."""
    overview = Overview([])
    for name in relay.jobs:
        try:
            overview.jobs.append(relay.status(name))
        except SetupError as error:
            overview.problems[name] = str(error)
    return overview


def account(rows: Counts) -> dict[str, int]:
    """The parts of the total."""
    return {kind: getattr(rows, kind) for kind in rows.__struct_fields__ if kind != "total"}


def settled(rows: Counts) -> int:
    return sum(account(rows).values()) - rows.pending


def figures(status: Status) -> dict[str, str | datetime]:
    """The figures that mean something in this state, by label."""
    shown: dict[str, str | datetime | None] = {"Started": status.started}
    if status.state in ACTIVE:
        shown["Waiting until"] = status.waiting_until
        shown["Expected finish"] = status.finish
    else:
        shown["Finished" if status.state == "done" else "Stopped"] = status.finish
    if status.rate:
        shown["Rate"] = f"{status.rate:,.{1 if status.rate < 10 else 0}f} rows/min"
    shown["Calls"] = f"{status.fetches:,}"
    if status.cache_hits:
        shown["Cache hits"] = f"{status.cache_hits:,}"
    if status.daily_calls:
        shown["Budget used today"] = f"{status.calls_today:,} of {status.daily_calls:,}"
    return {label: figure for label, figure in shown.items() if figure}
