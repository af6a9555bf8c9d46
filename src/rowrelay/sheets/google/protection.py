"""Protected ranges, looked up because Google words its refusal in the owner's language."""

from collections.abc import Iterator

from rowrelay.engine.layout import cell_name
from rowrelay.engine.ports import View
from rowrelay.errors import SetupError
from rowrelay.sheets.google.replies import GridRange, Protection, Size, TabData

FIX = (
    "Under Data > Protect sheets and ranges, remove the protection or let rowrelay's account edit."
)
NO_NEW_COLUMNS = f"The tab is protected, so the job's columns cannot be added. {FIX}"


def locks(tab: TabData) -> Iterator[Protection]:
    return (p for p in tab.protected_ranges if not (p.warning_only or p.requesting_user_can_edit))


def check_unprotected(tab: TabData, view: View) -> None:
    """Raise SetupError if a cell of the job's own columns, below the header, is locked."""
    size = tab.properties.grid_properties
    for lock in locks(tab):
        if None in view.own and lock.range == GridRange():
            raise SetupError(NO_NEW_COLUMNS)
        for column in view.own:
            if column is None:
                continue
            locked = _rows(lock.range, column, size)
            row = max(locked.start, view.header_row + 1)
            exceptions = [_rows(area, column, size) for area in lock.unprotected_ranges]
            for free in sorted(exceptions, key=lambda rows: rows.start):
                if row in free:
                    row = free.stop
            if row in locked:
                raise SetupError(
                    f'{cell_name(row, column)}, in the job\'s column "{view.headers[column]}", '
                    f"is protected. {FIX}"
                )


def _rows(area: GridRange, column: int, size: Size) -> range:
    """The rows of that column which lie in the area."""
    if area.start_column_index <= column < (area.end_column_index or size.column_count):
        return range(area.start_row_index, area.end_row_index or size.row_count)
    return range(0)
