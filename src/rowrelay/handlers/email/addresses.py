"""Addresses as people paste them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

from email_validator import EmailNotValidError, EmailSyntaxError, ValidatedEmail, validate_email

_LONGEST_CELL = 1_000  # an address has at most 254 characters, and a name may come before it
_UNSEEN = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_NAMED = re.compile(r"([^<>]*)<([^<>]*)>")
_SEPARATOR = re.compile(r"[\s,;<>]+")
_SEVERAL = "The cell holds more than one address. Give each its own row."


def trim(cell: str) -> str:
    return (cell if cell.isascii() else _UNSEEN.sub("", cell)).strip()


def parse(cell: str) -> ValidatedEmail:
    """The one address in a cell. Raises EmailNotValidError, whose message gives the reason."""
    text = trim(cell)
    if len(text) > _LONGEST_CELL:
        raise EmailSyntaxError("The cell is too long to be an address.")
    if named := _NAMED.fullmatch(text):
        name, text = named[1], _bare(named[2].strip())
        # Mail programs repeat the address as its name. Any other address there is a second one.
        words = (word.strip("\"'()").lower() for word in _SEPARATOR.split(name))
        if any("@" in word.strip("@") and word != text.lower() for word in words):
            raise EmailSyntaxError(_SEVERAL)
    else:
        text = _bare(text)
    if text.count("@") > 1 and sum("@" in word for word in _SEPARATOR.split(text)) > 1:
        raise EmailSyntaxError(_SEVERAL)
    return validate_email(text, check_deliverability=False, strict=True)


def key(email: ValidatedEmail) -> str:
    """What two spellings of one address have in common. Dots and +tags do count."""
    return email.normalized.lower()


def keys_in(cell: str) -> Iterator[str]:
    """The key of each address in a cell of the subscriber list."""
    for word in map(_bare, _SEPARATOR.split(trim(cell))):
        if "@" not in word:
            continue
        if word.isascii() and "xn--" not in word.lower():
            # Already its key if it is valid, and equal to no key if not. Validating is 20x slower.
            yield word.lower()
        else:
            with suppress(EmailNotValidError):
                yield key(parse(word))


def _bare(text: str) -> str:
    if text[:7].lower() == "mailto:":
        text = unquote(text[7:].partition("?")[0]).strip()
    return text.replace("\u2019", "'")  # autocorrect curls the apostrophe in o'brien
