"""What must hold once a schedule has been played."""

from rowrelay.engine.stamp import PROCESSING
from tests.runs.edits_desk import counts
from tests.simulation.person import TYPED
from tests.simulation.witness import account_of, is_right, is_visibly_kept


def broken_promises(world, status):
    """The evidence against each promise that was broken."""
    if (status.state, status.reason) != ("done", ""):
        return {"the run ends": status}
    world.typed.check()
    rows, told, true = world.tab.records(), counts(status), account_of(world.tab)
    is_sound = _is_sound_once_torn if world.person.has_torn_rows else _is_sound
    evidence = {
        "each row holds its own result": [row for row in rows if not is_sound(row)],
        "other columns are untouched": world.witness.changed(),
        "typed values survive": world.typed.lost,
        "no call is paid for twice": world.backend.paid_twice,
        "no row is left processing": [row for row in rows if row["status"] == PROCESSING],
        "the account matches the sheet": told != true and {"told": told, "true": true},
    }
    return {promise: found for promise, found in evidence.items() if found}


def _is_sound(row):
    """Only what a person typed may be kept, or a misplaced result could pass for it."""
    return is_right(row) and (not is_visibly_kept(row) or _is_typed_or_own(row))


def _is_typed_or_own(row):
    return row["value"].startswith(TYPED) or row["value"] == f"v-{row['id']}"


def _is_sound_once_torn(row):
    """A result that a person has sorted away from its stamp is that person's value."""
    return not row["id"] or is_right(row)
