"""Reading a reply that is not an answer."""

import re
import time
from email.utils import mktime_tz, parsedate_tz

from requests import Response

from rowrelay.client.http import host_of
from rowrelay.secrets import Secrets

_EXCERPT = 200
_LONGEST_WAIT = 7 * 86_400.0
_TITLE = re.compile(r"<title>([^<]*)", re.IGNORECASE)


def describe(response: Response, secrets: Secrets) -> str:
    """Who answered what, with the start of the body."""
    # Masked before it is cut, or half of a secret could be left.
    text = secrets.mask(response.text)
    if "html" in response.headers.get("Content-Type", ""):
        text = title[1] if (title := _TITLE.search(text)) else text
    text = " ".join(text[: 20 * _EXCERPT].split())
    if not text.isprintable():
        text = ""
    excerpt = text if len(text) <= _EXCERPT else f"{text[:_EXCERPT]}…"
    status = f"{host_of(response.url)} answered {response.status_code} {response.reason}".strip()
    return secrets.mask(status) + (f": {excerpt}" if excerpt else "")


def retry_after(response: Response) -> float:
    """The seconds that the reply asks for, or 0."""
    value = response.headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        seconds = float(value)
        if seconds > time.time() / 2:  # some servers give a Unix time
            seconds -= time.time()
    elif until := _moment(value):
        # By the server's own clock, which may differ from ours.
        seconds = until - (_moment(response.headers.get("Date", "")) or time.time())
    else:
        return 0.0
    return min(max(0.0, seconds), _LONGEST_WAIT)


def _moment(text: str) -> float | None:
    try:
        return mktime_tz(parts) if (parts := parsedate_tz(text)) else None
    except (ValueError, OverflowError):
        return None
