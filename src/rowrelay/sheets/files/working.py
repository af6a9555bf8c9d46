"""The working copy of a file, in SQLite: a write costs only its own rows, and outlives a kill."""

import sqlite3
import uuid
import weakref
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from msgspec import DecodeError, Struct, field, json, msgpack

from rowrelay.engine.layout import STAMP_PREFIX
from rowrelay.engine.ports import HEAD_ROWS
from rowrelay.sheets.files.cells import Cells, Rows, header_row, put
from rowrelay.sheets.files.formats import Format
from rowrelay.sheets.files.paths import Fingerprint

T = TypeVar("T")

_BATCH_CELLS = 5000
_VERSION = 1
# A row is kept as it is in the source file, as last saved, and as it is now. NULL stands for the
# version before.
_SCHEMA = f"""
    PRAGMA user_version = {_VERSION};
    CREATE TABLE facts (json);
    CREATE TABLE rows (tab, position, source, saved, now, PRIMARY KEY (tab, position));
"""
_SAVED = "coalesce(saved, source)"
_NOW = "coalesce(now, saved, source)"

_pack = msgpack.Encoder().encode
_unpack = msgpack.Decoder(Cells).decode


class Shape(Struct):
    height: int = 0
    width: int = 0  # of what is in use
    source_headers: list[str] | None = None  # None if the source was never seen
    added: dict[int, bool] = field(default_factory=dict)
    statuses: set[int] = field(default_factory=set)


class Facts(Struct):
    format: Format
    source_format: Format
    source: Fingerprint
    out: Fingerprint
    inputs: set[str]  # plain, of every job that has worked here
    from_source: bool = True  # the rows lie as in the source file, else as in the out file
    edited: bool = False  # the out file may hold something of a person's
    unsaved: int = 0  # rows written since the last save
    tabs: dict[str, Shape] = field(default_factory=dict)
    layout: uuid.UUID = field(default_factory=uuid.uuid4)  # rows never move within one layout


class Versions(NamedTuple):
    source: Cells  # empty for a row that is not known to come from the source
    saved: Cells
    now: Cells


class WorkingCopy:
    facts: Facts

    def __init__(self, path: Path | None) -> None:
        # With no name, SQLite uses a file that vanishes however the process ends.
        self.db = sqlite3.connect(path or "", timeout=60, check_same_thread=False)
        self.close = weakref.finalize(self, self.db.close)
        self.is_draft = path is None

    @classmethod
    def draft(cls, facts: Facts) -> Self:
        copy = cls(None)
        copy.db.executescript(_SCHEMA)
        copy.facts = facts
        return copy

    @classmethod
    def find(cls, path: Path) -> Self | None:
        """One that cannot be used counts as none, since the out file can stand in for it."""
        if path.exists():
            with suppress(sqlite3.DatabaseError, DecodeError):
                copy = cls(path)
                if copy.db.execute("PRAGMA user_version").fetchone() == (_VERSION,):
                    copy.reload()
                    return copy
        return None

    def copied(self, path: Path | None) -> "WorkingCopy":
        """All at once, so that a reader of `path` sees the old copy or the new."""
        other = WorkingCopy(path)
        self.db.backup(other.db)
        other.db.execute("PRAGMA journal_mode = WAL")
        other.reload()
        return other

    def reload(self) -> None:
        """Another job in this process may share the copy."""
        (stored,) = self.db.execute("SELECT json FROM facts").fetchone()
        self.facts = json.decode(stored, type=Facts)

    def commit(self) -> None:
        self.db.execute("REPLACE INTO facts (rowid, json) VALUES (1, ?)", [json.encode(self.facts)])
        self.db.commit()

    def mark_saved(self) -> None:
        self.db.execute("UPDATE rows SET saved = now, now = NULL WHERE now NOT NULL")
        self.facts.unsaved, self.facts.from_source = 0, False
        for shape in self.facts.tabs.values():
            shape.added.clear()
        self.commit()

    def load(self, title: str, path: Path) -> "Tab":
        """Add a tab as it is in that file."""
        shape = self.facts.tabs[title] = Shape()

        def measured() -> Iterator[tuple[str, int, bytes]]:
            for position, cells in self.facts.format.rows(path, title):
                shape.height = position + 1
                while any(cells[shape.width :]):
                    shape.width += 1
                yield title, position, _pack(cells)

        self.db.executemany("INSERT INTO rows (tab, position, source) VALUES (?, ?, ?)", measured())
        tab = Tab(self, title)
        shape.source_headers = tab.header()[1]
        return tab


