"""Tags, which Google calls developer metadata: unseen notes on a tab, a row or a column."""

from zlib import crc32

from rowrelay.engine.stamp import digest
from rowrelay.sheets.google.transport import Json

FORMAT = "r1"


def tag_key(*names: object) -> str:
    """Short, as all of a tab's keys and values share 30,000 characters."""
    return FORMAT + digest(repr(names), 3)


def tag_id(*names: object) -> int:
    """Ids are unique in a file, and below 2**31. This one leaves room to count on from it."""
    return 1 + crc32(digest(repr((FORMAT, *names))).encode()) % (2**31 - 2**16)


def create(number: int, key: str, value: str, location: Json) -> Json:
    """Fails, and so cancels its whole batch, if a tag with that id exists."""
    tag = {"metadataId": number, "metadataKey": key, "metadataValue": value, "location": location}
    return {"createDeveloperMetadata": {"developerMetadata": {**tag, "visibility": "DOCUMENT"}}}


def delete(**lookup: object) -> Json:
    """Deletes the tags that fit in every respect, and succeeds even if none does."""
    return {"deleteDeveloperMetadata": {"dataFilter": {"developerMetadataLookup": lookup}}}
