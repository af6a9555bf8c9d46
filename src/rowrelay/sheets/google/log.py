"""A tab that gets one line at a time."""

from collections.abc import Iterable, Mapping

from rowrelay.deadline import Deadline
from rowrelay.engine.headers import plain
from rowrelay.engine.ports import Value
from rowrelay.errors import Outage, SetupError
from rowrelay.sheets.google import tags
from rowrelay.sheets.google.cells import cell_data
from rowrelay.sheets.google.reading import read_head
from rowrelay.sheets.google.tab import Tab, list_tabs, titled
from rowrelay.sheets.google.transport import Json, Passing, Throttled
from rowrelay.sheets.google.writing import VALUE_AND_FORMAT


def append_line(beside: Tab, title: str, line: Mapping[str, Value], deadline: Deadline) -> None:
    """People may reorder the log's columns or delete some: values go by header."""
    transport = beside.transport
    tabs = list_tabs(transport, deadline)
    updates: list[Json] = []
    header: list[str] = []
    if found := titled(tabs, title):
        tab = Tab(transport, found[0].properties.sheet_id)
        header = next(filter(None, read_head(tab, deadline)), [])
        if tab.gid == beside.gid or (header and not {*map(plain, header)} & {*map(plain, line)}):
            raise SetupError(f'The tab "{title}" holds other data. Give `log_tab` a new name.')
        if not header and (lacking := len(line) - tab.width) > 0:
            more = {"sheetId": tab.gid, "dimension": "COLUMNS", "length": lacking}
            updates.append({"appendDimension": more})
    else:
        # Choosing its id lets one batch both make the tab and write to it.
        tab = Tab(transport, tags.tag_id("log", title, *(t.properties.sheet_id for t in tabs)))
        size = {"rowCount": 2, "columnCount": len(line), "frozenRowCount": 1}
        properties = {"sheetId": tab.gid, "title": title, "gridProperties": size}
        updates.append({"addSheet": {"properties": properties}})
    values = {plain(name): value for name, value in line.items()}
    rows = [_row(values.get(plain(name)) for name in header or line)]
    if not header:
        rows.insert(0, _row(line))
    updates.append({"appendCells": {"sheetId": tab.gid, "rows": rows, "fields": VALUE_AND_FORMAT}})
    try:
        transport.write(updates, deadline)
    except Throttled:
        raise
    except Passing as trouble:  # another try might add the line twice
        raise Outage(str(trouble)) from trouble


def _row(values: Iterable[Value]) -> Json:
    return {"values": [cell_data(value) for value in values]}
