"""A write that Google cancels if rows or columns have moved since they were tagged.

Sheets has no compare-and-set, but a tag moves with its row or column, an id cannot be created
twice, and a batch is all or nothing. So a batch opens, for each tag, with "delete it if it is still
here with this value" and "create it". Where the delete misses, the create fails.

One tag is on the tab itself, where no edit can remove it. Each tagging and each write changes its
value, so an older write that arrives late, or twice, is cancelled too.
"""

import secrets
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from rowrelay.deadline import Deadline
from rowrelay.engine.ports import MOST_TAGS, Moved
from rowrelay.engine.stretches import stretches
from rowrelay.errors import Outage
from rowrelay.sheets.google import tags
from rowrelay.sheets.google.tab import Tab
from rowrelay.sheets.google.transport import Json, Passing, Refused, Throttled, retrying


class Place(NamedTuple):
    dimension: str
    index_: int


TAB = Place("", 0)
MOST_NEIGHBOURS = 50  # so that two jobs' tags fit on one tab


class Tripwire:
    """One set of tags on a tab. Whoever lays it, under the same name, takes it over."""

    def __init__(self, tab: Tab, name: str) -> None:
        self._tab = tab
        self._first_id = tags.tag_id("guard", name, tab.gid)
        self._key = tags.tag_key("columns", name, tab.gid)
        self._row_key = tags.tag_key("rows", name, tab.gid)
        self._places: list[Place] = []  # none while writes go unguarded
        self._value = ""
        self._is_write_astray = False

    def lay(self, rows: Sequence[int], columns: Sequence[int], deadline: Deadline) -> None:
        """Tag these, their neighbours and the grid's ends.

        A deletion takes its tag with it, so only the tags around it can give it away.
        """
        rows, columns = _with_neighbours(rows), _with_neighbours(columns)
        places = [Place("ROWS", row) for row in rows if 0 <= row < self._tab.height]
        places += [Place("COLUMNS", column) for column in columns if 0 <= column < self._tab.width]
        self._lay(list(dict.fromkeys([TAB, *places, *self._ends()])), deadline)

    def skip(self) -> None:
        """Let the next writes go unguarded."""
        self._places = []

    def write(
        self, updates: Sequence[Json], deadline: Deadline, booked: bool = False, last: bool = True
    ) -> None:
        """Raises Moved if a tag has. After the `last` write of a tagging, the row tags are gone."""
        value, opening, closing = _fresh_value(), [], []
        if self._places:
            # If the grid has grown, its new ends cannot be tagged once it shrinks again.
            self._places = list(dict.fromkeys([*self._places, *self._ends()]))
            for slot, place in enumerate(self._places):
                opening += [self._delete_if_at(slot, place), self._create(slot, place, value)]
            closing = [tags.delete(metadataKey=self._row_key)] * last
        try:
            self._tab.transport.write([*opening, *updates, *closing], deadline, booked)
        except Refused as refusal:
            if refusal.request is None:
                raise
            if refusal.request < len(opening):
                raise Moved from refusal
            refusal.request -= len(opening)
            raise
        except Throttled:
            raise
        except Passing as trouble:
            self._is_write_astray = bool(self._places)
            with suppress(Outage):
                self.disarm(deadline)
            raise Outage(f"{trouble} A write may or may not have landed.") from trouble
        self._value = value

    def disarm(self, deadline: Deadline) -> None:
        """Make sure that a write which got no answer cannot land from now on."""
        if self._is_write_astray:
            retrying(lambda: self._lay([TAB], deadline), deadline)

    def taking_over(self) -> list[Json]:
        """Cancels any write that is guarded by an earlier holder's tags."""
        if self._value:  # they are ours by now
            return []
        return [tags.delete(metadataId=self._first_id), self._create(0, TAB, _fresh_value())]

    def tidying(self) -> list[Json]:
        """Removes the row tags, unless they are by now another's."""
        return [tags.delete(metadataKey=self._row_key, metadataValue=self._value)] * bool(
            self._value
        )

    def probe(self, deadline: Deadline) -> bool:
        """Whether a write that expects a tag one row off fails, and the right one passes."""
        self._lay([TAB, Place("ROWS", 0), Place("COLUMNS", 0)], deadline)
        outcomes = []
        for row in (1, 0):
            checks = [
                check
                for slot, place in enumerate([TAB, Place("ROWS", row), Place("COLUMNS", 0)])
                for check in (
                    self._delete_if_at(slot, place),
                    self._create(slot, place, self._value),
                )
            ]
            try:
                self._tab.transport.write(checks, deadline)
                outcomes.append("passed")
            except Refused as refusal:
                outcomes.append(f"stopped at {refusal.request}")
        return outcomes == ["stopped at 3", "passed"]

    def _lay(self, places: list[Place], deadline: Deadline) -> None:
        self._places, self._value = places, _fresh_value()
        old = [tags.delete(metadataKey=key) for key in (self._key, self._row_key)]
        new = [self._create(slot, place, self._value) for slot, place in enumerate(places)]
        self._tab.transport.write(old + new, deadline)
        self._is_write_astray = False

    def _ends(self) -> list[Place]:
        return [Place("ROWS", self._tab.height - 1), Place("COLUMNS", self._tab.width - 1)]

    def _create(self, slot: int, place: Place, value: str) -> Json:
        key = self._row_key if place.dimension == "ROWS" else self._key
        return tags.create(self._first_id + slot, key, value, self._location(place))

    def _delete_if_at(self, slot: int, place: Place) -> Json:
        return tags.delete(
            metadataId=self._first_id + slot,
            metadataValue=self._value,
            metadataLocation=self._location(place),
            locationMatchingStrategy="EXACT_LOCATION",
        )

    def _location(self, place: Place) -> Json:
        if place == TAB:
            return {"sheetId": self._tab.gid}
        line = range(place.index_, place.index_ + 1)
        return {"dimensionRange": self._tab.band(place.dimension, line)}


def rows_to_tag(rows: Collection[int], every_row: bool) -> list[int]:
    """All of them or the ends of each stretch, evenly thinned out if those are too many."""
    if every_row and len(rows) <= MOST_TAGS:
        return sorted(rows)
    ends = {end for stretch in stretches(sorted(rows)) for end in (stretch[0], stretch[-1])}
    wanted = sorted(rows if every_row else ends)
    if len(wanted) <= MOST_TAGS:
        return wanted
    return [wanted[n * (len(wanted) - 1) // (MOST_TAGS - 1)] for n in range(MOST_TAGS)]


def _with_neighbours(indexes: Sequence[int]) -> list[int]:
    beside = {index + step for index in indexes for step in (-1, 1)}.difference(indexes)
    return [*indexes, *sorted(beside)[:MOST_NEIGHBOURS]]


def _fresh_value() -> str:
    return secrets.token_urlsafe(6)
