"""A tab as a test sees it and a person edits it. Rows and columns count from 1, as on screen."""

import random
from functools import wraps
from itertools import islice, zip_longest

from tests.standins.sheets import cells, values
from tests.standins.sheets.book import MAX_CELLS, letter
from tests.standins.sheets.cells import Formula
from tests.standins.sheets.grid import Area, Column, Protection, padded
from tests.standins.sheets.schema import Rendering

RENDERINGS = {"raw": "UNFORMATTED_VALUE", "shown": "FORMATTED_VALUE", "formula": "FORMULA"}


def atomic(method):
    @wraps(method)
    def between_requests(self, *args, **options):
        with self._lock:
            return method(self, *args, **options)

    return between_requests


class Tab:
    def __init__(self, book, lock, rows, title=None, grid=None, gid=None):
        self._book = book
        self._lock = lock
        columns, height = _load(rows, book.locale)
        used = max(height, 1), max(len(columns), 1)
        if grid is None:
            roomy = max(height, 1000), max(len(columns), 26)
            grid = roomy if roomy[0] * roomy[1] <= MAX_CELLS else used
        size = used if grid == "tight" else map(max, grid, used)
        self._grid = book.add_grid(title, *size, gid)
        self._grid.columns[: len(columns)] = columns
        self.spreadsheet_id = book.id
        self.gid = self._grid.gid
        self.url = f"https://docs.google.com/spreadsheets/d/{book.id}/edit#gid={self.gid}"

    # Looking

    @property
    def title(self):
        return self._grid.title

    @property
    @atomic
    def size(self):
        """The grid's rows and columns, filled or not."""
        return self._grid.height, len(self._grid.columns)

    @property
    @atomic
    def headers(self):
        return ["" if header is None else header for header in self._grid.headers()]

    @property
    @atomic
    def hidden_columns(self):
        names = zip_longest(self._grid.columns, self.headers)
        return [name or letter(i) for i, (column, name) in enumerate(names) if column.hidden]

    @property
    @atomic
    def tags(self):
        return [tag for tag in self._book.tags if tag.grid is self._grid]

    @property
    def conditional_rules(self):
        return self._grid.conditional_rules

    @atomic
    def values(self, render="raw"):
        """Every row down to the last in use, all of one length, with "" for an empty cell."""
        rows = values.read(self._grid.whole, Rendering("ROWS", RENDERINGS[render]))
        width = max(map(len, rows), default=0)
        for row in rows:
            row += [""] * (width - len(row))
        return rows

    def records(self, render="raw"):
        headers, *rows = self.values(render) or [[]]
        return [dict(zip(headers, row, strict=True)) for row in rows]

    @atomic
    def column(self, column, render="raw"):
        """The values below the header, down to the last row in use in any column."""
        found = self._read(column, range(1, self._grid.height), render)
        return found + [""] * (self._grid.used_height() - 1 - len(found))

    @atomic
    def get(self, row, column, render="raw"):
        return next(iter(self._read(column, range(row - 1, row), render)), "")

    @atomic
    def style(self, row, column):
        """The cell's format, validation and note, as a schema.CellData; None if it has none."""
        return padded(self._column(column).styles, range(row - 1, row))[0]

    @atomic
    def formulas(self):
        """The text of every formula, by row and column number."""
        return {
            (row, number): content.text
            for number, column in enumerate(self._grid.columns, 1)
            for row, content in enumerate(column.contents, 1)
            if isinstance(content, Formula)
        }

    @atomic
    def row_of(self, column, value):
        return self.column(column).index(value) + 2

    # Editing cells

    @atomic
    def set(self, row, column, value):
        self._put(row - 1, self._index(column), value)

    @atomic
    def append(self, *rows):
        """Type rows (lists, or dicts by header) below the last in use."""
        self._type_rows(self._grid.used_height(), rows)

    @atomic
    def format(self, column, pattern):
        self._style_column(column, cells.style_of(pattern))

    @atomic
    def checkboxes(self, column):
        """Checkboxes from row 2 to the grid's end, as when a whole column is chosen."""
        self._style_column(column, cells.CHECKBOX)

    # Editing rows and columns

    @atomic
    def insert_rows(self, at, *rows):
        """Insert rows, or one blank row, so that the first is row `at`."""
        self._grid.insert("ROWS", at - 1, len(rows) or 1)
        self._type_rows(at - 1, rows)

    @atomic
    def delete_rows(self, first, count=1):
        self._grid.delete("ROWS", self._span("ROWS", first - 1, count))

    @atomic
    def move_rows(self, first, to, count=1):
        """Drag rows so that the first of them becomes row `to`."""
        self._move("ROWS", first - 1, to - 1, count)

    @atomic
    def insert_column(self, at, header=None, values=()):
        """Insert a column to the left of `at`."""
        index = self._index(at)
        self._grid.insert("COLUMNS", index, 1)
        for row, value in enumerate([header, *values]):
            self._put(row, index, value)

    @atomic
    def delete_column(self, column):
        self._grid.delete("COLUMNS", self._span("COLUMNS", self._index(column), 1))

    @atomic
    def move_column(self, column, to):
        self._move("COLUMNS", self._index(column), self._index(to), 1)

    @atomic
    def hide_column(self, column, hidden=True):
        self._column(column).hidden = hidden

    @atomic
    def sort(self, by, *, reverse=False, only=None):
        """Sort the rows below the header: in all columns, or in `only` these."""
        rows = range(1, self._grid.used_height())
        self._rearrange(rows, self._grid.sorted_rows(rows, [(self._column(by), reverse)]), only)

    @atomic
    def shuffle(self, seed=0, *, only=None):
        rows = range(1, self._grid.used_height())
        self._rearrange(rows, random.Random(seed).sample(rows, len(rows)), only)

    @atomic
    def filter(self, column=None, shows=bool):
        """Hide the rows for whose value `shows` is false. With no column, remove the filter."""
        self._grid.filter = column and (self._column(column), shows)

    # Editing the tab and the file

    @atomic
    def protect(self, column=None, rows=None, *, warning_only=False, can_edit=False):
        """Protect a column, a range of row numbers, their crossing, or with neither the tab."""
        spans = {"ROWS": range(rows.start - 1, rows.stop - 1)} if rows else {}
        if column:
            spans["COLUMNS"] = self._span("COLUMNS", self._index(column), 1)
        self._grid.protections.append(Protection(spans, warning_only, can_edit))

    @atomic
    def unprotect(self):
        self._grid.protections.clear()

    @atomic
    def rename(self, title):
        self._book.check_title_free(title, but=self._grid)
        self._grid.title = title

    @atomic
    def add_tab(self, rows=(), title=None, *, grid=None, gid=None):
        """Another tab in the same file."""
        return Tab(self._book, self._lock, rows, title, grid, gid)

    @atomic
    def delete(self):
        """Delete the tab. A file must keep one, so the last gives way to a blank one."""
        if len(self._book.grids) == 1:
            self._book.add_grid(f"{self.title} 2", 1, 1)
        self._book.remove_grid(self._grid)

    @atomic
    def share(self, access="editor"):
        self._book.access = access

    def unshare(self):
        self.share("none")

    def delete_file(self):
        self.share("deleted")

    def _index(self, column):
        return column - 1 if isinstance(column, int) else self.headers.index(column)

    def _column(self, column):
        return self._grid.columns[self._index(column)]

    def _span(self, dimension, start, count):
        if not 0 <= start <= self._grid.size(dimension) - count:
            raise IndexError(f"The grid has {self._grid.size(dimension)} {dimension.lower()}.")
        return range(start, start + count)

    def _move(self, dimension, start, to, count):
        self._span(dimension, to, count)
        self._grid.move(dimension, self._span(dimension, start, count), to)

    def _read(self, column, rows, render):
        index = self._index(column)
        area = Area(self._grid, rows, range(index, index + 1))
        return next(iter(values.read(area, Rendering("COLUMNS", RENDERINGS[render]))), [])

    def _put(self, row, index, value):
        grid = self._grid
        grid.grow("ROWS", row + 1)
        grid.grow("COLUMNS", index + 1)
        content, style = cells.from_test(value, self._book.locale)
        grid.write(grid.columns[index].contents, row, [content])
        if style:
            grid.write(grid.columns[index].styles, row, [style])

    def _type_rows(self, top, rows):
        self._grid.grow("ROWS", top + len(rows))
        for row, given in enumerate(rows, top):
            for column, value in given.items() if isinstance(given, dict) else enumerate(given, 1):
                self._put(row, self._index(column), value)

    def _style_column(self, column, style):
        self._grid.write(self._column(column).styles, 1, [style] * (self._grid.height - 1))

    def _rearrange(self, rows, order, only):
        columns = [self._column(column) for column in only] if only else self._grid.columns
        self._grid.rearrange(rows, order, columns)


def _load(rows, locale):
    """Columns and their height, from rows that need never be in memory all at once."""
    columns, height, rows = [], 0, iter(rows)
    while chunk := list(islice(rows, 10_000)):
        for index, given in enumerate(zip_longest(*chunk)):
            if index == len(columns):
                columns.append(Column())
            if set(map(type, given)) <= {str, int, float, bool, type(None)}:
                contents, styles = list(map(cells.stored, given)), []
            else:
                pairs = (cells.from_test(value, locale) for value in given)
                contents, styles = zip(*pairs, strict=True)
            for items, new in [
                (columns[index].contents, contents),
                (columns[index].styles, styles),
            ]:
                if new.count(None) < len(new):
                    items += [None] * (height - len(items))
                    items += new
        height += len(chunk)
    return columns, height
