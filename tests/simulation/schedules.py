"""A schedule is a sheet, and what befalls it at which of the job's requests."""

from typing import NamedTuple

from hypothesis import strategies as st

MOST_KILLS = 3  # a row that is in flight at more is rightly taken for their cause


class Event(NamedTuple):
    moment: str  # a key of world.MOMENTS
    skip: int  # how many such moments pass first
    action: str  # a method of Person or of Mishaps
    arguments: tuple = ()


class Schedule(NamedTuple):
    rows: int
    spare_rows: int  # of the grid, below the table
    typed: list | None  # the rows with a person's result; None if there is no such column yet
    slow: list  # the rows whose calls take a while
    rows_per_slice: int | None
    batch: int | None  # rows in a write, to have a small sheet treated as a large one is
    events: list


# Not st.integers, which favours constants from whichever modules happen to be loaded.
place, few, order = (st.sampled_from(span) for span in (range(24), range(1, 4), range(100)))
# Whether a request lands although it fails: no, yes, or that many requests later.
landing = st.sampled_from(["never", "at once", 0, 1, 2, 4, 8, 1000])

# Each action, with its arguments.
EDITS = {
    "insert_rows": (place, few),
    "insert_blank_row": (place,),
    "append_row": (),
    "delete_rows": (place, few),
    "move_rows": (place, place, few),
    "sort": (order,),
    "sort_what_shows": (order,),
    "sort_some_columns": (place, place, order),
    "insert_column": (place,),
    "delete_column": (place,),
    "move_column": (place, place),
    "rename_tab": (),
    "edit_input": (place,),
    "copy_input": (place, place),
    "clear_input": (place,),
    "type_result": (place,),
    "clear_result": (place,),
}
FAULTS = {
    "throttle": (few,),
    "answer_503": (landing,),
    "drop_reply": (landing,),
    "store_outage": (st.lists(st.booleans(), min_size=1, max_size=4),),
}
KILLS = {"kill": (landing,)}


def moments(names, skips):
    return st.tuples(st.sampled_from(names), st.sampled_from(skips))


writes = moments(["write"], range(1, 6))  # the first only adds the columns
# Most harm is done around a write, so those moments get more than their share.
any_moment = st.one_of(
    moments(["request"], range(60)),
    moments(["re-read", "write", "after a write"], range(6)),
    writes,
)


def events(moments, actions, fewest, most):
    def named(name):
        arguments = st.tuples(*actions[name])
        return st.builds(lambda moment, given: Event(*moment, name, given), moments, arguments)

    event = st.sampled_from(list(actions)).flatmap(named)
    return st.lists(event, min_size=fewest, max_size=most)


@st.composite
def schedules(draw, moments=any_moment, edits=EDITS):
    return Schedule(
        rows=draw(st.integers(12, 24)),
        spare_rows=draw(st.sampled_from([0, 10])),
        typed=draw(st.lists(place, min_size=2, max_size=5) | st.just([]) | st.none()),
        slow=draw(st.lists(place, max_size=3)),
        rows_per_slice=draw(st.sampled_from([None, 5, 9])),
        batch=draw(st.sampled_from([None, 3, 6])),
        events=[
            *draw(events(moments, edits, 6, 14)),
            *draw(events(moments, FAULTS, 0, 4)),
            *draw(events(moments, KILLS, 0, MOST_KILLS)),
        ],
    )
