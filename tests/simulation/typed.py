"""Watches the values that people have typed in result cells."""

from contextlib import contextmanager

from tests.simulation.person import TYPED


class TypedValues:
    """A write may take one only if it was typed, or sorted without a tag, since the re-read."""

    def __init__(self, tab):
        self._tab = tab
        self._places = self._find()
        self._exposed = set()
        self.lost = []

    @contextmanager
    def editing(self, is_sort):
        self.check()
        before = self._places
        yield
        self._places = self._find()
        self._exposed |= self._places.keys() - before.keys()
        for value in self._places.keys() & before.keys() if is_sort else ():
            (old_row, old_tags), (row, tags) = before[value], self._places[value]
            if row != old_row and not tags & old_tags:
                self._exposed.add(value)

    def reread(self):
        self.check()
        self._exposed.clear()

    def check(self):
        before, self._places = self._places, self._find()
        self.lost += sorted(before.keys() - self._places.keys() - self._exposed)

    def _find(self):
        """The row of each value, and the tags on that row."""
        cells = self._tab.column("value") if "value" in self._tab.headers else []
        tags = [tag for tag in self._tab.tags if tag.dimension == "ROWS"]
        return {
            cell: (index, {tag.id for tag in tags if tag.index == index})
            for index, cell in enumerate(cells, 1)
            if cell.startswith(TYPED)
        }
