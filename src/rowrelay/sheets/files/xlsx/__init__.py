"""XLSX files. Saving rewrites only the cells that changed, and copies everything else as it is."""

from collections.abc import Collection, Mapping
from datetime import date
from pathlib import Path
from typing import ClassVar, Self

from msgspec import Struct

from rowrelay.engine.headers import plain
from rowrelay.engine.ports import Value
from rowrelay.errors import SetupError
from rowrelay.sheets.files.cells import Contents, Rows, outgrows_a_number, value_text
from rowrelay.sheets.files.xlsx.kinds import Kind
from rowrelay.sheets.files.xlsx.package import open_package

_FIRST_YEAR = 1905  # the earliest that both of Excel's calendars get right


class Workbook(Struct, frozen=True, tag=True):
    """A cell is its Kind followed by its text."""

    titles: list[str]  # hidden tabs last

    longest_text: ClassVar[int] = 32_767

    @classmethod
    def of(cls, path: Path, inputs: Collection[str]) -> Self:
        with open_package(path) as package:
            return cls(list(package.tabs))

    def find_tab(self, path: Path, title: str | None) -> str:
        alike = [one for one in self.titles if title is None or plain(one) == plain(title)]
        if not alike:
            tabs = ", ".join(map(repr, self.titles))
            raise SetupError(f"{path.name} has no tab {title!r}. Its tabs are {tabs}.")
        return title if title in alike else alike[0]

    def rows(self, path: Path, title: str) -> Rows:
        from rowrelay.sheets.files.xlsx.reading import read_rows  # openpyxl is slow to import

        with open_package(path) as package:
            yield from read_rows(package, title)

    def text(self, cell: str) -> str:
        return cell[1:]

    @staticmethod
    def read_back(value: Value) -> str:
        """Spreadsheet programs know one line break, and would change the others on saving."""
        return value_text(value).replace("\r\n", "\n").replace("\r", "\n")

    def cell(self, value: Value) -> str:
        text = self.read_back(value)
        if isinstance(value, bool):
            return Kind.BOOLEAN + text
        if isinstance(value, int | float) and not outgrows_a_number(value):
            return Kind.NUMBER + text
        if isinstance(value, date) and value.year >= _FIRST_YEAR:
            return Kind.DATE + text
        return text and Kind.TEXT + text

    def take(self, cell: str, other: object) -> str:
        return cell

    def is_formula(self, cell: str) -> bool:
        return cell[:1] in (Kind.FORMULA, Kind.UNCALCULATED)

    def is_fixed(self, cell: str) -> bool:
        """A formula means something only where it stands, so merges leave it there."""
        return self.is_formula(cell)

    def lacks_value(self, cell: str) -> bool:
        return cell == Kind.UNCALCULATED

    def save(self, origin: Path, target: Path, tabs: Mapping[str, Contents]) -> None:
        from rowrelay.sheets.files.xlsx.writing import write_changes

        with open_package(origin) as package:
            write_changes(package, target, tabs)
