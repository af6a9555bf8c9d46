"""The request bodies that are served. Any other field, or a value of the wrong type, is a 400."""

import json
import re
from typing import Annotated, Literal

import msgspec

from tests.standins.sheets.refusal import Refusal

Index = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
Dimension = Literal["ROWS", "COLUMNS"]
Render = Literal["FORMATTED_VALUE", "UNFORMATTED_VALUE", "FORMULA"]
DateRender = Literal["SERIAL_NUMBER", "FORMATTED_STRING"]
InputOption = Literal["RAW", "USER_ENTERED"]
LocationType = Literal["ROW", "COLUMN", "SHEET", "SPREADSHEET"]
Visibility = Literal["DOCUMENT", "PROJECT"]


class Message(
    msgspec.Struct,
    rename="camel",
    forbid_unknown_fields=True,
    omit_defaults=True,  # as Google leaves out zeros and empty lists
    frozen=True,
    gc=False,
):
    pass


class GridRange(Message):
    sheet_id: Index = 0
    start_row_index: Index | None = None
    end_row_index: Index | None = None
    start_column_index: Index | None = None
    end_column_index: Index | None = None


class GridCoordinate(Message):
    sheet_id: Index = 0
    row_index: Index = 0
    column_index: Index = 0


class DimensionRange(Message):
    dimension: Dimension
    sheet_id: Index = 0
    start_index: Index | None = None
    end_index: Index | None = None


class Location(Message):
    location_type: LocationType | None = None
    spreadsheet: bool | None = None
    sheet_id: Index | None = None
    dimension_range: DimensionRange | None = None


class Metadata(Message):
    metadata_id: Index = 0
    metadata_key: str = ""
    metadata_value: str = ""
    location: Location = Location()
    visibility: Visibility | None = None


class Lookup(Message):
    location_type: LocationType | None = None
    metadata_location: Location | None = None
    location_matching_strategy: Literal["EXACT_LOCATION", "INTERSECTING_LOCATION"] | None = None
    metadata_id: Index | None = None
    metadata_key: str | None = None
    metadata_value: str | None = None
    visibility: Visibility | None = None


class DataFilter(Message):
    developer_metadata_lookup: Lookup | None = None
    a1_range: str | None = None
    grid_range: GridRange | None = None

    def __post_init__(self):
        if msgspec.structs.astuple(self).count(None) != 2:
            raise ValueError("A data filter takes exactly one criterion")


class Color(Message):
    red: float = 0
    green: float = 0
    blue: float = 0
    alpha: float | None = None


class ColorStyle(Message):
    rgb_color: Color | None = None
    theme_color: str | None = None


class TextFormat(Message):
    foreground_color: Color | None = None
    foreground_color_style: ColorStyle | None = None
    font_family: str | None = None
    font_size: int | None = None
    bold: bool | None = None
    italic: bool | None = None
    strikethrough: bool | None = None
    underline: bool | None = None


class NumberFormat(Message):
    type: Literal[
        "TEXT", "NUMBER", "PERCENT", "CURRENCY", "DATE", "TIME", "DATE_TIME", "SCIENTIFIC"
    ]
    pattern: str = ""


class CellFormat(Message):
    number_format: NumberFormat | None = None
    background_color: Color | None = None
    background_color_style: ColorStyle | None = None
    text_format: TextFormat | None = None
    horizontal_alignment: Literal["LEFT", "CENTER", "RIGHT"] | None = None
    vertical_alignment: Literal["TOP", "MIDDLE", "BOTTOM"] | None = None
    wrap_strategy: Literal["OVERFLOW_CELL", "LEGACY_WRAP", "CLIP", "WRAP"] | None = None


class ConditionValue(Message):
    user_entered_value: str


class Condition(Message):
    type: Annotated[
        str,
        msgspec.Meta(
            pattern="^(BOOLEAN|(NOT_)?BLANK|CUSTOM_FORMULA|ONE_OF_(LIST|RANGE)|(NUMBER|DATE)_.+"
            "|TEXT_((NOT_)?CONTAINS|(STARTS|ENDS)_WITH|EQ|IS_EMAIL|IS_URL))$"
        ),
    ]
    values: tuple[ConditionValue, ...] = ()


class Validation(Message):
    condition: Condition
    input_message: str = ""
    strict: bool = False
    show_custom_ui: bool = False


class ExtendedValue(Message):
    string_value: str | None = None
    number_value: float | None = None
    bool_value: bool | None = None
    formula_value: str | None = None


class CellData(Message):
    user_entered_value: ExtendedValue | None = None
    user_entered_format: CellFormat | None = None
    data_validation: Validation | None = None
    note: str | None = None


class RowData(Message):
    values: tuple[CellData, ...] = ()


class GridProperties(Message):
    row_count: Index | None = None
    column_count: Index | None = None
    frozen_row_count: Index = 0


