"""The lease, and all that its holder saves.

Every commit names the version that the holder last wrote, so after a takeover none can land. The
sheet cannot check a lease, so the holder stops trusting its own early, counting from when it
asked for the renewal.
"""

import secrets
import threading
import time
from collections.abc import Collection

import msgspec

from rowrelay.deadline import Deadline
from rowrelay.engine.ports import MOST_COMMIT_BYTES, Conflict, Entry, Store
from rowrelay.engine.record import Lease, Record, Standing, Wish, decode, wish_name
from rowrelay.engine.timing import Timing
from rowrelay.errors import Interrupted, Outage, SetupError

TRUSTED_SHARE = 0.8
ENTRY_OVERHEAD = 300  # bytes that a store adds to each


class LeaseLost(Exception):
    """Another slice holds the lease."""


class Journal:
    """Takes the lease, then saves the record and new entries together, about once a second."""

    def __init__(
        self, store: Store, job: str, standing: Standing, timing: Timing, deadline: Deadline
    ) -> None:
        self.record = standing.record
        self.after_crash = standing.record.lease is not None
        self.failure: LeaseLost | SetupError | None = None
        self._wish = standing.wish
        self._store, self._job, self._timing, self._deadline = store, job, timing, deadline
        self._version = standing.version
        self._clock_offset = standing.now - time.monotonic()
        self._holder = secrets.token_hex(8)
        self._trusted = Deadline.after(0)
        self._saved_as_of = 0.0
        self._unsaved: dict[str, Entry | None] = {}
        self._changed = threading.Condition()
        self._hurry = threading.Event()
        self._closing = False
        self._saver = threading.Thread(target=self._keep_saving, name="journal", daemon=True)

    def __enter__(self) -> "Journal":
        self.record.home = self.record.home or secrets.token_hex(4)
        self._save_firmly()
        self._saver.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._hurry.set()
        self._saver.join(self._deadline.left)
        if self.failure:
            raise self.failure
        self._save_firmly()
        self._save_firmly(release=True)

    def now(self) -> float:
        """The store's clock, which every instance shares."""
        return time.monotonic() + self._clock_offset

    @property
    def wish(self) -> Wish | None:
        return self._wish if self._wish and self._wish.serial > self.record.heeded else None

    @property
    def keeping_up(self) -> bool:
        """Whether a new result would be safe within two seconds."""
        return time.monotonic() - self._saved_as_of < 2 and not self.failure

    def check(self) -> None:
        """Raise unless the lease is surely ours."""
        if self.failure:
            raise self.failure
        if not self._trusted.left:
            raise Outage("The store did not answer in time.")

    def put(self, key: str, entry: Entry | None, *, hurry: bool = False) -> None:
        with self._changed:
            self._unsaved[key] = entry
        if hurry:
            self._hurry.set()

    def sync(self, deadline: Deadline) -> None:
        """Wait until everything so far is in the store."""
        asked = time.monotonic()
        self._hurry.set()
        with self._changed:
            self._changed.wait_for(lambda: self._saved_as_of > asked or self.failure, deadline.left)
        if self._saved_as_of <= asked:
            raise Interrupted

    def fetch(self, keys: Collection[str], deadline: Deadline) -> dict[str, bytes]:
        with self._changed:
            unsaved = {key: self._unsaved[key] for key in keys if key in self._unsaved}
        wanted = [key for key in keys if key not in unsaved]
        found = self._store.fetch(self._job, wanted, deadline) if wanted else {}
        return found | {key: entry.data for key, entry in unsaved.items() if entry}

    def read_wish(self, deadline: Deadline) -> None:
        self._wish = decode(self._store.load(wish_name(self._job), deadline).record, Wish)

    def _keep_saving(self) -> None:
        wish_due = Deadline.after(self._timing.save_every)
        while self._deadline.left and not self.failure:
            self._hurry.wait(wish_due.left)
            self._hurry.clear()
            if self._closing:
                return
            try:
                self._save()
                if not wish_due.left:
                    wish_due = Deadline.after(self._timing.save_every)
                    self.read_wish(self._one_try())
            except Outage as outage:
                self.record.run.trouble = str(outage)
                time.sleep(self._timing.rest / 4)
                self._hurry.set()
            except (LeaseLost, SetupError) as failure:
                with self._changed:
                    self.failure = failure
                    self._changed.notify_all()

    def _save_firmly(self, release: bool = False) -> None:
        while True:
            try:
                return self._save(release)
            except Outage:
                if self._deadline.left < self._timing.rest:
                    raise
                time.sleep(self._timing.rest / 4)

    def _save(self, release: bool = False) -> None:
        with self._changed:
            as_of, entries = time.monotonic(), dict(self._unsaved)
        for part in _in_parts(entries):
            self._commit(part, release)
        with self._changed:
            for key, entry in entries.items():
                if self._unsaved[key] is entry:
                    del self._unsaved[key]
            self._saved_as_of = as_of
            self._changed.notify_all()

    def _commit(self, entries: dict[str, Entry | None], release: bool) -> None:
        seconds = min(self._timing.lease, self._timing.timeout)
        while True:
            trusted = Deadline.after(seconds * TRUSTED_SHARE)
            self.record.lease = None if release else Lease(self._holder, self.now() + seconds)
            self.record.revision += 1
            data = msgspec.json.encode(self.record)
            try:
                self._version = self._store.commit(
                    self._job, self._version, data, entries, self._one_try()
                )
            except Conflict:
                # Either a commit of ours landed without its reply, or we were replaced.
                snapshot = self._store.load(self._job, self._one_try())
                lease = decode(snapshot.record, Record).lease
                if lease and lease.holder == self._holder:
                    self._version = snapshot.version
                    continue
                if not release:
                    raise LeaseLost from None
            self._trusted = Deadline.after(0) if release else trusted
            return

    def _one_try(self) -> Deadline:
        return self._deadline.within(min(self._timing.lease, self._timing.timeout) / 3 + 1)


def _in_parts(entries: dict[str, Entry | None]) -> list[dict[str, Entry | None]]:
    parts: list[dict[str, Entry | None]] = [{}]
    room = MOST_COMMIT_BYTES
    for key, entry in entries.items():
        size = ENTRY_OVERHEAD + (len(entry.data) if entry else 0)
        if size > room:
            parts.append({})
            room = MOST_COMMIT_BYTES
        parts[-1][key] = entry
        room -= size
    return parts
