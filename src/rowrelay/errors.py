"""Every way in which work can end early. Messages are written for the sheet's owner."""


class RelayError(Exception):
    """Shown as one message, never as a traceback."""


class SetupError(RelayError):
    """Something that a person must fix. The message names the cause and the fix."""


class UnknownJob(SetupError):
    """The jobs file has no job of that name."""


class NoCredentials(SetupError):
    """There is no account to act as, or Google does not accept it."""


class Outage(RelayError):
    """Sheets, the store or the schedule did not answer in time. It should pass."""


class StopRun(RelayError):
    """Ends the run as `failed`, with this reason. `start` goes on from there."""


class RowFailed(RelayError):
    """This row cannot be done. It is marked ERROR, with the message as its detail."""


class Denied(RowFailed):
    """Access was refused: to this row if others succeed, else to the whole job."""


class GaveUp(RowFailed):
    """The row used up its attempts on a trouble that may pass. The next run tries it again."""


class MaybeSent(RowFailed):
    """A send may or may not have arrived. The row is marked UNKNOWN."""


class TryLater(RelayError):
    """Try this row again after a backoff, which uses an attempt, or `after` seconds."""

    def __init__(self, reason: str, after: float | None = None) -> None:
        super().__init__(reason)
        self.after = after


class Interrupted(BaseException):
    """The slice is ending and the row stays pending. A handler's `except Exception` misses it."""


class Postponed(Interrupted):
    """Nothing more may be asked of this row's host before `until`, in epoch seconds."""

    def __init__(self, reason: str, until: float) -> None:
        super().__init__(reason)
        self.until = until
