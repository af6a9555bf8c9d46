"""Which method a request asks for, and the record that is kept of it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import parse_qs, unquote

import msgspec

from tests.standins.sheets import describe, masks, schema, updates, values
from tests.standins.sheets.book import letter
from tests.standins.sheets.refusal import Refusal

LARGEST_BODY_KEPT = 200_000  # so that the log of a benchmark stays small
RANGE = "range,majorDimension,values"


@dataclass(frozen=True)
class Method:
    name: str
    kind: str
    route: str
    serve: Callable
    shape: type | None = None  # of the body
    reply_fields: str = "*"


METHODS = [
    Method("get", "read", "GET ", describe.get, None, describe.SPREADSHEET),
    Method(
        "getByDataFilter",
        "read",
        "POST :getByDataFilter",
        describe.get_by_data_filter,
        schema.GetByFilter,
        describe.SPREADSHEET,
    ),
    Method(
        "developerMetadata.search",
        "read",
        "POST /developerMetadata:search",
        describe.search_tags,
        schema.Filters,
        f"matchedDeveloperMetadata(developerMetadata({describe.TAG}),dataFilters)",
    ),
    Method(
        "values.batchGetByDataFilter",
        "read",
        "POST /values:batchGetByDataFilter",
        values.batch_get_by_data_filter,
        schema.ValuesByFilter,
        f"spreadsheetId,valueRanges(valueRange({RANGE}),dataFilters)",
    ),
    Method(
        "batchUpdate",
        "write",
        "POST :batchUpdate",
        updates.batch_update,
        schema.BatchUpdate,
        f"spreadsheetId,replies,commentUpdateState,updatedSpreadsheet({describe.SPREADSHEET})",
    ),
    Method("values.get", "read", "GET /values/(.+)", values.get, None, RANGE),
    Method("values.batchGet", "read", "GET /values:batchGet", values.batch_get),
    Method("values.update", "write", "PUT /values/(.+)", values.update, schema.ValueRange),
    Method(
        "values.batchUpdate",
        "write",
        "POST /values:batchUpdate",
        values.batch_update,
        schema.ValuesUpdate,
    ),
    Method("values.clear", "write", "POST /values/(.+):clear", values.clear),
    Method(
        "values.batchClear", "write", "POST /values:batchClear", values.batch_clear, schema.Ranges
    ),
]


def call_for(request):
    """The Call that a request makes, or None if no such method is served."""
    if path := re.fullmatch("/v4/spreadsheets/([^/:]+)(.*)", request.path):
        for method in METHODS:
            if route := re.fullmatch(method.route, f"{request.method} {path[2]}"):
                return Call(request, method, path[1], unquote("".join(route.groups())))
    return None


class Call:
    def __init__(self, request, method, spreadsheet_id, a1_range):
        self.kind = method.kind  # "read" or "write"
        self.method = method.name
        self.spreadsheet_id = spreadsheet_id
        self.started = request.time
        self.ended = None
        self.status = None  # as the client is told; 0 for a dropped connection
        self.landed = False  # whether it was served, whatever the client is told
        self.request_bytes = len(request.body)
        self.reply_bytes = 0
        self.read = []  # the Areas whose cells it read
        self.written = []  # the Areas whose values it wrote
        self.columns = set()  # those read below row 1, by header, or by letter if they had none
        self.body = request.body
        self.range = a1_range
        self.ranges = parse_qs(request.query_string).get("ranges", [])
        self.query = request.query
        self.query.pop("ranges", None)
        self.query.pop("prettyPrint", None)
        self.fields = self.query.pop("fields", "") or "*"
        self._method = method
        self.message = self.mask = self._malformed = None
        try:
            self.message = method.shape and schema.decode(request.body, method.shape)
            self.mask = masks.parse(self.fields)
            masks.check(self.mask, masks.parse(method.reply_fields))
        except Refusal as refusal:
            self._malformed = refusal
        self.requests = [  # the kinds in a batchUpdate, such as "updateCells"
            updates.WIRE_NAMES[kind]
            for update in getattr(self.message, "requests", ())
            for kind in updates.kinds(update)
        ]

    def __repr__(self):
        return f"<{self.method} {' '.join(dict.fromkeys(self.requests))} -> {self.status}>"

    @property
    def json(self):
        return msgspec.json.decode(self.body) if self.body else None

    @property
    def cells_read(self):
        return sum(len(area.rows) * len(area.columns) for area in self.read)

    @property
    def cells_written(self):
        return sum(len(area.rows) * len(area.columns) for area in self.written)

    def is_a(self, name):
        return name in (None, self.kind, self.method) or name in self.requests

    def serve(self, book):
        if self._malformed:
            raise self._malformed
        if book is None:
            raise Refusal(code=404)
        book.admit(self.kind)
        try:
            with book.journal.all_or_nothing():
                reply = self._method.serve(book, self)
        except Refusal:
            self.written.clear()
            raise
        self.landed = True
        return masks.apply(self.mask, reply)

    def note_read(self, area):
        self.read.append(area)
        if area.rows.stop > 1:
            grid = area.grid
            self.columns |= {grid.value(grid.columns[i], 0) or letter(i) for i in area.columns}

    def slim(self):
        self.message = None
        if self.request_bytes > LARGEST_BODY_KEPT:
            self.body = None
