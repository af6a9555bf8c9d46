"""What every kind of file has in common: rows of cells, and a header somewhere near the top."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from typing import Protocol

from rowrelay.engine.headers import plain
from rowrelay.engine.ports import Value
from rowrelay.sheets.text import bool_text, moment_text, number_text

# A cell is a string that only its file's format can interpret. A blank one is "".
Cells = list[str]
Rows = Iterator[tuple[int, Cells]]

MOST_COLUMNS = 16_384


class Contents(Protocol):
    """One tab, as it is to be saved."""

    @property
    def width(self) -> int: ...

    @property
    def height(self) -> int: ...

    @property
    def added(self) -> Mapping[int, bool]:
        """The columns that are new since the last save, and whether to hide each."""

    @property
    def statuses(self) -> Collection[int]:
        """Columns to colour."""

    def rows(self) -> Rows: ...

    def changes(self) -> Iterator[tuple[int, dict[int, str]]]:
        """The cells that differ from the file that the tab came from, by ascending row."""


def value_text(value: Value) -> str:
    if value is None:
        return ""
    if isinstance(value, str):  # JSON can carry half a surrogate pair, which no file can
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, bool):
        return bool_text(value)
    return moment_text(value) if isinstance(value, date) else number_text(value)


def outgrows_a_number(value: Value) -> bool:
    """Spreadsheet programs keep 15 digits."""
    return isinstance(value, int) and abs(value) >= 10**15


def cell_at(cells: Sequence[str], column: int | None) -> str:
    return cells[column] if column is not None and column < len(cells) else ""


def put(cells: Cells, column: int, cell: str) -> None:
    cells.extend([""] * (column + 1 - len(cells)))
    cells[column] = cell


def header_fit(row: Sequence[str], inputs: Collection[str]) -> tuple[int, int]:
    """How much a row looks like the header. `inputs` are plain."""
    return len({plain(text) for text in row}.intersection(inputs)), sum(map(bool, row))


def header_row(head: Sequence[Sequence[str]], inputs: Collection[str]) -> int:
    return max(range(len(head)), key=lambda row: header_fit(head[row], inputs), default=0)
