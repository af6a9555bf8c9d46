import base64
import json
from urllib.parse import quote, quote_plus

import pytest
from requests.utils import requote_uri

from rowrelay.errors import SetupError
from rowrelay.secrets import Secrets, names

KEY = 'sk/9+é "x"=~Zq7'


@pytest.fixture
def knowing(monkeypatch):
    def make(**variables):
        secrets = Secrets()
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
            secrets.fill(f"${{{name}}}")
        return secrets

    return make


def test_variables_are_filled_at_any_depth_and_only_once(knowing):
    secrets = knowing(A="${B}\n", B="b")
    given = {"x": ["<${A}>", 1, {"y": "${B}${B}"}], "z": "$${A} costs $5"}
    assert secrets.fill(given) == {"x": ["<${B}>", 1, {"y": "bb"}], "z": "${A} costs $5"}
    assert names(given) == {"A", "B"}
    assert names("$${A}") == set()


def test_a_missing_variable_is_named_unless_none_is_required(monkeypatch):
    monkeypatch.setenv("BLANK", " ")
    with pytest.raises(SetupError, match="BLANK is not set or is empty"):
        Secrets().fill("${BLANK}")
    assert Secrets(required=False).fill("a ${BLANK}") == "a ${BLANK}"


@pytest.mark.parametrize(
    "spelling",
    [
        KEY,
        quote(KEY),
        quote(KEY, safe=""),
        quote_plus(KEY),
        requote_uri(KEY),
        json.dumps(KEY)[1:-1],
        json.dumps(KEY)[1:-1].replace("/", r"\/"),
        base64.b64encode(KEY.encode()).decode(),
    ],
)
def test_a_value_is_masked_however_it_is_spelt(knowing, spelling):
    assert knowing(KEY=KEY).mask(f"key={spelling}&again={spelling}") == "key=${KEY}&again=${KEY}"


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_a_password_is_masked_in_basic_authentication(knowing, user):
    masked = knowing(KEY=KEY).mask(base64.b64encode(f"{user}:{KEY}".encode()).decode())
    assert "${KEY}" in masked
    assert len(masked) < 18


def test_a_value_that_holds_another_is_masked_whole(knowing):
    assert knowing(A="abcdefgh", B="abcdefgh-ijkl").mask("abcdefgh-ijkl abcdefgh") == "${B} ${A}"


def test_short_values_do_not_garble_other_words(knowing):
    secrets = knowing(REGION="eu", PIN="4711")
    assert secrets.mask("eu 147110 pin=4711") == "eu 147110 pin=${PIN}"
