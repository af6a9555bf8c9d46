"""Rows to work on, the job that does them, and what their cells must then hold."""

from dataclasses import dataclass, field
from itertools import chain, cycle, islice

from benchmarks.api import value_of
from benchmarks.checks import expect_columns

FILLER = [f"field {number}" for number in range(1, 15)]


@dataclass
class Work:
    inputs: dict[str, list]  # header -> cells
    results: dict[str, list]
    job: dict  # its keys, but for `sheet`
    files: dict[str, str] = field(default_factory=dict)  # to put beside the jobs file
    subscribers: list[str] = field(default_factory=list)

    def __len__(self):
        return len(next(iter(self.inputs.values())))

    def rows(self):
        return chain([list(self.inputs)], map(list, zip(*self.inputs.values(), strict=True)))

    def check(self, column):
        expect_columns(column, self.inputs | self.results | {"status": ["DONE"] * len(self)})


def scaled(rows, scale):
    return max(10, round(rows * scale))


def lookups(rows, url, **keys):
    """A call for each row."""
    ids = [f"id-{number}" for number in range(rows)]
    options = {"url": f"{url}/?id={{id}}", "outputs": {"value": "value"}}
    job = {"handler": "http", "concurrency": 50, "options": options} | keys
    return Work({"id": ids}, {"value": list(map(value_of, ids))}, job)


def emails(rows):
    """15 columns. One address in 20 is invalid, and one in 10 of the first 100,000 subscribes."""

    def case(number):
        if number % 20 == 1:
            return f"person.{number}.example.com", "INVALID_EMAIL"
        is_subscriber = number % 10 == 0 and number < 100_000
        address = f"person.{number}@firm{number % 5000}.example.com"
        return address, "HAS_SUBSCRIBER" if is_subscriber else "TO_BE_ADDED"

    addresses, outcomes = map(list, zip(*map(case, range(rows)), strict=True))
    filler = list(islice(cycle(f"some text {number}" for number in range(997)), rows))
    return Work(
        {"EmailAddress": addresses} | dict.fromkeys(FILLER, filler),
        {
            "validationStatus": outcomes,
            "isChecked": [True] * rows,
            "isValid": [outcome != "INVALID_EMAIL" for outcome in outcomes],
        },
        {"handler": "email"},
        subscribers=addresses[:100_000:10],
    )
