"""A copy of a workbook with some cells changed.

Rows are spliced as bytes. A round trip through a spreadsheet library would drop what it does not
know, such as calculated values, text boxes and sparklines.
"""

import re
import shutil
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from pathlib import Path
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl.utils import get_column_letter

from rowrelay.errors import SetupError
from rowrelay.sheets.files.cells import Contents
from rowrelay.sheets.files.spelling import looks_active
from rowrelay.sheets.files.xlsx import dressing, markup
from rowrelay.sheets.files.xlsx.kinds import Kind
from rowrelay.sheets.files.xlsx.package import Package, links_of
from rowrelay.sheets.files.xlsx.reading import column_of
from rowrelay.sheets.files.xlsx.styles import DATE, GENERAL, MOMENT, Styles

# "<" never stands for itself in XML, so each of these finds a tag and nothing else.
_DATA = re.compile(rb"<((?:\w+:)?)sheetData\s*(/?)>")
_ROW = re.compile(rb"<(?:\w+:)?row\b([^>]*?)(/?)>")
_CELL = re.compile(rb"<(?:\w+:)?c\b([^>]*?)(?:/>|>.*?</(?:\w+:)?c\s*>)", re.DOTALL)
_PLACE = re.compile(rb"""\sr\s*=\s*["'](\w+)""")
_STYLE = re.compile(rb"""\ss\s*=\s*["'](\d+)""")
_EXTENT = re.compile(rb"""\s(?:r|spans)\s*=\s*["'][^"']*["']""")
_NOT_FOR_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_CONTENT_TYPES, _NEW_STYLES = "[Content_Types].xml", "xl/styles.xml"
_BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")


def write_changes(package: Package, target: Path, tabs: Mapping[str, Contents]) -> None:
    styles = Styles(package)
    changed = {package.tabs[title]: contents for title, contents in tabs.items()}
    with ZipFile(target, "w", ZIP_DEFLATED, compresslevel=3) as archive:
        for part in dict.fromkeys(package.archive.namelist()):
            if part == (package.styles or _NEW_STYLES):
                continue  # until the tabs have added theirs
            with archive.open(part, "w") as file:
                if part in changed:
                    file.writelines(_Splice(package, styles).tab(package.read(part), changed[part]))
                elif part == package.workbook:
                    file.write(_to_recalculate(package.read(part)))
                elif not package.styles and part in (_CONTENT_TYPES, links_of(package.workbook)):
                    file.write(_with_styles(part, package.read(part)))
                else:
                    with package.archive.open(part) as original:
                        shutil.copyfileobj(original, file)
        archive.writestr(package.styles or _NEW_STYLES, markup.serialise(styles.root))


def _with_styles(part: str, xml: bytes) -> bytes:
    """Some programs write no styles, so the part has to be announced."""
    root = markup.parse(xml)
    if part == _CONTENT_TYPES:
        type_ = "application/vnd.openxmlformats-officedocument.spreadsheetml.styles+xml"
        markup.add(root, "Override", PartName=f"/{_NEW_STYLES}", ContentType=type_)
    else:
        type_ = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/styles"
        markup.add(root, "Relationship", Id="styles", Type=type_, Target=f"/{_NEW_STYLES}")
    return markup.serialise(root)


def _to_recalculate(workbook: bytes) -> bytes:
    """Formulas may refer to the cells that were written."""
    root = markup.parse(workbook)
    markup.assign(markup.only(root, "calcPr", _BEFORE_CALCULATION), fullCalcOnLoad=1)
    return markup.serialise(root)


