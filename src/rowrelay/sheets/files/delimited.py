"""CSV and TSV files. A cell is the field as it stands in the file."""

import csv
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import ClassVar, Literal, Self, get_args

from charset_normalizer import from_bytes
from msgspec import Struct, field
from msgspec.structs import replace

from rowrelay.engine.ports import HEAD_ROWS, Value
from rowrelay.errors import SetupError
from rowrelay.sheets.files import spelling
from rowrelay.sheets.files.cells import (
    MOST_COLUMNS,
    Cells,
    Contents,
    Rows,
    header_fit,
    header_row,
    outgrows_a_number,
    value_text,
)
from rowrelay.sheets.files.numerals import PLAIN_NUMBER, Numerals

MOST_BYTES = 2_000_000_000
LONGEST_LINE = 10_000_000
_SAMPLE_BYTES = 1 << 20
_SAMPLE_LINES = 1000
_WIDE_LINE = 200  # characters; of longer lines, fewer are sampled
# A result can hold any character, and Windows-1252 cannot.
_WRITTEN_AS = {"utf_8": "utf_8", "utf_16": "utf_16", "cp1252": "utf_8_sig"}
_MARK = "'"  # in front of text that a spreadsheet program would take for something else

_PREAMBLE = re.compile(r'\ufeff?(?:"?sep=(.)"?(?:\r\n?|\n))?')

Quoting = Literal["needed", "all", "text", "filled"]


