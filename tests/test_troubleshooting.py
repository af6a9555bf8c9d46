"""The troubleshooting page is searched by message, so it must quote the real ones."""

import ast
import re

from tests.checkout import ROOT


def quoted_fragments():
    page = (ROOT / "docs/troubleshooting.md").read_text("utf-8")
    tables = re.findall(r"^\| Message \|.*\n.*\n((?:\|.*\n)+)", page, re.MULTILINE)
    first_cells = [row.split("|")[1] for table in tables for row in table.splitlines()]
    return [re.findall(r"`(.+?)`", cell) for cell in first_cells]


def strings_in(node):
    """Parsed, because a message is often split over lines. Docstrings are left out."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from strings_in(child)


def test_every_quoted_message_is_in_the_source():
    modules = [ast.parse(path.read_bytes()) for path in (ROOT / "src").rglob("*.py")]
    source = "\n".join(text for module in modules for text in strings_in(module))
    rows = quoted_fragments()
    assert rows
    assert all(rows)
    assert [fragment for row in rows for fragment in row if fragment not in source] == []
