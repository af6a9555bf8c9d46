"""The zip archive that an XLSX file is, and where its parts are."""

import posixpath
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

from rowrelay.errors import SetupError

MOST_UNPACKED_BYTES = 500_000_000
# Real workbooks unpack to under 50 times their size. Small ones may do as they like.
_MOST_SWELLING, _SMALL_BYTES = 200, 20_000_000
_DAMAGE = (
    *(BadZipFile, zlib.error, EOFError, RuntimeError),
    *(ElementTree.ParseError, ExpatError, LookupError, ValueError, OverflowError),
)


@contextmanager
def open_package(path: Path) -> Iterator["Package"]:
    try:
        with ZipFile(path) as archive:
            unpacked = sum(part.file_size for part in archive.infolist())
            plausible = max(_SMALL_BYTES, path.stat().st_size * _MOST_SWELLING)
            if unpacked > (limit := min(MOST_UNPACKED_BYTES, plausible)):
                raise SetupError(
                    f"{path.name} unpacks to {unpacked // 10**6:,} MB, and the limit for a file "
                    f"of its size is {limit // 10**6} MB. Save the tab as CSV."
                )
            yield Package(path.name, archive)
    except _DAMAGE as error:
        raise SetupError(
            f"{path.name} cannot be read as an XLSX workbook ({error}). It may be damaged, have a "
            "password, or be another kind of file under that name. Save it again as .xlsx."
        ) from None


def links_of(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


class Package:
    def __init__(self, name: str, archive: ZipFile) -> None:
        self.name, self.archive = name, archive
        self.workbook = dict(self._related("").values())["officeDocument"]
        related = self._related(self.workbook)
        by_type = dict(related.values())
        self.styles, self.strings = by_type.get("styles"), by_type.get("sharedStrings")
        root = self.tree(self.workbook)
        self.namespace = root.tag.removesuffix("workbook")
        self.from_1904 = any(
            settings.get("date1904") in ("1", "true") for settings in root.iterfind("{*}workbookPr")
        )
        self.tabs: dict[str, str] = {}  # title -> part
        sheets = root.findall("{*}sheets/{*}sheet")
        for sheet in sorted(sheets, key=lambda one: one.get("state", "visible") != "visible"):
            (link,) = (value for key, value in sheet.items() if key.endswith("}id"))
            if related[link][0] == "worksheet":
                self.tabs[sheet.attrib["name"]] = related[link][1]
        if not self.tabs:
            raise ValueError("it has no tab with cells")

    def read(self, part: str) -> bytes:
        with self.archive.open(part) as file:  # no more than it claims to be
            return file.read(self.archive.getinfo(part).file_size)

    def tree(self, part: str) -> ElementTree.Element:
        return ElementTree.fromstring(self.read(part))

    def _related(self, part: str) -> dict[str, tuple[str, str]]:
        """The type and the name of each part that this one links to, by id."""
        folder = posixpath.dirname(part)
        return {
            link.attrib["Id"]: (
                posixpath.basename(link.attrib["Type"]),
                posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/"),
            )
            for link in self.tree(links_of(part))
        }
