"""The engine's `Sheet`, on the Sheets API."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from rowrelay.deadline import Deadline
from rowrelay.engine.job import GoogleTab
from rowrelay.engine.ports import Changes, Guard, Row, Value, View
from rowrelay.errors import RelayError
from rowrelay.sheets.google import cells, columns, reading, tags, writing
from rowrelay.sheets.google.claim import Claim
from rowrelay.sheets.google.guard import Tripwire, rows_to_tag
from rowrelay.sheets.google.log import append_line
from rowrelay.sheets.google.protection import check_unprotected
from rowrelay.sheets.google.tab import Tab, find_tab
from rowrelay.sheets.google.transport import Json, Refused, Transport, retrying

EVERY_JOB = ""  # the name of the tags that jobs share, so that one at a time adds columns
PROBES = 2  # an edit at the wrong moment can spoil one
LONGEST_RELEASE = 10  # seconds; a claim that stays lapses by itself


class GoogleSheet:
    longest_text = cells.LONGEST_TEXT

    def __init__(self, tab: GoogleTab, job_name: str, emulator: str | None) -> None:
        self._wanted, self._job_name = tab, job_name
        self._transport = Transport(tab.spreadsheet_id, emulator)
        self._bookmark = tags.tag_id("bookmark", job_name, tab.title)
        self._is_open = False
        self._guard_works = True

    @property
    def height(self) -> int:
        return self._tab.height if self._is_open else 0

    @property
    def link(self) -> str:
        gid = self._tab.gid if self._is_open else self._wanted.gid
        return self._transport.link + ("" if gid is None else f"#gid={gid}")

    @property
    def requests(self) -> int:
        return self._transport.requests

    def head(self, deadline: Deadline) -> list[list[str]]:
        tab = self._open(deadline)
        return tab.persist(lambda: reading.read_head(tab, deadline), deadline)

    def read(self, rows: Sequence[int], view: View, deadline: Deadline) -> list[Row]:
        return self._tab.persist(lambda: reading.scan(self._tab, rows, view, deadline), deadline)

    def read_back(self, value: Value) -> str:
        return cells.own_text(cells.stored(value))

    def claim(self, holder: str, view: View, deadline: Deadline) -> None:
        also = self._bookmarking() + self._wire.taking_over()
        self._tab.persist(lambda: self._claim.take(holder, view, also, deadline), deadline)

    def probe(self, deadline: Deadline) -> bool:
        def attempt() -> bool:
            return any(self._wire.probe(deadline) for _ in range(PROBES))

        try:
            self._guard_works = self._tab.persist(attempt, deadline)
        except Refused:  # the tab takes no tags
            self._guard_works = False
        return self._guard_works

    def add_columns(self, view: View, headers: Sequence[str], deadline: Deadline) -> None:
        """Raises Moved if the header row changes meanwhile, as when another job adds its own."""
        tab, wire = self._tab, self._shared_wire

        def attempt() -> None:
            self._prepare(wire, [], view, self._guard_works, deadline)
            wire.write(columns.additions(tab, view, headers, deadline), deadline, booked=True)

        try:
            tab.persist(attempt, deadline)
        except Refused as refusal:
            raise columns.explain(refusal, tab, len(headers), deadline) from refusal

    def write(
        self,
        rows: Sequence[int],
        view: View,
        decide: Callable[[list[Row]], Changes],
        guard: Guard,
        deadline: Deadline,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> None:
        """A write of over 2 MB goes in parts, each of whole rows. Moved can come between two."""
        tab, wire = self._tab, self._wire

        def send(batches: list[list[Json]]) -> None:
            for batch in batches:
                wire.write(batch, deadline, booked=batch is batches[0], last=batch is batches[-1])

        def attempt() -> None:
            self._prepare(wire, rows_to_tag(rows, guard.every_row), view, guard.works, deadline)
            found, grid = reading.reread(tab, rows, view, deadline)
            batches = writing.batches(tab.gid, decide(found), grid)
            del found, grid  # they are large, and `meanwhile` reads more
            with ThreadPoolExecutor(1, "write") as sender:
                sending = sender.submit(send, batches)
                meanwhile()
            sending.result()

        try:
            tab.persist(attempt, deadline)
        except Refused:
            check_unprotected(tab.look(deadline), view)
            raise

    def log(self, tab: str, line: Mapping[str, Value], deadline: Deadline) -> None:
        ours = self._open(deadline)
        ours.persist(lambda: append_line(ours, tab, line, deadline), deadline)

    def close(self, release: bool, deadline: Deadline) -> None:
        if not self._is_open:
            return
        self._wire.disarm(deadline)
        self._shared_wire.disarm(deadline)
        if release and (updates := self._claim.releasing() + self._wire.tidying()):
            deadline = deadline.within(LONGEST_RELEASE)
            with suppress(RelayError):
                retrying(lambda: self._transport.write(updates, deadline), deadline)

    def _open(self, deadline: Deadline) -> Tab:
        if not self._is_open:
            self._tab = find_tab(self._transport, self._wanted, self._bookmark, deadline)
            self._claim = Claim(self._tab, self._job_name)
            self._wire = Tripwire(self._tab, self._job_name)
            self._shared_wire = Tripwire(self._tab, EVERY_JOB)
            self._is_open = True
        return self._tab

    def _prepare(
        self, wire: Tripwire, rows: list[int], view: View, guarded: bool, deadline: Deadline
    ) -> None:
        """All the waiting is done here, so that the write follows its re-read at once."""
        if guarded:
            wire.lay([view.header_row, *rows], sorted(reading.columns_of(view)), deadline)
        else:
            wire.skip()
        self._transport.book_write(deadline)

    def _bookmarking(self) -> list[Json]:
        """Marks the tab, to be found again if it is renamed or is no longer the first."""
        if self._wanted.title is None and self._wanted.gid is not None:
            return []
        key, here = tags.tag_key("bookmark", self._job_name), {"sheetId": self._tab.gid}
        return [tags.delete(metadataId=self._bookmark), tags.create(self._bookmark, key, "1", here)]
