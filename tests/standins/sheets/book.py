"""A spreadsheet file: its tabs, its limits, and the areas that ranges name."""

import re
from dataclasses import dataclass
from itertools import count

from openpyxl.utils import column_index_from_string, get_column_letter

from tests.standins.sheets.grid import Area, Grid, overlap
from tests.standins.sheets.journal import Journal
from tests.standins.sheets.refusal import Refusal
from tests.standins.sheets.tags import Tags

MAX_CELLS = 20_000_000
MAX_COLUMNS = 18_278
CORNER = r"\$?([A-Za-z]{1,3})?\$?([1-9]\d*)?"
OFFICE_FILE = (
    "This operation is not supported for this document. The document must not be an Office file."
)


@dataclass
class Habits:
    """What nobody has measured at Google, so that tests try it both ways."""

    tags_follow_sorts: bool = True
    duplicate_tag_ids: bool = False


class Book:
    def __init__(self, spreadsheet_id, title, locale, habits):
        self.id = spreadsheet_id
        self.title = title
        self.locale = locale
        self.habits = habits
        self.access = "editor"
        self.grids = []
        self.journal = Journal()
        self.tags = Tags(self)
        self._gids = count(1_000_003, 7919)

    def admit(self, kind):
        if self.access == "deleted":
            raise Refusal(code=404)
        if self.access == "none" or (self.access, kind) == ("viewer", "write"):
            raise Refusal(code=403)
        if self.access == "office":
            raise Refusal(OFFICE_FILE, status="FAILED_PRECONDITION")

    def add_grid(self, title, height, width, gid=None, index=None):
        title = title or f"Sheet{len(self.grids) + 1}"
        self.check_title_free(title)
        if any(grid.gid == gid for grid in self.grids):
            raise Refusal(f"Sheet with id {gid} already exists.")
        self.check_room(None, height, width)
        if gid is None:
            gid = next(self._gids) if self.grids else 0
        grid = Grid(self, gid, title, height, width)
        index = len(self.grids) if index is None else min(index, len(self.grids))
        self.journal.splice(self.grids, index, index, [grid])
        return grid

    def remove_grid(self, grid):
        index = self.grids.index(grid)
        self.journal.splice(self.grids, index, index + 1, [])
        for tag in [tag for tag in self.tags if tag.grid is grid]:
            self.tags.remove(tag)

    def check_title_free(self, title, but=None):
        if self.titled(title) not in (None, but):
            raise Refusal(
                f'A sheet with the name "{title}" already exists. Please enter another name.'
            )

    def check_room(self, resized, height, width):
        others = sum(grid.height * len(grid.columns) for grid in self.grids if grid is not resized)
        too_many = "This action would increase the number of"
        if width > MAX_COLUMNS:
            raise Refusal(f"{too_many} columns above the limit of {MAX_COLUMNS} columns.")
        if others + height * width > MAX_CELLS:
            raise Refusal(f"{too_many} cells in the workbook above the limit of {MAX_CELLS} cells.")

    def grid(self, gid, noun="grid"):
        for grid in self.grids:
            if grid.gid == gid:
                return grid
        raise Refusal(f"No {noun} with id: {gid}")

    def titled(self, title):
        return next((grid for grid in self.grids if grid.title.lower() == title.lower()), None)

    def area(self, box, noun="grid"):
        """The area of a GridRange, which may reach past the grid."""
        grid = self.grid(box.sheet_id, noun)
        return Area(
            grid,
            span(box.start_row_index, box.end_row_index, grid.height),
            span(box.start_column_index, box.end_column_index, len(grid.columns)),
        )

    def area_a1(self, text):
        """The area of an A1 range, which may reach past the grid."""
        title, bang, box = text.rpartition("!")
        if not bang or text.endswith("'"):
            if grid := self.titled(_unquoted(text)):
                return grid.whole
            grid = self.grids[0]
        else:
            grid = self.titled(_unquoted(title))
        corners = re.fullmatch(f"{CORNER}(:{CORNER})?", box)
        if not (grid and corners and (corners[3] or (corners[1] and corners[2]))):
            raise Refusal(f"Unable to parse range: {text}")
        left, top, colon, right, bottom = corners.groups()
        if not colon:
            right, bottom = left, top
        return Area(
            grid,
            _between(top, bottom, int, grid.height),
            _between(left, right, column_index_from_string, len(grid.columns)),
        )


def span(start, end, size):
    start = start or 0
    if end is not None and end < start:
        raise Refusal(f"endIndex[{end}] cannot be before startIndex[{start}]")
    return range(start, max(size, start + 1) if end is None else end)


def _between(first, last, number, size):
    if first and last:
        low, high = sorted([number(first), number(last)])
        return range(low - 1, high)
    return span(number(first) - 1 if first else 0, number(last) if last else None, size)


def _unquoted(title):
    return title[1:-1].replace("''", "'") if re.fullmatch("'.*'", title) else title


def clipped(area):
    """An end past the grid is cut off, but a start past it is refused."""
    grid, whole = area.grid, area.grid.whole
    if area.rows.start >= grid.height or area.columns.start >= len(grid.columns):
        raise Refusal(
            f"Range ({a1(area)}) exceeds grid limits."
            f" Max rows: {grid.height}, max columns: {len(grid.columns)}"
        )
    return Area(grid, overlap(area.rows, whole.rows), overlap(area.columns, whole.columns))


def letter(index):
    return get_column_letter(min(index + 1, MAX_COLUMNS))


def a1(area):
    if not (area.rows and area.columns):
        return "#REF!"
    title = area.grid.title
    if not re.fullmatch(r"[A-Za-z_]\w*", title) or re.fullmatch(r"[A-Za-z]{1,3}\d+", title):
        title = "'" + title.replace("'", "''") + "'"
    first, last = (f"{letter(area.columns[end])}{area.rows[end] + 1}" for end in (0, -1))
    return f"{title}!{first}" if first == last else f"{title}!{first}:{last}"
