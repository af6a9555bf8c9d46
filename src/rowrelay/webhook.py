"""One message to Slack or Google Chat when a run is over."""

import html
import logging

import requests

from rowrelay.deadline import Deadline
from rowrelay.errors import Outage
from rowrelay.overview import account
from rowrelay.report import Status

log = logging.getLogger(__name__)

LONGEST_WAIT = 10.0


def notify(url: str, status: Status, deadline: Deadline) -> None:
    """It is tried once: two messages would be worse than none."""
    counts = ", ".join(f"{count:,} {kind}" for kind, count in account(status.rows).items() if count)
    headline = f"rowrelay: {status.job} {'is done' if status.state == 'done' else 'failed'}."
    # A reason can quote a cell, and both services read <...> as a mention or a link.
    lines = [headline, html.escape(status.reason, quote=False), counts, status.sheet]
    body, deadline = {"text": "\n".join(filter(None, lines))}, deadline.within(LONGEST_WAIT)
    try:
        deadline.run(
            "The webhook",
            lambda: requests.post(url, json=body, timeout=LONGEST_WAIT, allow_redirects=False),
        ).raise_for_status()
    except (requests.RequestException, Outage) as error:  # its text may hold the secret URL
        log.warning("%s: the webhook took no message (%s).", status.job, type(error).__name__)
