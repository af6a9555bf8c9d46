"""Reads an RDAP domain record (RFC 9083). Order means nothing, and any part may be absent."""

from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

import msgspec

from rowrelay import Answer, TryLater

_WORDS = {"registrar": "registrar name", "created": "creation date", "expires": "expiry date"}
_EVENTS = {"created": "registration", "expires": "expiration"}
FIELDS = tuple(_WORDS)


class _Event(msgspec.Struct, rename="camel"):
    event_action: str | None = None
    event_date: str | None = None


class _Entity(msgspec.Struct, rename="camel"):
    roles: list[str] | str | None = None
    vcard_array: Any = None


class _Record(msgspec.Struct, rename="camel"):
    object_class_name: str | None = None
    ldh_name: str | None = None
    entities: list[_Entity] | None = None
    events: list[_Event] | None = None


def read(body: bytes) -> Answer:
    record = _decode(body)
    outputs: dict[str, object] = {"registrar": _registrar(record)}
    dates = {(event.event_action or "").lower(): event.event_date for event in record.events or ()}
    notes = []
    for name, action in _EVENTS.items():
        text = dates.get(action)
        outputs[name] = _moment(text) if text else None
        if text and not outputs[name]:
            notes.append(f'The registry\'s {_WORDS[name]}, "{text[:40]}", is not a date.')
    given = {"registrar": outputs["registrar"]} | {key: dates.get(_EVENTS[key]) for key in _EVENTS}
    if absent := [_WORDS[name] for name in FIELDS if not given[name]]:
        notes.append(f"The registry publishes no {' or '.join(absent)}.")
    return Answer(outputs, " ".join(notes))


def _decode(body: bytes) -> _Record:
    with suppress(msgspec.DecodeError):
        record = msgspec.json.decode(body.decode("utf-8-sig", "replace"), type=_Record)
        if record.object_class_name == "domain" or record.ldh_name or record.events:
            return record
    raise TryLater("The RDAP server's answer is not a domain record.")


def _registrar(record: _Record) -> str | None:
    for entity in record.entities or ():
        roles = [entity.roles] if isinstance(entity.roles, str) else entity.roles or ()
        if "registrar" in map(str.lower, roles) and (name := _name(entity.vcard_array)):
            return name
    return None


def _name(vcard: Any) -> str | None:
    match vcard:
        case [_, [*lines]]:
            for wanted in ("fn", "org"):
                for line in lines:
                    match line:  # an `org` can be a list of the firm and its units
                        case [key, _, _, str(name) | [str(name), *_], *_] if key == wanted:
                            if name.strip():
                                return name.strip()
    return None


def _moment(text: str) -> datetime | date | None:
    """In UTC, to the second. A time with no zone is taken as UTC."""
    with suppress(ValueError):
        return date.fromisoformat(text)
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text.strip().upper())
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
        return moment.replace(tzinfo=None, microsecond=0)
    return None
