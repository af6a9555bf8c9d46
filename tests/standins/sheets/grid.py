"""One tab's cells, kept column by column. Indexes start at 0, and ends are exclusive."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from tests.standins.sheets import cells
from tests.standins.sheets.cells import Error, Formula
from tests.standins.sheets.refusal import Refusal

PROTECTED = (
    "You are trying to edit a protected cell or object. Please contact the spreadsheet owner"
    " to remove protection if you need to edit."
)


@dataclass(eq=False)
class Column:
    """Its lists stop where they like: what lies past their ends is None."""

    contents: list = field(default_factory=list)
    styles: list = field(default_factory=list)
    hidden: bool = False


@dataclass(frozen=True)
class Area:
    grid: "Grid"
    rows: range
    columns: range


@dataclass(frozen=True)
class Protection:
    spans: dict  # by dimension; one that is missing is protected from end to end
    warning_only: bool
    can_edit: bool


def padded(items, rows):
    part = items[rows.start : rows.stop]
    return part + [None] * (len(rows) - len(part))


def trimmed(items, empty=None):
    """`items`, cut in place after the last that is not `empty`."""
    while items and items[-1] == empty:
        items.pop()
    return items


def overlap(one, other):
    return range(max(one.start, other.start), min(one.stop, other.stop))


class Grid:
    def __init__(self, book, gid, title, height, width):
        self.book = book
        self.journal = book.journal
        self.gid = gid
        self.title = title
        self.height = height
        self.columns = [Column() for _ in range(width)]
        self.hidden = False
        self.frozen_rows = 0
        self.hidden_rows = []
        self.protections = []
        self.conditional_rules = []
        self.filter = None  # a Column, and a test of its values that says which rows show

    def size(self, dimension):
        return self.height if dimension == "ROWS" else len(self.columns)

    @property
    def whole(self):
        return Area(self, range(self.height), range(len(self.columns)))

    def band(self, dimension, span):
        return replace(self.whole, **{dimension.lower(): span})

    def used_height(self):
        """How many rows it takes to reach the last entered value."""
        return max(len(trimmed(column.contents[:])) for column in self.columns)

    def effective(self, column, rows):
        """What the cells come to, without the empty ones at the end."""
        values = column.contents[rows.start : rows.stop]
        if Formula in set(map(type, values)):
            values = [self._work_out(value, row) for row, value in enumerate(values, rows.start)]
        styles = column.styles[rows.start : rows.stop]
        if any(map(cells.is_checkbox, {id(style): style for style in styles}.values())):
            values += [None] * (len(styles) - len(values))
            for index, style in enumerate(styles):
                if values[index] is None and cells.is_checkbox(style):
                    values[index] = False
        return trimmed(values)

    def value(self, column, row):
        return next(iter(self.effective(column, range(row, row + 1))), None)

    def _work_out(self, content, row):
        if not isinstance(content, Formula):
            return content
        value = content.value(Row(self, row)) if callable(content.value) else content.value
        value = cells.from_test(value, self.book.locale)[0]
        return "" if value is None else value

    def headers(self):
        return trimmed([self.value(column, 0) for column in self.columns])

    def filtered_out(self, row):
        if not self.filter or row == 0:
            return False
        column, shows = self.filter
        value = self.value(column, row)
        return not shows("" if value is None else value)

    def write(self, items, top, new):
        self.journal.splice(items, top, top + len(new), new)

    def check_unprotected(self, area):
        for protection in self.protections:
            spans = protection.spans
            rows = overlap(area.rows, spans.get("ROWS", area.rows))
            columns = overlap(area.columns, spans.get("COLUMNS", area.columns))
            if rows and columns and not (protection.warning_only or protection.can_edit):
                raise Refusal(PROTECTED)

    def insert(self, dimension, at, count, like=None):
        """New rows or columns, styled as the one at index `like`."""
        if dimension == "ROWS":
            self.book.check_room(self, self.height + count, len(self.columns))
            for column in self.columns:
                style = None if like is None else padded(column.styles, range(like, like + 1))[0]
                self.journal.splice(column.styles, at, at, [style] * count)
                self.journal.splice(column.contents, at, at, [None] * count)
            self.journal.splice(self.hidden_rows, at, at, [None] * count)
            self.journal.set(self, "height", self.height + count)
        else:
            self.book.check_room(self, self.height, len(self.columns) + count)
            model = Column() if like is None else self.columns[like]
            new = [Column([], model.styles[:], model.hidden) for _ in range(count)]
            self.journal.splice(self.columns, at, at, new)
        self._follow(dimension, lambda index: index + count * (index >= at))

    def grow(self, dimension, size):
        if (old := self.size(dimension)) < size:
            self.insert(dimension, old, size - old, like=old - 1)

    def delete(self, dimension, span):
        if len(span) == self.size(dimension):
            raise Refusal(f"You can't delete all the {dimension.lower()} on the sheet.")
        for items in self._lists(dimension):
            self.journal.splice(items, span.start, span.stop, [])
        if dimension == "ROWS":
            self.journal.set(self, "height", self.height - len(span))
        self._follow(
            dimension,
            lambda index: None if index in span else index - len(span) * (index >= span.stop),
        )

    def move(self, dimension, span, to):
        """Move rows or columns so that the first of them ends up at index `to`."""
        window = range(min(span.start, to), max(span.stop, to + len(span)))
        order = [index for index in window if index not in span]
        order[to - window.start : to - window.start] = span
        self._follow(dimension, self._reorder(self._lists(dimension), window, order))

    def sorted_rows(self, rows, keys):
        """The rows in order of `keys`, pairs of a Column and whether it descends."""
        order = list(rows)
        for column, descending in reversed(keys):
            values = [None] * rows.start + padded(self.effective(column, rows), range(len(rows)))
            filled = [row for row in order if values[row] is not None]
            filled.sort(key=lambda row, values=values: _rank(values[row]), reverse=descending)
            order = filled + [row for row in order if values[row] is None]
        return order

    def rearrange(self, rows, order, columns):
        """Put the rows of some columns in a new order, as a sort does."""
        lists = [items for column in columns for items in (column.contents, column.styles)]
        destination = self._reorder(lists, rows, order)
        left_behind = (column for column in self.columns if column not in columns)
        whole_rows = not any(self.effective(column, rows) for column in left_behind)
        if whole_rows and self.book.habits.tags_follow_sorts:
            self.book.tags.follow(self, "ROWS", destination)

    def _lists(self, dimension):
        if dimension == "COLUMNS":
            return [self.columns]
        pairs = ((column.contents, column.styles) for column in self.columns)
        return [self.hidden_rows, *(items for pair in pairs for items in pair)]

    def _reorder(self, lists, window, order):
        """Fill the window of each list from the indexes in `order`; say where an index went."""
        for items in lists:
            if len(items) > window.start:
                old = padded(items, window)
                self.write(items, window.start, [old[index - window.start] for index in order])
        went = dict(zip(order, window, strict=True))
        return lambda index: went.get(index, index)

    def _follow(self, dimension, destination):
        self.book.tags.follow(self, dimension, destination)
        protections = []
        for protection in self.protections:
            if dimension in protection.spans:
                left = {destination(index) for index in protection.spans[dimension]} - {None}
                if not left:
                    continue
                spans = protection.spans | {dimension: range(min(left), max(left) + 1)}
                protection = replace(protection, spans=spans)
            protections.append(protection)
        self.journal.set(self, "protections", protections)


def _rank(value):
    match value:
        case bool():
            return 2, value
        case str():
            return 1, value.casefold()
        case Error():
            return 3, 0
    return 0, value


class Row(Mapping):
    """What a formula's function sees: its row's values by header, and the row's `number`."""

    def __init__(self, grid, index):
        self._grid = grid
        self.number = index + 1

    def __getitem__(self, header):
        for column in self._grid.columns:
            if column.contents[:1] == [header]:
                value = self._grid.value(column, self.number - 1)
                return "" if value is None else value
        raise KeyError(header)

    def __iter__(self):
        return filter(None, self._grid.headers())

    def __len__(self):
        return sum(1 for _ in self)
