"""A handler's reply as cells can hold it, and as the store keeps it."""

import json
import math
from collections.abc import Mapping
from datetime import UTC, date, datetime
from decimal import Decimal
from numbers import Integral, Real
from typing import NamedTuple

import msgspec

from rowrelay.engine.job import Job
from rowrelay.engine.ports import MOST_ENTRY_BYTES, Value
from rowrelay.engine.record import FORMAT
from rowrelay.engine.stamp import Mark
from rowrelay.errors import RowFailed, SetupError
from rowrelay.interface import Answer

LONGEST_DETAIL = 500
EXACT_INTEGERS = 10**15  # a spreadsheet shows 15 digits

_Stored = str | int | float | bool | list[str] | None  # a date is its ISO form, in a list
_DECODER = msgspec.msgpack.Decoder(tuple[Mark, int, str, dict[str, _Stored] | None])


class Result(NamedTuple):
    mark: Mark
    at: int  # epoch milliseconds
    detail: str = ""
    values: Mapping[str, Value] | None = None


def of_reply(reply: object, job: Job, longest_text: int, at: int) -> Result:
    """Raises RowFailed if a value cannot be written."""
    outputs, detail = (reply.outputs, reply.detail) if isinstance(reply, Answer) else (reply, "")
    if outputs is None and not job.handler.outputs:
        outputs = {}
    if not isinstance(outputs, Mapping):
        raise TypeError(f"the handler returned {type(outputs).__name__}, not a dict of outputs")
    names = job.handler.outputs
    if strays := [str(name) for name in outputs if name not in names]:
        detail += f" Not written, as the handler declares no such output: {', '.join(strays)}."
    values: dict[str, Value] = {}
    size = 0
    for name in names:
        value = values[name] = _as_cell(outputs.get(name))
        if type(value) is int and job.secrets.mask(str(value)) != str(value):
            value = str(value)
        if isinstance(value, str):
            value = values[name] = _clean(value, job)
            size += len(value.encode())
            if len(value) * 2 > longest_text and len(value.encode("utf-16-le")) > longest_text * 2:
                raise RowFailed(f"{name} is longer than a cell's {longest_text:,} characters.")
    if size > MOST_ENTRY_BYTES * 0.9:
        raise RowFailed(f"The results come to {size:,} bytes, which is too much for one row.")
    return Result(Mark.DONE, at, as_detail(detail, job), values)


def as_detail(text: str, job: Job) -> str:
    return text and _clean(text, job).strip()[:LONGEST_DETAIL]


def encode(result: Result) -> bytes:
    values = {
        name: [value.isoformat()] if isinstance(value, date) else value
        for name, value in (result.values or {}).items()
    }
    stored = None if result.values is None else values
    return bytes([FORMAT]) + msgspec.msgpack.encode((*result[:3], stored))


def decode(data: bytes) -> Result:
    if data[0] > FORMAT:
        raise SetupError("This job's results were saved by a newer rowrelay. Upgrade this one.")
    mark, at, detail, stored = _DECODER.decode(data[1:])
    if stored is None:
        return Result(mark, at, detail)
    return Result(mark, at, detail, {name: _restore(value) for name, value in stored.items()})


def _restore(value: _Stored) -> Value:
    if isinstance(value, list):
        return (datetime if "T" in value[0] else date).fromisoformat(value[0])
    return value


def _clean(text: str, job: Job) -> str:
    return job.secrets.mask(text).encode(errors="replace").decode()  # JSON can hold half an emoji


def _as_cell(value: object) -> Value:
    match value:
        case None | bool():
            return value
        case str():
            return value or None
        case datetime():
            value = value.astimezone(UTC) if value.tzinfo else value
            return value.replace(tzinfo=None, microsecond=value.microsecond // 1000 * 1000)
        case date():
            return value
        case Integral():
            return int(value) if abs(int(value)) < EXACT_INTEGERS else str(value)
        case Real():
            return float(value) if math.isfinite(value) else str(value)
        case Decimal():
            fits = value.is_finite() and Decimal(f"{value:.15g}") == value
            return float(value) if fits else str(value)
        case Mapping() | list() | tuple():
            return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)
