"""Finds the header row, and the job's columns in it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial

from rowrelay.engine.headers import plain
from rowrelay.engine.job import Job
from rowrelay.engine.ports import HEAD_ROWS, Value, View
from rowrelay.errors import SetupError

STAMP_PREFIX = "_stamp "
STATUS, DETAIL, STAMP = -3, -2, -1  # where they are among a row's own cells, after the results


@dataclass(frozen=True)
class Layout:
    view: View
    header: Sequence[str]  # the whole row
    missing: tuple[str, ...]  # the job's own headers that it lacks

    @property
    def first_row(self) -> int:
        return self.view.header_row + 1

    def by_column(self, by_position: Mapping[int, Value]) -> dict[int, Value]:
        """Values for a row's own cells, leaving out those whose column does not exist."""
        own = self.view.own
        return {at: value for n, value in by_position.items() if (at := own[n]) is not None}


def input_headers(job: Job) -> list[str]:
    """The handler's inputs, then what `only_if` reads."""
    names = (*job.handler.inputs, *(job.only_if.columns if job.only_if else ()))
    return [job.header(name) for name in names]


def own_headers(job: Job) -> list[str]:
    names = (*job.handler.outputs, "status", "detail")
    return [*map(job.header, names), STAMP_PREFIX + job.name]


def find_layout(job: Job, head: list[list[str]], needs_inputs: bool = True) -> Layout:
    inputs, own = input_headers(job), own_headers(job)
    required = [header for header in inputs if plain(header) not in map(plain, own)]
    required = required if needs_inputs else own[STAMP:]
    if (at := _header_row(head, required, stamp=own[STAMP])) is None:
        raise _not_found(job, head, required)
    where = {header: _column(head[at], at, header) for header in inputs + own}
    headers = {column: head[at][column] for column in where.values() if column is not None}
    view = View(at, tuple(where[h] for h in inputs), tuple(where[h] for h in own), headers)
    return Layout(view, head[at], tuple(header for header in own if where[header] is None))


def find_column(head: list[list[str]], header: str) -> View:
    """For a sheet that is only read."""
    if (at := _header_row(head, [header], stamp=STAMP_PREFIX)) is None:
        present = next((row for row in head if any(row)), [])
        raise SetupError(f'No column is headed "{header}". It has: {", ".join(present[:12])}.')
    column = _column(head[at], at, header) or 0
    return View(at, (column,), (), {column: head[at][column]})


def cell_name(row: int, column: int) -> str:
    letters = ""
    while column >= 0:
        column, letter = divmod(column, 26)
        letters, column = chr(ord("A") + letter) + letters, column - 1
    return f"{letters}{row + 1}"


def columns_line(job: Job, renamed: Mapping[str, str]) -> str:
    """The job's `columns` with these changes, to be pasted into the jobs file."""
    quote = partial(json.dumps, ensure_ascii=False)
    pairs = [
        f"{name if name.isascii() and name.isidentifier() else quote(name)} = {quote(header)}"
        for name, header in {**job.columns, **renamed}.items()
    ]
    return f"columns = {{ {', '.join(pairs)} }}"


def _header_row(head: list[list[str]], required: list[str], stamp: str) -> int | None:
    rows = [[plain(cell) for cell in row] for row in head]
    stamped = [at for at, row in enumerate(rows) if plain(stamp) in row][:1]
    wanted = set(map(plain, required))
    fitting = [at for at in stamped or range(len(rows)) if wanted <= set(rows[at])]
    if not fitting:
        return None

    def width(at: int) -> int:
        return sum(map(bool, rows[at]))

    first, *later = fitting
    # A title can be the very word that heads the column.
    if width(first) == 1 and (wider := [at for at in later if width(at) > 1]):
        cells = [cell_name(at, rows[at].index(plain(required[0]))) for at in (first, wider[0])]
        raise SetupError(
            f'Both {cells[0]} and {cells[1]} could be the header "{required[0]}". '
            "Reword the one that is not."
        )
    return first


def _not_found(job: Job, head: list[list[str]], required: list[str]) -> SetupError:
    rows = [[plain(cell) for cell in row] for row in head]
    if not any(map(any, rows)):
        return SetupError(
            f"The first {HEAD_ROWS} rows are empty. "
            f"Add a header row with {', '.join(required)}, or check the job's `tab`."
        )

    def likeness(at: int) -> tuple[bool, int, int]:
        row, stamp = rows[at], plain(STAMP_PREFIX + job.name)
        return stamp in row, sum(plain(header) in row for header in required), sum(map(bool, row))

    at = max(range(len(rows)), key=likeness)
    absent = next(header for header in required if plain(header) not in rows[at])
    present = [cell.strip()[:40] for cell in head[at] if cell.strip()]
    nearest = get_close_matches(absent, present, 1) or ["its header"]
    name = next((name for name, header in job.columns.items() if header == absent), absent)
    return SetupError(
        f'No column is headed "{absent}". Row {at + 1} has: {", ".join(present[:12])}. '
        f"Add it, or name the one to use: {columns_line(job, {name: nearest[0]})}"
    )


def _column(row: list[str], at: int, header: str) -> int | None:
    wanted = plain(header)
    columns = [column for column, cell in enumerate(row) if plain(cell) == wanted]
    if len(columns) > 1:
        first, second = (cell_name(at, column) for column in columns[:2])
        raise SetupError(f'Both {first} and {second} are headed "{header}". Rename one of them.')
    return columns[0] if columns else None
