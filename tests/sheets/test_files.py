"""The source file, the out file, and the people and processes that touch them."""

import os
import shutil
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from rowrelay.engine.ports import Taken
from rowrelay.errors import SetupError
from tests.sheets.driving import (
    Driver,
    columns,
    editing,
    load,
    out_of,
    run,
    save,
    sheet_of,
    soon,
    working_on,
)

ROWS = [["name", "town"], ["a", "Oslo"], ["b", "Rome"], ["c", "Lima"]]
DONE = [("a", "v-a"), ("b", "v-b"), ("c", "v-c")]
SECOND = {"inputs": ("result",), "own": ("next", "status 2", "detail 2", "_stamp two")}
HOLD = """
import pathlib, sys
from tests.sheets.driving import Driver, sheet_of
driver = Driver(sheet_of(pathlib.Path(sys.argv[1]))).claim()
driver.write({1: ("v-a", "DONE")})
print("written", flush=True)
sys.stdin.read()
"""


@pytest.fixture(params=["csv", "xlsx"])
def source(request, tmp_path):
    return save(tmp_path / f"list.{request.param}", ROWS)


def results(source, *more):
    return columns(out_of(source), "name", "result", *more)


def kept_files(source):
    return sorted(source.parent.glob("list.out.*-*"))


def test_the_source_is_never_changed(source):
    before = source.read_bytes()
    run(source)
    assert (source.read_bytes(), results(source)) == (before, DONE)


def test_looking_writes_nothing(source):
    driver = Driver(sheet_of(source))
    assert len(driver.read()) == 3
    driver.close()
    assert list(source.parent.iterdir()) == [source]


def test_a_second_run_with_nothing_to_do_leaves_the_out_file_alone(source):
    run(source)
    before = out_of(source).stat()
    assert run(source) == []
    assert out_of(source).stat().st_ino == before.st_ino


def test_the_out_file_is_as_private_as_the_source(source):
    source.chmod(0o400)
    run(source)
    assert out_of(source).stat().st_mode & 0o777 == 0o600


def test_another_process_is_turned_away_and_its_writes_outlive_a_kill(source, request):
    command, pipe = [sys.executable, "-c", HOLD, source], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=request.config.rootpath) as holder:
        assert holder.stdout.readline() == b"written\n"
        with pytest.raises(Taken):
            Driver(sheet_of(source, state="elsewhere")).claim()
        assert Driver(sheet_of(source)).results()["a"] == "v-a"
        holder.kill()
    assert run(source) == ["b", "c"]
    assert results(source) == DONE


def test_work_done_between_looking_and_claiming_is_not_undone(source):
    late = Driver(sheet_of(source))
    run(source)
    late.sheet.claim("late", late.view, soon())
    late.close()
    assert (results(source), kept_files(source)) == (DONE, [])


def test_short_slices_on_a_large_file_do_not_each_save_it(tmp_path):
    source = save(tmp_path / "list.csv", [["name"], *[[f"r{n}"] for n in range(5000)]])
    saves = set()
    for start in range(1, 5001, 50):
        driver = Driver(sheet_of(source)).claim()
        driver.write(dict.fromkeys(range(start, start + 50), ("x",)))
        driver.close(release=start > 4950)
        saves.add(out_of(source).stat().st_size)
    assert 5 < len(saves) <= 12
    assert set(columns(out_of(source), "result")) == {("x",)}


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_memory_does_not_grow_with_the_file(tmp_path, suffix):
    def peak(count):
        rows = [["name", "x"], *[[f"r{n}", f"{n:0>4000}"] for n in range(count)]]
        path = save(tmp_path / f"{count}.{suffix}", rows)
        Driver(sheet_of(path)).claim().close()
        save(path, rows[:-1])
        tracemalloc.start()
        Driver(sheet_of(path)).claim().close()
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(4000) < peak(1500) * 1.3


