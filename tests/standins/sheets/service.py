"""The server: files, quota, latency, hooks, faults and the log."""

import time
from dataclasses import dataclass, replace
from email.message import Message
from itertools import count

import gspread
import msgspec
import requests

from tests.standins.server import FaultyServer, Reply, Request
from tests.standins.sheets.book import Book, Habits
from tests.standins.sheets.calls import call_for
from tests.standins.sheets.quota import Quota, exhausted
from tests.standins.sheets.refusal import Refusal
from tests.standins.sheets.tab import Tab

JSON = {"Content-Type": "application/json; charset=UTF-8"}


@dataclass
class Hook:
    name: str | None
    action: object
    skip: int = 0
    times: float = 1
    when: object = None

    def is_due(self, call):
        if self.times <= 0 or not call.is_a(self.name) or (self.when and not self.when(call)):
            return False
        self.skip -= 1
        self.times -= self.skip < 0
        return self.skip < 0


class Sheets(FaultyServer):
    def __init__(self, *, quota=None, latency=None):
        self.quota = quota or Quota()
        self.latency = latency
        self.habits = Habits()
        self.calls = []
        self._books = {}
        self._numbers = count(1)
        self._before, self._after = [], []
        super().__init__()

    @property
    def env(self):
        return {"SHEETS_EMULATOR_HOST": self.host}

    @property
    def reads(self):
        return [call for call in self.calls if call.kind == "read"]

    @property
    def writes(self):
        return [call for call in self.calls if call.kind == "write"]

    def add(
        self,
        rows=(),
        title="Sheet1",
        *,
        grid=None,
        gid=0,
        locale="en_US",
        access="editor",
        name="Untitled spreadsheet",
        spreadsheet_id=None,
    ):
        """A new file with one tab, which is returned."""
        spreadsheet_id = spreadsheet_id or f"1StandIn-_{next(self._numbers):034}"
        book = Book(spreadsheet_id, name, locale, self.habits)
        book.access = access
        tab = Tab(book, self.lock, rows, title, grid, gid)
        self._books[book.id] = book
        return tab

    def before(self, name, action, **which):
        """Run `action()` just before the next call that `name` fits is served."""
        self._before.append(Hook(name, action, **which))

    def after(self, name, action, **which):
        """Run `action()` once such a call has been served, before its client hears of it."""
        self._after.append(Hook(name, action, **which))

    def fail(self, how, kind=None, *, when=None, **which):
        """As for any FaultyServer, but `kind` is any name that a hook takes."""

        def fits(call):
            return call.is_a(kind) and (when is None or when(call))

        super().fail(how, when=fits, **which)

    def reset(self):
        """Forget all but the settings, for the next of many short schedules."""
        with self.lock:
            for kept in (self._books, self._before, self._after, self._late, self.calls):
                kept.clear()
            self.heal()
            self.quota.refill()

    def call(self, method, path, body=None):
        """The status and the JSON, if any, of a request made without a socket."""
        path, _, query = path.partition("?")
        content = b"" if body is None else msgspec.json.encode(body)
        reply = self.answer(Request(method, path, query, Message(), content, time.monotonic(), 0))
        head, content = reply.encode()
        return reply.status, msgspec.json.decode(content) if b"/json" in head else None

    def gspread(self):
        return gspread.Client(None, session=Redirected(self.url))

    def answer(self, request):
        call = call_for(request)
        if call is None:
            return Reply(404, f"The stand-in does not serve {request.method} {request.path}.")
        self.calls.append(call)
        if self.latency and call.kind == "write":  # it lands at the end of its wait
            self.closed.wait(self.latency.of(call))
        self._run(self._before, call)
        with self.lock:
            reply = self.quota.refusal(call.kind)
        if reply:
            call.slim()
        else:
            reply = self.through_faults(call, lambda: self._serve(call))
        if reply.status == 429 and reply.body == Refusal(code=429).reply.body:
            reply = exhausted(call.kind, 60, self.quota.clock())
        call.status, call.reply_bytes = reply.status, len(reply.encode()[1])
        self._run(self._after, call)
        if self.latency and call.kind == "read":  # it is stale by the end of its wait
            reply = replace(reply, delay=max(reply.delay, self.latency.of(call)))
        call.ended = time.monotonic() + reply.delay
        return reply

    def _serve(self, call):
        with self.lock:
            try:
                body = call.serve(self._books.get(call.spreadsheet_id))
            except Refusal as refusal:
                return refusal.reply
            finally:
                call.slim()
        return Reply(body=msgspec.json.encode(body), headers=JSON)

    def _run(self, hooks, call):
        with self.lock:
            due = [hook for hook in hooks if hook.is_due(call)]
        for hook in due:  # unlocked, so that an action may wait or make calls of its own
            hook.action()


class Redirected(requests.Session):
    """Sends what is meant for Google Sheets to the stand-in, and nothing anywhere else."""

    def __init__(self, url):
        super().__init__()
        self.trust_env = False
        self._url = url

    def request(self, method, url, **options):
        _, found, path = url.partition("https://sheets.googleapis.com/")
        if not found:
            raise ValueError(f"{url} is no part of the Sheets API.")
        return super().request(method, f"{self._url}/{path}", **options)
