"""Workbooks: what is read from them, and what is left of them after a save."""

import re
from datetime import date, datetime, time, timedelta
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font
from openpyxl.utils.datetime import MAC_EPOCH
from openpyxl.worksheet.datavalidation import DataValidation

from rowrelay.engine.ports import Guard
from rowrelay.errors import SetupError
from tests.sheets.driving import columns, inputs_of, out_of, run, save, soon, working_on

TAB = "xl/worksheets/sheet1.xml"
ANCHOR = '<extLst><ext uri="x"><d:a xmlns:d="urn:d"><d:row>1</d:row></d:a></ext></extLst>'
ROWS = [["name"], ["a"], ["b"]]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "list.xlsx"


def book_of(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def parts_of(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, change, part=TAB):
    """Do what openpyxl cannot, on the XML itself. A change to None drops the part."""
    parts = parts_of(path)
    parts[part] = change(parts[part].decode())
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            if content is not None:
                archive.writestr(name, content)


def calculated(path, value):
    rewrite(path, lambda xml: re.sub(r"<v\s*/>|<v></v>", f"<v>{value}</v>", xml))


@pytest.mark.parametrize("from_1904", [False, True])
def test_inputs_are_read_as_they_are_shown(path, from_1904):
    cases = [
        (501, "00000", "00501"),
        (0.125, "0%", "0.125"),
        (1234567.891, "#,##0.00", "1234567.891"),
        (1e15, "0.00E+00", "1000000000000000"),
        (date(2024, 3, 1), "dd.mm.yy", "2024-03-01"),
        (datetime(2024, 3, 1, 12, 0, 1), "m/d/yy h:mm", "2024-03-01T12:00:01"),
        (time(9, 30), "h:mm", "09:30:00"),
        (timedelta(hours=26), "[h]:mm", "26:00:00"),
        (10**9, "dd.mm.yy", "1000000000"),
        (True, "General", "TRUE"),
        ("#N/A", "General", "#N/A"),
    ]
    book = book_of([["name"], *[[value] for value, _, _ in cases]])
    book.epoch = MAC_EPOCH if from_1904 else book.epoch
    for row, (_, pattern, _) in enumerate(cases, 2):
        book.active.cell(row, 1).number_format = pattern
    book.save(path)
    assert inputs_of(path) == [(text,) for _, _, text in cases]


def test_results_are_typed_and_the_new_columns_are_dressed(path):
    values = [7, 1.5, True, datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4), "=1+1", "007", 2**53]
    save(path, [["name"], *[[f"r{n}"] for n in range(len(values))]])
    for _ in range(2):
        with working_on(path) as driver:
            driver.write({row: (value, "DONE") for row, value in enumerate(values, 1)})
            driver.write({1: (7, "ERROR", str(_))})
    tab = openpyxl.load_workbook(out_of(path)).active
    assert [cell.value for cell in tab["B"][1:]] == [*values[:-1], str(2**53)]
    assert "".join(cell.data_type for cell in tab["B"][1:]) == "nnbddsss"
    assert [name for name, column in tab.column_dimensions.items() if column.hidden] == ["E"]
    (coloured,) = tab.conditional_formatting
    colours = {rule.formula[0]: rule.dxf.fill.bgColor.rgb for rule in coloured.rules}
    assert (str(coloured.sqref), len(coloured.rules)) == ("C1:C1048576", 4)
    assert [*colours] == ['"DONE"', '"ERROR"', '"UNKNOWN"', '"Processing..."']
    assert len(set(colours.values())) == 4


def test_everything_else_in_the_workbook_is_kept(path):
    book = book_of([["name", "length", "result"], ["a", "=LEN(A2)"]])
    tab, chart = book.active, BarChart()
    tab["C2"].font, tab["C2"].number_format = Font(bold=True), "00000"
    tab.column_dimensions.group("B", "K", outline_level=1)
    tab.add_data_validation(DataValidation("whole", sqref="B2:B9"))
    chart.add_data(Reference(tab, 2, 1, 2, 2))
    tab.add_chart(chart)
    book.create_sheet("Other")["A1"] = "=Sheet!C2"
    book.save(path)
    calculated(path, 1)
    run(path, lambda _: 501)
    before, after = parts_of(path), parts_of(out_of(path))
    changed = {name for name in before if before[name] != after[name]}
    assert changed == {TAB, "xl/styles.xml", "xl/workbook.xml"}
    tab = openpyxl.load_workbook(out_of(path)).active
    assert (tab["B2"].value, tab["C2"].font.b, tab["C2"].number_format) == (
        "=LEN(A2)",
        True,
        "General",
    )
    spans = [
        (one.min, one.max, one.hidden, one.outline_level) for one in tab.column_dimensions.values()
    ]
    assert spans == [(2, 3, 0, 1), (4, 4, 0, 1), (5, 5, 0, 1), (6, 6, 1, 1), (7, 11, 0, 1)]
    assert after[TAB].index(b"<conditionalFormatting") < after[TAB].index(b"<dataValidations")
    assert openpyxl.load_workbook(out_of(path), data_only=True).active["B2"].value == 1


