"""The store of a run on this machine: one SQLite file, which several processes may share."""

import sqlite3
import time
import uuid
from collections.abc import Callable, Collection, Mapping
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from rowrelay.deadline import Deadline
from rowrelay.engine.ports import Conflict, Entry, Snapshot
from rowrelay.errors import Outage, SetupError

T = TypeVar("T")

FORMAT = 1
SCHEMA = (
    "CREATE TABLE records (job TEXT PRIMARY KEY, record BLOB NOT NULL, version TEXT NOT NULL)",
    "CREATE TABLE entries (job TEXT, key TEXT, data BLOB, expires REAL, PRIMARY KEY (job, key))",
    "CREATE INDEX expiry ON entries (expires) WHERE expires IS NOT NULL",
    f"PRAGMA user_version = {FORMAT}",
)
KEYS_PER_QUERY = 900
# Some go with each commit, so that a big cache that has lapsed holds up no single one.
DROP_EXPIRED = """DELETE FROM entries WHERE rowid IN
    (SELECT rowid FROM entries WHERE expires <= ? LIMIT 5000)"""


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self._path = path

    def load(self, job: str, deadline: Deadline) -> Snapshot:
        def read(db: sqlite3.Connection) -> tuple[bytes, str] | None:
            query = "SELECT record, version FROM records WHERE job = ?"
            return next(db.execute(query, [job]), None)

        record, version = self._read(read, deadline) or (None, None)
        return Snapshot(record, version, time.time())

    def commit(
        self,
        job: str,
        version: object,
        record: bytes,
        entries: Mapping[str, Entry | None],
        deadline: Deadline,
    ) -> object:
        # Random, so that no version of a store that was deleted matches one of its successor.
        new_version = uuid.uuid4().hex
        stored = [(job, key, *entry) for key, entry in entries.items() if entry]
        deleted = [(job, key) for key, entry in entries.items() if entry is None]

        def write() -> None:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._connect(deadline) as db, db:
                db.execute("BEGIN IMMEDIATE")
                if not self._has_tables(db):
                    for statement in SCHEMA:
                        db.execute(statement)
                held = db.execute("SELECT version FROM records WHERE job = ?", [job])
                if (held.fetchone() or [None])[0] != version:
                    raise Conflict
                db.execute("REPLACE INTO records VALUES (?, ?, ?)", [job, record, new_version])
                db.executemany("REPLACE INTO entries VALUES (?, ?, ?, ?)", stored)
                db.executemany("DELETE FROM entries WHERE job = ? AND key = ?", deleted)
                db.execute(DROP_EXPIRED, [time.time()])

        self._run(write, deadline)
        return new_version

    def fetch(self, job: str, keys: Collection[str], deadline: Deadline) -> dict[str, bytes]:
        wanted = list(keys)

        def read(db: sqlite3.Connection) -> dict[str, bytes]:
            found: dict[str, bytes] = {}
            for start in range(0, len(wanted), KEYS_PER_QUERY):
                some = wanted[start : start + KEYS_PER_QUERY]
                query = f"""SELECT key, data FROM entries WHERE job = ?
                    AND (expires IS NULL OR expires > ?) AND key IN ({",".join("?" * len(some))})"""
                found.update(db.execute(query, [job, time.time(), *some]))
            return found

        return self._read(read, deadline) or {}

    def _read(self, query: Callable[[sqlite3.Connection], T], deadline: Deadline) -> T | None:
        """None while nothing has been stored: looking must leave no file behind."""

        def read() -> T | None:
            if not self._path.exists():
                return None
            with self._connect(deadline) as db:
                return query(db) if self._has_tables(db) else None

        return self._run(read, deadline)

    def _connect(self, deadline: Deadline) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(self._path, timeout=deadline.left, isolation_level=None))

    def _has_tables(self, db: sqlite3.Connection) -> bool:
        (found,) = db.execute("PRAGMA user_version").fetchone()
        if found not in (0, FORMAT):
            raise SetupError(
                f"{self._path} is in format {found}, and this rowrelay reads format {FORMAT}. "
                "Use the version of rowrelay that wrote it."
            )
        return bool(found)

    def _run(self, work: Callable[[], T], deadline: Deadline) -> T:
        try:
            return deadline.run(f"The store {self._path}", work)
        except (sqlite3.OperationalError, OSError) as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise Outage(f"Another program is keeping {self._path} locked.") from error
            raise SetupError(
                f"Cannot use the store {self._path}: {error}. "
                "Check that its folder can be written and that the disk has room."
            ) from error
        except sqlite3.DatabaseError as error:
            raise SetupError(
                f"The store {self._path} is damaged: {error}. Restore it, or delete it, "
                "which forgets the cache and which rows were sent."
            ) from error
