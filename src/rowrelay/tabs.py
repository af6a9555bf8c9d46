"""Which tab of which sheet a link, an id or a path stands for."""

import re
from pathlib import Path

from rowrelay.engine.job import FileTab, GoogleTab
from rowrelay.errors import SetupError

_FILE_TYPES = (".csv", ".tsv", ".xlsx")
_ID = r"[A-Za-z0-9_-]+"
_LINK = re.compile(
    r"(?:https?://)?(?:docs|drive)\.google\.com/(?:a/[^/]+/)?"
    rf"(?:spreadsheets/(?:u/\d+/)?d/|open\?id=)({_ID})(?:[/?#&].*)?",
    re.IGNORECASE,
)
_ID_WITH_TAIL = re.compile(rf"({_ID})(?:/edit)?(?:[?#].*)?/?")
_USE_ADDRESS_BAR = "Open the sheet in Google Sheets and copy the link in the address bar."


def parse_tab(text: str, folder: Path, title: str | None = None) -> GoogleTab | FileTab:
    """A path is relative to `folder`. Nothing is opened."""
    text = text.strip()
    if link := _LINK.fullmatch(text):
        if link[1] == "e":
            raise SetupError(f'The sheet "{text}" is a published copy. {_USE_ADDRESS_BAR}')
        return _google_tab(link, title)
    if "://" in text:
        raise SetupError(f'"{text}" is not a link to a Google Sheet. {_USE_ADDRESS_BAR}')
    path = folder / (Path.home() / text[2:] if text.startswith("~/") else text)
    if path.suffix.lower() in _FILE_TYPES and "\0" not in text:
        if title is not None and path.suffix.lower() != ".xlsx":
            raise SetupError(f'The file "{text}" has no tabs. Remove the key "tab".')
        return FileTab(path, title)
    if bare := _ID_WITH_TAIL.fullmatch(text):
        for file in folder.glob(f"{bare[1]}.*"):
            if file.suffix.lower() in _FILE_TYPES:
                raise SetupError(f'The sheet "{text}" has no ending. Did you mean "{file.name}"?')
        return _google_tab(bare, title)
    raise SetupError(
        f'The sheet "{text}" is not a Google Sheets link or id, nor a path that ends in .csv, '
        ".tsv or .xlsx. Save any other kind of file as one of those."
    )


def _google_tab(found: re.Match[str], title: str | None) -> GoogleTab:
    # A link can hold two. The one after the # is the tab that was on screen.
    gids = re.findall(r"[?#&]gid=([0-9]{1,10})\b", found.string)
    return GoogleTab(found[1], int(gids[-1]) if gids else None, title)