class SheetProperties(Message):
    sheet_id: Index | None = None
    title: str = ""
    index: Index | None = None
    sheet_type: Literal["GRID"] = "GRID"
    hidden: bool = False
    grid_properties: GridProperties = GridProperties()


class BooleanRule(Message):
    condition: Condition
    format: CellFormat


class ConditionalRule(Message):
    ranges: tuple[GridRange, ...]
    boolean_rule: BooleanRule


class DimensionProperties(Message):
    hidden_by_user: bool = False
    pixel_size: Index | None = None


class SortSpec(Message):
    dimension_index: Index = 0
    sort_order: Literal["ASCENDING", "DESCENDING"] = "ASCENDING"


def message(name, /, **fields):
    """A message in a line: each field is a type, or a type and its default."""
    specs = [(key, *(spec if type(spec) is tuple else [spec])) for key, spec in fields.items()]
    return msgspec.defstruct(name, specs, bases=(Message,), kw_only=True)


Rows = tuple[RowData, ...], ()
UPDATES = {
    "add_conditional_format_rule": {"rule": ConditionalRule, "index": (Index, 0)},
    "add_sheet": {"properties": (SheetProperties, SheetProperties())},
    "append_cells": {"sheet_id": (Index, 0), "rows": Rows, "fields": (str, "")},
    "append_dimension": {"sheet_id": (Index, 0), "dimension": Dimension, "length": (Index, 0)},
    "create_developer_metadata": {"developer_metadata": Metadata},
    "delete_developer_metadata": {"data_filter": DataFilter},
    "delete_dimension": {"range": DimensionRange},
    "delete_sheet": {"sheet_id": (Index, 0)},
    "insert_dimension": {"range": DimensionRange, "inherit_from_before": (bool, False)},
    "repeat_cell": {"range": GridRange, "cell": (CellData, CellData()), "fields": (str, "")},
    "set_data_validation": {
        "range": GridRange,
        "rule": (Validation | None, None),
        "filtered_rows_included": (bool, False),
    },
    "sort_range": {"range": GridRange, "sort_specs": tuple[SortSpec, ...]},
    "update_cells": {
        "start": (GridCoordinate | None, None),
        "range": (GridRange | None, None),
        "rows": Rows,
        "fields": (str, ""),
    },
    "update_dimension_properties": {
        "range": DimensionRange,
        "properties": DimensionProperties,
        "fields": (str, ""),
    },
    "update_sheet_properties": {"properties": SheetProperties, "fields": (str, "")},
}
Update = message(
    "Update", **{kind: (message(kind, **fields) | None, None) for kind, fields in UPDATES.items()}
)


class BatchUpdate(Message):
    requests: tuple[Update, ...] = ()
    include_spreadsheet_in_response: bool = False
    response_ranges: tuple[str, ...] = ()
    response_include_grid_data: bool = False


class Filters(Message):
    data_filters: tuple[DataFilter, ...] = ()


class GetByFilter(Filters):
    include_grid_data: bool = False


class Rendering(Message):
    major_dimension: Dimension = "ROWS"
    value_render_option: Render = "FORMATTED_VALUE"
    date_time_render_option: DateRender = "SERIAL_NUMBER"


class ValuesByFilter(Rendering):
    data_filters: tuple[DataFilter, ...] = ()


class ValueRange(Message):
    range: str | None = None
    major_dimension: Dimension | None = None
    values: list[list[str | float | bool | None]] = []


class ValuesUpdate(Message):
    value_input_option: InputOption
    data: tuple[ValueRange, ...] = ()
    include_values_in_response: bool | None = None
    response_value_render_option: Render | None = None
    response_date_time_render_option: DateRender | None = None


class Ranges(Message):
    ranges: tuple[str, ...] = ()


def decode(body, shape):
    try:
        return msgspec.json.decode(body or b"{}", type=shape)
    except msgspec.DecodeError as error:
        problem, _, place = str(error).partition(" - at `$.")
        place = re.sub("[A-Z]", lambda upper: f"_{upper[0].lower()}", place.rstrip("`"))
    if unknown := re.match("Object contains unknown field `(.*)`", problem):
        where = f" at '{place}'" if place else ""
        problem = f'Unknown name "{unknown[1]}"{where}: Cannot find field.'
    elif shape is ValueRange and place == "values":
        place, found = "data.values", json.dumps(json.loads(body)["values"])
        expected = "type.googleapis.com/google.protobuf.ListValue"
        raise Refusal.of_field(place, f"Invalid value at '{place}' ({expected}), {found}")
    elif place:
        raise Refusal.of_field(place, f"Invalid value at '{place}' ({problem})")
    raise Refusal.of_field(place, f"Invalid JSON payload received. {problem}")


def from_query(query, shape):
    try:
        return msgspec.convert(query, shape)
    except msgspec.ValidationError as error:
        raise Refusal(f"Invalid query parameter: {error}") from None
