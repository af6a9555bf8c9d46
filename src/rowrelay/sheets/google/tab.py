"""Which tab a job means, and what was last seen of it."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from rowrelay.deadline import Deadline
from rowrelay.engine.job import GoogleTab
from rowrelay.errors import SetupError
from rowrelay.sheets.google.replies import Size, Spreadsheet, TabData
from rowrelay.sheets.google.transport import Json, Refused, Transport, retrying

T = TypeVar("T")

PROPERTIES = "properties(sheetId,title,sheetType,hidden,gridProperties(rowCount,columnCount))"
_TABS = (
    f"sheets({PROPERTIES},developerMetadata(metadataId,metadataValue),"
    "protectedRanges(range,warningOnly,requestingUserCanEdit,unprotectedRanges))"
)
MOST_REFUSALS = 3  # a grid can shrink and grow back before it is looked at


class Tab:
    def __init__(self, transport: Transport, gid: int) -> None:
        self.transport = transport
        self.gid = gid
        self.size = Size()

    @property
    def height(self) -> int:
        return self.size.row_count

    @property
    def width(self) -> int:
        return self.size.column_count

    def look(self, deadline: Deadline) -> TabData:
        """Its properties, tags and protected ranges as they are now."""
        for tab in list_tabs(self.transport, deadline):
            if tab.properties.sheet_id == self.gid:
                self.size = tab.properties.grid_properties
                return tab
        raise SetupError(
            f"The job's tab was deleted from {self.transport.link}. "
            "Restore it from File > Version history, or name another with the job's `tab`."
        )

    def persist(self, attempt: Callable[[], T], deadline: Deadline) -> T:
        """Repeat `attempt` through passing troubles, and when the grid is not as it assumed."""
        unexplained = 0
        while True:
            try:
                return retrying(attempt, deadline)
            except Refused:
                assumed = self.size
                self.look(deadline)
                unexplained += self.size == assumed
                if unexplained == MOST_REFUSALS:
                    raise

    def area(self, rows: range | None = None, columns: range | None = None) -> Json:
        """A GridRange. Without rows or columns it takes in all of them."""
        area = {"sheetId": self.gid}
        for name, span in (("Row", rows), ("Column", columns)):
            if span is not None:
                area |= {f"start{name}Index": span.start, f"end{name}Index": span.stop}
        return area

    def band(self, dimension: str, span: range) -> Json:
        """A DimensionRange."""
        ends = {"startIndex": span.start, "endIndex": span.stop}
        return {"sheetId": self.gid, "dimension": dimension, **ends}


def list_tabs(transport: Transport, deadline: Deadline) -> Sequence[TabData]:
    return transport.read("", None, _TABS, Spreadsheet, deadline).sheets


def titled(tabs: Sequence[TabData], title: str) -> list[TabData]:
    """Sheets does not tell titles apart by letter case, and people do not see stray spaces."""
    alike = [tab for tab in tabs if tab.properties.title.strip().lower() == title.strip().lower()]
    return sorted(alike, key=lambda tab: tab.properties.title != title)


def find_tab(transport: Transport, wanted: GoogleTab, bookmark: int, deadline: Deadline) -> Tab:
    """The tag with the id `bookmark` marks the tab that `wanted` led to last time."""
    tabs = [tab for tab in list_tabs(transport, deadline) if tab.properties.sheet_type == "GRID"]
    marked = [tab for tab in tabs if bookmark in (t.metadata_id for t in tab.developer_metadata)]
    if wanted.title is not None:
        name, found = f'named "{wanted.title}"', titled(tabs, wanted.title) or marked
    elif wanted.gid is not None:
        name, found = (
            f"with gid={wanted.gid}",
            [t for t in tabs if t.properties.sheet_id == wanted.gid],
        )
    else:
        name, found = "on show", marked or [tab for tab in tabs if not tab.properties.hidden]
    if not found:
        titles = ", ".join(f'"{tab.properties.title}"' for tab in tabs[:20])
        raise SetupError(
            f"{transport.link} has no tab {name}. It has {titles or 'no tab of cells'}. "
            "Name one with the job's `tab`."
        )
    return Tab(transport, found[0].properties.sheet_id)
