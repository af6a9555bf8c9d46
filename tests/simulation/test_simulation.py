"""Edits, faults and kills in any order. ROWRELAY_SCHEDULES says how many schedules to play.

The seeds fix the schedules. Calls run on real threads, so a schedule may not play out the same way
twice, and a failure prints the story of what did happen.
"""

import math
import os

import pytest
from hypothesis import HealthCheck, Phase, event, given, note, seed, settings

from rowrelay.engine import stamp
from rowrelay.engine.cells import Cells
from rowrelay.engine.journal import Journal
from rowrelay.engine.layout import STAMP
from rowrelay.engine.rules import Rules
from rowrelay.sheets.google.guard import Tripwire
from tests.simulation.schedules import EDITS, schedules, writes
from tests.simulation.world import play

pytestmark = pytest.mark.usefixtures("unpaced")

SCHEDULES = int(os.environ.get("ROWRELAY_SCHEDULES", 40))
SEEDS = math.ceil(SCHEDULES / 100)  # each makes two tests, for workers to share
SEARCH = settings(
    database=None, deadline=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)


@pytest.mark.parametrize("number", range(SEEDS))
@pytest.mark.parametrize("tags", ["follow sorts", "stay behind"])
def test_every_promise_holds_under_any_schedule(sheets, tags, number):
    sheets.habits.tags_follow_sorts = tags == "follow sorts"

    @seed(f"{tags} {number}")
    @settings(SEARCH, max_examples=math.ceil(SCHEDULES / SEEDS / 2))
    @given(schedules())
    def check(schedule):
        world = play(schedule, sheets)
        for action in {happened.action for _, happened in world.happened}:
            event(action)  # for --hypothesis-show-statistics
        note(world.story)
        assert not world.broken, world.broken

    check()


def assert_some_schedule_breaks(promise, sheets, *edits):
    """The search keeps to these edits, just before a write, so that it is soon over."""
    broken = set()

    # Not `find`, which would want the schedule to break the promise twice running.
    @seed(1)
    @settings(SEARCH, max_examples=100)
    @given(schedules(writes, {name: EDITS[name] for name in edits}))
    def search(schedule):
        if promise not in broken:
            broken.update(play(schedule, sheets).broken)

    search()
    assert promise in broken


def test_the_simulation_fails_without_the_guard(sheets, monkeypatch):
    monkeypatch.setattr(Tripwire, "lay", lambda wire, *_: wire.skip())
    assert_some_schedule_breaks(
        "other columns are untouched", sheets, "insert_column", "move_column"
    )


def test_the_simulation_fails_without_the_stamp_check(sheets, monkeypatch):
    judge = Rules.judge

    def trust_any_stamp(rules, row):
        if found := stamp.parse(row.own[STAMP]):
            fitting = str(found._replace(inputs=rules.digest(row)))
            row = row._replace(own=(*row.own[:STAMP], fitting))
        return judge(rules, row)

    monkeypatch.setattr(Rules, "judge", trust_any_stamp)
    assert_some_schedule_breaks("each row holds its own result", sheets, "edit_input", "sort")


def test_the_simulation_fails_if_typed_values_are_not_kept(sheets, monkeypatch):
    monkeypatch.setattr(Cells, "kept", lambda *_: [])
    assert_some_schedule_breaks("typed values survive", sheets, "type_result")


def test_the_simulation_fails_if_stored_results_are_not_reused(sheets, monkeypatch):
    monkeypatch.setattr(Journal, "fetch", lambda *_: {})
    assert_some_schedule_breaks("no call is paid for twice", sheets, "clear_result", "sort")
