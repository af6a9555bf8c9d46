"""What a row needs, judged from its cells alone."""

from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache
from itertools import combinations
from typing import Literal, NamedTuple

from rowrelay.engine import stamp as stamps
from rowrelay.engine.job import Job
from rowrelay.engine.layout import DETAIL, STAMP, STATUS
from rowrelay.engine.ports import ERROR_CODES, LOADING, Row
from rowrelay.engine.record import Record
from rowrelay.engine.stamp import (
    KEPT,
    KEPT_FORMULA,
    KEPT_NOTE,
    PROCESSING,
    Mark,
    Stamp,
    short_digest,
)
from rowrelay.errors import RowFailed
from rowrelay.interface import Inputs

Kind = Literal["blank", "skipped", "done", "kept", "error", "unknown", "pending"]
KINDS: dict[Mark, Kind] = {
    Mark.DONE: "done",
    Mark.ERROR: "error",
    Mark.AGAIN: "error",
    Mark.UNKNOWN: "unknown",
}
MOST_INPUTS_GAINED = 3


class Need(Enum):
    NOTHING = auto()
    PATIENCE = auto()  # an input is still loading
    WIPE = auto()  # it holds results, and no inputs that they belong to
    RESTAMP = auto()  # it is finished, but its stamp, status or detail does not say how
    RESULT = auto()


class Verdict(NamedTuple):
    row: Row
    need: Need
    kind: Kind = "pending"
    digest: str = ""  # of its inputs
    stamp: Stamp | None = None
    flaw: str = ""  # why the inputs cannot be used
    is_chosen: bool = True  # if not, it gets a result only if it was sent already

    @property
    def is_stamped(self) -> bool:
        """Whether the stamp is for the inputs that are there now."""
        return self.stamp is not None and self.stamp.inputs == self.digest


