"""Headers as people type them."""

import re
import unicodedata

_UNSEEN = re.compile(r"[\s\u200b-\u200f\u2060\ufeff]+")


def plain(header: str) -> str:
    """What is left to compare once letter case and spaces are set aside."""
    return _UNSEEN.sub("", unicodedata.normalize("NFKC", header)).casefold()
