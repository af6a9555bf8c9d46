"""Where a command does its work: in a function, or in this process."""

from dataclasses import replace
from typing import TYPE_CHECKING

from rowrelay.settings import Settings

if TYPE_CHECKING:
    from rowrelay.cli.remote import Remote
    from rowrelay.operations import Relay


def function_at(url: str | None) -> "Remote | None":
    """The function at `url`, or else at ROWRELAY_URL."""
    if url is None and not (url := Settings.from_env().url):
        return None
    from rowrelay.cli.remote import Remote

    return Remote(url)


def in_process(settings: Settings | None = None) -> "Relay":
    from rowrelay.wiring import connect

    return connect(settings or Settings.from_env())


def without_cloud() -> Settings:
    """SQLite and the local ticker, in a shell that may be set up for a deployment."""
    return replace(Settings.from_env(), project=None, region=None, on_cloud_run=False)
