"""Requests to the Sheets API: paced, bounded by a deadline, and failing with the cause and fix."""

import logging
import re
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import msgspec
import requests
import tenacity
from google.auth.exceptions import DefaultCredentialsError, GoogleAuthError, TransportError
from gspread.exceptions import APIError
from gspread.http_client import HTTPClient

from rowrelay.deadline import Deadline
from rowrelay.errors import NoCredentials, Outage, RelayError, SetupError
from rowrelay.google_calls import PASSING
from rowrelay.sheets.google import credentials, quota
from rowrelay.sheets.google.replies import Reply

T = TypeVar("T")
Json = Mapping[str, Any]

GOOGLE = "https://sheets.googleapis.com"
LONGEST_WAIT = 90  # for one reply, in seconds
SHORTEST_WAIT = 5


class Passing(Outage):
    """Worth another try. A write that ends so may have landed, or may land yet."""


class Throttled(Passing):
    """Over the quota, so nothing was done."""


class Refused(SetupError):
    """A 400, so nothing was done."""

    def __init__(self, message: str) -> None:
        super().__init__(f"Google Sheets refused a request: {message}")
        blamed = re.search(r"requests\[(\d+)\]", message)
        self.request = int(blamed[1]) if blamed else None  # which one of a batch


def retrying(attempt: Callable[[], T], deadline: Deadline) -> T:
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(Passing),
        wait=tenacity.wait_random_exponential(quota.PACE.first_backoff, quota.PACE.longest_backoff),
        stop=tenacity.stop_before_delay(deadline.left),
        reraise=True,
    )(attempt)


class Transport:
    """The way to one spreadsheet."""

    def __init__(self, spreadsheet_id: str, emulator: str | None) -> None:
        self.link = f"https://docs.google.com/spreadsheets/d/{spreadsheet_id}/edit"
        self.requests = 0
        self._host = f"http://{emulator}" if emulator else GOOGLE
        self._url = f"{self._host}/v4/spreadsheets/{spreadsheet_id}"
        self._client: HTTPClient | None = None
        self._next_notice = Deadline.after(0)

    def read(
        self, method: str, body: Json | None, fields: str, shape: type[T], deadline: Deadline
    ) -> T:
        """Tries until the deadline."""

        def attempt() -> T:
            quota.wait_turn(self._host, "read", deadline)
            # Half the time is held back, so that one hung connection does not use it all.
            patience = deadline.within(max(SHORTEST_WAIT, deadline.left / 2))
            return self._send("read", method, body, fields, shape, patience)

        return retrying(attempt, deadline)

    def book_write(self, deadline: Deadline) -> None:
        quota.wait_turn(self._host, "write", deadline)

    def write(self, updates: Sequence[Json], deadline: Deadline, booked: bool = False) -> None:
        """One batch, sent once. It lands whole or not at all."""
        if not booked:
            self.book_write(deadline)
        # The rest of the time is for disarming a write that gets no answer.
        patience = deadline.within(max(deadline.left * 0.75, deadline.left - SHORTEST_WAIT))
        self._send("write", ":batchUpdate", {"requests": updates}, "spreadsheetId", Reply, patience)

    def _send(
        self,
        kind: quota.Kind,
        method: str,
        body: Json | None,
        fields: str,
        shape: type[T],
        deadline: Deadline,
    ) -> T:
        def exchange() -> bytes:
            client = self._connect()
            self.requests += 1
            return client.request(
                "post" if body else "get",
                self._url + method,
                params={"fields": fields, "prettyPrint": "false"},
                data=msgspec.json.encode(body) if body else None,
                headers={"Content-Type": "application/json"},
            ).content

        try:
            content = deadline.within(LONGEST_WAIT).run("Google Sheets", exchange)
            return msgspec.json.decode(content, type=shape)
        except APIError as error:
            if error.response.status_code == 429:
                self._give_way(kind)
            raise self._explain(error) from error
        except (Outage, requests.RequestException, TransportError, msgspec.DecodeError) as error:
            raise Passing("Google Sheets could not be reached, or did not answer.") from error
        except DefaultCredentialsError as error:
            problem = "No usable Google credentials were found."
            raise NoCredentials(f"{problem} {credentials.SET_UP}") from error
        except GoogleAuthError as error:
            if error.retryable:
                raise Passing("Google's sign-in service is not available.") from error
            problem = f"Google did not accept the credentials ({error.args[0]})."
            raise NoCredentials(f"{problem} {credentials.SET_UP}") from error

    def _give_way(self, kind: quota.Kind) -> None:
        quota.pacer(self._host, kind).give_way(time.monotonic())
        if not self._next_notice.left:
            self._next_notice = Deadline.after(quota.PACE.window)
            logging.getLogger("rowrelay").warning("Waiting for the Google Sheets quota.")

    def _connect(self) -> HTTPClient:
        if self._client is None:
            if self._host == GOOGLE:
                client = HTTPClient(credentials.find())
            else:  # an emulator gets no credentials, and is reached through no proxy
                client = HTTPClient(None, requests.Session())  # type: ignore[arg-type]
                client.session.trust_env = False
            client.set_timeout(LONGEST_WAIT)
            self._client = client
        return self._client

    def _explain(self, refusal: APIError) -> RelayError:
        code, error = refusal.response.status_code, refusal.error
        reasons = {detail.get("reason") for detail in error.get("details", ())}
        if code == 429:
            return Throttled("The Google Sheets quota is used up, by this job or by others.")
        if code >= 500 or code in PASSING:
            return Passing(f"Google Sheets is not available (HTTP {code}).")
        if code == 404:
            return SetupError(
                f"There is no spreadsheet at {self.link}. "
                "Check the job's `sheet`, or restore the file if it was deleted."
            )
        if "SERVICE_DISABLED" in reasons:
            return SetupError(
                "The Google Sheets API is switched off in the project of these credentials. "
                "Run `gcloud services enable sheets.googleapis.com` there."
            )
        if code == 401 or "ACCESS_TOKEN_SCOPE_INSUFFICIENT" in reasons:
            return NoCredentials(f"These credentials do not cover Sheets. {credentials.SET_UP}")
        if code == 403:
            address = credentials.address(getattr(self._client, "auth", None))
            return SetupError(
                f"rowrelay may not edit {self.link}. Share it with {address} as Editor."
            )
        if error.get("status") == "FAILED_PRECONDITION":
            return SetupError(
                f"{self.link} is an uploaded Excel file, which the Sheets API cannot open. "
                "Choose File > Save as Google Sheets, and give the job the new file's link."
            )
        return Refused(error.get("message", f"HTTP {code}")[:500])
