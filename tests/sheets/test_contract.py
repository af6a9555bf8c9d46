"""What the engine may count on from every kind of sheet."""

from datetime import date, datetime

import pytest

from rowrelay.engine.job import GoogleTab
from rowrelay.engine.ports import HEAD_ROWS, Guard, Moved
from tests.sheets import driving
from tests.sheets.driving import OWN, Driver, soon

ROWS = [["name", "town"], ["a", "Oslo"], ["b", "Rome"], ["c", "Lima"]]
VALUES = [
    *("plain", "=1+1", "+47 123", "-x", "@me", "'quoted", "'=1", "00501", "12", "1e5", "1,5"),
    *("TRUE", "2024-01-02", "1/2", "#N/A", " spaced ", "two\nlines", 'a "b", c;\td', "Żółć 😀"),
    *("<b>&amp;", "_x0041_", 0, -7, 2**53, 12.45, 0.1 + 0.2, 1e-9, 1e22, 3.0, True, False),
    *(date(2024, 2, 29), date(1850, 1, 2), datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4, 5)),
    *(datetime(2024, 1, 2, 3, 4, 5, 678_000), None, ""),
]


class FilePlace:
    def __init__(self, path, rows):
        self.path = driving.save(path, rows)

    def open(self):
        return driving.sheet_of(self.path)

    def values(self):
        return driving.load(driving.out_of(self.path))

    def insert_first_column(self):
        with driving.editing(self.path) as rows:
            rows[:] = [["new", *row] for row in rows]

    def reverse(self):
        with driving.editing(self.path) as rows:
            rows[1:] = reversed(rows[1:])


class GooglePlace:
    def __init__(self, sheets, rows):
        sheets.quota.off()
        self.host, self.tab = sheets.host, sheets.add(rows)

    def open(self):
        from rowrelay.sheets.google import GoogleSheet

        return GoogleSheet(GoogleTab(self.tab.spreadsheet_id, self.tab.gid), "job", self.host)

    def values(self):
        return self.tab.values()

    def insert_first_column(self):
        self.tab.insert_column(1, "new")

    def reverse(self):
        self.tab.sort("name", reverse=True)


@pytest.fixture(params=["csv", "tsv", "xlsx", "google"])
def place_of(request, tmp_path):
    if request.param == "google":
        return lambda rows: GooglePlace(request.getfixturevalue("sheets"), rows)
    return lambda rows: FilePlace(tmp_path / f"list.{request.param}", rows)


def test_head_shows_the_first_rows_as_text(place_of):
    sheet = place_of([["name", "n"], *[[f"r{n}", n] for n in range(80)]]).open()
    head = sheet.head(soon())
    assert (len(head), head[0], head[8]) == (HEAD_ROWS, ["name", "n"], ["r7", "7"])
    assert sheet.height >= 81


def test_read_gives_the_rows_asked_for_that_exist(place_of):
    driver = Driver(place_of([*ROWS, [], ["e"]]).open(), ("name", "town"))
    rows = driver.sheet.read([1, 3, 4, 5, driver.sheet.height], driver.view, soon())
    assert [(row.index_, row.inputs) for row in rows] == [
        (1, ("a", "Oslo")),
        (3, ("c", "Lima")),
        (4, ("", "")),
        (5, ("e", "")),
    ]
    assert {row.own for row in rows} == {("", "", "", "")}


def test_inputs_are_what_the_person_means(place_of):
    typed = ["00501", 12345678901, 0.25, date(2024, 3, 1), "O'Hare & Co #2"]
    driver = Driver(place_of([["name"], *[[cell] for cell in typed]]).open())
    assert [*driver.results()] == ["00501", "12345678901", "0.25", "2024-03-01", "O'Hare & Co #2"]


def test_columns_go_right_of_everything_in_use(place_of):
    place = place_of([["A title", "", ""], ["name", "", ""], ["a", "", "a note"]])
    Driver(place.open()).claim().close()
    assert place.values()[1:] == [["name", "", "", *OWN], ["a", "", "a note", "", "", "", ""]]


