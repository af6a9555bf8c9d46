"""Adds a job's columns. They are inserted, so no cell that exists is ever written over."""

from collections.abc import Sequence

from rowrelay.deadline import Deadline
from rowrelay.engine.headers import plain
from rowrelay.engine.layout import STAMP, STAMP_PREFIX, STATUS
from rowrelay.engine.ports import Moved, View
from rowrelay.errors import SetupError
from rowrelay.sheets.colours import STATUS_COLOURS
from rowrelay.sheets.google import protection
from rowrelay.sheets.google.cells import cell_data
from rowrelay.sheets.google.reading import read_head, read_values
from rowrelay.sheets.google.tab import Tab
from rowrelay.sheets.google.transport import Json, Refused
from rowrelay.sheets.google.writing import update_cells

_WIDTH = 140  # pixels; enough for a date and time


def additions(tab: Tab, view: View, headers: Sequence[str], deadline: Deadline) -> list[Json]:
    """The requests that add them. Raises Moved if the header row is not as the view has it."""
    head = read_head(tab, deadline)
    header = dict(enumerate(head[view.header_row] if view.header_row < len(head) else ()))
    is_as_seen = view.headers.items() <= header.items()
    if not is_as_seen or set(map(plain, headers)) & set(map(plain, header.values())):
        raise Moved
    start = _used_width(tab, max(map(len, head)), deadline)
    new, below = range(start, start + len(headers)), range(view.header_row + 1, tab.height)
    updates = [
        # The header takes on the look of its neighbour. The cells below must not.
        {"insertDimension": {"range": tab.band("COLUMNS", new), "inheritFromBefore": True}},
        update_cells(tab.gid, view.header_row, start, [{"values": list(map(cell_data, headers))}]),
        *(_shape(tab, column, text) for column, text in zip(new, headers, strict=True)),
    ]
    if below:
        inherited = "userEnteredFormat,dataValidation"
        updates.append({"updateCells": {"range": tab.area(below, new), "fields": inherited}})
    if (status := _status_to_colour(view, new)) is not None:
        updates += [_colour(tab, status, text, rgb) for text, rgb in STATUS_COLOURS.items()]
    return updates


def explain(refusal: Refused, tab: Tab, count: int, deadline: Deadline) -> SetupError:
    if any(protection.locks(tab.look(deadline))):
        cause = protection.NO_NEW_COLUMNS
    elif refusal.request == 0:
        cause = (
            f"The spreadsheet has no room for {count} more columns of {tab.height:,} cells. "
            "Empty cells count too: delete unused rows, columns or tabs, or split the file."
        )
    else:
        return refusal
    return SetupError(f"{cause} ({refusal})")


def _used_width(tab: Tab, known: int, deadline: Deadline) -> int:
    """Notes and formulas may stand anywhere to the right of the table."""
    if known >= tab.width:
        return known
    rest = read_values(tab, [tab.area(columns=range(known, tab.width))], deadline, "FORMULA")
    return max((at + 1 for at, cells in rest.items() if at is not None and cells), default=known)


def _status_to_colour(view: View, new: range) -> int | None:
    """The status column, when it is new or the job is new to it."""
    if len(view.own) < -STATUS or None not in (view.own[STATUS], view.own[STAMP]):
        return None
    added = iter(new)
    return [next(added, None) if column is None else column for column in view.own][STATUS]


def _shape(tab: Tab, column: int, header: str) -> Json:
    return {
        "updateDimensionProperties": {
            "range": tab.band("COLUMNS", range(column, column + 1)),
            "properties": {"hiddenByUser": header.startswith(STAMP_PREFIX), "pixelSize": _WIDTH},
            "fields": "hiddenByUser,pixelSize",
        }
    }


def _colour(tab: Tab, column: int, status: str, rgb: str) -> Json:
    shares = (byte / 255 for byte in bytes.fromhex(rgb))
    colour = dict(zip(("red", "green", "blue"), shares, strict=True))
    rule = {
        "ranges": [tab.area(columns=range(column, column + 1))],
        "booleanRule": {
            "condition": {"type": "TEXT_EQ", "values": [{"userEnteredValue": status}]},
            "format": {"backgroundColorStyle": {"rgbColor": colour}},
        },
    }
    return {"addConditionalFormatRule": {"rule": rule}}
