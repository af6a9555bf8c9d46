"""A function at a URL, with the same operations as a Relay in this process."""

from collections.abc import Mapping
from functools import partial
from typing import TypeVar
from urllib.parse import quote

import msgspec
import requests
from urllib3.util import parse_url

from rowrelay.cli.identity import IdentityToken
from rowrelay.errors import Outage, SetupError, UnknownJob
from rowrelay.overview import Overview
from rowrelay.report import Check, Status
from rowrelay.web.addresses import is_loopback

T = TypeVar("T")

TIMEOUTS = (10, 120)  # to connect, and for the answer: a cold start, then a doctor's checks


class _Refusal(msgspec.Struct):
    error: str


class Remote:
    def __init__(self, url: str) -> None:
        self._url = checked(url)
        self._session = requests.Session()
        self._session.headers["Accept"] = "application/json"
        self._token = IdentityToken(self._url)
        if self._url.startswith("https:"):
            self._session.auth = self._token
        else:  # `serve` and gcloud's proxy need no token, and no other proxy can reach them
            self._session.trust_env = False

    @property
    def jobs(self) -> list[str]:
        overview = self.survey()
        return [*overview.problems, *(status.job for status in overview.jobs)]

    def survey(self) -> Overview:
        return self._ask("GET", "/", Overview)

    def status(self, name: str) -> Status:
        return self._ask("GET", _path(name), Status)

    def start(self, name: str, *, redo: str | None, limit: int | None) -> Status:
        return self._ask("POST", f"{_path(name)}/start", Status, {"redo": redo, "limit": limit})

    def pause(self, name: str) -> Status:
        return self._ask("POST", f"{_path(name)}/pause", Status)

    def cancel(self, name: str) -> Status:
        return self._ask("POST", f"{_path(name)}/cancel", Status)

    def doctor(self, name: str) -> list[Check]:
        return self._ask("POST", f"{_path(name)}/doctor", list[Check])

    def _ask(
        self, method: str, path: str, kind: type[T], body: Mapping[str, object] | None = None
    ) -> T:
        send = partial(
            self._session.request,
            method,
            self._url + path,
            json=body,
            timeout=TIMEOUTS,
            allow_redirects=False,  # one would turn a POST into a GET that seems to succeed
        )
        try:
            response = send()
            if response.status_code == 401 and self._token.forget():  # a watch outlives a token
                response = send()
        except requests.exceptions.SSLError:
            raise SetupError(
                f"{self._url} has no certificate that this machine trusts. Check the address; "
                "that of `rowrelay serve` starts with http://."
            ) from None
        except requests.RequestException:
            raise Outage(
                f"No answer from {self._url}. Check the address, and that the function is "
                "deployed or `rowrelay serve` is running."
            ) from None
        try:
            if response.status_code == 200:
                return msgspec.json.decode(response.content, type=kind)
            message = msgspec.json.decode(response.content, type=_Refusal).error
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise self._not_from_rowrelay(response.status_code) from None
        raise {404: UnknownJob, 503: Outage}.get(response.status_code, SetupError)(message)

    def _not_from_rowrelay(self, code: int) -> Exception:
        answer = f"{self._url} answered {code}"
        if code in (401, 403):
            return SetupError(
                f"{answer}: this account may not call the function. Grant it roles/run.invoker "
                "there, or switch accounts with `gcloud auth login`."
            )
        if code == 429 or code >= 500:
            return Outage(f"{answer}. If that lasts, see the function's log.")
        return SetupError(
            f"{answer}, and not as this version of rowrelay does. "
            "Give the address that deploy.sh or `rowrelay serve` printed."
        )


def checked(url: str) -> str:
    """The function's base address, as the library that will connect to it reads it."""
    url = url.strip()
    try:
        parts = parse_url(url)
    except ValueError:
        parts = parse_url("")
    if parts.scheme not in ("http", "https") or not parts.host or parts.auth or parts.query:
        raise SetupError(
            "--url or ROWRELAY_URL must be the function's address alone, "
            "such as https://rowrelay-123.europe-west1.run.app or http://127.0.0.1:8080."
        )
    if parts.scheme == "http" and not is_loopback(parts.host):
        raise SetupError(
            f"{url} is plain HTTP, which would show your identity token to the network. "
            "Use https://."
        )
    base = (parts.path or "").partition("/jobs/")[0].rstrip("/")  # as copied from the status page
    return f"{parts.scheme}://{parts.netloc}{base}"


def _path(name: str) -> str:
    if not name.strip(".") or "/" in name:  # it would name another route
        raise UnknownJob(f"{name!r} is not a job's name. `rowrelay status` lists the jobs.")
    return f"/jobs/{quote(name, safe='', errors='replace')}"
