"""`spreadsheets.batchUpdate`: a method of Updates for each kind of request."""

from functools import lru_cache
from itertools import zip_longest

import msgspec

from tests.standins.sheets import cells, describe, masks
from tests.standins.sheets.book import clipped, span
from tests.standins.sheets.grid import PROTECTED, Area, padded
from tests.standins.sheets.refusal import Refusal, blaming
from tests.standins.sheets.schema import UPDATES, CellData, Update

BLANK = CellData()
WIRE_NAMES = dict(zip(UPDATES, Update.__struct_encode_fields__, strict=True))


def kinds(request):
    return [kind for kind in UPDATES if getattr(request, kind) is not None]


def batch_update(book, call):
    batch = call.message
    if not batch.requests:
        raise Refusal("Must specify at least one request.")
    updates, replies = Updates(book, call), []
    for number, request in enumerate(batch.requests):
        if len(named := kinds(request)) != 1:
            raise Refusal(f"Invalid requests[{number}]: Exactly one kind of request must be set.")
        [kind] = named
        with blaming(f"requests[{number}].{WIRE_NAMES[kind]}"):
            reply = getattr(updates, kind)(getattr(request, kind))
        replies.append({} if reply is None else {WIRE_NAMES[kind]: reply})
    reply = {"spreadsheetId": book.id, "replies": replies}
    if batch.include_spreadsheet_in_response:
        areas = [clipped(book.area_a1(text)) for text in batch.response_ranges]
        mask = masks.within(call.mask, "updatedSpreadsheet")
        with_data = batch.response_include_grid_data
        reply["updatedSpreadsheet"] = describe.spreadsheet(book, call, areas, mask, with_data)
    return reply


