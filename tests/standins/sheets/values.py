"""The `spreadsheets.values` methods. Each takes the book and the Call, and gives the reply."""

from itertools import zip_longest

import msgspec

from tests.standins.sheets import cells
from tests.standins.sheets.book import a1, clipped, letter
from tests.standins.sheets.cells import Error, Formula
from tests.standins.sheets.formats import DATE_TYPES
from tests.standins.sheets.grid import Area, padded, trimmed
from tests.standins.sheets.masks import sparse
from tests.standins.sheets.refusal import Refusal, blaming
from tests.standins.sheets.schema import Rendering, from_query


def get(book, call):
    area = clipped(book.area_a1(call.range))
    return _read(call, area, from_query(call.query, Rendering))


def batch_get(book, call):
    rendering = from_query(call.query, Rendering)
    ranges = [_read(call, clipped(book.area_a1(text)), rendering) for text in call.ranges]
    return sparse(spreadsheetId=book.id, valueRanges=ranges)


def batch_get_by_data_filter(book, call):
    if not call.message.data_filters:
        raise Refusal("Must specify at least one dataFilter.")
    ranges = [
        {"valueRange": _read(call, area, call.message), "dataFilters": msgspec.to_builtins(filters)}
        for area, filters in matches(book, call.message.data_filters)
    ]
    return sparse(spreadsheetId=book.id, valueRanges=ranges)


def matches(book, data_filters, noun="grid"):
    """Each area with the filters that name it: by tab, column and row, not as they were asked."""
    found = {}
    for number, data_filter in enumerate(data_filters):
        with blaming(f"dataFilter[{number}]"):
            for area in _areas(book, data_filter, noun):
                found.setdefault(clipped(area), []).append(data_filter)

    def place(match):
        return book.grids.index(match[0].grid), match[0].columns.start, match[0].rows.start

    return sorted(found.items(), key=place)


def _areas(book, data_filter, noun):
    if data_filter.grid_range:
        return [book.area(data_filter.grid_range, noun)]
    if data_filter.a1_range is not None:
        return [book.area_a1(data_filter.a1_range)]
    return [
        tag.grid.band(tag.dimension, range(tag.index, tag.index + 1))
        if tag.dimension
        else tag.grid.whole
        for tag in book.tags.find(data_filter)
        if tag.grid
    ]


def _read(call, area, rendering):
    call.note_read(area)
    values = read(area, rendering)
    return sparse(range=a1(area), majorDimension=rendering.major_dimension, values=values)


def read(area, rendering):
    """The area's values, without the empty cells and lines at the ends."""
    columns = area.grid.columns[area.columns.start : area.columns.stop]
    lines = trimmed([_render(area.grid, column, area.rows, rendering) for column in columns], [])
    if rendering.major_dimension == "ROWS":
        lines = [trimmed(list(row)) for row in zip_longest(*lines)]
    return [
        ["" if value is None else value for value in line] if None in line else line
        for line in lines
    ]


def _render(grid, column, rows, rendering):
    values = grid.effective(column, rows)
    option = rendering.value_render_option
    if option == "FORMULA":
        contents = map(cells.formula_behind, column.contents[rows.start : rows.stop])
        for index, content in enumerate(contents):
            if isinstance(content, Formula):
                values[index] = content.text
    if set(map(type, values)) <= {str, type(None)}:
        return values
    show_dates = rendering.date_time_render_option == "FORMATTED_STRING"

    def render(value, style):
        if value is None:
            return None
        if option != "FORMATTED_VALUE":
            if isinstance(value, Error):
                return value.text if value.type == "LOADING" else f"{value.text} ({value.message})"
            number_format = show_dates and cells.number_format(style)
            if not (number_format and number_format.type in DATE_TYPES):
                return value
        return cells.shown(value, style, grid.book.locale)

    return list(map(render, values, padded(column.styles, rows)))


def update(book, call):
    option = call.query.get("valueInputOption")
    if option not in ("RAW", "USER_ENTERED"):
        raise Refusal("'valueInputOption' is required but not specified")
    return _write(book, call, call.range, call.message, option)[0]


def batch_update(book, call):
    responses, areas = [], []
    for number, block in enumerate(call.message.data):
        with blaming(f"data[{number}]"):
            option = call.message.value_input_option
            response, area = _write(book, call, block.range or "", block, option)
        responses.append(response)
        areas.append(area)
    return sparse(
        spreadsheetId=book.id,
        totalUpdatedRows=len({(area.grid, row) for area in areas for row in area.rows}),
        totalUpdatedColumns=len({(area.grid, index) for area in areas for index in area.columns}),
        totalUpdatedCells=sum(response.get("updatedCells", 0) for response in responses),
        totalUpdatedSheets=len({area.grid for area in areas}),
        responses=responses,
    )


def _write(book, call, text, block, option):
    target = book.area_a1(text)
    grid, top, left = clipped(target).grid, target.rows.start, target.columns.start
    lines = block.values
    columns = lines if block.major_dimension == "COLUMNS" else list(zip_longest(*lines))
    height = max(map(len, columns), default=0)
    area = Area(grid, range(top, top + height), range(left, left + len(columns)))
    if ":" in text.rpartition("!")[2]:  # a lone cell is an anchor for a block of any size
        overflow = f"Requested writing within range [{a1(target)}], but tried writing to"
        if area.rows.stop > target.rows.stop:
            raise Refusal(f"{overflow} row [{area.rows.stop}]")
        if area.columns.stop > target.columns.stop:
            raise Refusal(f"{overflow} column [{letter(area.columns[-1])}]")
    grid.check_unprotected(area)
    grid.grow("ROWS", area.rows.stop)
    grid.grow("COLUMNS", area.columns.stop)
    written = []
    for index, values in enumerate(columns, left):
        column = grid.columns[index]
        contents = padded(column.contents, area.rows)
        for offset, value in enumerate(values):
            if value is not None:  # null leaves a cell alone
                typed = option == "USER_ENTERED"
                contents[offset], style = (
                    cells.from_typing(value) if typed else (cells.stored(value), None)
                )
                if style:
                    grid.write(column.styles, top + offset, [style])
                written.append((offset, index))
        grid.write(column.contents, top, contents)
    call.written.append(area)
    response = sparse(
        spreadsheetId=book.id,
        updatedRange=a1(area if written else target),
        updatedRows=len({row for row, _ in written}),
        updatedColumns=len({index for _, index in written}),
        updatedCells=len(written),
    )
    return response, area


def clear(book, call):
    return {"spreadsheetId": book.id, "clearedRange": _clear(book, call, call.range)}


def batch_clear(book, call):
    cleared = [_clear(book, call, text) for text in call.message.ranges]
    return sparse(spreadsheetId=book.id, clearedRanges=cleared)


def _clear(book, call, text):
    area = clipped(book.area_a1(text))
    area.grid.check_unprotected(area)
    for index in area.columns:
        area.grid.write(area.grid.columns[index].contents, area.rows.start, [None] * len(area.rows))
    call.written.append(area)
    return a1(area)
