"""Before a job's first write: are the columns that it would take really free?"""

from collections.abc import Iterable

from rowrelay.engine.headers import plain
from rowrelay.engine.job import Job
from rowrelay.engine.layout import (
    DETAIL,
    STAMP,
    STAMP_PREFIX,
    STATUS,
    Layout,
    cell_name,
    columns_line,
    own_headers,
)
from rowrelay.engine.ports import Row
from rowrelay.engine.record import Record, Survey
from rowrelay.engine.rules import is_adoptable
from rowrelay.engine.stamp import PROCESSING
from rowrelay.engine.table import Table
from rowrelay.errors import SetupError

NEARLY_EVERY_ROW = 0.9
FEW_ROWS = 3  # among which a filled column shows nothing


def is_due(job: Job, layout: Layout, record: Record) -> bool:
    if all(column is None for column in layout.view.own):
        return False
    is_new = layout.view.own[STAMP] is None and not record.run.has_columns
    return is_new or record.surveyed != own_headers(job)


def refuse_shared_columns(job: Job, layout: Layout) -> None:
    neighbours = {plain(STAMP_PREFIX + name): headers for name, headers in job.neighbours.items()}
    # A job from another jobs file is taken to use the usual names.
    usual = ("status", "detail") if layout.view.own[STAMP] is None else ()
    for cell in layout.header:
        other = cell.removeprefix(STAMP_PREFIX)
        if other == cell or plain(other) == plain(job.name):
            continue
        theirs = set(map(plain, neighbours.get(plain(cell), usual))) & set(
            map(plain, layout.header)
        )
        names = (*job.handler.outputs, "status", "detail")
        if shared := [name for name in names if plain(job.header(name)) in theirs]:
            raise _refusal(job, shared, f'belongs to the job "{other}"')


def examine(job: Job, layout: Layout, rows: Iterable[Row], survey: Survey) -> None:
    for row in rows:
        if row.own[STAMP]:
            continue
        status = row.own[STATUS].strip()
        if status not in ("", "DONE", "UNKNOWN", PROCESSING) and not status.startswith("ERROR"):
            raise _in_use(job, layout, row, "status", STATUS)
        if row.own[DETAIL].strip() and not status:
            raise _in_use(job, layout, row, "detail", DETAIL)
        if any(row.inputs):
            survey.rows += 1
            survey.done += is_adoptable(job, row)
            for name, cell in zip(job.handler.outputs, row.own, strict=False):
                if cell not in ("", "FALSE"):
                    survey.filled[name] = survey.filled.get(name, 0) + 1


def refuse_formulas(job: Job, layout: Layout, row: Row) -> None:
    """One that shows nothing gets past `examine`, which sees values alone."""
    for name, position in (("status", STATUS), ("detail", DETAIL)):
        if len(row.own) + position in row.formulas and not row.own[STAMP]:
            cell = cell_name(row.index_, layout.view.own[position] or 0)
            raise _refusal(job, [name], f"holds a formula in {cell}")


def conclude(job: Job, layout: Layout, survey: Survey) -> bool:
    """Whether an older script left rows to adopt."""
    if layout.view.own[STAMP] is not None:
        return False
    full = [name for name, n in survey.filled.items() if n >= survey.rows * NEARLY_EVERY_ROW]
    if full and not survey.done and survey.rows >= FEW_ROWS:
        raise _refusal(job, full, "is already filled on nearly every row")
    return survey.done > 0


def look_over(table: Table, record: Record, most_windows: int | None = None) -> bool:
    """A survey in one go, for those who write nothing. Returns what `conclude` does."""
    job, survey = table.job, Survey()
    refuse_shared_columns(job, table.layout)
    if not is_due(job, table.layout, record):
        return False
    for count, rows in enumerate(table.scan(), 1):
        examine(job, table.layout, rows, survey)
        if count == most_windows and rows[-1].index_ + 1 < table.rows.stop:
            return False
    return conclude(job, table.layout, survey)


def _in_use(job: Job, layout: Layout, row: Row, name: str, position: int) -> SetupError:
    cell = cell_name(row.index_, layout.view.own[position] or 0)
    return _refusal(job, [name], f'holds other data, such as "{row.own[position][:40]}" in {cell}')


def _refusal(job: Job, names: list[str], why: str) -> SetupError:
    line = columns_line(job, {name: f"{job.name} {name}" for name in names})
    return SetupError(
        f'The column "{job.header(names[0])}" {why}. Give this job a column of its own: {line}'
    )
