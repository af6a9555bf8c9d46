"""`context.shared`: a payload that all rows need, kept in the store between slices."""

import threading
import zlib
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import msgspec

from rowrelay.engine.gate import Gate
from rowrelay.engine.ports import MOST_ENTRY_BYTES, Entry
from rowrelay.engine.record import FORMAT
from rowrelay.engine.stamp import digest


class Payloads:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._known: dict[str, tuple[float, Any]] = {}  # when it was fetched, and the payload
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def __call__(self, name: str, seconds: float, fetch: Callable[[], Any]) -> Any:
        journal, key = self._gate.journal, f"shared{FORMAT}-{digest(name)}"
        with self._locks[key]:
            if key not in self._known:
                for data in journal.fetch([key], self._gate.deadline).values():
                    self._known[key] = tuple(msgspec.json.decode(zlib.decompress(data)))
            if key not in self._known or self._known[key][0] + seconds <= journal.now():
                self._keep(key, msgspec.json.encode([journal.now(), fetch()]), seconds)
            return self._known[key][1]

    def _keep(self, key: str, encoded: bytes, seconds: float) -> None:
        self._known[key] = tuple(msgspec.json.decode(encoded))
        text, data = encoded.decode(), zlib.compress(encoded)
        # What is too big or holds a secret lasts for this slice only.
        if len(data) <= MOST_ENTRY_BYTES and self._gate.job.secrets.mask(text) == text:
            self._gate.journal.put(key, Entry(data, self._gate.journal.now() + seconds))
