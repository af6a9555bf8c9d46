"""The recipes in docs/http.md, as they are written there, against a loopback server."""

import re
from pathlib import Path

import pytest

from rowrelay import Context
from rowrelay.jobs import Jobs
from tests.client.rig import PUBLIC, Internet, Rig, in_turn
from tests.standins.api import Reply

PAGE = Path(__file__).parents[2] / "docs" / "http.md"


@pytest.fixture
def cook(api, tmp_path, monkeypatch):
    monkeypatch.setenv("API_KEY", "a-test-key")
    recipes = "\n".join(re.findall(r"```toml\n(.*?)```", PAGE.read_text(), re.DOTALL))
    (tmp_path / "jobs.toml").write_text(recipes.replace("https://api.example.com", api.url))

    def outputs(name, row, *replies):
        api.behaviour = in_turn(*replies)
        job = Jobs(tmp_path / "jobs.toml")[name]
        rig = Rig(any_host=job.handler.any_host, sends=job.handler.sends, secrets=job.secrets)
        return job.handler.work([row], Context(rig.row(), job.options, None, None))[0].outputs

    return outputs


def test_geocode(api, cook):
    place = {"lat": 59.9, "lon": 10.7}
    assert cook("geocode", {"address": "1 A & B St"}, {"results": [place]}) == place
    assert api.requests[0].query == {"q": "1 A & B St", "key": "a-test-key"}


def test_enrich(cook):
    row, company = {"domain": "a.test"}, {"name": "A", "metrics": {"employees": 9}}
    found = cook("enrich", row, company | {"tags": ["b2b", "saas"]})
    assert found == {"company": "A", "staff": 9, "tags": "b2b, saas"}
    assert not any(cook("enrich", row, Reply(404, {"error": "unknown"})).values())


def test_classify(api, cook):
    reply = {"choices": [{"message": {"content": '{"sentiment": "negative", "topic": "delay"}'}}]}
    found = cook("classify", {"review": 'Late.\n"Never" again'}, Reply(503), reply)
    assert found == {"sentiment": "negative", "topic": "delay"}
    assert api.requests[-1].json["messages"][1]["content"] == 'Late.\n"Never" again'
    assert api.requests[-1].json["response_format"]["json_schema"]["strict"] is True


def test_links(api, cook, monkeypatch):
    Internet(monkeypatch, api).names["site.test"] = [PUBLIC]
    moved = Reply(301, "", {"Location": "/new"})
    found = cook("links", {"link": "http://site.test/old"}, moved, Reply(404))
    assert found == {"code": 404, "final url": "http://site.test/new"}


def test_welcome(api, cook):
    found = cook("welcome", {"email": "a@example.com", "name": "Zoë"}, {"id": "m-1"})
    assert found == {"message id": "m-1"}
    assert api.requests[0].json == {"to": "a@example.com", "text": "Welcome, Zoë!"}
    assert api.requests[0].headers["Idempotency-Key"]
