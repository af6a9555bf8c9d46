"""A job on a tab, and a person who edits that tab at a chosen moment."""

import re
import threading
import tomllib

import pytest
from msgspec.structs import asdict

from rowrelay.errors import SetupError
from tests import rig
from tests.simulation.witness import Witness, account_of, wrong_rows


def people(ids):
    return [["id", "note"], *[[name, f"about {name}"] for name in ids]]


def writes_results(call):
    return "updateCells" in call.requests and b"v-" in (call.body or b"")


def counts(status):
    """The row counts that are not zero."""
    return {kind: count for kind, count in asdict(status.rows).items() if count}


class Desk:
    def __init__(self, folder, sheets, api):
        self.folder, self.sheets, self.api = folder, sheets, api
        self._edits_to_come = []

    def open(self, rows, **which):
        self.tab = self.sheets.add(rows, **which)
        self.witness = Witness(self.sheets, self.tab)
        return self.tab

    def job(self, options=None, **keys):
        return rig.lookup(self.tab, self.api, options) | keys

    def relay(self, **keys):
        return rig.relay_for(self.folder, job=self.job(**keys))

    def run(self, redo=None, **keys):
        status = rig.run(self.relay(**keys), redo=redo)
        assert not self._edits_to_come, "the moment for an edit never came"
        return status

    def refusal(self, **keys):
        """Why the job does not start, once it is clear that it wrote and called nothing."""
        before = len(self.sheets.writes), len(self.api.requests)
        with pytest.raises(SetupError) as refused:
            self.relay(**keys).start("job")
        assert (len(self.sheets.writes), len(self.api.requests)) == before
        return str(refused.value)

    def edit(self, change):
        with self.witness.editing():
            change(self.tab)

    def edit_at(self, moment, change):
        """Once, at a key of MOMENTS."""
        self._edits_to_come.append(change)
        once = threading.Lock()

        def act():
            with once:
                if change in self._edits_to_come:
                    self._edits_to_come.remove(change)
                    self.edit(change)

        MOMENTS[moment](self, act)

    def during_calls(self, act):
        answer = self.api.behaviour
        self.api.behaviour = lambda request: (act(), answer(request))[1]

    def assert_sound(self, status):
        assert (status.state, status.reason) == ("done", ""), status
        assert not (wrong := wrong_rows(self.tab)), wrong
        assert not (changed := self.witness.changed()), changed
        assert len(self.api.ids) == len(set(self.api.ids)), self.api.ids
        assert counts(status) == account_of(self.tab), (status.rows, account_of(self.tab))


def _before_tagging(desk, act):
    def tags_rows(call):
        return "_stamp job" in desk.tab.headers and b'"ROWS"' in call.body

    desk.sheets.before("createDeveloperMetadata", act, when=tags_rows)


MOMENTS = {
    "mid-call": Desk.during_calls,
    "as columns are added": lambda desk, act: desk.sheets.before("insertDimension", act),
    "before tagging": _before_tagging,
    "before the re-read": lambda desk, act: desk.sheets.before(
        "read", act, when=lambda call: "userEnteredValue" in call.fields
    ),
    "before the write": lambda desk, act: desk.sheets.before("write", act, when=writes_results),
    "before the read-back": lambda desk, act: desk.sheets.after("write", act, when=writes_results),
}


def columns_line(message):
    """The `columns` that a refusal offers, read as the jobs file would read them."""
    return tomllib.loads(re.search(r"columns = \{.*\}", message)[0])["columns"]
