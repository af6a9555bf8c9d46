import re
import runpy
import sys
from pathlib import Path

import pytest

from rowrelay import Answer, RowFailed, TryLater, bulk_handler, handler, testing
from rowrelay.errors import GaveUp, MaybeSent
from rowrelay.jobs import Jobs
from rowrelay.testing import Reply

URL = "https://api.example.test/"
of_id = handler(inputs=["id"], outputs=["value"])


@of_id
def look_up(row, context):
    return context.http.get(URL, params=row).json()


@handler(inputs=["id"], outputs=[], sends=True)
def send(row, context):
    context.http.post(URL, json=row)
    return {}


@bulk_handler(inputs=["id"], outputs=["value"], batch=2)
def numbers(rows, context):
    return [{"value": int(r["id"])} if r["id"].isdigit() else RowFailed("no") for r in rows]


def test_a_handler_is_tested_in_three_lines():
    result = testing.run(look_up, {"id": 7, "other": "x"}, replies=[{"value": 1}])
    assert result == {"value": 1}
    assert result.requests[0].url == f"{URL}?id=7"


def test_the_client_retries_as_in_a_run():
    replies = [Reply(429, headers={"Retry-After": "30"}), TimeoutError(), Reply(503), {"value": 1}]
    assert len(testing.run(look_up, {"id": 1}, replies=replies).requests) == 4
    with pytest.raises(GaveUp, match="5 attempts"):
        testing.run(look_up, {"id": 1}, replies=[Reply(500)] * 5)
    with pytest.raises(RowFailed, match="404 Not Found: gone"):
        testing.run(look_up, {"id": 1}, replies=[Reply(404, "gone")])


def test_sends_follow_the_rules_for_sends():
    result = testing.run(send, {"id": 1}, replies=[ConnectionRefusedError(), "sent"])
    assert [request.headers["Idempotency-Key"] for request in result.requests] == ["test"] * 2
    with pytest.raises(MaybeSent):
        testing.run(send, {"id": 1}, replies=[TimeoutError()])


def test_set_up_options_payloads_and_columns_reach_the_handler(monkeypatch):
    def setup(context):
        payload = context.shared("list", 60, lambda: (context.http.get(URL).text,))
        return [payload, list(context.read_column("other.csv", "name"))]

    @handler(inputs=["id"], outputs=["value"], setup=setup, normalise=lambda row: {"id": "normal"})
    def everything(row, context):
        return Answer({"value": [row["id"], context.options["key"], *context.state]}, "a remark")

    monkeypatch.setenv("KEY", "filled")
    result = testing.run(
        everything, {"id": 1}, replies=["fetched"], options={"key": "${KEY}"}, columns={"name": "n"}
    )
    assert result == {"value": ["normal", "filled", ["fetched"], ["n"]]}
    assert result.detail == "a remark"


def test_a_bad_row_does_not_sink_its_batch():
    bad, good = testing.run_batch(numbers, [{"id": "x"}, {"id": "2"}])
    assert (type(bad), good) == (RowFailed, {"value": 2})


def test_what_a_handler_raises_comes_through():
    @of_id
    def not_ready(row, context):
        raise TryLater("not ready", after=5)

    with pytest.raises(TryLater, match="not ready"):
        testing.run(not_ready, {"id": 1})


@pytest.mark.parametrize(
    ("subject", "rows", "message"),
    [
        (look_up, [{"id": 1}], "No reply is left for GET"),
        (look_up, [{"ID": 1}], "lacks the handler's inputs"),
        (numbers, [{"id": 1}] * 3, "takes 2 at a time"),
        (of_id(lambda row, context: None), [{"id": 1}], "not a dict or an Answer"),
        (of_id(lambda row, context: {"valeu": 1}), [{"id": 1}], "not in its outputs"),
        (bulk_handler(inputs=[], outputs=[], batch=2)(lambda *_: []), [{}], "0 replies for 1"),
    ],
)
def test_a_mistake_is_named(subject, rows, message):
    with pytest.raises(AssertionError, match=message):
        testing.run_batch(subject, rows)


def test_the_examples_in_the_docs_work(tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs" / "handlers.md").read_text()
    for file, language in (("myjobs.py", "python"), ("jobs.toml", "toml")):
        blocks = re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)
        (tmp_path / file).write_text("\n".join(blocks))
    defined = runpy.run_path(tmp_path / "myjobs.py")
    tests = [test for name, test in defined.items() if name.startswith("test_")]
    assert len(tests) == 4
    for test in tests:
        test()
    monkeypatch.setenv("API_KEY", "a-test-key")
    monkeypatch.setattr("sys.path", [*sys.path])  # loading a handler adds its folder
    assert Jobs(tmp_path / "jobs.toml")["weather"].rate == 10
