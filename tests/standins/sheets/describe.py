"""The methods that answer with a Spreadsheet or with developer metadata."""

from itertools import zip_longest

import msgspec

from tests.standins.sheets import cells, masks
from tests.standins.sheets.book import clipped
from tests.standins.sheets.grid import padded, trimmed
from tests.standins.sheets.masks import sparse, wants, within
from tests.standins.sheets.refusal import blaming
from tests.standins.sheets.values import matches

# The fields that a mask may name, as a mask. Not all of them are ever sent.
TAG = "metadataId,metadataKey,metadataValue,location,visibility"
VALUE = "stringValue,numberValue,boolValue,formulaValue,errorValue(type,message)"
FORMAT = """numberFormat(type,pattern),backgroundColor,backgroundColorStyle,textFormat,borders,
    horizontalAlignment,verticalAlignment,wrapStrategy,padding,textDirection,textRotation"""
CELL = f"""userEnteredValue({VALUE}),effectiveValue({VALUE}),formattedValue,note,hyperlink,
    userEnteredFormat({FORMAT}),effectiveFormat({FORMAT}),dataValidation,textFormatRuns"""
LINE = f"hiddenByUser,hiddenByFilter,pixelSize,developerMetadata({TAG})"
TAB = """sheetId,title,index,sheetType,hidden,tabColor,tabColorStyle,rightToLeft,
    gridProperties(rowCount,columnCount,frozenRowCount,frozenColumnCount,hideGridlines)"""
SPREADSHEET = f"""spreadsheetId,spreadsheetUrl,namedRanges,developerMetadata({TAG}),
    properties(title,locale,autoRecalc,timeZone,defaultFormat,spreadsheetTheme),
    sheets(properties({TAB}),developerMetadata({TAG}),conditionalFormats,basicFilter,filterViews,
        merges,tables,charts,bandedRanges,
        protectedRanges(protectedRangeId,range,namedRangeId,tableId,description,warningOnly,
            requestingUserCanEdit,unprotectedRanges,editors),
        data(startRow,startColumn,rowData.values({CELL}),
            rowMetadata({LINE}),columnMetadata({LINE})))"""


def get(book, call):
    areas = [clipped(book.area_a1(text)) for text in call.ranges]
    with_data = call.query.get("includeGridData", "").lower() == "true"
    return spreadsheet(book, call, areas, call.mask, with_data)


def get_by_data_filter(book, call):
    areas = [area for area, _ in matches(book, call.message.data_filters, noun="sheet")]
    return spreadsheet(book, call, areas, call.mask, call.message.include_grid_data)


def search_tags(book, call):
    found = {}
    for number, data_filter in enumerate(call.message.data_filters):
        with blaming(f"dataFilter[{number}]"):
            for tag in book.tags.find(data_filter):
                found.setdefault(tag, []).append(msgspec.to_builtins(data_filter))
    return sparse(
        matchedDeveloperMetadata=[
            {"developerMetadata": tag.describe(), "dataFilters": found[tag]}
            for tag in sorted(found, key=lambda tag: tag.id)
        ]
    )


def spreadsheet(book, call, areas, mask, with_data):
    """The tabs that `areas` lie in, or with none, every tab. A mask overrules `with_data`."""
    if mask is not None:
        with_data = wants(mask, "sheets", "data")
    areas = areas or [grid.whole for grid in book.grids]
    sheets = []
    for grid in book.grids:
        if own := [area for area in areas if area.grid is grid]:
            data_mask = within(mask, "sheets", "data")
            data = [_data(call, area, data_mask) for area in own] if with_data else None
            sheets.append(_sheet(grid) | sparse(data=data))
    settings = {"locale": book.locale, "autoRecalc": "ON_CHANGE", "timeZone": "Etc/GMT"}
    return sparse(
        spreadsheetId=book.id,
        properties={"title": book.title} | settings,
        sheets=sheets,
        spreadsheetUrl=f"https://docs.google.com/spreadsheets/d/{book.id}/edit",
        developerMetadata=[tag.describe() for tag in book.tags.on(None)],
    )


def properties(grid):
    size = sparse(
        rowCount=grid.height, columnCount=len(grid.columns), frozenRowCount=grid.frozen_rows
    )
    names = {"sheetId": grid.gid, "title": grid.title, "index": grid.book.grids.index(grid)}
    return names | sparse(sheetType="GRID", gridProperties=size, hidden=grid.hidden)


def _sheet(grid):
    whole = {"ROWS": grid.whole.rows, "COLUMNS": grid.whole.columns}
    return sparse(
        properties=properties(grid),
        conditionalFormats=msgspec.to_builtins(grid.conditional_rules),
        protectedRanges=[
            {"protectedRangeId": number, "range": _range(grid, protection.spans)}
            | sparse(
                warningOnly=protection.warning_only,
                requestingUserCanEdit=protection.can_edit or protection.warning_only,
            )
            for number, protection in enumerate(grid.protections, 1)
        ],
        basicFilter=grid.filter and {"range": _range(grid, whole)},
        developerMetadata=[tag.describe() for tag in grid.book.tags.on(grid)],
    )


def _range(grid, spans):
    box = sparse(sheetId=grid.gid)
    for dimension, span in spans.items():
        name = dimension.removesuffix("S").title()
        box |= {f"start{name}Index": span.start, f"end{name}Index": span.stop}
    return box


def _data(call, area, mask):
    grid = area.grid
    columns = grid.columns[area.columns.start : area.columns.stop]
    data = {"startRow": area.rows.start, "startColumn": area.columns.start}
    if wants(mask, "rowData"):
        call.note_read(area)
        lines = trimmed([_cells(grid, column, area.rows) for column in columns], [])
        rows = (trimmed(list(row), {}) for row in zip_longest(*lines, fillvalue={}))
        data["rowData"] = [sparse(values=row) for row in rows]
    if wants(mask, "rowMetadata"):
        hidden, tags = padded(grid.hidden_rows, area.rows), _tags_by_index(grid, "ROWS")
        data["rowMetadata"] = [
            sparse(pixelSize=21, hiddenByUser=by_user, developerMetadata=tags.get(row))
            | sparse(hiddenByFilter=grid.filtered_out(row))
            for row, by_user in zip(area.rows, hidden, strict=True)
        ]
    tags = _tags_by_index(grid, "COLUMNS")
    data["columnMetadata"] = [
        sparse(pixelSize=100, hiddenByUser=column.hidden, developerMetadata=tags.get(index))
        for index, column in zip(area.columns, columns, strict=True)
    ]
    return sparse(**data)


def _tags_by_index(grid, dimension):
    tags = {}
    for tag in grid.book.tags.on(grid, dimension):
        tags.setdefault(tag.index, []).append(tag.describe())
    return tags


def _cells(grid, column, rows):
    part = slice(rows.start, rows.stop)
    triples = zip_longest(column.contents[part], grid.effective(column, rows), column.styles[part])
    return trimmed([_cell(*triple, grid.book.locale) for triple in triples], {})


def _cell(content, value, style, locale):
    cell = msgspec.to_builtins(style) if style else {}
    if "userEnteredFormat" in cell or value is not None:
        cell["effectiveFormat"] = {"verticalAlignment": "BOTTOM"} | cell.get(
            "userEnteredFormat", {}
        )
    if content is not None:
        cell["userEnteredValue"] = cells.extended(cells.formula_behind(content))
    if value not in (None, ""):
        cell["effectiveValue"] = cells.extended(value)
        cell["formattedValue"] = cells.shown(value, style, locale)
    return cell


CELL_FIELDS = masks.parse(CELL)
TAB_FIELDS = masks.parse(TAB)
