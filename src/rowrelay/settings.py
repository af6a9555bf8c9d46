"""What the environment says about where rowrelay is running."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rowrelay.errors import SetupError

DEFAULT_TIMEOUT = 540.0
SHORTEST_TIMEOUT = 10.0

HOST = r"(\[[0-9a-fA-F:]+\]|[\w.-]+)"


@dataclass(frozen=True)
class Settings:
    jobs_path: Path = Path("jobs.toml")
    timeout: float = DEFAULT_TIMEOUT
    project: str | None = None
    region: str | None = None
    on_cloud_run: bool = False
    url: str | None = None
    sheets_emulator: str | None = None
    firestore_emulator: str | None = None
    scheduler_emulator: str | None = None

    @classmethod
    def from_env(cls) -> Self:
        url = _matching(
            "ROWRELAY_URL",
            rf"https?://{HOST}(:\d+)?(/[^\s?#]*)?",
            "the function's address, starting with https:// or http://",
        )
        jobs = Path(_read("ROWRELAY_JOBS") or cls.jobs_path).expanduser()
        return cls(
            jobs_path=jobs.parent.resolve() / jobs.name,  # a link's paths start where the link is
            timeout=_timeout(),
            project=_matching(
                "GOOGLE_CLOUD_PROJECT", r"[a-z0-9.:-]+", "a project's id, such as my-project-123"
            ),
            region=_matching("ROWRELAY_REGION", r"[a-z]+-[a-z]+\d+", "a region, such as us-east1"),
            on_cloud_run=bool(_read("K_SERVICE")),
            url=url and url.rstrip("/"),
            sheets_emulator=_emulator("SHEETS_EMULATOR_HOST"),
            firestore_emulator=_emulator("FIRESTORE_EMULATOR_HOST"),
            scheduler_emulator=_emulator("SCHEDULER_EMULATOR_HOST"),
        )

    @property
    def in_cloud(self) -> bool:
        """Whether state is in Firestore and ticks come from Cloud Scheduler."""
        return bool(self.project and self.region)

    @property
    def state_folder(self) -> Path:
        return self.jobs_path.parent / ".rowrelay"


def _read(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def _matching(name: str, pattern: str, wanted: str) -> str | None:
    value = _read(name)
    if value and not re.fullmatch(pattern, value):
        raise SetupError(f"{name} is {value!r}. Set it to {wanted}.")
    return value


def _emulator(name: str) -> str | None:
    return _matching(name, rf"{HOST}:\d+", "a host and port, such as 127.0.0.1:8080, or unset it")


def _seconds(name: str) -> float | None:
    value = _matching(name, r"\d{1,9}(\.\d+)?s?", "a number of seconds, such as 540")
    return float(value.removesuffix("s")) if value else None


def _timeout() -> float:
    timeout = _seconds("ROWRELAY_TIMEOUT")
    if timeout is None:
        timeout = DEFAULT_TIMEOUT
    if timeout < SHORTEST_TIMEOUT:
        raise SetupError(
            f"ROWRELAY_TIMEOUT is {timeout:g} seconds, too short for a slice. "
            f"Set it to {SHORTEST_TIMEOUT:g} or more."
        )
    # Where the platform states its own timeout, a slice must fit that as well.
    return min(timeout, _seconds("CLOUD_RUN_TIMEOUT_SECONDS") or timeout)
