"""Which kind of file is which."""

from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from rowrelay.errors import SetupError
from rowrelay.sheets.files.delimited import Dialect
from rowrelay.sheets.files.xlsx import Workbook

Format = Dialect | Workbook


def kind_of(path: Path) -> type[Format]:
    return Workbook if path.suffix.lower() == ".xlsx" else Dialect


def format_of(path: Path, inputs: Collection[str]) -> Format:
    if path.suffix.lower() not in (".csv", ".tsv", ".xlsx"):
        raise SetupError(f"{path.name} is not a .csv, .tsv or .xlsx file. Save it as one of these.")
    return kind_of(path).of(path, inputs)


def resaved(was: Format, now: Format) -> Format:
    """The results in an out file are no evidence of what its inputs' numbers mean."""
    if isinstance(was, Dialect) and isinstance(now, Dialect):
        return (
            replace(now, numerals=was.numerals) if now.numerals.mark == was.numerals.mark else now
        )
    return now
