"""The identity token with which Cloud Run lets a caller reach a private function."""

import os
import re
import shutil
import subprocess

from requests import PreparedRequest
from requests.auth import AuthBase

from rowrelay.errors import Outage, SetupError

GCLOUD_SECONDS = 60


class IdentityToken(AuthBase):
    def __init__(self, audience: str) -> None:
        self._audience = audience
        self._token = ""

    def __call__(self, request: PreparedRequest) -> PreparedRequest:
        self._token = self._token or self._fetch()
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def forget(self) -> bool:
        """Whether there was a token to forget."""
        had, self._token = self._token, ""
        return bool(had)

    def _fetch(self) -> str:
        # gcloud comes first: it holds whoever deployed, while a key is usually just for Sheets.
        if gcloud := shutil.which("gcloud"):
            return _from_gcloud(gcloud)
        if key := os.environ.get("GOOGLE_APPLICATION_CREDENTIALS"):
            return _from_key(key, self._audience)
        raise SetupError(
            "Calling a deployed function takes an identity token. Install gcloud and run "
            "`gcloud auth login`, or set GOOGLE_APPLICATION_CREDENTIALS to a service account's key."
        )


def _from_gcloud(gcloud: str) -> str:
    try:
        done = subprocess.run(
            [gcloud, "auth", "print-identity-token"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=GCLOUD_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Outage("`gcloud auth print-identity-token` did not answer in time.") from None
    token = done.stdout.strip()
    if done.returncode or not re.fullmatch(r"[\w.=-]+", token, re.ASCII):
        raise SetupError(
            f"gcloud gave no identity token. Run `gcloud auth login`.\n{done.stderr}".strip()
        )
    return token


def _from_key(path: str, audience: str) -> str:
    from google.auth.exceptions import GoogleAuthError, TransportError
    from google.auth.transport.requests import Request
    from google.oauth2.service_account import IDTokenCredentials

    try:
        credentials = IDTokenCredentials.from_service_account_file(path, target_audience=audience)
        credentials.refresh(Request())
    except TransportError:
        raise Outage("Google did not answer the request for an identity token.") from None
    except (OSError, ValueError, AttributeError, GoogleAuthError) as error:
        raise SetupError(
            f"GOOGLE_APPLICATION_CREDENTIALS ({path}) gave no identity token: {error}. "
            "Point it at a service account's current key, or install gcloud."
        ) from None
    return str(credentials.token)
