"""A run's states, and what start, pause and cancel do to them."""

import msgspec

from rowrelay.deadline import Deadline
from rowrelay.engine.ports import Conflict, Store
from rowrelay.engine.record import Record, Run, State, Wish, decode, wish_name

ACTIVE = ("running", "waiting")  # the schedule is on in exactly these

# A new run takes the place of the old one, whatever its state.
TRANSITIONS: dict[State, tuple[State, ...]] = {
    "idle": ("running",),
    "running": ("waiting", "paused", "done", "failed", "cancelled"),
    "waiting": ("running", "paused", "cancelled"),
    "paused": ("running", "cancelled"),
    "failed": ("running", "cancelled"),  # once the cause is mended, it goes on from its cursor
    "done": (),
    "cancelled": (),
}


def move(run: Run, state: State, now: float, reason: str = "") -> None:
    """Does nothing where the table has no such edge, as when a finished run is paused."""
    if state in TRANSITIONS[run.state]:
        run.state, run.reason, run.ended = state, reason, 0 if state in ACTIVE else now


def carries_on(run: Run, wish: Wish) -> bool:
    """Whether the wish is for this run to go on. Other terms ask for a new one."""
    same_terms = wish.redo in (None, run.redo) and wish.limit in (None, run.limit)
    return wish.action == "start" and same_terms and run.state not in ("idle", "done", "cancelled")


def heed(record: Record, wish: Wish, now: float) -> None:
    record.heeded = wish.serial
    run = record.run
    if wish.action == "pause":
        move(run, "paused", now, "Paused on request. `start` goes on from here.")
    elif wish.action == "cancel":
        move(run, "cancelled", now, "Cancelled on request.")
    elif not carries_on(run, wish):
        record.run = Run(run.number + 1, redo=wish.redo, limit=wish.limit, started=now, resumed=now)
        move(record.run, "running", now)
    elif not (wish.scheduled and run.state in ("paused", "waiting")):
        if run.state not in ACTIVE:
            run.resumed = now
            run.has_columns = run.api_is_down = False
        if run.state != "running":
            run.fruitless_slices = 0
        run.sweep.seen_before = None  # rows added before this start get a whole pass
        move(run, "running", now)


def post(store: Store, job: str, wish: Wish, deadline: Deadline) -> None:
    """Leave a wish for whoever holds the lease, or takes it next."""
    while True:
        last = store.load(wish_name(job), deadline)
        wish.serial = decode(last.record, Wish).serial + 1
        try:
            store.commit(wish_name(job), last.version, msgspec.json.encode(wish), {}, deadline)
        except Conflict:
            continue
        return