def test_formulas_give_their_values_and_are_reported(path):
    save(path, [["name", "result"], ["=6*7", "=A2"]])
    with pytest.raises(SetupError, match=r"Row 2 .* never calculated"):
        inputs_of(path)
    calculated(path, 42)
    seen = []
    with working_on(path) as driver:
        driver.sheet.write([1], driver.view, lambda rows: seen.extend(rows) or {}, Guard(), soon())
    assert [(row.inputs, row.own[0], [*row.formulas]) for row in seen] == [(("42",), "42", [0])]


@pytest.mark.parametrize(
    ("part", "change"),
    [
        (TAB, lambda xml: re.sub(r' r="\w+"', "", xml)),
        (TAB, lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x=")),
        (TAB, lambda xml: xml.replace("><", ">\n  <").replace('"', "'")),
        (TAB, lambda xml: re.sub(r'<dimension ref="[^"]*"', '<dimension ref="A1"', xml)),
        (TAB, lambda xml: xml.replace("</sheetData>", '<row r="1048576" ht="9"/></sheetData>')),
        (TAB, lambda xml: xml.replace("</worksheet>", f"{ANCHOR}</worksheet>")),
        ("xl/_rels/workbook.xml.rels", lambda xml: re.sub(r"<[^<]*styles[^>]*>", "", xml)),
    ],
    ids=[
        "no places",
        "prefixes",
        "indented",
        "wrong extent",
        "far blank row",
        "anchor",
        "no styles",
    ],
)
@pytest.mark.filterwarnings("ignore:Unknown extension")
def test_workbooks_from_other_programs(path, part, change):
    rewrite(save(path, ROWS), change, part)
    run(path, lambda name: date(2024, 1, 2) if name == "b" else None)
    tab = openpyxl.load_workbook(out_of(path), read_only=True).active
    assert [row[:2] for row in tab.values][1:3] == [("a", None), ("b", datetime(2024, 1, 2))]


def test_changes_land_in_a_tab_of_many_blocks(path):
    save(path, [["name", "result", "x"], *[[f"r{n}", None, "x" * 200] for n in range(3000)]])
    with working_on(path) as driver:
        driver.write({n + 1: (n,) for n in range(0, 2900, 2)})
    assert columns(out_of(path), "name", "result", "x") == [
        (f"r{n}", "" if n % 2 or n >= 2900 else n, "x" * 200) for n in range(3000)
    ]


def test_jobs_on_two_tabs_share_the_out_file(path):
    book = book_of(ROWS)
    book.create_sheet("Hidden", 0).sheet_state = "hidden"
    book.create_sheet("More").append(["name"])
    book["More"].append(["m"])
    book.save(path)
    assert (run(path), run(path, title="more ")) == (["a", "b"], ["m"])
    book["Sheet"].append(["c"])
    book.save(path)
    assert run(path) == ["c"]
    assert openpyxl.load_workbook(out_of(path))["More"]["B2"].value == "v-m"
    with pytest.raises(SetupError, match=r"no tab 'Less'\. Its tabs are 'Sheet', 'More'"):
        run(path, title="Less")


def test_a_cover_tab_is_pointed_out(path):
    book = book_of(ROWS)
    book.create_sheet("Cover", 0)["A1"] = "Our customers"
    book.save(path)
    with pytest.raises(SetupError, match='tab = "Sheet"'):
        run(path)


def test_a_persons_formatting_of_the_out_file_stays(path):
    run(save(path, ROWS))
    book = openpyxl.load_workbook(out_of(path))
    book.active["B2"].font, book.active["C3"] = Font(italic=True), None
    book.save(out_of(path))
    run(path, str.upper)
    tab = openpyxl.load_workbook(out_of(path)).active
    assert (tab["B2"].font.i, len(tab.conditional_formatting)) == (True, 1)
    assert columns(out_of(path), "result") == [("v-a",), ("B",)]


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda xml: xml + " " * 30_000_000, "unpacks to 30 MB"),
        (lambda xml: f'<!DOCTYPE w [<!ENTITY e0 "ha">{LAUGHS}]><w>&e10;</w>', "cannot be read"),
        (lambda xml: xml[:-40], "cannot be read"),
        (lambda xml: None, "cannot be read"),
        (lambda xml: xml.replace('<row r="3"', '<row r="9999999999"'), "out of place"),
    ],
)
def test_a_damaged_or_swollen_workbook_is_refused(path, change, message):
    rewrite(save(path, ROWS), change)
    with pytest.raises(SetupError, match=message):
        inputs_of(path)


def test_another_kind_of_file_is_refused(path):
    path.write_text("name\na\n")
    with pytest.raises(SetupError, match="another kind of file"):
        inputs_of(path)
