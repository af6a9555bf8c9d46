"""The hidden cell that says which inputs a row's results belong to.

    r1.<inputs>.<input names>.<mark><milliseconds, in hex>.<column><cell><column><cell>...

Each part in brackets, apart from the mark and the time, is a digest.
"""

import re
from base64 import urlsafe_b64encode
from collections.abc import Iterable, Mapping
from enum import StrEnum
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

from rowrelay.errors import SetupError

# In place of a cell's digest.
KEPT = "~~~~"
KEPT_FORMULA = "~~~f"  # one that shows nothing
KEPT_NOTE = "Kept your value in "  # what the row's detail then says

_STAMP = re.compile(r"r1\.([\w-]{16})\.([\w-]{4})\.([DEAUP])([0-9a-f]+)\.((?:[\w~-]{8})*)")
_NEWER = re.compile(r"r(?!1\.)\d+\.[\w-]{16}")


class Mark(StrEnum):
    DONE = "D"
    ERROR = "E"
    AGAIN = "A"  # an error that may pass
    UNKNOWN = "U"
    PROCESSING = "P"


PROCESSING = "Processing..."
STATUS = {
    Mark.DONE: "DONE",
    Mark.ERROR: "ERROR",
    Mark.AGAIN: "ERROR",
    Mark.UNKNOWN: "UNKNOWN",
    Mark.PROCESSING: PROCESSING,
}
_MARKS = {mark.value: mark for mark in Mark}


class Stamp(NamedTuple):
    inputs: str
    names: str
    mark: Mark
    at: int  # when the result was got, in epoch milliseconds
    cells: Mapping[str, str]  # the result cells that are not empty

    def __str__(self) -> str:
        cells = "".join([column + cell for column, cell in self.cells.items()])
        return f"r1.{self.inputs}.{self.names}.{self.mark}{self.at:x}.{cells}"


def parse(text: str) -> Stamp | None:
    if match := _STAMP.fullmatch(text):
        inputs, names, mark, at, pairs = match.groups()
        cells = {pairs[i : i + 4]: pairs[i + 4 : i + 8] for i in range(0, len(pairs), 8)}
        return Stamp(inputs, names, _MARKS[mark], int(at, 16), cells)
    if _NEWER.match(text):
        raise SetupError("This sheet was stamped by a newer rowrelay. Upgrade this one.")
    return None


def digest(text: str, size: int = 12) -> str:
    """Four characters for every three bytes of `size`."""
    raw = blake2b(text.encode(errors="surrogatepass"), digest_size=size).digest()
    return urlsafe_b64encode(raw).decode()


def short_digest(text: str) -> str:
    return _short_digest_of_word(text) if len(text) < 32 else digest(text, 3)


@lru_cache(maxsize=1024)
def _short_digest_of_word(text: str) -> str:
    return digest(text, 3)


def digest_of_inputs(inputs: Iterable[tuple[str, str]]) -> str:
    """Order and empty cells do not count, so a handler can gain an input that most rows lack."""
    return digest("".join([f"{name}={len(text)}:{text}" for name, text in sorted(inputs) if text]))