def test_results_follow_rows_that_were_added_removed_and_sorted(source):
    run(source)
    save(
        source,
        [["town", "name", "age"], ["Bern", "d", "4"], ["Quito", "c", "3"], ["Oslo", "a", "1"]],
    )
    assert run(source) == ["d"]
    assert results(source, "town") == [
        ("d", "v-d", "Bern"),
        ("c", "v-c", "Quito"),
        ("a", "v-a", "Oslo"),
    ]
    assert kept_files(source) == []


def test_the_out_file_follows_the_source_when_there_is_nothing_to_write(source):
    run(source)
    save(source, [ROWS[0], ROWS[3], ROWS[1]])
    Driver(sheet_of(source)).close()
    assert results(source) == [("c", "v-c"), ("a", "v-a")]


def test_a_source_that_has_lost_its_input_column_costs_no_results(source):
    run(source)
    save(source, [["other"], ["x"]])
    sheet = sheet_of(source)
    sheet.head(soon())
    sheet.close(True, soon())
    assert results(source) == DONE


def test_rows_with_equal_inputs_keep_their_own_results(source):
    save(source, [["name", "town"], ["a", "Oslo"], ["a", "Rome"]])
    with working_on(source) as driver:
        driver.write({1: ("first", "DONE"), 2: ("second", "DONE")})
    save(source, [["name", "town"], ["a", "Rome"], ["a", "Lima"], ["a", "Oslo"]])
    run(source)
    assert results(source) == [("a", "second"), ("a", "v-a"), ("a", "first")]


def test_a_corrected_input_keeps_its_stamp_and_a_new_row_gets_none(source):
    save(source, [*ROWS, ["d", "Lima"]])
    run(source)
    save(source, [*ROWS[:2], ["bb", "Rome"], ROWS[3], ["e", "Lima"]])
    assert run(source) == ["e"]
    assert results(source, "_stamp job")[1] == ("bb", "v-b", "sb")


def test_results_in_the_sources_own_columns_are_carried_unless_the_source_changes_them(source):
    save(source, [["name", "result", "gone"], ["a", "old", "x"], ["b", "old", "x"]])
    run(source)
    save(source, [["name", "result"], ["b", "typed"], ["a", "old"]])
    run(source)
    assert results(source) == [("b", "typed"), ("a", "v-a")]
    assert "gone" not in load(out_of(source))[0]


def test_results_keep_their_type_when_carried(tmp_path):
    source = save(tmp_path / "list.xlsx", ROWS)
    run(source, {"a": date(2024, 1, 2), "b": 1.5, "c": "007"}.get)
    before = results(source)
    save(source, [ROWS[0], *ROWS[:0:-1]])
    run(source)
    assert results(source) == before[::-1]


def test_edits_to_the_out_file_stay(source):
    run(source)
    with editing(out_of(source)) as rows:
        rows[1][2], rows[2][3] = "mine", ""
        rows[:] = [[note, *rows[at]] for note, at in [("note", 0), ("z", 3), ("y", 2), ("x", 1)]]
    assert run(source, str.upper) == ["b"]
    assert results(source, "note") == [("c", "v-c", "z"), ("b", "B", "y"), ("a", "mine", "x")]


def test_a_save_in_the_middle_of_a_slice_loses_neither_sides_work(source):
    with working_on(source) as driver:
        driver.write({1: ("v-a", "DONE")})
    with working_on(source) as driver:
        driver.work()
        with editing(out_of(source)) as rows:
            rows[1][2] = "mine"
            rows[1:] = reversed(rows[1:])
    assert results(source) == [("c", "v-c"), ("b", "v-b"), ("a", "mine")]


