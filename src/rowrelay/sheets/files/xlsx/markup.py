"""Small edits to a part's XML. minidom keeps namespace prefixes as they are, which Excel needs."""

from collections.abc import Sequence
from xml.dom.minidom import Element, parseString


def parse(xml: bytes) -> Element:
    root = parseString(xml).documentElement
    assert root
    return root


def serialise(root: Element) -> bytes:
    return b'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n' + root.toxml().encode()


def children(parent: Element, name: str | None = None) -> list[Element]:
    elements = (one for one in parent.childNodes if isinstance(one, Element))
    return [one for one in elements if name in (None, one.localName)]


def add(
    parent: Element, name: str, after: Sequence[str] | None = None, **values: object
) -> Element:
    """A new child: the last, or else the first to follow those that the schema puts before it."""
    assert parent.ownerDocument
    prefix = f"{parent.prefix}:" if parent.prefix else ""
    element = parent.ownerDocument.createElementNS(parent.namespaceURI, prefix + name)
    assign(element, **values)
    if after is None:
        return parent.appendChild(element)
    others = children(parent)
    earlier = [place for place, one in enumerate(others, 1) if one.localName in (name, *after)]
    parent.insertBefore(element, [*others, None][max(earlier, default=0)])
    return element


def only(parent: Element, name: str, after: Sequence[str]) -> Element:
    """The child of that name, added if there is none."""
    return next(iter(children(parent, name)), None) or add(parent, name, after)


def assign(element: Element, **values: object) -> None:
    for name, value in values.items():
        element.setAttribute(name, str(value))


def index_in(parent: Element, element: Element) -> int:
    """The place of a newly added child in a counted list, or of an equal one that was there."""
    alike = [one.toxml() for one in children(parent, element.localName)]
    index = alike.index(alike[-1])
    if index < len(alike) - 1:
        parent.removeChild(element)
    else:
        assign(parent, count=len(alike))
    return index
