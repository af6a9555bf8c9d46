"""A tab's cells. openpyxl's own reader gives a formula or its value, and both are needed."""

import re
from collections.abc import Iterator
from datetime import datetime
from xml.etree.ElementTree import Element, iterparse

from openpyxl.utils import column_index_from_string

from rowrelay.errors import SetupError
from rowrelay.sheets.files.cells import Cells, Rows, put
from rowrelay.sheets.files.xlsx.kinds import Kind
from rowrelay.sheets.files.xlsx.package import MOST_UNPACKED_BYTES, Package
from rowrelay.sheets.files.xlsx.styles import Styles
from rowrelay.sheets.text import bool_text, moment_text

MOST_ROWS = 1_048_576
MOST_CELLS = 50_000_000  # counting the blank ones left of a row's last

_ESCAPE = re.compile(r"_x((?![Dd][89A-Fa-f])[0-9A-Fa-f]{4})_")


def column_of(reference: str) -> int:
    return column_index_from_string(reference.rstrip("0123456789")) - 1


def read_rows(package: Package, title: str) -> Rows:
    """The rows that hold anything."""
    reader = _CellReader(package)
    index, size = -1, 0
    for row in _elements(package, package.tabs[title], "row"):
        previous, index = index, int(row.get("r", index + 2)) - 1
        if not previous < index < MOST_ROWS:
            raise ValueError(f"row {index + 1} is out of place")
        cells: Cells = []
        column = -1
        for element in row:
            reference = element.get("r")
            column = column_of(reference) if reference else column + 1
            if len(element) and (cell := reader.cell(element)):
                put(cells, column, cell)
                size += len(cell) * MOST_CELLS // MOST_UNPACKED_BYTES  # shared text can repeat
        if (size := size + len(cells)) > MOST_CELLS:
            raise SetupError(f"The tab {title!r} of {package.name} is too large. Save it as CSV.")
        if cells:
            yield index, cells


def _elements(package: Package, part: str, name: str) -> Iterator[Element]:
    tag = package.namespace + name
    with package.archive.open(part) as file:
        for _, element in iterparse(file):
            if element.tag == tag:
                yield element
                element.clear()


class _CellReader:
    def __init__(self, package: Package) -> None:
        self._value, self._formula, self._inline, self._text, self._run = (
            package.namespace + name for name in ("v", "f", "is", "t", "r")
        )
        self._styles = Styles(package)
        items = _elements(package, package.strings, "si") if package.strings else ()
        self._strings = [self._rich_text(item) for item in items]

    def cell(self, element: Element) -> str:
        type_, value = element.get("t", "n"), element.findtext(self._value)
        kind, text = Kind.TEXT, ""
        if type_ == "inlineStr":
            text = "".join(map(self._rich_text, element.findall(self._inline)))
        elif not value:
            pass
        elif type_ == "s":
            text = self._strings[int(value)]
        elif type_ == "n":
            kind, text = self._styles.shown(value, int(element.get("s", 0)))
        elif type_ == "b":
            kind, text = Kind.BOOLEAN, bool_text(value in ("1", "true"))
        elif type_ == "d" and "-" in value:
            kind, text = Kind.DATE, moment_text(datetime.fromisoformat(value))
        else:
            text = _unescaped(value)
        if element.find(self._formula) is not None:
            return Kind.FORMULA + text if text or type_ != "n" else Kind.UNCALCULATED
        return text and kind + text

    def _rich_text(self, item: Element) -> str:
        runs = (item, *item.findall(self._run))  # not the phonetic guides
        return _unescaped("".join([run.findtext(self._text, "") for run in runs]))


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text) if "_x" in text else text
