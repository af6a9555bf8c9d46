"""CSV as people and programs save it."""

import shutil
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowrelay.errors import SetupError
from rowrelay.sheets.files.spelling import respelled
from tests.sheets.driving import (
    Driver,
    columns,
    editing,
    inputs_of,
    load,
    out_of,
    run,
    save,
    sheet_of,
    working_on,
)

OWN = ("n", "s", "d", "_stamp j")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "list.csv"


@pytest.mark.parametrize(
    ("source", "out"),
    [
        ("name,x\nZoë,1", "name,x,n,s,d,_stamp j\nZoë,1,1.5,DONE,,sZoë\n"),
        ("name,x\rZoë,1\r", "name,x,n,s,d,_stamp j\rZoë,1,1.5,DONE,,sZoë\r"),
        ("name;x\r\nZoë;2,5\r\n", "name;x;n;s;d;_stamp j\r\nZoë;2,5;1,5;DONE;;sZoë\r\n"),
        ("name;x\nZoë;2.5\n", "name;x;n;s;d;_stamp j\nZoë;2.5;1.5;DONE;;sZoë\n"),
        ("x\tname\na,b\tZoë\n", "x\tname\tn\ts\td\t_stamp j\na,b\tZoë\t1.5\tDONE\t\tsZoë\n"),
        ('name,x\nZoë,"2,5"\n', 'name,x,n,s,d,_stamp j\nZoë,"2,5","1,5",DONE,,sZoë\n'),
        ("sep=|\nname\nZoë\n", "sep=|\nname|n|s|d|_stamp j\nZoë|1.5|DONE||sZoë\n"),
        ('x, name\n"a, b", Zoë\n', 'x, name, n, s, d, _stamp j\n"a, b", Zoë, 1.5, DONE, , sZoë\n'),
        ("List\n\nname,\nZoë,\n", "List\n\nname,n,s,d,_stamp j\nZoë,1.5,DONE,,sZoë\n"),
        (
            '"name","x"\n"Zoë","1"\n',
            '"name","x","n","s","d","_stamp j"\n"Zoë","1","1.5","DONE","","sZoë"\n',
        ),
        (
            '"name","x"\n"Zoë",1\n',
            '"name","x","n","s","d","_stamp j"\n"Zoë",1,1.5,"DONE",,"sZoë"\n',
        ),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_out_file_is_in_the_sources_dialect(path, source, out, encoding):
    path.write_bytes(source.encode(encoding))
    assert run(path, lambda _: 1.5, own=OWN) == ["Zoë"]
    assert out_of(path).read_bytes() == out.encode(encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["Zoë", "\x1b[32mcafé\x1b[0m", "é" * 700], ids=len)
@pytest.mark.parametrize("count", [1, 2000])
def test_accents_are_read_as_written(path, encoding, name, count):
    path.write_text("name\n" + f"{name}\n" * count, encoding)
    assert inputs_of(path) == [(name,)] * count


def test_one_column_may_hold_bare_commas(path):
    path.write_text("name\n1 Main St, Springfield\nOslo\n")
    assert inputs_of(path) == [("1 Main St, Springfield",), ("Oslo",)]


@pytest.mark.parametrize(
    ("delimiter", "written", "meant"),
    [
        (
            ";",
            "12,5 -1.234,56 1,234 25.000 25\xa0000 00501",
            "12.5 -1234.56 1.234 25000 25000 00501",
        ),
        (";", "12,5 192.168.100.200 31.01.2024", "12.5 192.168.100.200 31.01.2024"),
        (";", "59.913 10.752", "59.913 10.752"),
        (",", "1,234.5 25,000 1.234", "1234.5 25000 1.234"),
        (",", "25,000 7", "25,000 7"),
        (",", "3,4 red,blue", "3,4 red,blue"),
    ],
)
def test_numbers_reach_a_handler_with_a_point_and_no_grouping(path, delimiter, written, meant):
    lines = [f'"{cell}"{delimiter}x\n' for cell in ["name", *written.split(" ")]]
    path.write_text("".join(lines), "utf-8")
    assert inputs_of(path) == [(text,) for text in meant.split(" ")]


def test_results_do_not_change_how_inputs_are_read(path):
    run(save(path, [["name", "x"], ["25,000", ""]]), lambda _: 1.5)
    with editing(out_of(path)) as rows:
        rows[1][1] = "a note"
    assert inputs_of(path) == [("25,000",)]


def test_a_windows_1252_source_gives_a_utf_8_out_file(path):
    path.write_text("name\nZoë\n", "cp1252")
    run(path, lambda _: "東京")
    assert out_of(path).read_bytes().startswith(b"\xef\xbb\xbfname,")
    assert columns(out_of(path), "name", "result") == [("Zoë", "東京")]


def test_only_text_that_a_spreadsheet_would_change_is_marked(path):
    marked = ["=1+1", "+1", "-x", "@a", "\t=1", "007", "1,234.5", "1e5", "5%", "true", "3/4", "'=1"]
    bare = ["a=b", "'tis", "2024-01-02", "10.0.0.1", "12 Main St", -5, date(2024, 1, 2)]
    values = [*marked, 2**53, *bare]
    save(path, [["name"], *[[f"r{n}"] for n in range(len(values))]])
    run(path, lambda name: values[int(name[1:])])
    expected = [*(f"'{text}" for text in [*marked, 2**53]), *map(str, bare)]
    assert [cell for (cell,) in columns(out_of(path), "result")] == expected


def test_a_formula_in_a_result_column_is_reported(path):
    save(path, [["name", "result"], ["a", "=A2"], ["b", "'=A3"]])
    seen = []
    with working_on(path) as driver:
        driver.sheet.write([1, 2], driver.view, lambda rows: seen.extend(rows) or {}, None, None)
    assert [list(row.formulas) for row in seen] == [[0], []]


def test_what_a_spreadsheet_mangles_on_saving_is_put_right(path):
    values = {
        "00501": date(2024, 1, 31),
        "1234567890123456": 59.123456789012,
        "Łódź": True,
        "x": 2.5,
    }
    save(path, [["name", "n"], *[[name, "1.50"] for name in values]])
    run(path, values.get)
    before = load(out_of(path))
    out_of(path).write_text(
        "name;n;result;status;detail;_stamp job\n"
        "x;1,5;2,75;DONE;;sx\n"
        "?ód?;1,5;WAHR;DONE;;s?ód?\n"
        "1,23457E+15;1,5;59,12345679;DONE;;s1234567890123456\n"
        "501;1,5;31.01.2024;DONE;;s00501\n",
        "cp1252",
    )
    with working_on(path) as driver:
        assert driver.results() == {**{row[0]: row[2] for row in before[1:]}, "x": "2.75"}
    assert "00501;1,50;2024-01-31" in out_of(path).read_text("utf-8-sig")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("501", "00501"),
        ("12.456", "12.46"),
        ("1000001", "1000002"),
        ("2024-01-02", "2024-02-01"),
        ("TRUE", "FALSE"),
        ("oslo", "Oslo"),
        ("a ", "a"),
        ("5", ""),
    ],
)
def test_a_correction_is_not_taken_for_mangling(old, new):
    assert not respelled(old, new)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("0123456789.-/eE+ :?é", max_size=14))