class Updates:
    def __init__(self, book, call):
        self.book = book
        self.journal = book.journal
        self.call = call

    def update_cells(self, request):
        if (request.start is None) == (request.range is None):
            raise Refusal("Exactly one of start and range must be set.")
        if start := request.start:
            grid = self.book.grid(start.sheet_id)
            area = _covered(grid, start.row_index, start.column_index, request.rows)
            _check_inside(area)
            self._fill(area, request.rows, request.fields, missing=None)
            return
        area = self.book.area(request.range)
        covered = _covered(area.grid, area.rows.start, area.columns.start, request.rows)
        for noun, given, asked in [
            ("row", covered.rows, area.rows),
            ("column", covered.columns, area.columns),
        ]:
            if given.stop > asked.stop:
                raise Refusal(
                    f"Attempting to write {noun}: {asked.stop},"
                    f" beyond the last requested {noun} of: {asked.stop - 1}"
                )
        _check_inside(covered)
        self._fill(clipped(area), request.rows, request.fields, missing=BLANK)

    def append_cells(self, request):
        grid = self.book.grid(request.sheet_id)
        area = _covered(grid, grid.used_height(), 0, request.rows)
        grid.grow("ROWS", area.rows.stop)
        _check_inside(area)
        self._fill(area, request.rows, request.fields, missing=None)

    def repeat_cell(self, request):
        self._repeat(request.range, request.cell, request.fields, filtered_too=False)

    def set_data_validation(self, request):
        cell = CellData(data_validation=request.rule)
        self._repeat(request.range, cell, "dataValidation", request.filtered_rows_included)

    def _repeat(self, box, cell, fields, filtered_too):
        area = clipped(self.book.area(box))
        if area.grid.filter and not filtered_too:
            column = [None if area.grid.filtered_out(row) else cell for row in area.rows]
        else:
            column = [cell] * len(area.rows)
        self._write(area, [column] * len(area.columns), fields)

    def _fill(self, area, rows, fields, missing):
        given = zip_longest(*(row.values for row in rows), fillvalue=missing)
        columns = [[*column] + [missing] * (len(area.rows) - len(column)) for column in given]
        columns += [[missing] * len(area.rows)] * (len(area.columns) - len(columns))
        self._write(area, columns, fields)

    def _write(self, area, columns, fields):
        """Write the masked fields of each CellData. None leaves a cell alone."""
        mask, grid = _mask(fields, describe.CELL_FIELDS), area.grid
        grid.check_unprotected(area)
        sets_values = masks.wants(mask, "userEnteredValue")
        for index, given in zip(area.columns, columns, strict=True):
            column = grid.columns[index]
            if sets_values:
                pairs = zip(given, padded(column.contents, area.rows), strict=True)
                new = [cells.from_extended(c.user_entered_value) if c else old for c, old in pairs]
                grid.write(column.contents, area.rows.start, new)
            if mask is None or mask.keys() != {"userEnteredValue"}:
                pairs = zip(given, padded(column.styles, area.rows), strict=True)
                new = [
                    _restyled(old, fields, c.user_entered_format, c.data_validation, c.note)
                    if c
                    else old
                    for c, old in pairs
                ]
                grid.write(column.styles, area.rows.start, new)
        if sets_values:
            self.call.written.append(area)

    def insert_dimension(self, request):
        band, before = request.range, request.inherit_from_before
        grid = self.book.grid(band.sheet_id)
        at, size = band.start_index, grid.size(band.dimension)
        if at is None or band.end_index is None:
            raise Refusal("range.startIndex and range.endIndex must be set.")
        if before and at == 0:
            raise Refusal("range.startIndex must not be 0 if inheritFromBefore is true.")
        if at > size:
            raise Refusal(f"range.startIndex is larger than current grid size ({size})")
        if at == size and not before:
            raise Refusal(
                f"range.startIndex must be less than the grid size ({size})"
                " if inheritFromBefore is false."
            )
        _check_resizable(grid)
        grid.insert(band.dimension, at, len(span(at, band.end_index, size)), like=at - before)

    def append_dimension(self, request):
        grid = self.book.grid(request.sheet_id)
        if not request.length:
            raise Refusal("length must be greater than 0.")
        _check_resizable(grid)
        grid.grow(request.dimension, grid.size(request.dimension) + request.length)

    def delete_dimension(self, request):
        grid, indexes = self._band(request.range)
        grid.delete(request.range.dimension, indexes)

    def update_dimension_properties(self, request):
        grid, indexes = self._band(request.range)
        mask = _mask(request.fields, masks.parse(describe.LINE))
        hidden = request.properties.hidden_by_user
        if not masks.wants(mask, "hiddenByUser"):
            return
        if request.range.dimension == "ROWS":
            grid.write(grid.hidden_rows, indexes.start, [hidden] * len(indexes))
        else:
            for index in indexes:
                self.journal.set(grid.columns[index], "hidden", hidden)

    def _band(self, band):
        grid = self.book.grid(band.sheet_id)
        indexes = span(band.start_index, band.end_index, grid.size(band.dimension))
        area = clipped(grid.band(band.dimension, indexes))
        grid.check_unprotected(area)
        return grid, getattr(area, band.dimension.lower())

    def sort_range(self, request):
        area = clipped(self.book.area(request.range))
        grid = area.grid
        grid.check_unprotected(area)
        if any(spec.dimension_index not in area.columns for spec in request.sort_specs):
            raise Refusal("A sort column lies outside the range.")
        keys = [
            (grid.columns[spec.dimension_index], spec.sort_order == "DESCENDING")
            for spec in request.sort_specs
        ]
        columns = [grid.columns[index] for index in area.columns]
        grid.rearrange(area.rows, grid.sorted_rows(area.rows, keys), columns)

    def create_developer_metadata(self, request):
        return {"developerMetadata": self.book.tags.create(request.developer_metadata).describe()}

    def delete_developer_metadata(self, request):
        tags = self.book.tags.find(request.data_filter)
        for tag in tags:
            self.book.tags.remove(tag)
        return masks.sparse(deletedDeveloperMetadata=[tag.describe() for tag in tags])

    def add_conditional_format_rule(self, request):
        grids = {clipped(self.book.area(box)).grid for box in request.rule.ranges}
        if len(grids) != 1:
            raise Refusal("All ranges must be on the same grid.")
        rules = grids.pop().conditional_rules
        index = min(request.index, len(rules))
        self.journal.splice(rules, index, index, [request.rule])

    def add_sheet(self, request):
        new, size = request.properties, request.properties.grid_properties
        height, width = size.row_count or 1000, size.column_count or 26
        grid = self.book.add_grid(new.title, height, width, new.sheet_id, new.index)
        grid.hidden, grid.frozen_rows = new.hidden, size.frozen_row_count
        return {"properties": describe.properties(grid)}

    def delete_sheet(self, request):
        grid = self.book.grid(request.sheet_id, "sheet")
        if len(self.book.grids) == 1:
            raise Refusal("You can't remove all the sheets in a document.")
        self.book.remove_grid(grid)

    def update_sheet_properties(self, request):
        new, size = request.properties, request.properties.grid_properties
        grid = self.book.grid(new.sheet_id or 0)
        mask = _mask(request.fields, describe.TAB_FIELDS)
        if masks.wants(mask, "title"):
            self.book.check_title_free(new.title, but=grid)
            self.journal.set(grid, "title", new.title)
        if masks.wants(mask, "hidden"):
            self.journal.set(grid, "hidden", new.hidden)
            if all(other.hidden for other in self.book.grids):
                raise Refusal("You can't hide all the sheets in a document.")
        if masks.wants(mask, "gridProperties", "frozenRowCount"):
            self.journal.set(grid, "frozen_rows", size.frozen_row_count)
        for dimension, name, count in [
            ("ROWS", "rowCount", size.row_count or 0),
            ("COLUMNS", "columnCount", size.column_count or 0),
        ]:
            if masks.wants(mask, "gridProperties", name):
                _check_resizable(grid)
                grid.grow(dimension, count)
                grid.delete(dimension, range(count, grid.size(dimension)))


def _mask(fields, known):
    if not fields:
        raise Refusal("At least one field must be listed in 'fields'. (Use '*' for all fields.)")
    mask = masks.parse(fields)
    masks.check(mask, known)
    return mask


@lru_cache(maxsize=1024)  # also makes equal styles one object
def _restyled(old, fields, *parts):
    new = msgspec.to_builtins(CellData(None, *parts))
    style = masks.merge(masks.parse(fields), msgspec.to_builtins(old), new)
    try:
        return msgspec.convert(style, CellData) if style else None
    except msgspec.ValidationError as error:
        raise Refusal(str(error)) from None


def _covered(grid, top, left, rows):
    width = max((len(row.values) for row in rows), default=0)
    return Area(grid, range(top, top + len(rows)), range(left, left + width))


def _check_inside(area):
    for noun, indexes, size in [
        ("row", area.rows, area.grid.height),
        ("column", area.columns, len(area.grid.columns)),
    ]:
        if indexes.stop > size:
            index = max(indexes.start, size)
            raise Refusal(
                f"GridCoordinate.{noun}Index[{index}] is after last {noun} in grid[{size - 1}]"
            )


def _check_resizable(grid):
    if any(not (p.spans or p.warning_only or p.can_edit) for p in grid.protections):
        raise Refusal(PROTECTED)
