"""What is read of Google's replies. It leaves out zeros and empty lists, hence the defaults."""

# A Struct inherits `frozen`, which the type checker does not know.
# mypy: disable-error-code="misc"

from collections.abc import Sequence

import msgspec

Plain = str | bool | float  # a cell in a read of values


class Reply(msgspec.Struct, rename="camel", frozen=True, gc=False):
    pass


class GridRange(Reply):
    start_row_index: int = 0
    end_row_index: int | None = None
    start_column_index: int = 0
    end_column_index: int | None = None


class CellError(Reply):
    type: str = "ERROR"


class CellValue(Reply):
    string_value: str | None = None
    number_value: float | None = None
    bool_value: bool | None = None
    formula_value: str | None = None
    error_value: CellError | None = None


class NumberFormat(Reply):
    type: str = ""
    pattern: str = ""


class CellFormat(Reply):
    number_format: NumberFormat = NumberFormat()


class Cell(Reply):
    user_entered_value: CellValue | None = None
    effective_value: CellValue | None = None
    effective_format: CellFormat = CellFormat()


class RowData(Reply):
    values: Sequence[Cell] = ()


class GridData(Reply):
    start_row: int = 0
    start_column: int = 0
    row_data: Sequence[RowData] = ()


class Size(Reply):
    row_count: int = 0
    column_count: int = 0


class Properties(Reply):
    sheet_id: int = 0
    title: str = ""
    sheet_type: str = "GRID"
    hidden: bool = False
    grid_properties: Size = Size()


class Tag(Reply):
    metadata_id: int = 0
    metadata_value: str = ""


class Protection(Reply):
    range: GridRange = GridRange()
    warning_only: bool = False
    requesting_user_can_edit: bool = False
    unprotected_ranges: Sequence[GridRange] = ()


class TabData(Reply):
    properties: Properties = Properties()
    data: Sequence[GridData] = ()
    developer_metadata: Sequence[Tag] = ()
    protected_ranges: Sequence[Protection] = ()


class Spreadsheet(Reply):
    sheets: Sequence[TabData]


class Filter(Reply):
    grid_range: GridRange = GridRange()


class Values(Reply):
    values: Sequence[list[Plain]] = ()


class Match(Reply):
    data_filters: Sequence[Filter]
    value_range: Values = Values()


class Matches(Reply):
    value_ranges: Sequence[Match] = ()
