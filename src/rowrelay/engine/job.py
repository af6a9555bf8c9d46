"""A job, as the engine sees it once the jobs file has been checked."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from rowrelay.engine.condition import Condition
from rowrelay.interface import Handler
from rowrelay.secrets import Secrets

JOB_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")
DAY = 86_400.0


@dataclass(frozen=True)
class GoogleTab:
    spreadsheet_id: str
    gid: int | None = None
    title: str | None = None  # wins over the gid; with neither, the first tab


@dataclass(frozen=True)
class FileTab:
    path: Path
    title: str | None = None


@dataclass(frozen=True)
class Job:
    name: str
    tab: GoogleTab | FileTab
    handler: Handler
    definition: str = ""  # a digest of the handler's code and options, with no secret in it
    options: Mapping[str, Any] = field(default_factory=dict)
    secrets: Secrets = field(default_factory=Secrets)
    folder: Path = Path()  # where the jobs file is
    columns: Mapping[str, str] = field(default_factory=dict)  # the job's name -> the header
    concurrency: int = 8
    rate: float | None = None  # calls a second, per host
    call_timeout: float | None = None
    attempts: int = 5
    daily_calls: int | None = None
    timezone: ZoneInfo = field(default_factory=lambda: ZoneInfo("UTC"))
    cache: float = DAY
    refresh_after: float | None = None  # 0 for "run"
    every: str | None = None
    only_if: Condition | None = None
    log_tab: str | None = None
    notify: str | None = None  # a webhook URL
    # The headers that each other job in the file writes to.
    neighbours: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def header(self, name: str) -> str:
        return self.columns.get(name, name)
