"""What `rowrelay init` writes: a jobs file and the samples that it runs on."""

from importlib.resources import files
from pathlib import Path

from rowrelay.errors import SetupError

FILES = ("jobs.toml", "examples/emails.csv", "examples/subscribers.csv", "examples/domains.csv")


def write(folder: Path) -> list[Path]:
    """Write the files that `folder` lacks, and return them. One that exists is left alone."""
    written = []
    for name in FILES:
        path = folder / name
        if path.exists() or path.is_symlink():
            continue
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.write(files(__name__).joinpath(name).read_bytes())
        except OSError as error:
            raise SetupError(
                f"Cannot write {path}: {error.strerror} ({error.filename}). Use another folder."
            ) from None
        written.append(path)
    return written
