"""`context.read_column`: the cells under one header of some other sheet."""

from collections.abc import Iterator

from rowrelay.deadline import Deadline
from rowrelay.engine.layout import find_column
from rowrelay.engine.ports import Moved, Sheet
from rowrelay.engine.table import LARGEST_WINDOW, LONGEST_STEP
from rowrelay.errors import Outage


def read_column(sheet: Sheet, header: str, deadline: Deadline) -> Iterator[str]:
    try:
        view = find_column(sheet.head(deadline.within(LONGEST_STEP)), header)
        for start in range(view.header_row + 1, sheet.height, LARGEST_WINDOW):
            indexes = range(start, start + LARGEST_WINDOW)
            rows = sheet.read(indexes, view, deadline.within(LONGEST_STEP))
            yield from (row.inputs[0] for row in rows if row.inputs[0].strip())
    except Moved:
        raise Outage(f'The column "{header}" moved while it was being read.') from None
    finally:
        sheet.close(False, deadline)
