"""Two ways to read. Values are light; the grid adds formats, formulas and the tab's size."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import count, repeat

from rowrelay.deadline import Deadline
from rowrelay.engine.ports import HEAD_ROWS, LOADING, Moved, Row, View
from rowrelay.engine.stretches import stretches
from rowrelay.sheets.google.cells import BLANK, error_code, meant_text, own_text, plain
from rowrelay.sheets.google.replies import Cell, Matches, Plain, Spreadsheet
from rowrelay.sheets.google.tab import PROPERTIES, Tab
from rowrelay.sheets.google.transport import Json
from rowrelay.sheets.text import bool_text

# Column -> row -> cell. Any column may be asked for, and so may None.
Grid = defaultdict[int | None, dict[int, Cell]]
Values = defaultdict[int | None, dict[int, Plain]]

ROW_GAP = 8  # reading this many unwanted rows costs less than asking for another range
MOST_RANGES = 2_000  # in one request

_MEANING = "effectiveValue,effectiveFormat.numberFormat"
_MEANING_AND_SOURCE = f"{_MEANING},userEnteredValue"


def read_head(tab: Tab, deadline: Deadline) -> list[list[str]]:
    grid = _read_grid(tab, [tab.area(range(HEAD_ROWS))], _MEANING, deadline)
    head: list[list[str]] = [[] for _ in range(min(HEAD_ROWS, tab.height))]
    for column in sorted(column for column in grid if column is not None):
        for row, cell in grid[column].items():
            if text := meant_text(cell):
                head[row] += [*[""] * (column - len(head[row])), text]
    return head


def scan(tab: Tab, rows: Sequence[int], view: View, deadline: Deadline) -> list[Row]:
    """Read values, and the grid only for the columns whose values do not say what is meant."""
    rows = [row for row in rows if row < tab.height]
    values = read_values(tab, _areas(tab, rows, view, columns_of(view)), deadline)
    unclear = {
        at for at in view.inputs if at is not None and any(map(_is_unclear, values[at].values()))
    }
    for column, header in view.headers.items():
        found = values[column].get(view.header_row, "")
        if _is_unclear(found):
            unclear.add(column)
        elif own_text(found) != header:
            raise Moved
    grid = _read_grid(tab, _areas(tab, rows, view, unclear), _MEANING, deadline)
    _check_headers(grid, view, unclear)
    inputs = [[_input_text(values[at], grid[at], row) for row in rows] for at in view.inputs]
    own = [map(own_text, map(values[at].get, rows, repeat(""))) for at in view.own]
    return [row for row in map(Row, rows, _across(inputs), _across(own)) if row.index_ < tab.height]


def reread(tab: Tab, rows: Sequence[int], view: View, deadline: Deadline) -> tuple[list[Row], Grid]:
    """All that a write depends on, from one look at the grid."""
    rows = [row for row in rows if row < tab.height]
    grid = _read_grid(tab, _areas(tab, rows, view, columns_of(view)), _MEANING_AND_SOURCE, deadline)
    _check_headers(grid, view, view.headers)
    rows = [row for row in rows if row < tab.height]
    inputs = [map(meant_text, map(grid[at].get, rows, repeat(BLANK))) for at in view.inputs]
    own = [map(own_text, map(plain, map(grid[at].get, rows, repeat(BLANK)))) for at in view.own]
    formulas: dict[int, list[int]] = {}
    for position, column in enumerate(view.own):
        for row in _computed(grid[column]):
            formulas.setdefault(row, []).append(position)
    computed = (formulas.get(row, ()) for row in rows)
    return list(map(Row, rows, _across(inputs), _across(own), computed)), grid


def columns_of(view: View) -> set[int]:
    return {column for column in (*view.inputs, *view.own, *view.headers) if column is not None}


def read_values(
    tab: Tab, areas: Sequence[Json], deadline: Deadline, render: str = "UNFORMATTED_VALUE"
) -> Values:
    values: Values = defaultdict(dict)
    fields = "valueRanges(dataFilters,valueRange.values)"
    for filters in _filters(areas):
        body = {**filters, "majorDimension": "COLUMNS", "valueRenderOption": render}
        reply = tab.transport.read("/values:batchGetByDataFilter", body, fields, Matches, deadline)
        for match in reply.value_ranges:  # in no useful order
            area = match.data_filters[0].grid_range
            for column, cells in enumerate(match.value_range.values, area.start_column_index):
                values[column].update(zip(count(area.start_row_index), cells))
    return values


def _read_grid(tab: Tab, areas: Sequence[Json], cell_fields: str, deadline: Deadline) -> Grid:
    grid: Grid = defaultdict(dict)
    fields = f"sheets({PROPERTIES},data(startRow,startColumn,rowData.values({cell_fields})))"
    for filters in _filters(areas):
        body = {**filters, "includeGridData": True}
        [found] = tab.transport.read(":getByDataFilter", body, fields, Spreadsheet, deadline).sheets
        tab.size = found.properties.grid_properties
        for block in found.data:
            for row, line in enumerate(block.row_data, block.start_row):
                for column, cell in enumerate(line.values, block.start_column):
                    grid[column][row] = cell
    return grid


def _areas(tab: Tab, rows: Sequence[int], view: View, columns: Collection[int]) -> list[Json]:
    """Those rows and the header, in those columns."""
    if view.header_row >= tab.height or any(column >= tab.width for column in columns):
        raise Moved
    across = stretches(sorted(columns))
    down = stretches(sorted([view.header_row, *rows]), ROW_GAP)
    return [tab.area(rows, columns) for rows in down for columns in across]


def _filters(areas: Sequence[Json]) -> Iterator[Json]:
    for start in range(0, len(areas), MOST_RANGES):
        yield {"dataFilters": [{"gridRange": area} for area in areas[start : start + MOST_RANGES]]}


def _check_headers(grid: Grid, view: View, columns: Iterable[int]) -> None:
    for column in view.headers.keys() & columns:
        if meant_text(grid[column].get(view.header_row, BLANK)) != view.headers[column]:
            raise Moved


def _is_unclear(value: Plain) -> bool:
    """A number may be a date or a code, and what reads like an error may be text."""
    if isinstance(value, str):
        return value[:1] == "#" and error_code(value) is not None
    return isinstance(value, float)


def _input_text(values: Mapping[int, Plain], cells: Mapping[int, Cell], row: int) -> str:
    value = values.get(row, "")
    if not _is_unclear(value):
        return value if isinstance(value, str) else bool_text(bool(value))
    cell = cells.get(row, BLANK)
    # A cell that changed between the two reads is left for later.
    return meant_text(cell) if own_text(plain(cell)) == own_text(value) else LOADING


def _computed(cells: Mapping[int, Cell]) -> list[int]:
    """The rows that hold a formula, or what one has spilled: writing there would break it."""
    typed, spilled = [], []
    for row, cell in cells.items():
        if cell.user_entered_value is None:
            if cell.effective_value is not None:
                spilled.append(row)
        elif cell.user_entered_value.formula_value is not None:
            typed.append(row)
    # A checkbox that nobody has clicked also has a value that nobody entered.
    return typed if all(plain(cells[row]) is False for row in spilled) else typed + spilled


def _across(columns: Sequence[Iterable[str]]) -> Iterable[tuple[str, ...]]:
    return zip(*columns, strict=True) if columns else repeat(())
