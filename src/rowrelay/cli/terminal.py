"""The one way to the terminal. Whatever a cell or a server says is shown, never obeyed."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, RenderableType
from rich.live import Live
from rich.text import Text

# Control characters other than a line break, and those that reverse the text after them.
UNSAFE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

# Lines are left for the terminal to wrap, so that a path or a command can be copied whole.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def plain(text: str, style: str = "") -> Text:
    return Text(UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text), style)


def one_line(text: str, style: str = "") -> Text:
    """For a cell's text, whose line breaks could otherwise pass for lines of ours."""
    return plain(" ".join(text.split()), style)


def complain(message: str) -> None:
    err.print(Text.assemble(("rowrelay: ", "bold red"), plain(message)))


@contextmanager
def redrawn(console: Console) -> Iterator[Callable[[RenderableType], None]]:
    """Yields a function that replaces what it last drew. In a pipe or a file it draws nothing."""
    if not console.is_interactive:
        yield lambda _: None
        return
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield lambda picture: live.update(picture, refresh=True)
