import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowrelay.engine.condition import Condition
from rowrelay.errors import RowFailed, SetupError


@pytest.mark.parametrize(
    ("text", "taken", "left"),
    [
        ("x > `5`", ["10", " 5.01 ", "+6", "1e3"], ["5", "-7", ".5", ""]),
        ("x <= '10'", ["9", "10.0"], ["100", ""]),
        ("x == `0.1`", ["0.1", "0.10"], ["1", "", "n/a"]),
        ("x != `5`", ["6", "", "n/a"], ["5", "5.0"]),
        ("x == `9007199254740993`", ["9007199254740993"], ["9007199254740992"]),
        ("x == `true`", ["TRUE", "true", "Yes", "1"], ["FALSE", "no", "0", ""]),
        ("x == `false`", ["FALSE", ""], ["TRUE"]),
        ("x", ["TRUE", "anything", "2"], ["FALSE", "No", "0", "0.0", "", " \u200b"]),
        ("!x", ["FALSE", ""], ["TRUE"]),
        ("x == `null`", ["", " "], ["0", "null"]),
        ("x != ''", ["NO", "0"], [""]),
        ("x == 'Ready'", ["ready", "READY\u00a0"], ["ready?", ""]),
        ("x == 'café'", ["cafe\u0301"], ["cafe"]),
        ("x == '00501'", ["00501"], ["501"]),
        ("x == '5.00'", ["5"], ["50"]),
        ("x == '12e3'", ["12E3"], ["12000"]),
        ("x <= '2027-01-31'", ["2026-12-31", "2027-01-31T23:00:00"], ["2027-02-01", ""]),
        ("x == '2027-01-31'", ["2027-01-31T08:00:00"], ["2027-01-30", "never"]),
        ("x > '2027-01-31 09:00'", ["2027-01-31T09:30:00", "2027-02-01"], ["2027-01-31"]),
        ("x >= '2027-01-31 09:00'", ["2027-01-31T09:00:00"], ["2027-01-30"]),
        ("x == '2027-01-31 09:00'", ["2027-01-31T09:00:00"], ["2027-01-31T09:01:00"]),
        ("x == '2027-01-31-a'", ["2027-01-31-A"], ["2027-01-31-b"]),
        ("x < '10:00'", ["9:30", "09:59:59"], ["10:00:00", "23:00:00"]),
        ("x < 'm'", ["Apple"], ["Zebra"]),
        ("contains(['US', 'CA', `7`], x)", ["us", "CA", "7.0"], ["U", ""]),
        ('contains(`["US"]`, x)', ["US"], ["CA"]),
        ("contains(x, 'VIP')", ["new, vip"], ["new"]),
        ("contains(x, ' ')", ["a b"], ["ab", " a "]),
        ("starts_with(x, '+44') || ends_with(x, '.uk')", ["+4420", "a.UK"], ["4420", ""]),
        ("length(x) == `6`", ["Straße"], ["Strasse"]),
        ("to_number(x) < `1`", ["0"], ["1", ""]),
        ("x != 'n/a' && x > `5`", ["6"], ["n/a"]),
    ],
)
def test_a_condition_means_what_a_person_would_expect(text, taken, left):
    condition = Condition(text)
    assert [cell for cell in taken + left if condition.holds({"x": cell})] == taken


def test_columns_compare_with_each_other():
    condition = Condition('"Lead score" > floor && (a || b) == floor')
    assert condition.columns == ("Lead score", "floor", "a", "b")
    assert condition.holds({"Lead score": "10", "floor": "9", "a": "", "b": "9.0"})
    assert not condition.holds({"Lead score": "8", "floor": "9", "a": "", "b": "9"})


@pytest.mark.parametrize(
    ("text", "cell", "why"),
    [
        ("x > `5`", "high", '"high" is not a plain number'),
        ("x > `5`", "NaN", "not a plain number"),
        ("x == `1000`", "1,000", '"1,000" is not a plain number'),
        ("x == `true`", "Maybe", '"Maybe" is neither true nor false'),
        ("x < '2027-01-31'", "02/03/2027", "not a date like"),
        ("x < '2027-01-31'", "2027-02-30", "not a date like"),
        ("x < '2027-01-31T00:00Z'", "2027-01-01T10:00:00", "time zone"),
        ("x", "#N/A", "#N/A"),
        ("x != 'done'", "#REF!", "#REF!"),
        ("x == ['a']", "a", "a list is not text"),
    ],
)
def test_a_row_that_cannot_be_decided_fails(text, cell, why):
    with pytest.raises(RowFailed, match=why):
        Condition(text).holds({"x": cell})


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("score > 5", "backticks"),
        ("score = 'a'", "=="),
        ("a and b", "&&"),
        ("Lead score", "double quotes"),
        ("", "not a JMESPath condition"),
        ("approved == true", "`true`"),
        ("'approved'", "reads no column"),
        ("a && 'First name' == 'Jo'", "two fixed values"),
        ("a == 'x' || 'y'", "fixed value"),
        ("`1` < a < `5`", "&&"),
        ("!a == 'x'", "brackets"),
        ("address.city == 'x'", "cells are plain text"),
        ("lower(a)", "It can call: contains"),
        ("contains(a)", "It takes 2"),
        ("a > `NaN`", "not a JMESPath condition"),
    ],
)
def test_a_condition_that_would_mislead_is_refused(text, hint):
    with pytest.raises(SetupError, match=hint):
        Condition(text)


@settings(derandomize=True, database=None, deadline=None)
@given(*[st.text("019.-+eE:T nx", max_size=12) | st.dates().map(str) | st.text()] * 2)
def test_any_cells_give_an_answer_or_fail_their_row(a, b):
    def outcome(text):
        try:
            return Condition(text).holds({"a": a, "b": b})
        except RowFailed:
            return None

    assert outcome("a < b") == outcome("b > a")
    assert outcome("a == b") == outcome("b == a")
    assert not (outcome("a < b") and outcome("a == b"))
