"""Bring the working copy up to date with the source file and the out file."""

from collections.abc import Set
from itertools import takewhile
from pathlib import Path

from rowrelay.engine.headers import plain
from rowrelay.engine.layout import STAMP_PREFIX
from rowrelay.engine.ports import HEAD_ROWS
from rowrelay.errors import SetupError
from rowrelay.sheets.files.formats import Format, format_of, resaved
from rowrelay.sheets.files.merge import merge_out, merge_source
from rowrelay.sheets.files.paths import Paths, fingerprint
from rowrelay.sheets.files.working import Facts, Tab, WorkingCopy


def is_current(copy: WorkingCopy, paths: Paths) -> bool:
    facts = copy.facts
    return (facts.source, facts.out) == (fingerprint(paths.source), fingerprint(paths.out))


def refreshed(copy: WorkingCopy | None, paths: Paths, title: str | None, inputs: Set[str]) -> Tab:
    """`copy` is left as it is: whatever has to change does so in a draft."""
    source, out = fingerprint(paths.source), fingerprint(paths.out)
    if source is None:
        raise SetupError(f"There is no file {paths.source}.")
    known = {*inputs, *(copy.facts.inputs if copy else ())}
    if out != (copy.facts.out if copy else None):
        copy = _from_out(copy, paths, known) if out else None  # deleting it starts afresh
    if copy is None or copy.facts.source != source:
        copy = _from_source(copy, paths, known)
    found = copy.facts.format.find_tab(paths.source, title)
    if found not in copy.facts.tabs:
        origin = paths.source if copy.facts.from_source else paths.out
        if title is None:
            _check_first_tab(copy.facts.format, origin, inputs)
        copy = copy if copy.is_draft else copy.copied(None)
        copy.load(found, origin)
        copy.commit()
    return Tab(copy, found)


def _check_first_tab(format_: Format, path: Path, inputs: Set[str]) -> None:
    """A workbook may open with a cover or with notes."""
    first, *others = format_.titles
    if others and inputs.isdisjoint(map(plain, _top_cells(format_, path, first))):
        for title in others:
            if inputs and inputs <= {*map(plain, _top_cells(format_, path, title))}:
                raise SetupError(
                    f"The job's columns are not on the first tab of {path.name}, but on "
                    f'"{title}". Add this to the job: tab = "{title}"'
                )


def _top_cells(format_: Format, path: Path, title: str) -> list[str]:
    rows = takewhile(lambda row: row[0] < HEAD_ROWS, format_.rows(path, title))
    return [format_.text(cell) for _, cells in rows for cell in cells]


def _from_source(old: WorkingCopy | None, paths: Paths, inputs: set[str]) -> WorkingCopy:
    source, format_ = fingerprint(paths.source), format_of(paths.source, inputs)
    new = WorkingCopy.draft(Facts(format_, format_, source, old.facts.out if old else None, inputs))
    if old:
        new.facts.edited = old.facts.edited
        for title in format_.titles:
            if title in old.facts.tabs:
                merge_source(Tab(old, title), new.load(title, paths.source))
    new.commit()
    return new


def _from_out(old: WorkingCopy | None, paths: Paths, inputs: set[str]) -> WorkingCopy:
    out, format_ = fingerprint(paths.out), format_of(paths.out, inputs)
    format_ = resaved(old.facts.format, format_) if old else format_
    facts = Facts(format_, format_, None, out, inputs, from_source=False, edited=True)
    new = WorkingCopy.draft(facts)
    if old and not old.facts.from_source:
        facts.source, facts.source_format = old.facts.source, old.facts.source_format
        for title in format_.titles:
            if title in old.facts.tabs:
                merge_out(Tab(old, title), new.load(title, paths.out))
    else:  # there is no record of this out file, but its stamps show where the results are
        for title in format_.titles:
            if any(top.startswith(STAMP_PREFIX) for top in _top_cells(format_, paths.out, title)):
                new.load(title, paths.out).shape.source_headers = None
    new.commit()
    return new
