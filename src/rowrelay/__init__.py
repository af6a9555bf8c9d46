"""What a Python handler needs. See docs/handlers.md."""

from rowrelay.errors import RowFailed, SetupError, StopRun, TryLater
from rowrelay.interface import Answer, Context, Handler, Inputs, Outputs, bulk_handler, handler

__all__ = [
    "Answer",
    "Context",
    "Handler",
    "Inputs",
    "Outputs",
    "RowFailed",
    "SetupError",
    "StopRun",
    "TryLater",
    "bulk_handler",
    "handler",
]
