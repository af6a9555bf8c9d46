"""Which row of a changed file is which row of the file before."""

import sqlite3
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from rowrelay.sheets.files.cells import Rows

_UNPAIRED = -1


class Clue(NamedTuple):
    """Rows that agree in these columns are the same row. Equal rows pair off in order."""

    columns: Sequence[tuple[int, int]]  # each as numbered in the old file and in the new
    spelling: Callable[[str], str] = str
    weak: bool = False  # counts only where no other row agrees too


@dataclass(frozen=True)
class Side:
    rows: Callable[[], Rows]
    text: Callable[[str], str]
    header_row: int
    height: int


def pair_rows(old: Side, new: Side, clues: Iterable[Clue]) -> Iterator[tuple[int, int]]:
    """Old and new positions, in the order of the new. Each clue works on the rows left over."""
    sides = old, new
    waiting = [bytearray(b"\1" * side.height) for side in sides]
    partner = array("i", [_UNPAIRED]) * new.height

    def keys(clue: Clue) -> Iterator[tuple[int, int, int]]:
        for which, side in enumerate(sides):
            columns, waits = [pair[which] for pair in clue.columns], waiting[which]
            for position, cells in side.rows():
                if position <= side.header_row or not any(cells):
                    waits[position] = False
                elif waits[position] or clue.weak:
                    texts = [side.text(cells[c]) if c < len(cells) else "" for c in columns]
                    if any(texts):
                        yield hash(tuple(map(clue.spelling, texts))), which, position

    for clue in clues:
        if clue.columns and all(map(any, waiting)):
            for olds, news in _alike(keys(clue)):
                if clue.weak and len(olds) + len(news) > 2:
                    continue
                for was, now in zip(olds, news, strict=False):
                    if waiting[0][was] and waiting[1][now]:
                        partner[now] = was
                        waiting[0][was] = waiting[1][now] = False
    return ((was, now) for now, was in enumerate(partner) if was != _UNPAIRED)


def _alike(keys: Iterable[tuple[int, int, int]]) -> Iterator[tuple[list[int], list[int]]]:
    """The old and the new positions of each key. SQLite sorts them on disk."""
    with closing(sqlite3.connect("")) as db:
        db.execute("CREATE TABLE keys (key, side, position)")
        db.executemany("INSERT INTO keys VALUES (?, ?, ?)", keys)
        for _, group in groupby(db.execute("SELECT * FROM keys ORDER BY 1, 2, 3"), itemgetter(0)):
            positions: tuple[list[int], list[int]] = [], []
            for _, side, position in group:
                positions[side].append(position)
            yield positions
