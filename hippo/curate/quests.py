"""Claims that move a quest on. They change the note directly, since a quest has no rumors."""

import re
from typing import Any

from hippo.curate.draft import Draft
from hippo.vault.document import as_mappings
from hippo.vault.names import name_key
from hippo.vault.quest import MAX_SEGMENTS, STATUSES, read_clocks, with_objective
from hippo.vault.values import canonical

OBJECTIVES = {"objective": None, "completed": True, "reopened": False}
STEERING = ("status", "deadline", "owner")  # where a quest has an owner, not for just anyone to change

_CLOCK = re.compile(r"(.*\S) +(\d{1,3})/(\d{1,3})")


def quest_value(field: str, value: str) -> str | None:
    """The value as a quest holds it, or None if this is an ordinary fact."""
    plain = canonical(value)
    if field == "status":
        return plain if plain in STATUSES else None
    if field == "deadline":
        return plain if re.fullmatch(r"\d{4}-\d\d-\d\d", plain) else None
    if field == "clock":
        return value if (match := _CLOCK.fullmatch(value)) and 0 < int(match[3]) <= MAX_SEGMENTS else None
    return value if field == "owner" or field in OBJECTIVES else None


def update_quest(draft: Draft, field: str, value: str) -> tuple[str, Any]:
    """Apply one change. Gives its outcome, and what was there before."""
    before: Any
    if field in OBJECTIVES:
        if "objectives" in draft.note.body.broken:
            return "ignored", None
        before = draft.region("objectives")
        draft.regions["objectives"] = after = with_objective(before, value, OBJECTIVES[field])
        lost = [line for line in before.split("\n") if line and line not in after.split("\n")]
        return ("confirmed" if before == after else "updated"), next(iter(lost), None)
    key = "clocks" if field == "clock" else field
    before = draft.meta.get(key)
    draft.meta[key] = _with_clock(before, value) if field == "clock" else value
    return ("confirmed" if before == draft.meta[key] else "updated"), before


def _with_clock(raw: Any, value: str) -> list[dict[str, Any]]:
    name, filled, segments = _CLOCK.findall(value)[0]
    clocks, state = as_mappings(raw, "clocks"), {"segments": int(segments), "filled": min(int(filled), int(segments))}
    for n, clock in enumerate(read_clocks(raw)):
        if name_key(clock.name) == name_key(name):
            return [*clocks[:n], clocks[n] | state, *clocks[n + 1 :]]
    return [*clocks, {"name": name} | state]
