"""A copy of a workbook with some cells changed.

Rows are spliced as bytes, one at a time. A round trip through a spreadsheet library would drop
what it does not know, such as calculated values, text boxes and sparklines.
"""

import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from io import BufferedWriter, RawIOBase
from itertools import dropwhile, islice, takewhile
from pathlib import Path
from typing import cast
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
_CUT = re.compile(rb"<(?=(?:\w+:)?row\b|/(?:\w+:)?sheetData)")
_ROW = re.compile(rb"<(?:\w+:)?row\b([^>]*?)(/?)>")
_CELL = re.compile(rb"<(?:\w+:)?c\b([^>]*?)(?:/>|>.*?</(?:\w+:)?c\s*>)", re.DOTALL)
_PLACE = re.compile(rb"""\sr\s*=\s*["'](\w+)""")
_STYLE = re.compile(rb"""\ss\s*=\s*["'](\d+)""")
_EXTENT = re.compile(rb"""\s(?:r|spans)\s*=\s*["'][^"']*["']""")
_NOT_FOR_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_BLOCK_BYTES = 1 << 18
_CONTENT_TYPES, _NEW_STYLES = "[Content_Types].xml", "xl/styles.xml"
_BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")


def write_changes(package: Package, target: Path, tabs: Mapping[str, Contents]) -> None:
    styles = Styles(package)
    changed = {package.tabs[title]: contents for title, contents in tabs.items()}
    with ZipFile(target, "w", ZIP_DEFLATED, compresslevel=3) as archive:
        for part in dict.fromkeys(package.archive.namelist()):
            if part == (package.styles or _NEW_STYLES):
                continue  # until the tabs have added theirs
            with BufferedWriter(cast(RawIOBase, archive.open(part, "w")), _BLOCK_BYTES) as file:
                if part in changed:
                    file.writelines(_Splice(package, part, styles).tab(changed[part]))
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
    def __init__(self, package: Package, part: str, styles: Styles) -> None:
        self._package, self._part, self._styles, self._prefix = package, part, styles, ""

    def tab(self, contents: Contents) -> Iterator[bytes]:
        """Reads the part twice, since what follows the rows is dressed along with what precedes."""
        pieces = self._pieces()
        xml = next(pieces) + b"".join(dropwhile(_ROW.match, pieces))
        data = _DATA.search(xml)
        if not data:
            raise self._refusal()
        self._prefix = data[1].decode()
        rest = data.end() if data[2] else xml.index(b">", data.end()) + 1
        hollow = b"<%ssheetData/>" % data[1]
        frame = markup.parse(xml[: data.start()] + hollow + xml[rest:])
        dressing.dress(frame, contents, self._styles)
        before, _, after = markup.serialise(frame).partition(hollow)
        rows = takewhile(_ROW.match, islice(self._pieces(), 1, None))
        yield before + b"<%ssheetData>" % data[1]
        yield from self._rows(rows, contents.changes())
        yield b"</%ssheetData>" % data[1] + after

    def _pieces(self) -> Iterator[bytes]:
        """The part, cut in front of each row and after the last."""
        with self._package.archive.open(self._part) as file:
            rest = b""
            while block := file.read(max(_BLOCK_BYTES, len(rest))):
                rest += block
                if b"<!--" in rest or b"<![CDATA[" in rest:
                    raise self._refusal()
                first, *others = _CUT.split(rest)
                *whole, rest = first, *(b"<" + piece for piece in others)
                yield from filter(None, whole)
            yield rest

    def _refusal(self) -> SetupError:
        return SetupError(
            f"{self._package.name} was written in a form that rowrelay cannot add to. Open it in a "
            "spreadsheet program and save it."
        )

    def _rows(
        self, rows: Iterable[bytes], changes: Iterator[tuple[int, dict[int, str]]]
    ) -> Iterator[bytes]:
        starts = _numbered(rows)
        number, start = next(starts, (0, None))
        tag = f"{self._prefix}row".encode()
        for index, cells in changes:
            while start and number <= index:
                yield start.string
                number, start = next(starts, (0, None))
            attributes = inner = b""
            if start and number == index + 1:
                attributes = _EXTENT.sub(b"", start[1])
                inner = start.string[start.end() :].rpartition(b"</" + tag)[0]
                number, start = next(starts, (0, None))
            inner = self._cells(inner, index + 1, cells)
            yield b'<%s r="%d"%s>%s</%s>' % (tag, index + 1, attributes, inner, tag)
        while start:
            yield start.string
            number, start = next(starts, (0, None))

    def _cells(self, xml: bytes, row: int, changes: Mapping[int, str]) -> bytes:
        # Most changes lie right of a row's last cell, and then the others need no parsing.
        last = xml.rfind(b'<c r="')
        place = _PLACE.search(xml, last) if last > 0 else None
        skipped = last if place and column_of(place[1].decode()) < min(changes, default=0) else 0
        cells, styles, column = {-1: xml[:skipped]}, {}, -1
        for found in _CELL.finditer(xml, skipped):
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


def _numbered(rows: Iterable[bytes]) -> Iterator[tuple[int, re.Match[bytes] | None]]:
    """Each row's number, and its start tag."""
    number = 0
    for start in filter(None, map(_ROW.match, rows)):
        place = _PLACE.search(start[1])
        number = int(place[1]) if place else number + 1
        yield number, start
