"""An undo log, so that a refused batch costs only as much as it had changed."""

from contextlib import contextmanager


class Journal:
    """Every change that a request can make goes through `put`, `set` or `splice`."""

    def __init__(self):
        self._undo = None

    @contextmanager
    def all_or_nothing(self):
        self._undo = []
        try:
            yield
        except Exception:
            for undo in reversed(self._undo):
                undo()
            raise
        finally:
            self._undo = None

    def put(self, mapping, key, value):
        """Set a key, or remove it with None."""
        old = mapping.get(key)
        self._note(lambda: _put(mapping, key, old))
        _put(mapping, key, value)

    def set(self, owner, name, value):
        old = getattr(owner, name)
        self._note(lambda: setattr(owner, name, old))
        setattr(owner, name, value)

    def splice(self, items, start, stop, new):
        """`items[start:stop] = new`, on a list that goes on as None past its end."""
        if start >= len(items):
            if new.count(None) == len(new):
                return
            new, start = [None] * (start - len(items)) + new, len(items)
        old, place = items[start:stop], slice(start, start + len(new))
        self._note(lambda: items.__setitem__(place, old))
        items[start:stop] = new

    def _note(self, undo):
        if self._undo is not None:
            self._undo.append(undo)


def _put(mapping, key, value):
    if value is None:
        mapping.pop(key, None)
    else:
        mapping[key] = value
