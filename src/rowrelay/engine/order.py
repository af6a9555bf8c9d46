"""One call that is wanted, however many rows share it."""

from dataclasses import dataclass

from rowrelay.engine.results import Result
from rowrelay.interface import Inputs


@dataclass(slots=True, eq=False)
class Order:
    key: str  # of its result in the store
    inputs: Inputs
    batch: int  # the most rows that may go with it, itself included
    previous: Result | None = None  # what the store held for it
    failed_before: bool = False  # so failing again says nothing about the API
    host: str = ""
