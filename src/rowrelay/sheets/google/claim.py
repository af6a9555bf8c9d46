"""A tag on the tab that says who is working on a job there, and until when."""

import time
from collections.abc import Sequence

from rowrelay.deadline import Deadline
from rowrelay.engine.ports import Taken, View
from rowrelay.engine.stamp import digest
from rowrelay.sheets.google import tags
from rowrelay.sheets.google.protection import check_unprotected
from rowrelay.sheets.google.tab import Tab
from rowrelay.sheets.google.transport import Json

LIFETIME = 150  # seconds: three renewals, with room for clocks that differ


class Claim:
    def __init__(self, tab: Tab, job_name: str) -> None:
        self._tab, self._job_name = tab, job_name
        self._id = tags.tag_id("claim", job_name, tab.gid)
        self._key = tags.tag_key("claim", job_name)
        self._value = ""

    def take(self, holder: str, view: View, also: Sequence[Json], deadline: Deadline) -> None:
        """Replaces only the claim that it saw, so of two who race, one is Refused."""
        found = self._tab.look(deadline)
        check_unprotected(found, view)
        seen = [
            tag.metadata_value for tag in found.developer_metadata if tag.metadata_id == self._id
        ]
        us, now = digest(holder), time.time()
        for value in seen:
            who, _, until = value.partition(" ")
            if who != us and int(until) > now:
                raise Taken(
                    f'Another copy of rowrelay is running the job "{self._job_name}" on this tab. '
                    "Let it finish or pause it. If it has died, its claim lapses in "
                    f"{int(until) - now:.0f} seconds."
                )
        self._value = f"{us} {now + LIFETIME:.0f}"
        old = [tags.delete(metadataId=self._id, metadataValue=value) for value in seen]
        new = tags.create(self._id, self._key, self._value, {"sheetId": self._tab.gid})
        self._tab.transport.write([*old, new, *also], deadline)

    def releasing(self) -> list[Json]:
        """Removes the claim, unless it is by now another's."""
        return [tags.delete(metadataId=self._id, metadataValue=self._value)] * bool(self._value)
