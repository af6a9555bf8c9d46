"""The Sheet protocol on a file's working copy.

Deadlines go unused: nothing here waits for a network, and no platform cuts a local run short.
"""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from rowrelay.deadline import Deadline
from rowrelay.engine.headers import plain
from rowrelay.engine.job import FileTab
from rowrelay.engine.layout import DETAIL, STAMP_PREFIX, STATUS
from rowrelay.engine.ports import Changes, Guard, Moved, Row, Taken, Value, View
from rowrelay.errors import SetupError
from rowrelay.sheets.files.cells import MOST_COLUMNS, cell_at, put
from rowrelay.sheets.files.delimited import Dialect
from rowrelay.sheets.files.formats import kind_of
from rowrelay.sheets.files.paths import Paths, fingerprint
from rowrelay.sheets.files.refresh import is_current, refreshed
from rowrelay.sheets.files.working import Facts, Tab, WorkingCopy

# A save costs the whole file. Between slices a large one is saved only once this share of it has
# changed, which keeps a run's time linear in its rows however short the slices are.
_SAVE_SHARE = 0.1
_SMALL_FILE_ROWS = 2000

# Jobs in one process share a file's lock and its working copy, and take turns.
_turns: dict[Path, threading.RLock] = {}


class FileSheet:
    requests = 0

    def __init__(self, tab: FileTab, inputs: Sequence[str], state_folder: Path) -> None:
        self._paths = Paths(tab.path, state_folder)
        self._title = tab.title
        self._kind = kind_of(tab.path)
        self._inputs = {plain(header) for header in inputs}
        self._opened: Tab | None = None
        self._layout: object = None
        self._drafted_from: Facts | None = None
        self._lock: BaseFileLock | None = None

    @property
    def height(self) -> int:
        return self._opened.shape.height if self._opened else 0

    @property
    def link(self) -> str:
        return str(self._paths.out)

    @property
    def longest_text(self) -> int:
        return self._kind.longest_text

    def head(self, deadline: Deadline) -> list[list[str]]:
        with self._turn():
            tab = self._refresh()
            self._layout = tab.copy.facts.layout
            return tab.head()

    def read(self, rows: Sequence[int], view: View, deadline: Deadline) -> list[Row]:
        with self._turn():
            return self._rows(self._unmoved(view), rows, view)

    def read_back(self, value: Value) -> str:
        return self._kind.read_back(value)

    def claim(self, holder: str, view: View, deadline: Deadline) -> None:
        self._take()

    def probe(self, deadline: Deadline) -> bool:
        return True

    def add_columns(self, view: View, headers: Sequence[str], deadline: Deadline) -> None:
        with self._turn():
            tab = self._unmoved(view)
            if tab.width + len(headers) > MOST_COLUMNS:
                raise SetupError(f"{self._paths.source.name} has no room for more columns.")
            with self._changing(tab):
                for header in headers:
                    tab.add_column(view.header_row, header)

    def write(
        self,
        rows: Sequence[int],
        view: View,
        decide: Callable[[list[Row]], Changes],
        guard: Guard,
        deadline: Deadline,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> None:
        with self._turn():
            tab = self._unmoved(view)
            changes = decide(self._rows(tab, rows, view))
            cell, changed = tab.copy.facts.format.cell, [at for at in changes if changes[at]]
            with self._changing(tab):
                for batch in tab.batches(changed):
                    found = tab.fetch(batch)
                    for index in batch:
                        cells = found.setdefault(index, [])
                        for column, value in changes[index].items():
                            put(cells, column, cell(value))
                    tab.update(found)
                tab.shape.statuses.update(at for at in view.own[STATUS:DETAIL] if at is not None)

    def log(self, tab: str, line: Mapping[str, Value], deadline: Deadline) -> None:
        dialect = Dialect()
        with self._turn(), self._paths.log(tab).open("a", encoding="utf-8-sig", newline="") as file:
            if not file.tell():
                file.write(dialect.line_maker()([*line]))
            file.write(dialect.line_maker()([*map(dialect.cell, line.values())]))

    def close(self, release: bool, deadline: Deadline) -> None:
        with self._turn():
            try:
                if release and self._out_file_lags():
                    with suppress(Taken):  # then its holder saves it
                        self._take()
                if self._lock:
                    self._save(self._refresh(), now=release)
            finally:
                if self._opened:
                    self._opened.copy.close()
                if self._lock:
                    self._lock.release()
                self._lock = self._opened = None

    @contextmanager
    def _turn(self) -> Iterator[None]:
        try:
            with _turns.setdefault(self._paths.lock, threading.RLock()):
                yield
        except OSError as error:
            path = error.filename2 or error.filename or self._paths.out
            hint = " If another program has it open, close it there, and run again."
            raise SetupError(
                f"Cannot use {path}: {error.strerror}.{hint * isinstance(error, PermissionError)}"
            ) from None
        except sqlite3.DatabaseError as error:
            raise SetupError(
                f"Cannot use {self._paths.working_copy}: {error}. If it is damaged, delete it."
            ) from None

    def _take(self) -> None:
        if self._lock:
            return
        with self._turn():
            lock = FileLock(self._paths.lock, thread_local=False, is_singleton=True)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                raise Taken(f"Another rowrelay is working on {self._paths.source.name}.") from None
            self._lock = lock
            tab = self._refresh()  # if another process came first, the next read finds that out
            tab.copy.facts.inputs |= self._inputs
            tab.copy.commit()

    def _refresh(self) -> Tab:
        stored = WorkingCopy.find(self._paths.working_copy)
        tab = self._opened
        if not (tab and tab.copy.is_draft and self._still_good(tab.copy, stored)):
            self._drafted_from = stored.facts if stored else None
            tab = refreshed(stored, self._paths, self._title, self._inputs)
        if self._lock and tab.copy.is_draft:
            self._paths.working_copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if stored is None:
                self._paths.working_copy.unlink(missing_ok=True)
            tab = Tab(tab.copy.copied(self._paths.working_copy), tab.title)
        self._opened = tab
        return tab

    def _out_file_lags(self) -> bool:
        """An edit can leave a run nothing to write, and so no cause to claim."""
        tab = self._opened
        if not (tab and tab.copy.is_draft and self._paths.out.exists()):
            return False
        headers = tab.header()[1]
        is_stamped = any(header.startswith(STAMP_PREFIX) for header in headers)
        return is_stamped and self._inputs <= {*map(plain, headers)}

    def _still_good(self, draft: WorkingCopy, stored: WorkingCopy | None) -> bool:
        return self._drafted_from == (stored and stored.facts) and is_current(draft, self._paths)

    def _unmoved(self, view: View) -> Tab:
        tab = self._opened
        assert tab, "head comes first"
        tab.copy.reload()
        facts = tab.copy.facts
        # Only the holder must notice a save. Anyone else reads on in the copy it began with.
        if facts.layout != self._layout or (self._lock and not is_current(tab.copy, self._paths)):
            raise Moved
        header = tab.fetch([view.header_row]).get(view.header_row, ())
        if any(facts.format.text(cell_at(header, at)) != was for at, was in view.headers.items()):
            raise Moved
        return tab

    def _rows(self, tab: Tab, rows: Sequence[int], view: View) -> list[Row]:
        format_, height = tab.copy.facts.format, tab.shape.height
        text, is_formula, blanks = format_.text, format_.is_formula, [""] * (tab.width + 1)
        # A column that does not exist yet reads the blank at the row's end.
        inputs, own = ([-1 if at is None else at for at in ats] for ats in (view.inputs, view.own))
        blank = ("",) * len(inputs), ("",) * len(own)
        found = {}
        for index, cells in tab.each(rows):
            cells += blanks
            texts = tuple([text(cells[at]) for at in inputs])
            if "" in texts and any(format_.lacks_value(cells[at]) for at in inputs):
                raise SetupError(
                    f"Row {index + 1} of {self._paths.source.name} has a formula that was never "
                    "calculated. Open the file in a spreadsheet program and save it."
                )
            mine = [cells[at] for at in own]
            if any(mine):
                formulas = tuple([n for n, cell in enumerate(mine) if is_formula(cell)])
                found[index] = Row(index, texts, tuple(map(text, mine)), formulas)
            else:
                found[index] = Row(index, texts, blank[1])
        return [found.get(index) or Row(index, *blank) for index in rows if index < height]

    @contextmanager
    def _changing(self, tab: Tab) -> Iterator[None]:
        assert self._lock, "claim comes before any write"
        with tab.copy.db:  # all of it or none
            yield
            tab.copy.commit()

    def _save(self, tab: Tab, now: bool) -> None:
        copy, facts, paths = tab.copy, tab.copy.facts, self._paths
        height = sum(shape.height for shape in facts.tabs.values())
        due = now or height <= _SMALL_FILE_ROWS or facts.unsaved >= height * _SAVE_SHARE
        if not (facts.from_source or (facts.unsaved and due)):
            return
        with paths.draft() as draft:
            tabs = {title: Tab(copy, title) for title in facts.tabs}
            facts.format.save(paths.source if facts.from_source else paths.out, draft, tabs)
            if not is_current(copy, paths):  # a person saved in the meantime
                self._save(self._refresh(), now=True)
                return
            saved = fingerprint(draft)
            paths.publish(draft, keep_old=facts.edited and facts.from_source)
        facts.out, facts.edited = saved, facts.edited and not facts.from_source
        copy.mark_saved()
