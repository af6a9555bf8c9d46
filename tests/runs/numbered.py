"""A sheet of numbered rows, and what it looks like at each stage of a `lookup` job."""

from collections import Counter
from datetime import UTC, datetime

from rowrelay.deadline import Deadline


def ids(count):
    return [f"r{number}" for number in range(count)]


def numbered(sheets, count):
    rows = [[id, f"note on {id}"] for id in ids(count)]
    return sheets.add([["id", "note"], *rows], grid="tight")


def statuses(tab):
    """How many rows have each status, if they have one."""
    return Counter(filter(None, tab.column("status") if "status" in tab.headers else ()))


def assert_finished(tab, count, job="job"):
    assert tab.headers == ["id", "note", "value", "status", "detail", f"_stamp {job}"]
    wanted = [[id, f"note on {id}", f"v-{id}", "DONE"] for id in ids(count)]
    assert [row[:4] for row in tab.values()[1:]] == wanted
    assert not any(tab.column("detail"))


def repeats(api):
    return [id for id, calls in Counter(api.ids).items() if calls > 1]


def is_scheduled(relay):
    return relay.schedule("job").is_on(Deadline.after(5))


def far_from_midnight():
    """A time zone whose day will not end during a test."""
    return "UTC" if 6 <= datetime.now(UTC).hour < 18 else "Etc/GMT-12"
