"""Which kind of file is which."""

from collections.abc import Collection
from pathlib import Path

from rowrelay.errors import SetupError
from rowrelay.sheets.files.delimited import Dialect
from rowrelay.sheets.files.xlsx import Workbook

Format = Dialect | Workbook


def format_of(path: Path, inputs: Collection[str]) -> Format:
    match path.suffix.lower():
        case ".csv" | ".tsv":
            return Dialect.of(path, inputs)
        case ".xlsx":
            return Workbook.of(path)
    raise SetupError(f"{path.name} is not a .csv, .tsv or .xlsx file. Save it as one of these.")