def test_a_write_changes_its_own_cells_only(place_of):
    place = place_of(ROWS)
    driver = Driver(place.open()).claim()
    driver.write({1: ("one", "DONE"), 3: ("three", "ERROR", "why")})
    driver.write({1: (None,)})
    driver.close()
    assert place.values()[1:] == [
        ["a", "Oslo", "", "DONE", "", ""],
        ["b", "Rome", "", "", "", ""],
        ["c", "Lima", "three", "ERROR", "why", ""],
    ]


def test_read_back_is_what_later_reads_give(place_of):
    place = place_of([["name"], *[[f"r{n}"] for n in range(len(VALUES))]])
    driver = Driver(place.open()).claim()
    driver.write({index: (value,) for index, value in enumerate(VALUES, 1)})
    expected = [driver.sheet.read_back(value) for value in VALUES]
    assert [*driver.results().values()] == expected
    driver.close()
    assert [*Driver(place.open()).results().values()] == expected
    assert expected[:21] == VALUES[:21]


def test_a_cell_can_be_written_with_one_type_after_another(place_of):
    driver = Driver(place_of(ROWS).open()).claim()
    for value in (datetime(2024, 1, 2, 3, 4), 45_000, "45000", date(2024, 1, 2), 0.5, True):
        driver.write({1: (value,)})
        assert driver.results()["a"] == driver.sheet.read_back(value)
    driver.close()


def test_one_jobs_results_are_anothers_inputs(place_of):
    place = place_of([["name"], *[[name] for name in "abcde"]])
    driver = Driver(place.open()).claim()
    driver.write({1: ("00501",), 2: (12.45,), 3: (date(2024, 1, 2),), 4: ("=x",), 5: (True,)})
    driver.close()
    inputs = [*Driver(place.open(), ("result",), ("other",)).results()]
    assert inputs == ["00501", "12.45", "2024-01-02", "=x", "TRUE"]


def test_the_longest_text_fits(place_of):
    driver = Driver(place_of(ROWS).open()).claim()
    text = "x" * driver.sheet.longest_text
    driver.write({1: (text,)})
    assert driver.results()["a"] == text
    driver.close()


def test_decide_sees_the_rows_as_they_are(place_of):
    driver, seen = Driver(place_of(ROWS).open()).claim(), []
    driver.write({2: ("earlier",)})
    driver.sheet.write([2, 3], driver.view, lambda rows: seen.extend(rows) or {}, Guard(), soon())
    assert [(row.inputs[0], row.own[0]) for row in seen] == [("b", "earlier"), ("c", "")]
    driver.close()


def test_a_moved_column_stops_reads_and_writes_until_head_looks_again(place_of):
    place = place_of(ROWS)
    driver = Driver(place.open()).claim()
    driver.write({1: ("v-a", "DONE")})
    place.insert_first_column()
    with pytest.raises(Moved):
        driver.read()
    with pytest.raises(Moved):
        driver.write({2: ("misplaced",)})
    driver.look()
    assert driver.work() == ["b", "c"]
    driver.close()
    assert [row[1:4] for row in place.values()[1:]] == [[*row, f"v-{row[0]}"] for row in ROWS[1:]]


def test_results_stay_with_their_rows_through_a_sort(place_of):
    place = place_of(ROWS)
    driver = Driver(place.open()).claim()
    driver.write({1: ("v-a", "DONE")})
    driver.close(release=False)
    place.reverse()
    assert [*Driver(place.open()).results().items()] == [("c", ""), ("b", ""), ("a", "v-a")]


def test_a_released_sheet_can_be_claimed_by_another(place_of):
    place = place_of(ROWS)
    first = Driver(place.open()).claim()
    assert first.sheet.probe(soon())
    first.claim().close()
    second = Driver(place.open(), holder="them").claim()
    assert second.work() == ["a", "b", "c"]
    second.close()
