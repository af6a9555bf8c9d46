"""What the engine may expect of any store."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Barrier
from types import SimpleNamespace

import pytest

from rowrelay.deadline import Deadline
from rowrelay.engine.ports import MOST_COMMIT_BYTES, MOST_ENTRY_BYTES, Conflict, Entry
from rowrelay.errors import Outage
from rowrelay.stores.firestore import FirestoreStore
from rowrelay.stores.sqlite import SqliteStore
from tests.stores.wire import Wire


@pytest.fixture(params=["sqlite", "firestore"])
def backend(request, tmp_path):
    """`open()` gives another client of one store, which is silent during `with hanging()`."""
    if request.param == "sqlite":
        path = tmp_path / "state" / "store.db"
        yield SimpleNamespace(open=lambda: SqliteStore(path), hanging=lambda: locked(path))
    else:
        firestore = request.getfixturevalue("firestore")
        with Wire(firestore.host) as wire:
            yield SimpleNamespace(
                open=lambda: FirestoreStore(firestore.project, wire.host),
                hanging=lambda: wire.losing("replies"),
            )


@pytest.fixture
def store(backend):
    return backend.open()


@contextmanager
def locked(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("BEGIN EXCLUSIVE")
        yield


def soon():
    return Deadline.after(60)


def lasting(**data):
    return {key: Entry(value, None) for key, value in data.items()}


def test_a_new_job_has_nothing_but_the_time(store):
    before = time.time()
    record, version, now = store.load("a", soon())
    assert (record, version) == (None, None)
    assert before - 1 <= now <= time.time() + 1
    assert store.fetch("a", ["k"], soon()) == store.fetch("a", [], soon()) == {}


def test_a_commit_is_seen_by_another_client(store, backend):
    version = store.commit("a", None, b"\x00\xff", lasting(k=b"\x00", empty=b""), soon())
    other = backend.open()
    assert other.load("a", soon())[:2] == (b"\x00\xff", version)
    assert other.fetch("a", ["k", "k", "empty", "absent"], soon()) == {"k": b"\x00", "empty": b""}


def test_each_version_fences_the_next_commit_without_a_read(store):
    versions = [None]
    for record in [b"1", b"2", b"1"]:
        versions.append(store.commit("a", versions[-1], record, {}, soon()))
    for stale in versions[:-1]:
        with pytest.raises(Conflict):
            store.commit("a", stale, b"late", {}, soon())


def test_a_conflict_stores_nothing(store):
    stale = store.commit("a", None, b"1", lasting(kept=b"1", changed=b"1"), soon())
    version = store.commit("a", stale, b"2", {}, soon())
    with pytest.raises(Conflict):
        store.commit("a", stale, b"3", lasting(changed=b"3", new=b"3") | {"kept": None}, soon())
    assert store.load("a", soon())[:2] == (b"2", version)
    assert store.fetch("a", ["kept", "changed", "new"], soon()) == {"kept": b"1", "changed": b"1"}


def test_jobs_share_neither_versions_nor_entries(store):
    version = store.commit("a", None, b"a", lasting(k=b"a"), soon())
    with pytest.raises(Conflict):
        store.commit("__b__", version, b"b", {}, soon())
    store.commit("__b__", None, b"b", {"k": None}, soon())
    assert store.fetch("__b__", ["k"], soon()) == {}
    assert store.fetch("a", ["k"], soon()) == {"k": b"a"}


def test_entries_are_replaced_and_deleted(store):
    version = store.commit("a", None, b"1", lasting(x=b"1", y=b"1"), soon())
    store.commit("a", version, b"2", lasting(x=b"2") | {"y": None, "never": None}, soon())
    assert store.fetch("a", {"x", "y", "never"}, soon()) == {"x": b"2"}


def test_any_text_is_a_key(store):
    keys = ["", ".", "..", "a/b/c", "__x__", "K", "k", "k ", "k\0", "1", "01", "é😀", "';--" * 500]
    data = {key: b"%d" % number for number, key in enumerate(keys)}
    store.commit("a", None, b"1", lasting(**data), soon())
    assert store.fetch("a", keys, soon()) == data


def test_only_an_expired_entry_is_gone(store):
    ends = {"past": time.time() - 2, "future": time.time() + 600, "far": 1e15, "never": None}
    store.commit("a", None, b"1", {key: Entry(b"", end) for key, end in ends.items()}, soon())
    assert store.fetch("a", ends, soon()).keys() == {"future", "far", "never"}


def test_replacing_an_entry_replaces_its_expiry(store):
    version = store.commit("a", None, b"1", {"k": Entry(b"old", time.time() - 2)}, soon())
    store.commit("a", version, b"2", lasting(k=b"new"), soon())
    assert store.fetch("a", ["k"], soon()) == {"k": b"new"}


@pytest.mark.parametrize("size", [MOST_ENTRY_BYTES, 750])
def test_the_largest_commit_fits(store, size):
    data = {str(n): (b"%d" % n).ljust(size) for n in range(MOST_COMMIT_BYTES // size)}
    entries = {key: Entry(value, time.time() + 600) for key, value in data.items()}
    store.commit("a", None, b"1", entries, soon())
    assert store.fetch("a", [str(n) for n in range(8000)], soon()) == data


def test_a_race_has_exactly_one_winner(store, backend):
    rivals = [store, store, backend.open(), backend.open()]
    start = Barrier(len(rivals))

    def compete(number, version):
        name = b"%d after %r" % (number, version)
        start.wait()
        try:
            rivals[number].commit("a", version, name, lasting(winner=name), soon())
        except Conflict:
            return None
        return name

    for _ in range(5):
        version = store.load("a", soon()).version
        with ThreadPoolExecutor(len(rivals)) as pool:
            (winner,) = filter(None, pool.map(compete, range(len(rivals)), [version] * len(rivals)))
        assert store.load("a", soon()).record == winner
        assert store.fetch("a", ["winner"], soon()) == {"winner": winner}


def test_a_hang_is_an_outage_that_passes_and_leaves_a_commit_whole(store, backend):
    version = store.commit("a", None, b"old", lasting(k=b"old"), soon())
    with backend.hanging():
        with pytest.raises(Outage):
            store.commit("a", version, b"new", lasting(k=b"new"), Deadline.after(0.3))
        with pytest.raises(Outage):
            store.load("a", Deadline.after(0.3))
        with pytest.raises(Outage):
            store.fetch("a", ["k"], Deadline.after(0.3))
    assert store.load("a", soon()).record == store.fetch("a", ["k"], soon())["k"]


def test_nothing_is_stored_once_time_is_up(store):
    with pytest.raises(Outage):
        store.commit("a", None, b"1", {}, Deadline.after(0))
    assert store.load("a", soon()).record is None
