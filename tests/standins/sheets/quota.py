"""How often the service may be called, and how long it takes."""

import math
import time
from dataclasses import dataclass

from tests.standins.server import google_error

SERVICE = "sheets.googleapis.com"


class Quota:
    """Calls in each `window` of seconds, for all files together. None is no limit."""

    def __init__(self, reads=60, writes=60, window=60, clock=time.time):
        self.reads = reads
        self.writes = writes
        self.window = window
        self.clock = clock
        self._windows = {}  # when each kind's began, and the calls since

    def off(self):
        self.reads = self.writes = None

    def refill(self):
        self._windows.clear()

    def refusal(self, kind):
        """Count a call, and give the 429 if it is one too many."""
        limit, now = self.reads if kind == "read" else self.writes, self.clock()
        began, calls = self._windows.get(kind, (-math.inf, 0))
        if now >= began + self.window:
            began, calls = now, 0
        self._windows[kind] = began, calls + 1
        return None if limit is None or calls < limit else exhausted(kind, limit, began)


def exhausted(kind, limit, began):
    metric = f"{kind.title()} requests"
    message = (
        f"Quota exceeded for quota metric '{metric}' and limit '{metric} per minute per user'"
        f" of service '{SERVICE}' for consumer 'project_number:1'."
    )
    info = {
        "@type": "type.googleapis.com/google.rpc.ErrorInfo",
        "reason": "RATE_LIMIT_EXCEEDED",
        "domain": "googleapis.com",
        "metadata": {
            "quota_limit": f"{kind.title()}RequestsPerMinutePerUser",
            "quota_limit_value": str(limit),
            "quota_metric": f"{SERVICE}/{kind}_requests",
            "quota_unit": "1/min/{project}/{user}",
            "window_start_time": str(int(began)),
        },
    }
    link = {
        "description": "Request a higher quota limit.",
        "url": "https://cloud.google.com/docs/quotas/help/request_increase",
    }
    help_ = {"@type": "type.googleapis.com/google.rpc.Help", "links": [link]}
    return google_error(429, message=message, details=[info, help_])


@dataclass(frozen=True)
class Latency:
    """Seconds for a call, and for each megabyte that it carries."""

    read: float = 0.2
    read_per_mb: float = 0.35
    write: float = 0.4
    write_per_mb: float = 1.6

    def of(self, call):
        if call.kind == "read":
            return self.read + self.read_per_mb * call.reply_bytes / 1e6
        return self.write + self.write_per_mb * call.request_bytes / 1e6
