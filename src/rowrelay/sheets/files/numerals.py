"""How a CSV file writes its numbers: 1,234.5 or 1.234,5."""

import re
from collections.abc import Sequence
from typing import Self

from msgspec import Struct

from rowrelay.sheets.files.cells import Cells

PLAIN_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")

_COMMA_DECIMAL = re.compile(r"-?(?:\d+|[1-9]\d{0,2}(?:[.\s]\d{3})+),\d+(?:E[-+]\d+)?")
_POINT_DECIMAL = re.compile(r"-?(?:\d+|[1-9]\d{0,2}(?:,\d{3})+)\.\d+")
# Not with plain spaces or three points, which mark phone numbers and IP addresses.
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(?:(?:[,\xa0\u202f]\d{3})+|(?:\.\d{3}){1,2})")
_EITHER = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")  # a thousand and more, or one and a bit
_NUMERIC = re.compile(r"-?[\d.,\s]+")
_GAPS = re.compile(r"[.,\s]")


class Numerals(Struct, frozen=True):
    mark: str = "."
    is_sure: bool = False  # of the mark, so that the other one can only group thousands

    @classmethod
    def of(cls, rows: Sequence[Cells], semicolons: bool) -> Self:
        """Spreadsheet programs part fields with semicolons where the mark is a comma."""
        cells = [(column, cell) for row in rows for column, cell in enumerate(row) if cell]
        of_text = {column for column, cell in cells if not (semicolons or _NUMERIC.fullmatch(cell))}
        telling = [(column, cell) for column, cell in cells if not _EITHER.fullmatch(cell)]
        commas = sum(bool(_COMMA_DECIMAL.fullmatch(c)) for at, c in telling if at not in of_text)
        points = sum(bool(_POINT_DECIMAL.fullmatch(cell)) for _, cell in telling)
        if bool(commas) != bool(points):
            return cls("," if commas else ".", is_sure=True)
        if not commas:
            points = sum(bool(_POINT_DECIMAL.fullmatch(cell)) for _, cell in cells)
        return cls("," if semicolons and commas >= points else ".")

    def read(self, cell: str) -> str:
        """A number with a point and no grouping. Anything else is left as it is."""
        decimal = _COMMA_DECIMAL if self.mark == "," else _POINT_DECIMAL
        if decimal.fullmatch(cell):
            whole, _, fraction = cell.rpartition(self.mark)
            return f"{whole if whole.isdigit() else _GAPS.sub('', whole)}.{fraction}"
        if self.is_sure and self.mark not in cell and _GROUPED.fullmatch(cell):
            return _GAPS.sub("", cell)
        return cell
