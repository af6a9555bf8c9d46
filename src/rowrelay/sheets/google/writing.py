"""Changed cells as `updateCells` requests, which touch no cell but those."""

from collections.abc import Iterator, Mapping

import msgspec

from rowrelay.engine.ports import Changes, Value
from rowrelay.sheets.google.cells import BLANK, cell_data
from rowrelay.sheets.google.reading import Grid
from rowrelay.sheets.google.transport import Json

MOST_BYTES = 1_700_000  # with the guard's part, under the 2 MB that Google advises
VALUE = "userEnteredValue"
VALUE_AND_FORMAT = "userEnteredValue,userEnteredFormat.numberFormat"

_BLOCK_BYTES = 180  # what a request takes besides its rows, at most


def batches(gid: int, changes: Changes, old: Grid) -> list[list[Json]]:
    """Rows of the same shape share a request. A row is never split between batches."""
    done: list[list[Json]] = []
    size = MOST_BYTES
    above: dict[
        tuple[int, int, str, int], list[msgspec.Raw]
    ] = {}  # by the row each would take next
    for row in sorted(changes):
        runs = [
            (column, len(cells), fields, msgspec.Raw(msgspec.json.encode({"values": cells})))
            for column, fields, cells in _runs(row, changes[row], old)
        ]
        if runs and size + sum(len(run[3]) + _BLOCK_BYTES for run in runs) > MOST_BYTES:
            done.append([])
            size, above = 0, {}
        for column, width, fields, line in runs:
            lines = above.pop((column, width, fields, row), None)
            if lines is None:
                lines = []
                done[-1].append(update_cells(gid, row, column, lines, fields))
                size += _BLOCK_BYTES
            lines.append(line)
            above[column, width, fields, row + 1] = lines
            size += len(line) + 1
    return done


def update_cells(gid: int, row: int, column: int, rows: object, fields: str = VALUE) -> Json:
    start = {"sheetId": gid, "rowIndex": row, "columnIndex": column}
    return {"updateCells": {"start": start, "rows": rows, "fields": fields}}


def _runs(
    row: int, values: Mapping[int, Value], old: Grid
) -> Iterator[tuple[int, str, list[Json]]]:
    """Neighbouring cells that set the same fields, with the first one's column."""
    start, shared = 0, VALUE
    run: list[Json] = []
    for column in sorted(values):
        cell = cell_data(values[column], old[column].get(row, BLANK))
        fields = VALUE_AND_FORMAT if "userEnteredFormat" in cell else VALUE
        if column != start + len(run) or fields != shared:
            if run:
                yield start, shared, run
            start, shared, run = column, fields, []
        run.append(cell)
    if run:
        yield start, shared, run
