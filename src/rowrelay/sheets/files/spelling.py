"""What a spreadsheet program makes of the text in a CSV file, on opening it and on saving it."""

import re
from decimal import Decimal

_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?", re.ASCII)
_MOMENT = re.compile(r"(\d{1,4})[-/.](\d\d?)[-/.](\d{1,4})(?:[ T]\d\d?:[\d:.]+(?: [AP]M)?)?")
_BOOLEANS = {
    **dict.fromkeys(("TRUE", "WAHR", "VRAI", "VERDADERO", "VERO", "VERDADEIRO", "WAAR"), "TRUE"),
    **dict.fromkeys(("FALSE", "FALSCH", "FAUX", "FALSO", "ONWAAR"), "FALSE"),
}
_EASILY_LOST = re.compile(r"[^ ->@-~]+")  # saving in a narrow encoding turns letters into "?"
_DIGITS_SHOWN = 11  # a longer number is saved as 1.23457E+11

# Text that would not stay text. Marks that it already starts with are passed over, so that one
# mark can always be added and taken off again.
looks_active = re.compile(
    r"""'*(?:
        [\t\r] | \s*[-=+@\uff0b\uff0d\uff1d\uff20]
        | \s*(?:
            [($€£]?\s?(?:\d{1,3}(?:[,.\s]\d{3})+|\d+|(?=[.,]\d))(?:[.,]\d*)?(?:e[-+]?\d+)?\s?[%)€]?
            | \d\d?[-/:]\d{1,4}(?:[-/:]\d{1,4})?
            | true | false
        )\s*\Z
    )""",
    re.VERBOSE | re.IGNORECASE,
).match


def gist(text: str) -> str:
    """What is left of a cell after any spreadsheet program has saved it."""
    if _NUMBER.fullmatch(text):
        number = Decimal(text)
        in_full = number.adjusted() < _DIGITS_SHOWN and number == int(number)
        return str(int(number)) if in_full else f"{float(number):.5e}"
    if moment := _MOMENT.fullmatch(text):
        return str(sorted(int(part) % 100 for part in moment.groups()))
    return _BOOLEANS.get(text.upper()) or _EASILY_LOST.sub("", text)


def respelled(old: str, new: str) -> bool:
    """Whether opening and saving the file, with no typing, can have turned `old` into `new`."""
    if _NUMBER.fullmatch(old) and _NUMBER.fullmatch(new):
        return _shortened(old, new)
    if _MOMENT.fullmatch(old) and _MOMENT.fullmatch(new):
        # Digits that only changed places, in the same layout, are a person's correction.
        layout_changed = len(old) != len(new) or re.sub(r"\d", "0", old) != re.sub(r"\d", "0", new)
        return old == new or (layout_changed and gist(old) == gist(new))
    if old.upper() in _BOOLEANS:
        return _BOOLEANS[old.upper()] == _BOOLEANS.get(new.upper())
    narrowed = old.encode("cp1252", "replace").decode("cp1252")
    return new.splitlines() in (old.splitlines(), narrowed.splitlines())


def _shortened(old: str, new: str) -> bool:
    was, now = Decimal(old), Decimal(new)
    if was == now:
        return old == new or not re.match(r"\+|0\d", new)  # only a person adds these
    _, digits, exponent = now.as_tuple()
    rounded = "E" in new.upper() or ("." in new and len(new) >= _DIGITS_SHOWN - 1 and any(digits))
    return rounded and abs(was - now) <= Decimal(5).scaleb(int(exponent) - 1)
