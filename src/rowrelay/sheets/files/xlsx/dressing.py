"""What makes a tab's new columns pleasant to look at: widths, colours, and a hidden stamp."""

from xml.dom.minidom import Element

from openpyxl.utils import get_column_letter

from rowrelay.sheets.colours import STATUS_COLOURS
from rowrelay.sheets.files.cells import Contents
from rowrelay.sheets.files.xlsx import markup
from rowrelay.sheets.files.xlsx.reading import MOST_ROWS
from rowrelay.sheets.files.xlsx.styles import Styles

_WIDTH = 20  # a date and time would show as ##### in a column of the usual width
_BEFORE_COLUMNS = ("sheetPr", "dimension", "sheetViews", "sheetFormatPr")
_BEFORE_COLOURS = (
    *("sheetData", "sheetCalcPr", "sheetProtection", "protectedRanges", "scenarios", "autoFilter"),
    *("sortState", "dataConsolidate", "customSheetViews", "mergeCells", "phoneticPr"),
)


def dress(tab: Element, contents: Contents, styles: Styles) -> None:
    for extent in markup.children(tab, "dimension"):  # some readers trust it
        last = get_column_letter(max(1, contents.width))
        markup.assign(extent, ref=f"A1:{last}{max(1, contents.height)}")
    for column, hidden in sorted(contents.added.items()):
        markup.assign(_column(tab, column + 1), width=_WIDTH, customWidth=1, hidden=int(hidden))
    for column in sorted(contents.statuses):
        _colour(tab, get_column_letter(column + 1), styles)


def _column(tab: Element, number: int) -> Element:
    """The settings of that column alone, split from any range that covers it."""
    columns = markup.only(tab, "cols", _BEFORE_COLUMNS)
    for span in markup.children(columns, "col"):
        first, last = int(span.getAttribute("min")), int(span.getAttribute("max"))
        if number < first:
            return columns.insertBefore(markup.add(columns, "col", min=number, max=number), span)
        if number <= last:
            pieces = {}
            for low, high in ((first, number - 1), (number, number), (number + 1, last)):
                if low <= high and (piece := span.cloneNode(False)):
                    markup.assign(piece, min=low, max=high)
                    pieces[low] = columns.insertBefore(piece, span)
            columns.removeChild(span)
            return pieces[number]
    return markup.add(columns, "col", min=number, max=number)


def _colour(tab: Element, letter: str, styles: Styles) -> None:
    ranges = markup.children(tab, "conditionalFormatting")
    for one in ranges:
        if one.getAttribute("sqref").startswith(letter) and "Processing..." in one.toxml():
            return
    taken = [
        rule.getAttribute("priority") for one in ranges for rule in markup.children(one, "cfRule")
    ]
    rules = markup.add(
        tab, "conditionalFormatting", _BEFORE_COLOURS, sqref=f"{letter}1:{letter}{MOST_ROWS}"
    )
    first = max(map(int, filter(None, taken)), default=0) + 1
    for priority, (status, colour) in enumerate(STATUS_COLOURS.items(), first):
        rule = markup.add(rules, "cfRule", type="cellIs", operator="equal", priority=priority)
        markup.assign(rule, dxfId=styles.highlight(colour))
        assert tab.ownerDocument
        markup.add(rule, "formula").appendChild(tab.ownerDocument.createTextNode(f'"{status}"'))
