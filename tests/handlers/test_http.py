from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowrelay import Context, RowFailed, SetupError, testing
from rowrelay.errors import MaybeSent
from rowrelay.handlers.http import build
from rowrelay.secrets import Secrets
from tests.client.rig import Internet, Rig, in_turn
from tests.standins.api import Api, Reply

STATUS = {"status": "$status"}
AWKWARD = 'a/b?c=d&e#f %41 "q" \\ {id} ${KEY} {{x}} é李😀+'


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("KEY", "se&cret/+key")


def call(row, **options):
    """The answer for a row, through the real client."""
    handler, secrets = build({"outputs": STATUS} | options), Secrets()
    secrets.fill(options)
    http = Rig(any_host=handler.any_host, sends=handler.sends, secrets=secrets).row()
    return handler.work([row], Context(http, {}, None, None))[0]


def pick(api, reply, expression, **options):
    api.behaviour = in_turn(reply)
    return call({"id": "1"}, url=api.url + "/{id}", outputs={"x": expression}, **options)


def url_for(template, cell):
    handler = build({"url": template, "outputs": {"url": "$url"}})
    return testing.run(handler, {"a": cell}, replies=[""])["url"]


def test_a_cell_is_escaped_for_where_it_stands_and_never_expanded(api):
    call(
        {"id": AWKWARD},
        url=api.url + "/?q={id}&key=${KEY}",
        headers={"X-Id": "<{id}>", "X-Key": "${KEY}", "X-Version": 2},
        json={"n": 1, "deep": [{"text": "{{{id}}} $${id} ${KEY}"}]},
        safe_to_repeat=True,
    )
    [request] = api.requests
    assert (request.method, request.query) == ("POST", {"q": AWKWARD, "key": "se&cret/+key"})
    assert request.headers["X-Id"].encode("latin-1").decode() == f"<{AWKWARD}>"
    assert (request.headers["X-Key"], request.headers["X-Version"]) == ("se&cret/+key", "2")
    assert request.json == {"n": 1, "deep": [{"text": f"{{{AWKWARD}}} ${AWKWARD} se&cret/+key"}]}


def test_any_text_arrives_unchanged_in_path_query_and_body():
    @settings(max_examples=150, derandomize=True, deadline=None, database=None)
    @given(st.text().filter(lambda cell: cell not in ("", ".", "..")))
    def check(cell):
        url = api.url + "/a/{id}/b?q={id}&end=1"
        call({"id": cell}, url=url, json='{"q": "{id}"}', safe_to_repeat=True)
        request = api.requests[-1]
        assert [unquote(part) for part in request.path.split("/")] == ["", "a", cell, "b"]
        assert (request.query, request.json) == ({"q": cell, "end": "1"}, {"q": cell})

    with Api() as api:
        check()


@pytest.mark.parametrize("cell", ["", ".", ".."])
def test_a_cell_cannot_change_which_address_is_called(api, cell):
    with pytest.raises(RowFailed, match="different address"):
        call({"id": cell}, url=api.url + "/users/{id}", method="DELETE", safe_to_repeat=False)
    assert not api.requests


def test_a_cell_cannot_add_a_header(api):
    with pytest.raises(RowFailed, match="line break"):
        call({"id": "a\r\nX-Admin: 1"}, url=api.url, headers={"X-Id": "{id}"})
    assert not api.requests


def test_the_inputs_are_the_placeholders():
    options = {"url": "https://a.test/{b}?{ first name }", "headers": {"X": "{b}{c}"}}
    handler = build(options | {"json": ["{d} {{e}}"], "safe_to_repeat": True})
    assert handler.inputs == ("b", "first name", "c", "d")
    assert not handler.any_host


def test_a_variable_may_be_the_base_url(api, monkeypatch):
    monkeypatch.setenv("BASE", f"{api.url}/v1")
    call({"id": "7"}, url="${BASE}/items/{id}")
    assert api.requests[0].path == "/v1/items/7"


@pytest.mark.parametrize(
    ("template", "cell", "url"),
    [
        ("{a}", " site.test/p?q=1 ", "https://site.test/p?q=1"),
        ("{a}", "http://site.test", "http://site.test/"),
        ("{a}/robots.txt", "https://site.test/?x", "https://site.test/robots.txt"),
        ("https://{a}/x", "http://bücher.test/", "https://xn--bcher-kva.test/x"),
        ("https://{a}.shop.test/", "mine", "https://mine.shop.test/"),
    ],
)
def test_a_cell_may_choose_the_host(template, cell, url):
    assert build({"url": template, "outputs": STATUS}).any_host
    assert url_for(template, cell) == url


@pytest.mark.parametrize(
    ("template", "cell"),
    [
        *(("{a}", cell) for cell in ("file:///a", "two words", "me@site.test", "")),
        *(("https://{a}.shop.test/", cell) for cell in ("x/a", "x#", "x\\", "x?", "x@")),
    ],
)
def test_a_cell_that_is_no_address_fails_its_row(template, cell):
    with pytest.raises(RowFailed, match='"a" is not a'):
        url_for(template, cell)


