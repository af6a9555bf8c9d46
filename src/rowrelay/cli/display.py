"""How a status, a plan and a check look in the terminal."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from rich.console import RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from rowrelay.cli.terminal import one_line, plain
from rowrelay.overview import ACTIVE, Overview, account, figures, settled
from rowrelay.report import Check, Counts, Plan, SliceReport, Status

COLOURS = {
    "running": "blue",
    "done": "green",
    **dict.fromkeys(("waiting", "paused", "unknown"), "yellow"),
    **dict.fromkeys(("failed", "error", "misconfigured"), "red"),
    "kept": "magenta",
}
UNITS = (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1))
MOST_OUTCOMES = 10


def of_overview(overview: Overview) -> Text:
    problems = (_title(name, "misconfigured", why) for name, why in overview.problems.items())
    return Text("\n\n").join([*problems, *map(of_status, overview.jobs)])


def of_status(status: Status) -> Text:
    if status.state == "idle":
        return _sheet(headline(status), {"Results": plain(status.sheet)})
    outcomes = sorted(status.outcomes.items(), key=lambda outcome: -outcome[1])
    errors = sorted(status.errors, key=lambda error: error.row)
    return _sheet(
        headline(status),
        {
            "Rows": _account(status.rows),
            "Outcomes": _lines(*_outcomes(outcomes)),
            **{label: _figure(figure) for label, figure in figures(status).items()},
            "Slices": Text(f"{status.slices:,}"),
            "Notes": _lines(*map(one_line, status.notes)),
            "Errors": _lines(*(one_line(f"row {error.row}: {error.detail}") for error in errors)),
            "Results": plain(status.sheet),
        },
    )


def of_plan(plan: Plan) -> Text:
    return _sheet(
        _title(plan.job, "plan", "Nothing was called or written."),
        {
            "Results": plain(plan.sheet),
            "New columns": one_line(", ".join(plan.new_columns)),
            "Rows": _account(plan.rows),
            "Calls": Text(f"{plan.calls:,}"),
            "First requests": _lines(*map(one_line, plan.requests)),
            "Duration": Text("unknown" if plan.seconds is None else duration(plan.seconds)),
            "Finish": _figure(plan.finish or ""),
            "Basis": plain(plan.basis),
        },
    )


def of_checks(job: str, checks: list[Check]) -> Text:
    marks = {True: Text("ok    ", "green"), False: Text("FAIL  ", "bold red")}
    return _sheet(
        plain(job, "bold"),
        {check.name: marks[check.ok] + plain(check.detail) for check in checks},
    )


def of_slice(report: SliceReport) -> Text:
    return plain(
        f"Slice stopped ({report.stopped}): {report.rows_written:,} rows written, "
        f"{report.fetches:,} calls, {report.ms / 1000:.1f} s",
        "dim",
    )


def headline(status: Status) -> Text:
    return _title(status.job, status.state, status.reason)


def progress(status: Status) -> Text:
    parts = [f"{settled(status.rows):,} of {status.rows.total:,} rows"]
    if status.rows.error:
        parts.append(f"{status.rows.error:,} failed")
    if status.state == "running" and status.rate:
        parts.append(str(figures(status)["Rate"]))
    if status.state in ACTIVE and status.finish:
        parts.append(f"{duration((status.finish - datetime.now(UTC)).total_seconds())} left")
    return Text(", ".join(parts))


def progress_bar(status: Status) -> RenderableType:
    line = Table.grid(Column(no_wrap=True), Column(), Column(no_wrap=True), padding=(0, 1))
    bar = ProgressBar(status.rows.total or None, settled(status.rows), 30, complete_style="blue")
    line.add_row(plain(status.job, "bold"), bar, progress(status))
    return line


def duration(seconds: float) -> str:
    """In its two largest units."""
    left = max(1, round(seconds))
    parts: list[tuple[int, str]] = []
    for unit, size in UNITS:
        count, left = divmod(left, size)
        if count or parts:
            parts.append((count, unit))
    return " ".join(f"{count:,} {unit}" for count, unit in parts[:2] if count)


def moment(when: datetime) -> str:
    return when.astimezone().strftime("%a %d %b %Y, %H:%M:%S %Z")


def _title(job: str, state: str, reason: str) -> Text:
    title = Text.assemble(plain(job, "bold"), ": ", plain(state, COLOURS.get(state, "")))
    return Text.assemble(title, ". ", plain(reason)) if reason else title


def _sheet(title: Text, entries: Mapping[str, Text]) -> Text:
    """Labels and their values. A rich table would cut a long path or break it in two."""
    entries = {label: value for label, value in entries.items() if value}
    width = max(map(len, entries), default=0)
    lines = [title]
    for label, value in entries.items():
        for number, line in enumerate(value.split()):
            lines.append(
                Text.assemble(plain(f"  {'' if number else label:{width}}  ", "dim"), line)
            )
    return _lines(*lines)


def _account(rows: Counts) -> Text:
    parts = Text(", ").join(
        Text(f"{count:,} {kind}", COLOURS.get(kind, "") if count else "dim")
        for kind, count in account(rows).items()
    )
    return Text.assemble(f"{rows.total:,}: ", parts)


def _outcomes(outcomes: list[tuple[str, int]]) -> Iterator[Text]:
    for outcome, count in outcomes[:MOST_OUTCOMES]:
        yield one_line(f"{count:,} {outcome}")
    if rest := outcomes[MOST_OUTCOMES:]:
        yield Text(f"{sum(count for _, count in rest):,} others", "dim")


def _figure(figure: str | datetime) -> Text:
    return Text(figure if isinstance(figure, str) else moment(figure))


def _lines(*lines: Text) -> Text:
    return Text("\n").join(lines)