def test_when_both_files_change_edits_are_carried_and_the_old_out_file_is_kept(source, caplog):
    run(source)
    with editing(out_of(source)) as rows:
        rows[1][:3] = ["a2", "Oslo", "mine"]
        rows[:] = [[*row, note] for row, note in zip(rows, ["note", "x", "y", "z"], strict=True)]
    edited = out_of(source).read_bytes()
    save(source, [ROWS[0], ROWS[3], ROWS[1], ["d", "Bern"]])
    assert run(source) == ["d"]
    assert results(source, "note") == [("c", "v-c", "z"), ("a2", "mine", "x"), ("d", "v-d", "")]
    (kept,) = kept_files(source)
    assert kept.read_bytes() == edited
    assert kept.name in caplog.text


def test_edits_to_one_of_two_rows_with_equal_inputs_are_carried(source):
    save(source, [*ROWS, ["b", "Bern"]])
    run(source)
    with editing(out_of(source)) as rows:
        rows[2][1:3] = ["Pisa", "mine"]
    save(source, [*ROWS, ["b", "Bern"], ["d", "Graz"]])
    run(source)
    assert results(source, "town")[1::2] == [("b", "mine", "Pisa"), ("b", "v-b", "Bern")]


@pytest.mark.parametrize("damage", ["deleted", "garbled"])
def test_the_out_file_stands_in_for_lost_state(source, damage):
    save(source, [["name", "result"], ["a", ""], ["b", ""]])
    run(source)
    if damage == "deleted":
        shutil.rmtree(source.parent / "state")
    else:
        next(source.parent.glob("state/files/*.sqlite")).write_bytes(b"garbled" * 1000)
    save(source, [["name", "result"], ["c", ""], ["b", ""], ["a", ""]])
    assert run(source) == ["c"]
    assert results(source) == DONE[::-1]


def test_a_strangers_file_with_the_out_name_is_kept(source):
    save(out_of(source), [["precious"]])
    run(source)
    assert (results(source), load(*kept_files(source))) == (DONE, [["precious"]])


def test_deleting_the_out_file_starts_afresh(source):
    run(source)
    out_of(source).unlink()
    assert run(source) == ["a", "b", "c"]


def test_two_jobs_keep_their_results_when_the_source_changes(source):
    run(source)
    run(source, str.upper, **SECOND)
    save(source, [ROWS[0], ["d", "Bern"], ROWS[1]])
    assert (run(source, **SECOND), run(source), run(source, **SECOND)) == ([], ["d"], ["v-d"])
    assert results(source, "next") == [("d", "v-d", "v-v-d"), ("a", "v-a", "V-A")]


def test_two_jobs_in_one_process_work_at_once(source):
    first = Driver(sheet_of(source)).claim()
    second = Driver(sheet_of(source), ("name",), SECOND["own"]).claim()

    def finish(driver):
        driver.work()
        driver.close()

    with ThreadPoolExecutor() as pool:
        list(pool.map(finish, [first, second]))
    assert results(source, "next") == [(name, value, value) for name, value in DONE]


def test_the_log_is_a_file_of_its_own(source):
    for rows in (1, 2):
        sheet_of(source).log("../Run log", {"rows": rows, "why": "=x"}, soon())
    assert load(source.parent / "list.---Run-log.log.csv") == [
        ["rows", "why"],
        ["1", "'=x"],
        ["2", "'=x"],
    ]


def test_an_out_file_that_cannot_be_replaced_loses_nothing(source, monkeypatch):
    def refuse(draft, out):
        raise PermissionError(13, "Access is denied", str(draft), None, str(out))

    with monkeypatch.context() as windows:
        windows.setattr(os, "replace", refuse)
        with pytest.raises(SetupError, match=r"list\.out.*close it there"):
            run(source)
    assert (run(source), results(source)) == ([], DONE)


@pytest.mark.parametrize(
    ("name", "message"), [("none.csv", "There is no file"), ("list.xls", r"not a \.csv")]
)
def test_a_wrong_path_is_explained(tmp_path, name, message):
    (tmp_path / "list.xls").write_text("name")
    with pytest.raises(SetupError, match=message):
        sheet_of(tmp_path / name).head(soon())