class _Splice:
    def __init__(self, package: Package, styles: Styles) -> None:
        self._name, self._styles, self._prefix = package.name, styles, ""

    def tab(self, xml: bytes, contents: Contents) -> Iterator[bytes]:
        data = _DATA.search(xml)
        if not data or b"<!--" in xml or b"<![CDATA[" in xml:
            raise SetupError(
                f"{self._name} was written in a form that rowrelay cannot add to. Open it in a "
                "spreadsheet program and save it."
            )
        self._prefix = data[1].decode()
        end = data.end() if data[2] else xml.rindex(b"</%ssheetData" % data[1])
        rest = end if data[2] else xml.index(b">", end) + 1
        hollow = b"<%ssheetData/>" % data[1]
        frame = markup.parse(xml[: data.start()] + hollow + xml[rest:])
        dressing.dress(frame, contents, self._styles)
        before, _, after = markup.serialise(frame).partition(hollow)
        yield before + b"<%ssheetData>" % data[1]
        yield from self._rows(xml, data.end(), end, contents.changes())
        yield b"</%ssheetData>" % data[1] + after

    def _rows(
        self, xml: bytes, done: int, end: int, changes: Iterator[tuple[int, dict[int, str]]]
    ) -> Iterator[bytes]:
        starts = _numbered_rows(xml, done, end)
        number, start = next(starts, (0, None))
        for index, cells in changes:
            while start and number <= index:
                number, start = next(starts, (0, None))
            upto = start.start() if start else end
            yield xml[done:upto]
            done, attributes, inner = upto, b"", b""
            if start and number == index + 1:
                attributes, done = _EXTENT.sub(b"", start[1]), start.end()
                if not start[2]:
                    close = xml.index(b"</%srow" % self._prefix.encode(), done)
                    inner, done = xml[done:close], xml.index(b">", close) + 1
                number, start = next(starts, (0, None))
            tag = f"{self._prefix}row".encode()
            inner = self._cells(inner, index + 1, cells)
            yield b'<%s r="%d"%s>%s</%s>' % (tag, index + 1, attributes, inner, tag)
        yield xml[done:end]

    def _cells(self, xml: bytes, row: int, changes: Mapping[int, str]) -> bytes:
        cells, styles, column = {}, {}, -1
        for found in _CELL.finditer(xml):
            place = _PLACE.search(found[1])
            column = column_of(place[1].decode()) if place else column + 1
            cells[column] = found[0]
            if column in changes and (style := _STYLE.search(found[1])):
                styles[column] = int(style[1])
        for column, cell in changes.items():
            place_ = f"{get_column_letter(column + 1)}{row}"
            cells[column] = self._cell(place_, cell, styles.get(column, 0)).encode()
        return b"".join([cells[column] for column in sorted(cells)])

    def _cell(self, place: str, cell: str, style: int) -> str:
        """The cell keeps its style, unless that would make it read as something else."""
        kind, text, x, styles = cell[:1], cell[1:], self._prefix, self._styles
        if not cell:
            return f'<{x}c r="{place}" s="{style}"/>'
        if kind == Kind.TEXT:
            style = styles.variant(style, None) if looks_active(text) else style
            text = escape(_NOT_FOR_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text))
            inner = f'<{x}is><{x}t xml:space="preserve">{text}</{x}t></{x}is>'
            return f'<{x}c r="{place}" s="{style}" t="inlineStr">{inner}</{x}c>'
        if kind == Kind.BOOLEAN:
            return f'<{x}c r="{place}" s="{style}" t="b"><{x}v>{int(text == "TRUE")}</{x}v></{x}c>'
        digits, pattern = text, GENERAL
        if kind == Kind.DATE:
            digits = str((datetime.fromisoformat(text) - styles.epoch) / timedelta(days=1))
            pattern = MOMENT if "T" in text else DATE
        if styles.shown(digits, style) != (kind, text):
            style = styles.variant(style, pattern)
        return f'<{x}c r="{place}" s="{style}"><{x}v>{digits}</{x}v></{x}c>'


def _numbered_rows(
    xml: bytes, start: int, end: int
) -> Iterator[tuple[int, re.Match[bytes] | None]]:
    number = 0
    for row in _ROW.finditer(xml, start, end):
        place = _PLACE.search(row[1])
        number = int(place[1]) if place else number + 1
        yield number, row
