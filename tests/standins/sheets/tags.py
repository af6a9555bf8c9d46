"""Developer metadata: tags on a file, a tab, a row or a column."""

from dataclasses import dataclass
from itertools import count

from tests.standins.sheets.masks import sparse
from tests.standins.sheets.refusal import Refusal

MAX_CHARACTERS = 30_000  # for each tab, and again for the file


@dataclass(eq=False, slots=True)
class Tag:
    id: int
    key: str
    value: str
    visibility: str
    grid: object  # None on the file
    dimension: str | None  # None on the file or a tab
    index: int | None

    @property
    def location_type(self):
        if self.dimension:
            return self.dimension.removesuffix("S")
        return "SHEET" if self.grid else "SPREADSHEET"

    def describe(self):
        if self.dimension:
            span = {"startIndex": self.index, "endIndex": self.index + 1}
            place = {
                "dimensionRange": sparse(sheetId=self.grid.gid, dimension=self.dimension) | span
            }
        else:
            place = {"sheetId": self.grid.gid} if self.grid else {"spreadsheet": True}
        return sparse(
            metadataId=self.id,
            metadataKey=self.key,
            metadataValue=self.value,
            location={"locationType": self.location_type} | place,
            visibility=self.visibility,
        )


class Tags:
    def __init__(self, book):
        self._book = book
        self._journal = book.journal
        self._by_id = {}  # a list for each, as `Habits.duplicate_tag_ids` allows several
        self._characters = {}  # by grid
        self._fresh_ids = count(900_000_001, 104_729)

    def __iter__(self):
        return (tag for tag_id in sorted(self._by_id) for tag in self._by_id[tag_id])

    def create(self, metadata):
        if not (metadata.metadata_key and metadata.visibility):
            raise Refusal("Developer metadata must have a key and a visibility.")
        grid, dimension, index = self._place(metadata.location)
        if dimension and index >= grid.size(dimension):
            raise Refusal(f"The {dimension.lower()} range is outside the grid.")
        tag_id = metadata.metadata_id or next(i for i in self._fresh_ids if i not in self._by_id)
        namesakes = self._by_id.get(tag_id, [])
        if namesakes and not self._book.habits.duplicate_tag_ids:
            raise Refusal(f"Cannot add developer metadata with ID [{tag_id}]: it already exists.")
        key, value = metadata.metadata_key, metadata.metadata_value
        tag = Tag(tag_id, key, value, metadata.visibility, grid, dimension, index)
        self._account(tag, +1)
        self._journal.put(self._by_id, tag_id, [*namesakes, tag])
        return tag

    def remove(self, tag):
        self._account(tag, -1)
        others = [other for other in self._by_id[tag.id] if other is not tag]
        self._journal.put(self._by_id, tag.id, others or None)

    def follow(self, grid, dimension, destination):
        """Move tags with their rows or columns. A `destination` of None is a deletion."""
        for tag in self.on(grid, dimension):
            if (index := destination(tag.index)) is None:
                self.remove(tag)
            else:
                self._journal.set(tag, "index", index)

    def on(self, grid, dimension=None):
        return [tag for tag in self if tag.grid is grid and tag.dimension == dimension]

    def find(self, data_filter):
        if lookup := data_filter.developer_metadata_lookup:
            return self._look_up(lookup)
        book, box = self._book, data_filter.grid_range
        area = book.area(box) if box else book.area_a1(data_filter.a1_range)
        rows = [tag for tag in self.on(area.grid, "ROWS") if tag.index in area.rows]
        return rows + [tag for tag in self.on(area.grid, "COLUMNS") if tag.index in area.columns]

    def _look_up(self, lookup):
        exact = lookup.location_matching_strategy == "EXACT_LOCATION"
        if lookup.location_matching_strategy and not lookup.metadata_location:
            raise Refusal("A locationMatchingStrategy needs a metadataLocation.")
        if exact and lookup.location_type:
            raise Refusal("locationType must be left unspecified with EXACT_LOCATION.")
        place = lookup.metadata_location and self._place(lookup.metadata_location)
        tags = self if lookup.metadata_id is None else self._by_id.get(lookup.metadata_id, ())
        return [
            tag
            for tag in tags
            if lookup.metadata_key in (None, tag.key)
            and lookup.metadata_value in (None, tag.value)
            and lookup.visibility in (None, tag.visibility)
            and lookup.location_type in (None, tag.location_type)
            and (not place or _is_at(tag, *place, exact))
        ]

    def _place(self, location):
        band = location.dimension_range
        if (location.spreadsheet or None, location.sheet_id, band).count(None) != 2:
            raise Refusal("A location is one of spreadsheet, sheetId and dimensionRange.")
        if not band:
            return None if location.spreadsheet else self._book.grid(location.sheet_id), None, None
        if band.start_index is None or band.end_index != band.start_index + 1:
            raise Refusal("DimensionRange must represent a single row or column.")
        return self._book.grid(band.sheet_id), band.dimension, band.start_index

    def _account(self, tag, sign):
        characters = self._characters.get(tag.grid, 0) + sign * len(tag.key + tag.value)
        if characters > MAX_CHARACTERS:
            raise Refusal(
                "Adding the requested developer metadata would exceed the allowed storage limit."
            )
        self._journal.put(self._characters, tag.grid, characters)


def _is_at(tag, grid, dimension, index, exact):
    if (tag.grid, tag.dimension, tag.index) == (grid, dimension, index):
        return True
    # A row intersects its tab and every column.
    return not exact and grid in (None, tag.grid) and tag.dimension != dimension
