import pytest
from msgspec import Struct

from rowrelay.config import convert
from rowrelay.errors import SetupError


class Options(Struct, rename={"body": "json"}):
    url: str
    retries: int | None = None
    body: dict[str, list[bool]] | None = None


def test_a_right_table_becomes_the_struct():
    table = {"url": "u", "json": {"a": [True]}}
    assert convert(table, Options, "options") == Options("u", None, {"a": [True]})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"URL": "u"}, 'options has an unknown key "URL". Did you mean "url"?'),
        ({"url": "u", "jsn": {}}, 'options has an unknown key "jsn". Did you mean "json"?'),
        ({"zzz": 1}, 'options has an unknown key "zzz". Choose from: url, retries, json.'),
        ({}, 'options lacks the key "url". Add it.'),
        ("url", "options must be a table of keys and values."),
        (
            {"url": "u", "retries": "3"},
            'options, key "retries": expected a whole number, got text in quotes.',
        ),
        (
            {"url": "u", "json": {"a": [1]}},
            'options, key "json[0]": expected true or false, got a whole number.',
        ),
    ],
)
def test_a_wrong_table_is_explained(table, message):
    with pytest.raises(SetupError) as raised:
        convert(table, Options, "options")
    assert str(raised.value) == message
