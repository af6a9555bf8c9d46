"""Carry a working copy's cells into a file that a person has changed.

Both are three-way merges, cell by cell: the file gives the rows and columns, and wins wherever it
has changed since it was last seen. Everywhere else the working copy wins.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from operator import eq

from rowrelay.engine.headers import plain
from rowrelay.engine.layout import STAMP_PREFIX
from rowrelay.sheets.files import spelling
from rowrelay.sheets.files.cells import Cells, Rows, cell_at, put
from rowrelay.sheets.files.delimited import Dialect
from rowrelay.sheets.files.formats import Format
from rowrelay.sheets.files.pairing import Clue, Side, pair_rows
from rowrelay.sheets.files.working import Tab

Columns = dict[tuple[str, int], int]  # a plain header and its count so far -> the column


def merge_source(old: Tab, new: Tab) -> None:
    """`new` is fresh from a changed source file."""
    headers = old.shape.source_headers
    if headers is None:
        return _merge_unknown_source(old, new)
    merge = _Merge(old, new, _columns(headers), old.copy.facts.source_format)
    return merge.carry(
        (position, versions.source, versions.now)
        for was, position in merge.pairs(old.source_rows)
        for versions in [old.versions(was)]
    )


def merge_out(old: Tab, new: Tab) -> None:
    """`new` is fresh from an out file that a person has saved."""
    _, headers = old.header()
    saved = _columns(headers[: old.width - len(old.added)])
    merge = _Merge(old, new, saved, old.copy.facts.format, resaved=True)
    pairs = merge.pairs(old.saved_rows)
    new.shape.source_headers = old.shape.source_headers

    def linked() -> Iterator[tuple[int, Cells, Cells]]:
        for was, position in pairs:
            versions = old.versions(was)
            new.set_source(position, versions.source)
            yield position, versions.saved, versions.now

    new.forget_sources()
    merge.carry(linked())


def _merge_unknown_source(old: Tab, new: Tab) -> None:
    """With no record of the source as it was, it wins except where it is blank and no input."""
    inputs, in_source = old.copy.facts.inputs, _columns(new.header()[1])
    shared = {name: at for name, at in _columns(old.header()[1]).items() if name in in_source}
    merge = _Merge(old, new, shared, old.copy.facts.format)
    of_inputs = {column for (header, _), column in shared.items() if header in inputs}
    merge.carry(
        (position, [cell * (column in of_inputs) for column, cell in enumerate(mine)], mine)
        for was, position in merge.pairs(old.rows)
        for mine in [old.versions(was).now]
    )


class _Merge:
    def __init__(
        self, old: Tab, new: Tab, base: Columns, base_format: Format, resaved: bool = False
    ) -> None:
        """`base` is the file's columns as last seen."""
        self.old, self.new, self.base, self.base_text = old, new, base, base_format.text
        self.respells = resaved and isinstance(base_format, Dialect)
        self.old_row, self.old_headers = old.header()
        self.new_row, new_headers = new.header()
        self.theirs = _columns(new_headers)

    def pairs(self, base_rows: Callable[[], Rows]) -> Iterator[tuple[int, int]]:
        old, new = self.old, self.new
        return pair_rows(
            Side(base_rows, self.base_text, self.old_row, old.shape.height),
            Side(new.rows, new.copy.facts.format.text, self.new_row, new.shape.height),
            self._clues(new.copy.facts.inputs),
        )

    def _clues(self, inputs: Collection[str]) -> Iterator[Clue]:
        shared = {
            (at, self.theirs[name]): name[0]
            for name, at in self.base.items()
            if name in self.theirs
        }
        of_inputs = [column for column, header in shared.items() if header in inputs]
        loosely = spelling.gist if self.respells else str
        yield Clue([*shared])
        if self.respells:
            yield Clue([*shared], loosely)
        yield Clue(of_inputs, loosely, weak=self.respells)
        for stamp, header in shared.items():
            if header.startswith(plain(STAMP_PREFIX)):
                yield Clue([stamp])
        # A row whose input was corrected is still that row, and must not pass for one never sent.
        for corrected in of_inputs:
            yield Clue([column for column in shared if column != corrected], loosely, weak=True)

    def carry(self, rows: Iterator[tuple[int, Cells, Cells]]) -> None:
        """Takes each paired row's new position, its cells as last seen, and the working copy's."""
        columns = self._add_columns()
        mine, theirs = self.old.copy.facts.format, self.new.copy.facts.format
        unchanged: Callable[[str, str], bool] = spelling.respelled if self.respells else eq
        for batch in self.new.batches(rows):
            found, merged = self.new.fetch([position for position, _, _ in batch]), {}
            for position, base_cells, my_cells in batch:
                cells = found[position]
                for in_base, in_mine, in_theirs in columns:
                    my_cell, their_cell = cell_at(my_cells, in_mine), cell_at(cells, in_theirs)
                    if (
                        my_cell == their_cell
                        or theirs.is_fixed(their_cell)
                        or mine.is_fixed(my_cell)
                    ):
                        continue
                    was = self.base_text(cell_at(base_cells, in_base))
                    if unchanged(was, theirs.text(their_cell)):
                        put(cells, in_theirs, theirs.take(my_cell, mine))
                        merged[position] = cells
            self.new.update(merged)

    def _add_columns(self) -> list[tuple[int | None, int, int]]:
        """Returns each column to merge, as numbered in the base, the working copy and the file."""
        columns = []
        for name, mine in _columns(self.old_headers).items():
            theirs = self.theirs.get(name)
            if theirs is None and name not in self.base:
                theirs = self.new.add_column(self.new_row, self.old_headers[mine])
            if theirs is not None:
                columns.append((self.base.get(name), mine, theirs))
                if mine in self.old.statuses:
                    self.new.shape.statuses.add(theirs)
        return columns


def _columns(headers: Sequence[str]) -> Columns:
    seen: Counter[str] = Counter()
    columns = {}
    for column, header in enumerate(map(plain, headers)):
        seen[header] += 1
        columns[header, seen[header]] = column
    return columns
