"""CSV, TSV and XLSX files as sheets.

The source file is only ever read. Work goes on in a copy in SQLite (`working`), which is saved as
the out file now and then, and catches up when a person changes either file (`refresh`).
"""

from collections.abc import Sequence
from pathlib import Path

from rowrelay.engine.job import FileTab
from rowrelay.engine.ports import Sheet
from rowrelay.sheets.files.sheet import FileSheet


def open_file(tab: FileTab, inputs: Sequence[str], state_folder: Path) -> Sheet:
    """`inputs` are the headers that the job reads."""
    return FileSheet(tab, inputs, state_folder)
