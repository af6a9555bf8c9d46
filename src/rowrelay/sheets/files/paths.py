"""The files that belong to one source file."""

import filecmp
import hashlib
import logging
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

log = logging.getLogger(__name__)

Fingerprint = tuple[int, int] | None  # None for a file that is not there


def fingerprint(path: Path) -> Fingerprint:
    try:
        stat = path.stat()
    except FileNotFoundError:
        return None
    return stat.st_size, stat.st_mtime_ns


@dataclass(frozen=True)
class Paths:
    source: Path
    state_folder: Path

    @cached_property
    def out(self) -> Path:
        return self.source.with_suffix(f".out{self.source.suffix}")

    @property
    def lock(self) -> Path:
        """Beside the out file, where a process with another state folder looks too."""
        return self.out.parent.resolve() / f".{self.out.name}.lock"

    @property
    def working_copy(self) -> Path:
        digest = hashlib.sha256(os.fsencode(self.lock)).hexdigest()[:12]
        return self.state_folder / "files" / f"{self.source.name}-{digest}.sqlite"

    def log(self, tab: str) -> Path:
        name = "".join(letter if letter.isalnum() else "-" for letter in tab)
        return self.source.with_suffix(f".{name}.log.csv")

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """Where the next out file is made. It is no easier to read than the files it comes from."""
        draft = self.out.with_name(f".{self.out.name}.part")
        model = self.out if self.out.exists() else self.source
        try:
            draft.unlink(missing_ok=True)
            draft.touch(model.stat().st_mode & 0o666 | 0o600)
            yield draft
        finally:
            draft.unlink(missing_ok=True)

    def publish(self, draft: Path, keep_old: bool) -> None:
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if keep_old and self.out.exists() and not filecmp.cmp(draft, self.out, shallow=False):
            today = time.strftime("%Y-%m-%d")
            names = (self.out.with_suffix(f".{today}-{n}{self.out.suffix}") for n in count(1))
            kept = shutil.copy2(self.out, next(name for name in names if not name.exists()))
            log.warning(
                "%s was made anew from %s. The old one may hold your edits, and is kept as %s.",
                *(self.out.name, self.source.name, Path(kept).name),
            )
        draft.replace(self.out)
