"""A run's time only counts if its cells are right."""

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
            if found != value:
                expect(f"Row {row} of {header}", found, value)
