"""Where a pending row's result is to come from: the store, its own cells, or a call."""

from collections.abc import Callable, Collection, Container
from dataclasses import dataclass

from rowrelay.engine import results
from rowrelay.engine.cells import Cells
from rowrelay.engine.fates import describe
from rowrelay.engine.job import Job
from rowrelay.engine.layout import STATUS
from rowrelay.engine.order import Order
from rowrelay.engine.results import Result
from rowrelay.engine.rules import Need, Rules, Verdict
from rowrelay.engine.stamp import PROCESSING, Mark, Stamp, digest, digest_of_inputs
from rowrelay.engine.table import Table
from rowrelay.errors import StopRun
from rowrelay.interface import Inputs

EDITED = "This row was edited after it was sent, so it is not sent again."
NOT_SENT = "Not sent, since its results were typed in."

Fetch = Callable[[Collection[str]], dict[str, bytes]]


@dataclass(slots=True, eq=False)
class Item:
    """A row that needs something."""

    verdict: Verdict
    key: str = ""
    inputs: Inputs | None = None
    stored: Result | None = None
    result: Result | None = None
    is_reused: bool = False

    @property
    def needs_call(self) -> bool:
        return self.result is None and self.verdict.need is Need.RESULT

    @property
    def wants_mark(self) -> bool:
        """A row that is only being refreshed goes on showing how it last ended."""
        return not self.verdict.is_stamped and self.verdict.row.own[STATUS] != PROCESSING


class Intake:
    def __init__(
        self, job: Job, table: Table, rules: Rules, cells: Cells, fetch: Fetch, busy: Container[str]
    ) -> None:
        """`busy` has the keys whose calls are under way."""
        self._job, self._table, self._rules, self._cells = job, table, rules, cells
        self._fetch, self._busy = fetch, busy

    def assess(self, verdicts: list[Verdict], now: int) -> list[Item]:
        items = [self._item(verdict) for verdict in verdicts]
        stored = {} if self._job.handler.free else self._stored({item.key for item in items})
        for item in items:
            item.stored = stored.get(item.key)
            if item.verdict.need is Need.RESULT:
                self._resolve(item, now)
        if self._job.handler.sends:
            unsent = (item for item in items if item.needs_call or item.verdict.flaw)
            self._spot_edited([item for item in unsent if not item.stored], now)
            for item in items:
                if item.needs_call and not item.verdict.is_chosen and item.key not in self._busy:
                    item.verdict = item.verdict._replace(need=Need.WIPE)
        return items

    def order(self, item: Item) -> Order:
        stamp = item.verdict.stamp if item.verdict.is_stamped else None
        failed_before = stamp is not None and stamp.mark in (Mark.ERROR, Mark.AGAIN)
        inputs = item.inputs or {}
        return Order(item.key, inputs, self._job.handler.batch, item.stored, failed_before)

    def _item(self, verdict: Verdict) -> Item:
        if not verdict.digest:
            return Item(verdict)
        handler, inputs = self._job.handler, self._rules.inputs(verdict.row)
        of_inputs = verdict.digest
        if handler.normalise:
            try:
                inputs = handler.normalise(inputs)
            except Exception as error:
                raise StopRun(self._job.secrets.mask(describe(error))) from None
            of_inputs = digest_of_inputs(inputs.items())
        if handler.sends or handler.free:  # a send's record must outlive edits to its handler
            return Item(verdict, of_inputs, inputs)
        return Item(verdict, digest(self._job.definition + of_inputs, 15), inputs)

    def _stored(self, keys: set[str]) -> dict[str, Result]:
        wanted = [key for key in keys if key and key not in self._busy]
        return {key: results.decode(data) for key, data in self._fetch(wanted).items()}

    def _resolve(self, item: Item, now: int) -> None:
        verdict, stored, handler = item.verdict, item.stored, self._job.handler
        stamp = verdict.stamp if verdict.is_stamped else None
        if verdict.flaw:
            # The stamp does not cover what `only_if` reads, so each run must look again.
            mark = Mark.AGAIN if self._job.only_if else Mark.ERROR
            item.result = Result(mark, now, verdict.flaw)
        elif stored and self._is_reusable(verdict, stored, now):
            # A send that stands is as good as new, or `redo` would find it due for ever.
            item.result = stored._replace(at=now) if handler.sends else stored
            item.is_reused = True
        elif handler.sends and stamp and not stored and self._says_sent(stamp):
            item.result = Result(stamp.mark, now, self._cells.detail(verdict))
        elif not handler.free and verdict.is_chosen and self._cells.are_all_kept(verdict, stored):
            item.result = Result(Mark.DONE, now, NOT_SENT if handler.sends else "")

    def _is_reusable(self, verdict: Verdict, stored: Result, now: int) -> bool:
        if self._job.handler.sends and stored.mark is Mark.ERROR:
            # A send that was turned down goes again only if asked for in both ways.
            is_cleared = verdict.is_stamped and verdict.row.own[STATUS] in ("", PROCESSING)
            return not (is_cleared and self._rules.is_due((Mark.UNKNOWN, stored.at)))
        if self._rules.is_due((stored.mark, stored.at)):
            return False
        if self._job.handler.sends or stored.at >= self._rules.started:
            return True
        is_fresh = now - stored.at < self._job.cache * 1000
        has_only_lost_its_stamp = not verdict.is_stamped and self._cells.show(verdict, stored)
        return stored.mark is Mark.DONE and (is_fresh or has_only_lost_its_stamp)

    def _says_sent(self, stamp: Stamp) -> bool:
        is_sent = stamp.mark in (Mark.DONE, Mark.UNKNOWN) and not self._cells.were_all_typed(stamp)
        return is_sent and not self._rules.is_due(stamp)

    def _spot_edited(self, items: list[Item], now: int) -> None:
        """A stamp for inputs that were sent, and are now nowhere, is on a row that was edited."""
        stamps = {item: item.verdict.stamp for item in items if not item.verdict.is_stamped}
        strays = {item: stamp for item, stamp in stamps.items() if stamp}
        stored = self._stored({stamp.inputs for stamp in strays.values()})

        def was_sent(stamp: Stamp) -> bool:
            if stamp.inputs not in stored and self._cells.were_all_typed(stamp):
                return False  # nothing went out for it
            mark = stored[stamp.inputs].mark if stamp.inputs in stored else stamp.mark
            if mark is Mark.PROCESSING:  # normalised inputs have a key that the stamp cannot give
                return stamp.inputs in self._busy or self._job.handler.normalise is not None
            return mark in (Mark.DONE, Mark.UNKNOWN)

        lost = {stamp.inputs for stamp in strays.values() if was_sent(stamp)}
        windows = self._table.scan()
        while lost and (rows := next(windows, None)) is not None:
            lost.difference_update(map(self._rules.digest, rows))
        for item, stamp in strays.items():
            if stamp.inputs in lost:
                item.result = Result(Mark.UNKNOWN, now, EDITED)
