"""Combinations that a random schedule seldom hits."""

import pytest

from tests.simulation.schedules import Event, Schedule
from tests.simulation.world import play

PLAIN = Schedule(12, spare_rows=10, typed=[5], slow=[], rows_per_slice=None, batch=None, events=[])
DETAIL = 4  # the column

RARE = {
    "a kept value's note is sorted away from it": PLAIN._replace(
        events=[Event("after a write", 1, "sort_some_columns", (DETAIL, DETAIL, 1))]
    ),
    "a typed value slides into the place of a deleted row, and the grid stays as tall": (
        PLAIN._replace(
            rows_per_slice=5,
            events=[
                Event("write", 1, "delete_rows", (4, 1)),
                Event("write", 1, "insert_rows", (8, 1)),
            ],
        )
    ),
    "a killed slice's write comes after a slice that had nothing to write": PLAIN._replace(
        events=[
            Event("write", 1, "kill", (1000,)),
            *(Event("write", 1, "clear_input", (row,)) for row in range(PLAIN.rows)),
        ]
    ),
}


@pytest.mark.parametrize("case", RARE)
def test_every_promise_holds_when(sheets, unpaced, case):
    world = play(RARE[case], sheets)
    assert len(world.happened) == len(RARE[case].events)
    assert not world.broken, world.story
