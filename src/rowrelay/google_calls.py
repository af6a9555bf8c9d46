"""One way to call a Google Cloud client: within a deadline, and with errors that name the fix.

Left to themselves, the clients wait and retry for minutes.
"""

import random
import time
from collections.abc import Callable
from typing import TypeVar

from rowrelay.deadline import Deadline
from rowrelay.errors import Outage, SetupError

T = TypeVar("T")

PASSING = {408, 409, 429, 499}  # and every 5xx
FIRST_BACKOFF = 0.2


def call(
    service: str, fix: str, request: Callable[[float], T], deadline: Deadline, tries: int = 4
) -> T:
    """Return `request(timeout)`. `fix` is what to tell a person if the service refuses it."""

    def persist() -> T:
        for failures in range(tries - 1):
            try:
                # Half the time is held back, so that one hung connection does not use it all.
                return _translated(service, fix, request, deadline.left / 2)
            except Outage:
                backoff = FIRST_BACKOFF * 2**failures * random.uniform(0.5, 1)
                if backoff >= deadline.left:
                    raise
                time.sleep(backoff)
        return _translated(service, fix, request, deadline.left)

    return deadline.run(service, persist)


def _translated(service: str, fix: str, request: Callable[[float], T], timeout: float) -> T:
    from google.api_core.exceptions import GoogleAPICallError
    from google.auth.exceptions import DefaultCredentialsError, GoogleAuthError, TransportError
    from requests import RequestException

    try:
        return request(max(timeout, 0.001))  # requests takes no timeout of zero
    except GoogleAPICallError as error:
        if not error.code or error.code >= 500 or error.code in PASSING:
            raise Outage(f"{service} is not available: {error.message}") from error
        raise SetupError(f"{service} refused: {error.message.rstrip('.')}. {fix}") from error
    except (RequestException, TransportError) as error:
        raise Outage(f"{service} could not be reached, or did not answer in time.") from error
    except GoogleAuthError as error:
        if error.retryable:
            raise Outage(f"Google's sign-in service is not available: {error}") from error
        state = "missing" if isinstance(error, DefaultCredentialsError) else "no longer valid"
        raise SetupError(
            f"The credentials for {service} are {state}. Run `gcloud auth application-default "
            "login`, or unset ROWRELAY_REGION to work on this machine alone."
        ) from error
