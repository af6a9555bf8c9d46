"""Addresses as people paste them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

from email_validator import EmailNotValidError, EmailSyntaxError, ValidatedEmail, validate_email

_LONGEST_CELL = 1_000  # an address has at most 254 characters, and a name may come before it
_UNSEEN = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_NAMED = re.compile(r"[^<>]*<([^<>]*)>")
_SEPARATOR = re.compile(r"[\s,;<>]+")


def trim(cell: str) -> str:
    return (cell if cell.isascii() else _UNSEEN.sub("", cell)).strip()


def parse(cell: str) -> ValidatedEmail:
    """The one address in a cell. Raises EmailNotValidError, whose message gives the reason."""
    return validate_email(_picked_out(cell), check_deliverability=False, strict=True)


def key(email: ValidatedEmail) -> str:
    """What two spellings of one address have in common. Dots and +tags do count."""
    return email.normalized.lower()


def keys_in(cell: str) -> Iterator[str]:
    """The key of each address in a cell of the subscriber list."""
    words = [word for word in _SEPARATOR.split(cell) if word]
    for text in words if all("@" in word for word in words) else [cell]:
        with suppress(EmailNotValidError):
            address = _picked_out(text).lower()
            if not address.isascii() or "xn--" in address:
                yield key(parse(text))
            elif "@" in address:
                # Validating is ten times slower, and an invalid one equals no valid one's key.
                yield address


def _picked_out(cell: str) -> str:
    text = trim(cell).replace("\u2019", "'")  # autocorrect curls the apostrophe in o'clock
    if len(text) > _LONGEST_CELL:
        raise EmailSyntaxError("The cell is too long to be an address.")
    if text.count("@") > 1:
        # Mail programs repeat an address as its name, so only different ones count.
        words = {_unlinked(word.strip("\"'()")).lower() for word in _SEPARATOR.split(text)}
        if sum("@" in word.strip("@") for word in words) > 1:
            raise EmailSyntaxError("The cell holds more than one address. Give each its own row.")
    named = _NAMED.fullmatch(text)
    return _unlinked(named[1].strip() if named else text)


def _unlinked(text: str) -> str:
    if text[:7].lower() == "mailto:":
        return unquote(text[7:].partition("?")[0]).strip()
    return text
