"""A run's time only counts if its cells are right."""

from datetime import datetime
from itertools import zip_longest


class WrongRun(Exception):
    pass


def expect(what, found, wanted):
    if found != wanted:
        raise WrongRun(f"{what}: {found!r}, where {wanted!r} was expected.")


def expect_columns(column, wanted):
    """`column(header)` gives the cells below a header, and `wanted` what they should be."""
    for header, values in wanted.items():
        for row, (found, value) in enumerate(zip_longest(column(header), values), 2):
            if found != value and found not in _spellings(value):
                expect(f"Row {row} of {header}", found, value)


def _spellings(value):
    """CSV has no types, and Sheets holds a date as a number."""
    if isinstance(value, datetime):
        return [f"{value:%Y-%m-%d}", (value - datetime(1899, 12, 30)).days]
    return [str(value).upper()] if isinstance(value, bool) else []
