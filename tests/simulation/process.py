"""One invocation of the function, as far as the store and the API can tell.

A thread cannot be killed. So a killed process is cut off instead: nothing that it does from then
on reaches the store, the API or the sheet, and it soon gives up.
"""

import threading
from dataclasses import dataclass, field, replace

import rowrelay
from rowrelay.engine import results
from rowrelay.errors import Interrupted, Outage, SetupError

SLOW_CALL = 0.08  # seconds; enough for its row to be marked Processing...


@dataclass
class Backend:
    """What outlives a process: the store, its clock and its troubles, and the API's bill."""

    store: object
    slow_ids: set
    clock_ahead: float = 0
    outages: list = field(default_factory=list)  # for each request to fail, whether it lands
    calls: list = field(default_factory=list)  # (process, id)
    paid_twice: list = field(default_factory=list)
    saved: set = field(default_factory=set)  # results
    lock: threading.RLock = field(default_factory=threading.RLock)

    def bill(self, process, id):
        """A call may be repeated only if its process was killed before the result was stored."""
        was_made = any(id == called and not by.is_dead for by, called in self.calls)
        if was_made or f"v-{id}" in self.saved:
            self.paid_twice.append(id)
        self.calls.append((process, id))


class Process:
    def __init__(self, backend, relay):
        self._backend, self._death = backend, threading.Event()
        handler = rowrelay.handler(inputs=["id"], outputs=["value"])(self._look_up)
        jobs = {"job": replace(relay.jobs["job"], handler=handler)}
        self.relay = replace(relay, jobs=jobs, store=self, _opened={})

    @property
    def is_dead(self):
        return self._death.is_set()

    def kill(self):
        with self._backend.lock:
            self._death.set()

    def load(self, job, deadline):
        snapshot = self._ask_store(lambda store: store.load(job, deadline))
        return snapshot._replace(now=snapshot.now + self._backend.clock_ahead)

    def fetch(self, job, keys, deadline):
        return self._ask_store(lambda store: store.fetch(job, keys, deadline))

    def commit(self, job, version, record, entries, deadline):
        def save(store):
            new_version = store.commit(job, version, record, entries, deadline)
            stored = [results.decode(entry.data) for entry in entries.values() if entry]
            self._backend.saved.update(result.values["value"] for result in stored if result.values)
            return new_version

        return self._ask_store(save)

    def _ask_store(self, request):
        backend = self._backend
        with backend.lock:
            if self.is_dead:
                raise SetupError("Killed.")  # the one error that is never tried again
            if not backend.outages:
                return request(backend.store)
            if backend.outages.pop():
                request(backend.store)
            raise Outage("The store did not answer.")

    def _look_up(self, row, context):
        with self._backend.lock:
            if self.is_dead:
                raise Interrupted
            self._backend.bill(self, row["id"])
        if row["id"] in self._backend.slow_ids:
            self._death.wait(SLOW_CALL)
        return {"value": f"v-{row['id']}"}
