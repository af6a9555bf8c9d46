"""Number formats, which decide whether a cell is a number, a date or a code."""

from datetime import datetime
from functools import cache

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from rowrelay.sheets.files.xlsx import markup
from rowrelay.sheets.files.xlsx.kinds import Kind
from rowrelay.sheets.files.xlsx.package import Package
from rowrelay.sheets.text import moment_text, number_text

GENERAL, DATE, MOMENT = "General", "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"

_EAST_ASIAN_DATES = dict.fromkeys([*range(27, 37), *range(50, 59)], DATE)
_FIRST_CUSTOM_FORMAT = 164
_BEFORE_DXFS = ("numFmts", "fonts", "fills", "borders", "cellStyleXfs", "cellXfs", "cellStyles")
_NO_STYLES = b"""<styleSheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">
    <fonts><font/></fonts><fills><fill><patternFill/></fill></fills><borders><border/></borders>
    <cellStyleXfs><xf/></cellStyleXfs><cellStyles><cellStyle name="Normal" xfId="0"/></cellStyles>
</styleSheet>"""


class Styles:
    def __init__(self, package: Package) -> None:
        self.epoch = MAC_EPOCH if package.from_1904 else WINDOWS_EPOCH
        self._days = (datetime.max - self.epoch).days + 1
        self.root = markup.parse(package.read(package.styles) if package.styles else _NO_STYLES)
        self._formats: dict[int, str] = {**_EAST_ASIAN_DATES, **BUILTIN_FORMATS}
        for formats in markup.children(self.root, "numFmts"):
            for one in markup.children(formats, "numFmt"):
                self._formats[int(one.getAttribute("numFmtId"))] = one.getAttribute("formatCode")
        self._list = markup.only(self.root, "cellXfs", _BEFORE_DXFS[:5])
        if not markup.children(self._list, "xf"):
            markup.add(self._list, "xf")
        self._patterns = {
            index: self._formats.get(int(style.getAttribute("numFmtId") or 0), GENERAL)
            for index, style in enumerate(markup.children(self._list, "xf"))
        }
        self.variant = cache(self._variant)

    def shown(self, digits: str, style: int) -> tuple[str, str]:
        """The kind and the text of a number in that style."""
        pattern = self._patterns.get(style, GENERAL)
        number = int(digits) if digits.isdigit() else float(digits)
        if pattern == GENERAL:
            return Kind.NUMBER, number_text(number)
        duration = _is_duration(pattern)
        if _is_date(pattern) and abs(number) < self._days and (duration or number >= 0):
            moment = from_excel(number, self.epoch, timedelta=duration)
            return Kind.DATE if isinstance(moment, datetime) else Kind.TEXT, moment_text(moment)
        text = number_text(number, pattern)
        return Kind.NUMBER if text == number_text(number) else Kind.TEXT, text

    def highlight(self, colour: str) -> int:
        """The id by which a conditional format fills a cell with this colour."""
        highlights = markup.only(self.root, "dxfs", _BEFORE_DXFS)
        highlight = markup.add(highlights, "dxf")
        fill = markup.add(markup.add(highlight, "fill"), "patternFill", patternType="solid")
        for part in ("fgColor", "bgColor"):
            markup.add(fill, part, rgb=f"FF{colour}")
        return markup.index_in(highlights, highlight)

    def _variant(self, style: int, pattern: str | None) -> int:
        """That style with another number format. With None, one that keeps edited text as text."""
        styles = markup.children(self._list, "xf")
        variant = styles[style if style < len(styles) else 0].cloneNode(True)
        assert variant
        self._list.appendChild(variant)
        if pattern is None:
            markup.assign(variant, quotePrefix=1)
        else:
            markup.assign(variant, numFmtId=self._format_id(pattern), applyNumberFormat=1)
        return markup.index_in(self._list, variant)

    def _format_id(self, pattern: str) -> int:
        for id_, known in self._formats.items():
            if known == pattern and id_ not in _EAST_ASIAN_DATES:
                return id_
        id_ = max(_FIRST_CUSTOM_FORMAT, max(self._formats) + 1)
        self._formats[id_] = pattern
        formats = markup.only(self.root, "numFmts", after=())
        markup.index_in(formats, markup.add(formats, "numFmt", numFmtId=id_, formatCode=pattern))
        return id_


_is_date, _is_duration = cache(is_date_format), cache(is_timedelta_format)