def test_a_cell_cannot_lead_to_a_private_address(api, monkeypatch):
    internet = Internet(monkeypatch, api)
    internet.names["127.0.0.1"] = ["127.0.0.1"]
    with pytest.raises(RowFailed, match="private or local"):
        call({"link": api.url}, url="{link}")
    assert internet.connected == []


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("results[0].lat", 1.5),
        ("results[?lat > `2`].name | [0]", "é"),
        ("results[].lat", "[1.5, 3]"),
        ("results[1]", '{"lat": 3, "name": "é"}'),
        ("ok", False),
        ("$status", 200),
    ],
)
def test_outputs_are_picked_with_jmespath(api, expression, value):
    reply = {"ok": False, "results": [{"lat": 1.5}, {"lat": 3, "name": "é"}]}
    answer = pick(api, reply, expression)
    assert (answer.outputs, answer.detail) == ({"x": value}, "")


@pytest.mark.parametrize("text", ['{"a": "b"}', 'Sure!\n```json\n{"a": "b"}\n```'])
def test_json_inside_a_string(api, text):
    assert pick(api, {"text": text}, "from_json(text).a").outputs == {"x": "b"}


def test_the_url_is_the_one_after_redirects(api):
    api.behaviour = in_turn(Reply(301, "", {"Location": "/end"}), "<html>")
    answer = call({"id": "1"}, url=api.url + "/{id}", outputs={"url": "$url"})
    assert answer.outputs == {"url": f"{api.url}/end"}


def test_a_reply_with_nothing_to_pick_is_quoted(api):
    answer = pick(api, {"error": "over quota"}, "results[0]")
    assert answer.outputs == {"x": None}
    assert answer.detail.startswith("Nothing found.")
    assert "over quota" in answer.detail


@pytest.mark.parametrize(
    ("reply", "expression", "message"),
    [
        ("<html>", "a", "not JSON"),
        ("[" * 100_000, "a", "not JSON"),
        ({"a": "I cannot"}, "from_json(a).b", "given to from_json is not JSON"),
        ({"a": 1}, "length(a)", '"x" could not be picked'),
    ],
    ids=["page", "too deep", "prose", "wrong type"],
)
def test_a_reply_that_does_not_fit_fails_the_row(api, reply, expression, message):
    with pytest.raises(RowFailed, match=message):
        pick(api, reply, expression)


@pytest.mark.parametrize("accepted", [404, [404, 410], "4xx"])
def test_an_accepted_status_is_an_answer_whatever_its_body(api, accepted):
    assert pick(api, Reply(404, "<html>"), "a", accept_status=accepted).outputs == {"x": None}
    with pytest.raises(RowFailed, match="answered 500"):
        pick(api, Reply(500), "a", accept_status=accepted)


def test_a_class_of_statuses_leaves_out_throttling(api):
    api.behaviour = in_turn(Reply(429), Reply(404))
    answer = call({"id": "1"}, url=api.url + "/{id}", accept_status="4xx")
    assert answer.outputs == {"status": 404}


@pytest.mark.parametrize("expression", ["$url", "query", "@", "missing"])
def test_a_secret_that_comes_back_is_masked(api, expression):
    api.behaviour = lambda request: {"query": request.query_string, "key": request.query["key"]}
    answer = call({"id": "1"}, url=api.url + "/{id}?key=${KEY}", outputs={"x": expression})
    assert "${KEY}" in repr(answer)
    assert "cret" not in repr(answer)


def test_a_send_is_done_whatever_the_reply_looks_like(api):
    answer = pick(api, "OK", "id", method="post", safe_to_repeat=False)
    assert "not JSON" in answer.detail
    assert api.requests[0].headers["Idempotency-Key"] == "key"


def test_only_what_is_safe_to_repeat_is_retried(api):
    options = {"url": api.url, "json": {"id": "{id}"}}
    api.behaviour = in_turn(Reply(500), Reply(500), "fine")
    with pytest.raises(MaybeSent):
        call({"id": "1"}, safe_to_repeat=False, **options)
    assert call({"id": "1"}, safe_to_repeat=True, **options).outputs == {"status": 200}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "POST"}, "safe_to_repeat = true.*safe_to_repeat = false"),
        ({"method": "GTE"}, '"GTE" is unknown'),
        ({"header": {}}, "headers"),
        ({"url": "a.test/{id}"}, "must start with https://"),
        ({"url": "https://a.test/"}, "has no {column}"),
        ({"url": "https://a.test/{id"}, "Write {{ for the brace itself"),
        ({"headers": {"X Y": "a"}}, "cannot be the name of a header"),
        ({"json": '{"a": {id}}', "safe_to_repeat": True}, "placeholder goes inside quotes"),
        ({"outputs": {}}, "lacks outputs"),
        ({"outputs": {"x": "$.a.b"}}, "Write `a.b`"),
        ({"outputs": {"x": "$stats"}}, r"\$status"),
        ({"outputs": {"x": "a.0"}}, r"a\[0\]"),
        ({"outputs": {"x": "a[:1] | fromjson(@)"}}, "from_json"),
        ({"accept_status": [4040]}, "not a status like 404"),
        ({"url": "{id}", "headers": {"X": "${KEY}"}}, r"\$\{KEY\} sent to a server of their own"),
        ({"url": "https://{id}/?k=${KEY}"}, "server of their own"),
        ({"url": "https://a.test{id}", "headers": {"Authorization": "a"}}, "server of their own"),
        ({"url": "{id}", "json": ["${KEY}"], "safe_to_repeat": True}, "server of their own"),
    ],
)
def test_bad_options_get_one_clear_message(options, message):
    with pytest.raises(SetupError, match=message):
        build({"url": "https://a.test/{id}", "outputs": STATUS} | options)
