"""A job's columns in its sheet, wherever they have moved to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rowrelay.deadline import Deadline
from rowrelay.engine.job import Job
from rowrelay.engine.layout import STATUS, Layout, find_layout
from rowrelay.engine.ports import Moved, Row, Sheet, View

FIRST_WINDOW, LARGEST_WINDOW = 500, 20_000
WINDOW_TEXT = 3_000_000  # characters; long cells make for shorter windows
LONGEST_STEP = 90.0  # seconds; longer than the quota's minute
MOST_MOVES = 5  # in a row, in a scan


class Table:
    def __init__(self, job: Job, sheet: Sheet, deadline: Deadline) -> None:
        self.job, self.sheet, self.deadline = job, sheet, deadline
        self.window = FIRST_WINDOW  # how many rows to read at once
        self.rows_read = 0
        self._earlier_requests = sheet.requests
        self._layout: Layout | None = None

    @property
    def requests(self) -> int:
        return self.sheet.requests - self._earlier_requests

    @property
    def layout(self) -> Layout:
        return self._layout or self.open()

    @property
    def is_open(self) -> bool:
        return self._layout is not None

    @property
    def rows(self) -> range:
        return range(self.layout.first_row, self.sheet.height)

    @property
    def step(self) -> Deadline:
        """The deadline for one thing asked of the sheet."""
        return self.deadline.within(LONGEST_STEP)

    def open(self, *, needs_inputs: bool = True) -> Layout:
        self._layout = None
        self._layout = find_layout(self.job, self.sheet.head(self.step), needs_inputs)
        return self._layout

    def forget(self) -> None:
        """Look for the columns again before they are next used."""
        self._layout = None

    def read(self, indexes: Sequence[int], view: View | None = None) -> list[Row]:
        rows = self.sheet.read(indexes, view or self.layout.view, self.step)
        self.rows_read += len(rows)
        if len(rows) >= min(self.window, FIRST_WINDOW):
            sample = rows[:: 1 + len(rows) // 200]
            text = sum(len(cell) for row in sample for cell in row.inputs + row.own) / len(sample)
            self.window = max(10, int(min(WINDOW_TEXT / (text + 1), LARGEST_WINDOW)))
        return rows

    def scan(self, start: int = 0, *, status_only: bool = False) -> Iterator[list[Row]]:
        """Every row from `start` on, a window at a time."""
        moves = 0
        while indexes := range(max(start, self.rows.start), self.rows.stop)[: self.window]:
            view = self.layout.view
            try:
                rows = self.read(indexes, _status_of(view) if status_only else view)
            except Moved:
                self.forget()
                if (moves := moves + 1) == MOST_MOVES:
                    raise
            else:
                start, moves = indexes.stop, 0
                yield rows


def _status_of(view: View) -> View:
    column = view.own[STATUS]
    headers = {} if column is None else {column: view.headers[column]}
    return replace(view, inputs=(), own=(column,), headers=headers)