class Tab:
    def __init__(self, copy: WorkingCopy, title: str) -> None:
        self.copy, self.title = copy, title

    @property
    def shape(self) -> Shape:
        return self.copy.facts.tabs[self.title]

    @property
    def width(self) -> int:
        return self.shape.width

    @property
    def height(self) -> int:
        return self.shape.height

    @property
    def added(self) -> Mapping[int, bool]:
        return self.shape.added

    @property
    def statuses(self) -> Collection[int]:
        return self.shape.statuses

    def head(self) -> list[list[str]]:
        top, text = range(min(HEAD_ROWS, self.shape.height)), self.copy.facts.format.text
        found = self.fetch(top)
        return [[text(cell) for cell in found.get(row, ())] for row in top]

    def header(self) -> tuple[int, list[str]]:
        """The header's row, and a header for each column in use."""
        head = self.head() or [[]]
        row = header_row(head, self.copy.facts.inputs)
        return row, [*head[row], *[""] * self.width][: self.width]

    def each(self, positions: Sequence[int]) -> Rows:
        """Those of these rows that exist, in order."""
        found = self._select(
            f"position, {_NOW}",
            "position IN (SELECT value FROM json_each(?))",
            json.encode(list(positions)).decode(),
        )
        return ((position, _unpack(cells)) for position, cells in found)

    def fetch(self, positions: Sequence[int]) -> dict[int, Cells]:
        return dict(self.each(positions))

    def batches(self, rows: Iterable[T]) -> Iterator[list[T]]:
        """As many rows at a time as are light to hold, however wide the tab."""
        left, size = iter(rows), 1 + _BATCH_CELLS // (1 + self.width)
        return iter(lambda: list(islice(left, size)), [])

    def versions(self, position: int) -> Versions:
        found = self._select(f"source, {_SAVED}, {_NOW}", "position = ?", position).fetchone()
        return Versions(*map(_unpack, found))

    def rows(self) -> Rows:
        return self._all(_NOW)

    def saved_rows(self) -> Rows:
        return self._all(_SAVED)

    def source_rows(self) -> Rows:
        return self._all("source")

    def changes(self) -> Iterator[tuple[int, dict[int, str]]]:
        for position, saved, now in self._select(f"position, {_SAVED}, now", "now NOT NULL"):
            pairs = enumerate(zip_longest(_unpack(saved), _unpack(now), fillvalue=""))
            yield position, {column: new for column, (old, new) in pairs if old != new}

    def update(self, rows: Mapping[int, Cells]) -> None:
        self.copy.db.executemany(
            "INSERT INTO rows VALUES (?, ?, ?, NULL, ?)"
            " ON CONFLICT (tab, position) DO UPDATE SET now = excluded.now",
            ((self.title, position, _pack([]), _pack(cells)) for position, cells in rows.items()),
        )
        self.shape.height = max(self.shape.height, max(rows, default=-1) + 1)
        self.copy.facts.unsaved += len(rows)

    def add_column(self, header_row: int, header: str) -> int:
        column, cells = self.width, self.fetch([header_row]).get(header_row, [])
        put(cells, column, self.copy.facts.format.cell(header))
        self.update({header_row: cells})
        self.shape.width += 1
        self.shape.added[column] = header.startswith(STAMP_PREFIX)
        return column

    def forget_sources(self) -> None:
        """The tab was loaded from the out file, so its rows have no known source yet."""
        self.copy.db.execute(
            "UPDATE rows SET saved = source, source = ? WHERE tab = ?", (_pack([]), self.title)
        )

    def set_source(self, position: int, cells: Cells) -> None:
        self.copy.db.execute(
            "UPDATE rows SET source = ? WHERE tab = ? AND position = ?",
            (_pack(cells), self.title, position),
        )

    def _all(self, version: str) -> Rows:
        return ((row, _unpack(cells)) for row, cells in self._select(f"position, {version}"))

    def _select(self, what: str, where: str = "TRUE", *values: object) -> sqlite3.Cursor:
        query = f"SELECT {what} FROM rows WHERE tab = ? AND {where} ORDER BY position"
        return self.copy.db.execute(query, (self.title, *values))
