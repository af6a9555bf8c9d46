"""Field masks. A mask is a tree of names, in which None stands for everything below."""

import re
from functools import cache

from tests.standins.sheets.refusal import Refusal


@cache
def parse(text):
    """`a.b,c(d,e/f)` as {"a": {"b": None}, "c": {"d": None, "e": {"f": None}}}."""
    tree, groups, path = {}, [[]], []
    for token in [*re.findall(r"[^\s,()./]+|[,()]", text), ","]:
        if token == "(":
            groups.append(groups[-1] + path)
        elif token not in ",)":
            path.append(re.sub("_(.)", lambda letter: letter[1].upper(), token))
            continue
        elif path:
            _graft(tree, groups[-1] + path)
        if token == ")":
            groups.pop()
        if not groups:
            break
        path = []
    if len(groups) != 1:
        raise Refusal(f"Invalid FieldMask '{text}'. Cannot find matching parentheses.")
    return None if "*" in tree else tree


def _graft(tree, path):
    name, *rest = path
    if rest in ([], ["*"]):
        tree[name] = None
    elif tree.setdefault(name, {}) is not None:
        _graft(tree[name], rest)


def check(mask, known, prefix=""):
    """Refuse a mask that names a field outside the tree `known`."""
    for name, below in mask.items() if mask and known else ():
        if name not in known:
            raise Refusal(f"Invalid field: {prefix}{name}")
        check(below, known[name], f"{prefix}{name}.")


def within(mask, *path):
    """The mask below `path`: None for all of it, and {} for none of it."""
    for name in path:
        mask = mask if mask is None else mask.get(name, {})
    return mask


def wants(mask, *path):
    return within(mask, *path) != {}


def apply(mask, value):
    if mask is None:
        return value
    if isinstance(value, dict):
        return {name: apply(mask[name], item) for name, item in value.items() if name in mask}
    return [apply(mask, item) for item in value] if isinstance(value, list | tuple) else value


def merge(mask, old, new):
    """`old`, with the masked fields taken from `new`. Those that `new` lacks are cleared."""
    if mask is None:
        return new
    old, new = old or {}, new or {}
    taken = {name: merge(below, old.get(name), new.get(name)) for name, below in mask.items()}
    return {name: value for name, value in (old | taken).items() if value not in (None, {})}


def sparse(**fields):
    """A message as Google sends it: without zeros, false and empty lists."""
    return {name: value for name, value in fields.items() if value}
