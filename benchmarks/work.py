"""Rows to work on, the job that does them, and what their cells must then hold."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain, cycle, islice
from pathlib import Path

from benchmarks.api import value_of
from benchmarks.checks import expect_columns

IN_FLIGHT = 50
ENDINGS = "com net org info biz app dev xyz fr nl no se fi pl cz ca br in de ch".split()  # noqa: SIM905
MOST_CELLS = 20_000_000  # in a spreadsheet
FILLER = [f"field {number}" for number in range(1, 15)]


@dataclass
class Work:
    inputs: dict[str, list]  # header -> cells
    results: dict[str, list]
    job: dict  # its keys, but for `sheet`
    files: dict[str, str] = field(default_factory=dict)  # to put beside the jobs file
    env: dict[str, str] = field(default_factory=dict)
    subscribers: list[str] = field(default_factory=list)

    def __len__(self):
        return len(next(iter(self.inputs.values())))

    def rows(self):
        return chain([list(self.inputs)], map(list, zip(*self.inputs.values(), strict=True)))

    def sorted(self):
        """From Z to A, by `id`."""
        order = sorted(range(len(self)), key=self.inputs["id"].__getitem__, reverse=True)
        inputs, results = (
            {header: [cells[row] for row in order] for header, cells in columns.items()}
            for columns in (self.inputs, self.results)
        )
        return replace(self, inputs=inputs, results=results)

    def check(self, column):
        expect_columns(column, self.inputs | self.results | {"status": ["DONE"] * len(self)})


def scaled(rows, scale):
    return max(10, round(rows * scale))


def lookups(rows, url, **keys):
    """A call for each row."""
    ids = [f"id-{number}" for number in range(rows)]
    options = {"url": f"{url}/?id={{id}}", "outputs": {"value": "value"}}
    job = {"handler": "http", "concurrency": IN_FLIGHT, "options": options} | keys
    return Work({"id": ids}, {"value": list(map(value_of, ids))}, job)


def posts(rows, url):
    work = lookups(rows, url)
    work.job["options"] |= {"method": "POST", "safe_to_repeat": False}
    return work


def python_lookups(rows, url):
    return _handled_by("one_by_one", lookups(rows, url), url=url)


def bulk_lookups(rows, url):
    return _handled_by("in_bulk", lookups(rows, url), url=url)


def domains(rows, *urls):
    """The endings take turns, and each has a registry of its own."""
    names = [f"name-{number}.{ending}" for number, ending in zip(range(rows), cycle(ENDINGS))]
    results = {
        "registrar": list(map(value_of, names)),
        "created": [datetime(2001, 2, 3)] * rows,
        "expires": [datetime(2031, 2, 3)] * rows,
    }
    work = Work({"domain": names}, results, {"concurrency": IN_FLIGHT, "rate": "25/s"})
    return _handled_by("registries", work, servers=dict(zip(ENDINGS, urls, strict=True)))


def emails(rows):
    """One address in 20 is invalid, and one in 10 of the first 100,000 subscribes."""

    def case(number):
        if number % 20 == 1:
            return f"person.{number}.example.com", "INVALID_EMAIL"
        is_subscriber = number % 10 == 0 and number < 100_000
        address = f"person.{number}@firm{number % 5000}.example.com"
        return address, "HAS_SUBSCRIBER" if is_subscriber else "TO_BE_ADDED"

    addresses, outcomes = map(list, zip(*map(case, range(rows)), strict=True))
    filler = list(islice(cycle(f"some text {number}" for number in range(997)), rows))
    room = MOST_CELLS // (rows + 1) - 7  # beside the input and the job's six columns
    return Work(
        {"EmailAddress": addresses} | dict.fromkeys(FILLER[:room], filler),
        {
            "validationStatus": outcomes,
            "isChecked": [True] * rows,
            "isValid": [outcome != "INVALID_EMAIL" for outcome in outcomes],
        },
        {"handler": "email"},
        subscribers=addresses[:100_000:10],
    )


def _handled_by(name, work, **options):
    job = work.job | {"handler": f"handlers:{name}", "options": options}
    module = Path(__file__).with_name("handlers.py")
    return replace(work, job=job, files={module.name: module.read_text()})