def test_any_text_is_a_spelling_of_itself(text):
    assert respelled(text, text)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@settings(derandomize=True, max_examples=15, deadline=None)
@given(
    st.lists(
        st.text(st.characters(exclude_categories=()))
        | st.text("'=-01,.e \r\n\"_x;")
        | st.integers(-(2**53), 2**53)
        | st.floats(allow_nan=False, allow_infinity=False)
        | st.dates()
        | st.datetimes().map(lambda moment: moment.replace(microsecond=moment.microsecond // 2)),
        min_size=30,
    )
)
def test_any_value_reads_back_from_the_out_file_alone(tmp_path_factory, suffix, values):
    path = tmp_path_factory.mktemp("any") / f"list.{suffix}"
    save(path, [["name"], *[[f"r{n}"] for n in range(len(values))]])
    run(path, lambda name: values[int(name[1:])])
    driver = Driver(sheet_of(shutil.copy(out_of(path), path.with_stem("alone"))))
    assert [*driver.results().values()] == [*map(driver.sheet.read_back, values)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'name,x\na,1\n"b,2\nc,3\n', "line 3 .*quote that is not closed"),
        (b"name,x\na,1\nSmith, Jo,2\n", "Line 3 .*Put quotes around"),
        ("name\na\n".encode("utf-16-le"), "not text in one known encoding"),
        (b"PK\x03\x04\x14\x00\x00\x00\x81\x8d", "not text in one known encoding"),
        ("name\né\n".encode() + b"xxxxxxx\n" * 140_000 + b"\xe9\n", "one known encoding"),
        (b"name\n" + b"x" * 10_000_001, "a line over"),
        (b"name" + b"," * 20_000 + b"x\n", "room for 16,384"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_explained(path, content, message):
    path.write_bytes(content)
    with pytest.raises(SetupError, match=message):
        inputs_of(path)


def test_a_file_past_the_limit_is_refused_unread(path):
    with path.open("wb") as file:
        file.truncate(2_000_000_001)
    with pytest.raises(SetupError, match="over 2 GB"):
        inputs_of(path)
