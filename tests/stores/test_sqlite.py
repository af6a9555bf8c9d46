import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from rowrelay.deadline import Deadline
from rowrelay.engine.ports import Conflict, Entry
from rowrelay.errors import SetupError
from rowrelay.stores.sqlite import SqliteStore

COMMIT_FOR_EVER = """
import itertools, pathlib, sys
from rowrelay.deadline import Deadline
from rowrelay.engine.ports import Entry
from rowrelay.stores.sqlite import SqliteStore

store, version = SqliteStore(pathlib.Path(sys.argv[1])), None
for turn in itertools.count():
    entries = {str(key): Entry(b"%999d" % turn, None) for key in range(3000)}
    version = store.commit("a", version, b"%999d" % turn, entries, Deadline.after(60))
    print(flush=True)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / ".rowrelay" / "store.db"


def soon():
    return Deadline.after(60)


def query(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


def test_looking_creates_nothing(path):
    SqliteStore(path).load("a", soon())
    SqliteStore(path).fetch("a", ["k"], soon())
    assert not path.parent.exists()


def test_results_are_hidden_from_other_users(path):
    SqliteStore(path).commit("a", None, b"1", {}, soon())
    assert path.parent.stat().st_mode & 0o077 == 0


def test_expired_entries_leave_the_file(path):
    entries = {"past": Entry(b"", time.time() - 1), "never": Entry(b"", None)}
    SqliteStore(path).commit("a", None, b"1", entries, soon())
    assert query(path, "SELECT key FROM entries") == [("never",)]


def test_a_version_from_a_deleted_store_is_stale(path):
    store = SqliteStore(path)
    version = store.commit("a", None, b"1", {}, soon())
    path.unlink()
    store.commit("a", None, b"1", {}, soon())
    with pytest.raises(Conflict):
        store.commit("a", version, b"2", {}, soon())


def test_another_format_is_neither_read_nor_written(path):
    store = SqliteStore(path)
    version = store.commit("a", None, b"1", {}, soon())
    query(path, "PRAGMA user_version = 2")
    with pytest.raises(SetupError, match="format 2"):
        store.load("a", soon())
    with pytest.raises(SetupError, match="format 2"):
        store.commit("a", version, b"2", {}, soon())


def test_a_damaged_file_is_named(path):
    path.parent.mkdir()
    path.write_text("not a database " * 20)
    with pytest.raises(SetupError, match=r"store\.db is damaged"):
        SqliteStore(path).load("a", soon())


def test_a_folder_that_cannot_be_made_is_named(path):
    path.parent.touch()
    with pytest.raises(SetupError, match="folder can be written"):
        SqliteStore(path).commit("a", None, b"1", {}, soon())


def test_a_kill_during_a_commit_leaves_the_last_one_whole(path):
    command = [sys.executable, "-c", COMMIT_FOR_EVER, path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        while writer.poll() is None and not path.with_name("store.db-journal").exists():
            time.sleep(0.001)
        writer.kill()
    store = SqliteStore(path)
    found = store.fetch("a", [str(key) for key in range(3000)], soon())
    assert list(found.values()) == [store.load("a", soon()).record] * 3000
