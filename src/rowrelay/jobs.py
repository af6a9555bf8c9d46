"""The jobs file. See docs/jobs.md."""

import hashlib
import json
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, overload

from msgspec import Struct, field

from rowrelay import handlers, keys, secrets, units
from rowrelay.config import convert, is_url, suggest
from rowrelay.engine.condition import Condition
from rowrelay.engine.headers import plain
from rowrelay.engine.job import JOB_NAME, Job
from rowrelay.errors import SetupError, UnknownJob
from rowrelay.keys import Keys
from rowrelay.secrets import Secrets
from rowrelay.tabs import parse_tab

__all__ = ["Jobs", "parse_tab"]

T = TypeVar("T")


class _File(Struct):
    jobs: dict[str, Any] = field(default_factory=dict)


class Jobs(Mapping[str, Job]):
    """Reads the file and builds each job on first use, so one job cannot break another."""

    def __init__(self, path: Path | str, *, secrets_required: bool = True) -> None:
        self.path = Path(path)
        self._folder = self.path.absolute().parent
        self._secrets_required = secrets_required
        self._built: dict[str, Job] = {}

    @cached_property
    def _tables(self) -> dict[str, Any]:
        return _read(self.path)

    def __getitem__(self, name: str) -> Job:
        if name not in self._built:
            self._built.setdefault(name, self._build(name))  # racing threads get the same one
        return self._built[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    # Mapping's own versions of these two would build the job and wait for a KeyError.

    def __contains__(self, name: object) -> bool:
        return name in self._tables

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self._tables else default

    def secret_names(self, name: str) -> list[str]:
        """The environment variables that a job needs, whether or not they are set."""
        given = self._keys(name)
        return sorted(secrets.names([given.options, given.notify]))

    def headers_written(self, name: str) -> tuple[str, ...]:
        """A job's result, status and detail headers, or as many as a broken job reveals."""
        columns: Mapping[str, str] = {}
        outputs: tuple[str, ...] = ()
        with suppress(SetupError):
            given = self._keys(name)
            columns = given.columns
            loaded = handlers.load(given.handler, given.options, Secrets(False), self._folder)
            outputs = loaded.handler.outputs
        return tuple(columns.get(column, column) for column in (*outputs, *keys.OWN_COLUMNS))

    def _keys(self, name: str) -> Keys:
        if name not in self:
            raise UnknownJob(f'{self.path} has no job "{name}". {suggest(name, self)}')
        return convert(self._tables[name], Keys, self._place(name))

    def _place(self, name: str) -> str:
        return f"[jobs.{name}] in {self.path}"

    def _build(self, name: str) -> Job:
        given = self._keys(name)
        hidden = Secrets(self._secrets_required)
        try:
            self._check_name(name)
            return _job(name, given, hidden, self._folder, _Neighbours(self, name))
        except SetupError as error:
            raise SetupError(hidden.mask(f"{self._place(name)}: {error}")) from None

    def _check_name(self, name: str) -> None:
        if not JOB_NAME.fullmatch(name):
            raise SetupError(
                "A job's name is up to 100 letters (A to Z), digits, hyphens and underscores, and "
                "starts with a letter or digit. Rename it."
            )
        if name.endswith("-every"):
            raise SetupError('The ending "-every" is kept for schedules. Rename the job.')
        for other in self:
            if other != name and plain(other) == plain(name):
                raise SetupError(f'Its name is too like "{other}" for a sheet. Rename one of them.')


class _Neighbours(Mapping[str, tuple[str, ...]]):
    """Looked up on demand, because finding a job's results means importing its handler."""

    def __init__(self, jobs: Jobs, of: str) -> None:
        self._jobs = jobs
        self._headers: dict[str, tuple[str, ...]] = {name: () for name in jobs if name != of}

    def __getitem__(self, name: str) -> tuple[str, ...]:
        if not self._headers[name]:
            self._headers[name] = self._jobs.headers_written(name)
        return self._headers[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._headers)

    def __len__(self) -> int:
        return len(self._headers)


def _read(path: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        raise SetupError(
            f"There is no jobs file at {path}. Run `rowrelay init` to make one, or set "
            "ROWRELAY_JOBS to its path."
        ) from None
    except OSError as error:
        raise SetupError(f"The jobs file {path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SetupError(f"The jobs file {path} is not in UTF-8. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise SetupError(
            f"The jobs file {path} is not valid TOML: {error}. Put text in straight quotes, and "
            "text that has a backslash in single ones."
        ) from None
    tables = convert(document, _File, str(path)).jobs
    if not tables or not all(isinstance(table, dict) for table in tables.values()):
        raise SetupError(f"Each job in {path} must start with a line like [jobs.NAME].")
    return tables


def _job(name: str, given: Keys, hidden: Secrets, folder: Path, neighbours: _Neighbours) -> Job:
    tab = parse_tab(given.sheet, folder, given.tab)
    options, notify = hidden.fill(given.options), hidden.fill(given.notify)
    if notify is not None and not is_url(notify):  # never shown: a webhook's URL is its password
        raise SetupError("notify must be a webhook's URL, starting with https://.")
    if given.log_tab is not None and plain(given.log_tab) in ("", plain(given.tab or "")):
        raise SetupError("log_tab must name a tab other than the job's own.")
    if given.handler in handlers.BUILT_IN and (astray := options.keys() & Keys.__struct_fields__):
        raise SetupError(f'Move the key "{min(astray)}" above the line [jobs.{name}.options].')
    handler, code = handlers.load(given.handler, given.options, hidden, folder)
    keys.check_columns(given.columns, handler)
    rate = handler.rate if given.rate is None else given.rate
    definition = [given.handler, code, handler.inputs, handler.outputs, given.options]
    return Job(
        name=name,
        tab=tab,
        handler=handler,
        definition=_digest(definition),
        options=options,
        secrets=hidden,
        folder=folder,
        columns={column: header.strip() for column, header in given.columns.items()},
        concurrency=given.concurrency,
        rate=_parsed("rate", rate, units.per_second),
        call_timeout=_parsed("call_timeout", given.call_timeout, keys.call_timeout),
        attempts=given.attempts,
        daily_calls=given.daily_calls,
        timezone=_parsed("timezone", given.timezone, keys.timezone),
        cache=_parsed("cache", given.cache, keys.cache),
        refresh_after=_parsed("refresh_after", given.refresh_after, keys.refresh_after),
        every=_parsed("every", given.every, keys.every),
        only_if=_condition(given),
        log_tab=given.log_tab,
        notify=notify,
        neighbours=neighbours,
    )


def _condition(given: Keys) -> Condition | None:
    if given.only_if is None:
        return None
    condition = Condition(given.only_if)
    own = {plain(given.columns.get(name, name)) for name in keys.OWN_COLUMNS}
    for name in condition.columns:
        if plain(given.columns.get(name, name)) in own:
            raise SetupError(
                f"only_if reads {name}, which the job itself changes as it works. Leave that out: "
                "finished rows are skipped anyway."
            )
    return condition


@overload
def _parsed(key: str, value: str | float, parse: Callable[[str], T]) -> T: ...
@overload
def _parsed(key: str, value: None, parse: Callable[[str], T]) -> None: ...
def _parsed(key: str, value: str | float | None, parse: Callable[[str], T]) -> T | None:
    try:
        return None if value is None else parse(str(value))
    except ValueError as error:
        shown = f'"{value}"' if isinstance(value, str) else f"{value:g}"
        raise SetupError(f"{key} = {shown} cannot be used. {error}") from None


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]