class Dialect(Struct, frozen=True, tag=True):
    encoding: str = "utf_8"
    preamble: str = ""  # a byte order mark, and Excel's "sep=" line
    delimiter: str = ","  # may end in a space
    line_end: str = "\r\n"
    quoting: Quoting = "needed"
    numerals: Numerals = field(default_factory=Numerals)
    header: int = 0

    longest_text: ClassVar[int] = 50_000
    read_back = staticmethod(value_text)

    @classmethod
    def of(cls, path: Path, inputs: Collection[str]) -> Self:
        if path.stat().st_size > MOST_BYTES:
            raise SetupError(f"{path.name} is over {MOST_BYTES // 10**9} GB. Split it in parts.")
        encoding = _encoding(path)
        unread = _lines(path, encoding)
        lines = list(islice(unread, 2 * HEAD_ROWS)) or [""]
        lines += islice(unread, _SAMPLE_LINES * _WIDE_LINE // max(_WIDE_LINE, *map(len, lines)))
        if "\0" in lines[0]:
            raise _not_text(path)
        preamble = _PREAMBLE.match(lines[0])
        assert preamble
        lines[0] = lines[0][preamble.end() :]
        lines = list(filter(None, lines))
        usual = "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
        delimiter = max(preamble[1] or usual, key=lambda one: _fit(_sample(lines, one), inputs))
        rows = _sample(lines, delimiter)
        header = header_row(rows[:HEAD_ROWS], inputs)
        after_first = rows[header][1:] if rows else []
        if after_first and all(name.startswith(" ") for name in after_first):
            delimiter += " "
            rows = _sample(lines, delimiter)
        ends = [line[len(line.rstrip("\r\n")) :] for line in lines]
        found = cls(
            encoding,
            preamble[0],
            delimiter,
            line_end=next(filter(None, ends), "\n"),
            numerals=Numerals.of(rows[header + 1 :], ";" in delimiter and bool(after_first)),
            header=header,
        )
        seen = set(lines)
        return max(
            (replace(found, quoting=quoting) for quoting in get_args(Quoting)),
            key=lambda one: len(seen.intersection(map(one.line_maker(), rows[:HEAD_ROWS]))),
        )

    @property
    def titles(self) -> list[str]:
        return [""]

    def find_tab(self, path: Path, title: str | None) -> str:
        return ""

    def rows(self, path: Path, title: str) -> Rows:
        reader = csv.reader(
            _lines(path, self.encoding, skip=len(self.preamble)),
            delimiter=self.delimiter[0],
            skipinitialspace=len(self.delimiter) > 1,
            strict=True,
        )
        line = first_line = 1 + ("sep=" in self.preamble)
        width = MOST_COLUMNS
        try:
            for index, cells in enumerate(reader):
                if len(cells) > width and "".join(cells[width:]).strip():
                    raise SetupError(
                        f"Line {line} of {path.name} has {len(cells):,} fields, and there is room "
                        f"for {width:,}. Put quotes around a value that holds "
                        f"{self.delimiter[0]!r}, or give every column a header."
                    )
                if index == self.header:
                    width = min(width, len(cells))
                yield index, cells
                line = first_line + reader.line_num
        except csv.Error as error:
            raise SetupError(
                f"The row at line {line} of {path.name} is not valid CSV ({error}). "
                'Look for a quote that is not closed; one inside a value is written "".'
            ) from None

    def text(self, cell: str) -> str:
        if not "'" <= cell < ":":  # a quick way past most cells that start with no mark or digit
            return cell
        if cell[0] == _MARK and spelling.looks_active(cell):
            return cell[1:]
        return cell if cell.isdigit() else self.numerals.read(cell)

    def cell(self, value: Value) -> str:
        text = value_text(value)
        if isinstance(value, str) or outgrows_a_number(value):
            return _MARK + text if spelling.looks_active(text) else text
        return text.replace(".", self.numerals.mark) if isinstance(value, float) else text

    def take(self, cell: str, other: object) -> str:
        """This dialect's way to write another's cell."""
        assert isinstance(other, Dialect)
        number = other.numerals.read(cell)
        if self.numerals == other.numerals or not PLAIN_NUMBER.fullmatch(number):
            return cell
        return number.replace(".", self.numerals.mark)

    def is_formula(self, cell: str) -> bool:
        return cell[:1] == "="

    def is_fixed(self, cell: str) -> bool:
        return False

    def lacks_value(self, cell: str) -> bool:
        return False

    def line_maker(self) -> Callable[[Cells], str]:
        """csv.writer cannot quote text alone when numbers come as strings."""
        special = rf'[^"\r\n{re.escape(self.delimiter[0])}]*'
        bare = {
            "needed": special if len(self.delimiter) == 1 else f"(?! ){special}",
            "all": "(?!)",
            "text": rf"(?={special}\Z)(?:{PLAIN_NUMBER.pattern}|TRUE|FALSE|NA|)",
            "filled": "",
        }
        is_bare, join, end = (
            re.compile(bare[self.quoting]).fullmatch,
            self.delimiter.join,
            self.line_end,
        )

        def line(cells: Cells) -> str:
            if self.quoting == "needed" and len(self.delimiter) == 1 and is_bare("".join(cells)):
                return join(cells) + end
            return (
                join([c if is_bare(c) else '"' + c.replace('"', '""') + '"' for c in cells]) + end
            )

        return line

    def save(self, origin: Path, target: Path, tabs: Mapping[str, Contents]) -> None:
        line, width = self.line_maker(), tabs[""].width
        with target.open("w", encoding=_WRITTEN_AS[self.encoding], newline="") as file:
            file.write(self.preamble)
            for index, cells in tabs[""].rows():
                if cells and index >= self.header:
                    cells += [""] * (width - len(cells))
                file.write(line(cells))


def _encoding(path: Path) -> str:
    with path.open("rb") as file:
        lines = file.read(_SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES).removesuffix(b"\n")
    # Scoring a single character leaves it to what decodes. Scoring more garbles odd UTF-8.
    match = from_bytes(lines, cp_isolation=[*_WRITTEN_AS], steps=1, chunk_size=1).best()
    if match is None:
        raise _not_text(path)
    return match.encoding


def _not_text(path: Path) -> SetupError:
    return SetupError(
        f"{path.name} is not text in one known encoding. "
        "Save it from a spreadsheet program as CSV UTF-8, or as .xlsx."
    )


def _lines(path: Path, encoding: str, skip: int = 0) -> Iterator[str]:
    csv.field_size_limit(LONGEST_LINE)
    try:
        with path.open(encoding=encoding, newline="") as file:
            file.read(skip)
            while line := file.readline(LONGEST_LINE):
                if len(line) == LONGEST_LINE:
                    raise SetupError(f"{path.name} has a line over {LONGEST_LINE:,} characters.")
                yield line
    except UnicodeError:
        raise _not_text(path) from None


def _sample(lines: Sequence[str], delimiter: str) -> list[Cells]:
    rows: list[Cells] = []
    with suppress(csv.Error):  # reported with its line number when the file is read
        rows += csv.reader(lines, delimiter=delimiter[0], skipinitialspace=len(delimiter) > 1)
    return rows


def _fit(rows: Sequence[Cells], inputs: Collection[str]) -> tuple[int, int, int]:
    """The right delimiter shows the inputs in a header, and leaves no row wider than that."""
    at = header_row(rows[:HEAD_ROWS], inputs)
    header = rows[at] if rows else []
    return *header_fit(header, inputs), -sum(len(row) > len(header) for row in rows[at:])
