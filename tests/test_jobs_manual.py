"""The examples in the pages on the jobs file, the built-in handlers and deploying."""

import re
import tomllib

import pytest

from rowrelay.engine.condition import Condition
from rowrelay.jobs import Jobs
from rowrelay.keys import Keys
from tests.checkout import ROOT

REFERENCE = (ROOT / "docs/jobs.md").read_text()


@pytest.mark.parametrize("page", ["jobs.md", "built-ins.md", "deploying.md"])
def test_every_example_is_a_job(page, tmp_path):
    examples = re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    (tmp_path / "jobs.toml").write_text("\n".join(examples))
    assert len(dict(Jobs(tmp_path / "jobs.toml", secrets_required=False))) == len(examples)


def test_the_table_of_keys_is_whole():
    table = REFERENCE.partition("## Keys")[2].partition("## ")[0]
    assert set(re.findall(r"^\| `(\w+)`", table, re.MULTILINE)) == set(Keys.__struct_fields__)


def test_the_conditions_tell_two_rows_apart():
    taken = {"approved": "TRUE", "unsubscribed": "", "country": "us", "Lead score": "100"}
    taken |= {"renewal": "2027-05-31", "isValid": "TRUE", "EmailAddress": "a@example.com"}
    left = {"approved": "FALSE", "unsubscribed": "yes", "country": "FR", "Lead score": "7"}
    left |= {"renewal": "2027-06-01", "isValid": "TRUE", "EmailAddress": "a@example.gov"}
    lines = re.findall(r"\| `+(only_if = .*?)`+ \|", REFERENCE)
    conditions = [Condition(tomllib.loads(line)["only_if"]) for line in lines]
    assert {(each.holds(taken), each.holds(left)) for each in conditions} == {(True, False)}