class Rules:
    def __init__(self, job: Job, record: Record) -> None:
        self._job, self._record = job, record
        self._names = job.handler.inputs
        self.names = _digest_of_names(self._names)
        self.columns = [short_digest(name) for name in job.handler.outputs]
        run = record.run
        self.started = int(run.started * 1000)
        # A result with one of these marks is due again if it is older than that.
        self._due = dict.fromkeys(Mark, 0) | {Mark.AGAIN: int(run.resumed * 1000)}
        if not job.handler.sends and (run.redo == "all" or job.refresh_after is not None):
            age = 0 if run.redo == "all" else job.refresh_after or 0
            self._due[Mark.DONE] = self._due[Mark.ERROR] = self.started - int(age * 1000)
        if run.redo in ("errors", "all"):
            self._due[Mark.ERROR] = self.started
        if run.redo == "unknown":
            self._due[Mark.UNKNOWN] = self.started

    def inputs(self, row: Row) -> Inputs:
        return dict(zip(self._names, row.inputs, strict=False))

    def digest(self, row: Row) -> str:
        return stamps.digest_of_inputs(zip(self._names, row.inputs, strict=False))

    def is_due(self, result: Stamp | tuple[Mark, int]) -> bool:
        mark, at = (result.mark, result.at) if isinstance(result, Stamp) else result
        return at < self._due[mark]

    def judge(self, row: Row) -> Verdict:
        stamp = stamps.parse(row.own[STAMP]) if row.own[STAMP] else None
        if _are_blank(row.inputs[: len(self._names)]):
            return self._left_out(row, "blank", "", stamp)
        if LOADING in row.inputs:
            return Verdict(row, Need.PATIENCE)
        digest = self.digest(row)
        if stamp and stamp.inputs == digest:
            need, kind = self._check(row, stamp)
        elif self._is_inherited(row, stamp):
            need, kind = Need.RESTAMP, KINDS[adopted_mark(row)]
        else:
            need, kind = Need.RESULT, "pending"
        if need is not Need.RESULT:
            return Verdict(row, need, kind, digest, stamp)
        try:
            if not self._is_chosen(row):
                return self._left_out(row, "skipped" if kind == "pending" else kind, digest, stamp)
        except RowFailed as flaw:
            return Verdict(row, need, "pending", digest, stamp, str(flaw))
        return Verdict(row, need, "pending", digest, stamp)

    def is_void(self, stamp: Stamp | None, digest: str) -> bool:
        """For a row that is left out: is its stamp for other inputs, or for a mere setback?"""
        if stamp is None or stamp.names != self.names:
            return False
        return stamp.inputs != digest or (stamp.mark is Mark.AGAIN and not stamp.cells)

    def is_repeat(self, verdict: Verdict) -> bool:
        """Whether it is pending only for a retry or a refresh."""
        return verdict.stamp is not None and verdict.is_stamped and self.is_due(verdict.stamp)

    def _check(self, row: Row, stamp: Stamp) -> tuple[Need, Kind]:
        """A stamp for these very inputs: does the rest of the row still agree with it?"""
        status = row.own[STATUS]
        if stamp.mark is Mark.PROCESSING or status not in (stamps.STATUS[stamp.mark], PROCESSING):
            return Need.RESULT, "pending"
        need = Need.RESTAMP if status == PROCESSING else Need.NOTHING
        has_kept = False
        for column, cell in zip(self.columns, row.own, strict=False):
            noted = stamp.cells.get(column)
            if noted == KEPT_FORMULA or (noted == KEPT and cell):
                has_kept = True
            elif cell and noted == short_digest(cell):
                continue
            elif cell not in ("", "FALSE"):
                need = Need.RESTAMP  # a person's value, which has yet to be noted
            elif noted:
                return Need.RESULT, "pending"  # cleared
        if has_kept != (KEPT_NOTE in row.own[DETAIL]):
            need = Need.RESTAMP
        kind = "kept" if has_kept and stamp.mark is Mark.DONE else KINDS[stamp.mark]
        return Need.RESULT if self.is_due(stamp) else need, kind

    def _is_inherited(self, row: Row, stamp: Stamp | None) -> bool:
        """Whether it was finished by an older script, or when the handler had other inputs."""
        if stamp is None:
            return self._record.adopting and is_adoptable(self._job, row)
        is_done = stamp.mark is Mark.DONE and row.own[STATUS].strip() == "DONE"
        if not is_done or stamp.names == self.names:
            return False
        earlier, inputs = _names_behind(stamp.names, self._names), self.inputs(row)
        return not earlier or stamp.inputs == stamps.digest_of_inputs(
            (name, inputs[name]) for name in earlier
        )

    def _is_chosen(self, row: Row) -> bool:
        count, condition = len(self._names), self._job.only_if
        if condition and not condition.holds(
            dict(zip(condition.columns, row.inputs[count:], strict=True))
        ):
            return False
        for name, cell in zip(self._names, row.inputs, strict=False):
            if cell in ERROR_CODES:
                raise RowFailed(f"{self._job.header(name)} holds the error {cell}.")
        return True

    def _left_out(self, row: Row, kind: Kind, digest: str, stamp: Stamp | None) -> Verdict:
        if not (self.is_void(stamp, digest) or row.own[STATUS] == PROCESSING):
            return Verdict(row, Need.NOTHING, kind, digest, stamp)
        if self._job.handler.sends and digest:
            return Verdict(row, Need.RESULT, "pending", digest, stamp, is_chosen=False)
        return Verdict(row, Need.WIPE, kind, digest, stamp)


def is_adoptable(job: Job, row: Row) -> bool:
    """Whether an older script finished the row, or may have sent it."""
    status = row.own[STATUS].strip()
    return status == "DONE" or (job.handler.sends and status in (PROCESSING, "UNKNOWN"))


def adopted_mark(row: Row) -> Mark:
    return Mark.DONE if row.own[STATUS].strip() == "DONE" else Mark.UNKNOWN


def _digest_of_names(names: Iterable[str]) -> str:
    return short_digest("\n".join(sorted(names)))


@lru_cache
def _names_behind(digest: str, names: tuple[str, ...]) -> tuple[str, ...]:
    """The inputs that a handler had before it gained a few. Empty if it changed in another way."""
    sizes = range(max(1, len(names) - MOST_INPUTS_GAINED), len(names))
    choices = (some for size in reversed(sizes) for some in combinations(names, size))
    return next((some for some in choices if _digest_of_names(some) == digest), ())


def _are_blank(cells: tuple[str, ...]) -> bool:
    """Beside empty cells, an unticked checkbox is no input."""
    filled = [cell for cell in cells if cell and not cell.isspace()]
    return len(filled) < len(cells) and all(cell == "FALSE" for cell in filled)
