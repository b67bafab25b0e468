"""Claims that move a quest on. They change the note directly, since a quest has no rumors."""

import re
from datetime import date
from typing import Any

from hippo.curate.days import possible_days
from hippo.curate.draft import Draft
from hippo.vault.chronicle import STRANGER, Claim, Logged
from hippo.vault.document import present
from hippo.vault.names import unlink
from hippo.vault.quest import ENDED, MAX_SEGMENTS, STATUSES, with_clock, with_objective, without_objective
from hippo.vault.values import canonical

OBJECTIVES = {"objective": None, "completed": True, "reopened": False}
STEERING = ("status", "deadline", "owner")

_CLOCK = re.compile(r"(.*\S) +(\d{1,3})/(\d{1,3})")
_STATUS_WORDS = {
    "active": "open, started, ongoing, in progress",
    "blocked": "stuck, waiting",
    "done": "complete, completed, finished, closed",
    "failed": "cancelled, canceled, abandoned",
    "dormant": "paused, on hold",
}


def quest_value(field: str, value: str, today: date) -> str | None:
    """The value as a quest holds it, or None if this is an ordinary fact."""
    plain = canonical(value)
    if field == "status":
        return next((status for status in STATUSES if plain in (status, *_STATUS_WORDS[status].split(", "))), None)
    if field == "deadline":
        days = re.findall(r"\d{4}-\d\d-\d\d", plain)[:1] if "(as of" not in plain else []
        return min(days or (day for day in possible_days(value, today) if day >= str(today)), default=None)
    if field == "clock":
        return value if (match := _CLOCK.fullmatch(value)) and 0 < int(match[3]) <= MAX_SEGMENTS else None
    return value if field in ("owner", "dropped", *OBJECTIVES) else None


def update_quest(draft: Draft, logged: Logged) -> Claim:
    """Apply one change if its author may. The claim comes back with its outcome, and with what was there before."""
    claim, value = logged.claim, str(logged.claim.value)
    if claim.field in STEERING and (refusal := _refusal(draft, logged)):
        return claim._replace(outcome=refusal)
    before: Any
    if claim.field in (*OBJECTIVES, "dropped"):
        if "objectives" in draft.note.body.broken:
            return claim._replace(outcome="ignored")
        old = draft.region("objectives")
        new = (
            without_objective(old, value)
            if claim.field == "dropped"
            else with_objective(old, value, OBJECTIVES[claim.field])
        )
        draft.regions["objectives"], same = new, old == new
        before = next((line for line in old.split("\n") if line and line not in new.split("\n")), None)
    else:
        key = "clocks" if claim.field == "clock" else claim.field
        before = draft.meta.get(key)
        draft.meta[key] = _with_clock(before, value) if claim.field == "clock" else value
        same = before == draft.meta[key]
    return claim._replace(
        outcome="confirmed" if same else "updated", detail=None if same else present(was=before) or None
    )


def revert_quest(draft: Draft, claim: Claim) -> None:
    """Take back a change, unless something has changed the same thing since."""
    was, value = (claim.detail or {}).get("was"), str(claim.value)
    if claim.field in (*OBJECTIVES, "dropped"):
        region = draft.region("objectives")
        if was and claim.field != "dropped":
            done = OBJECTIVES[claim.field]
            draft.regions["objectives"] = region.replace(with_objective(was, value, done), was)
        else:
            draft.regions["objectives"] = f"{region}\n{was}".lstrip("\n") if was else without_objective(region, value)
        return
    key = "clocks" if claim.field == "clock" else claim.field
    if draft.meta.get(key) == (_with_clock(was, value) if claim.field == "clock" else value):
        draft.meta[key] = was
        if not was:
            del draft.meta[key]


def _refusal(draft: Draft, logged: Logged) -> str | None:
    """An untrusted agent steers only a quest that it owns, or an ownerless one that the human has kept out of."""
    claim, reading = logged
    is_human, current = draft.config.is_human, str(draft.meta.get(claim.field) or "")
    earlier = [old for old in draft.log if (old.claim.op, old.claim.field) == ("quest", claim.field)]
    applied = [old for old in earlier if old.claim.outcome in ("updated", "confirmed")]
    by_hand = current != applied[-1].claim.value if applied else current not in ("", "active")
    if claim.rank == STRANGER and unlink(str(draft.meta.get("owner") or "")) != reading.by:
        agents_own = any(old.claim.op == "note" and not is_human(old.reading.by) for old in draft.log)
        if draft.meta.get("owner") or by_hand or not agents_own or any(is_human(old.reading.by) for old in earlier):
            return "ignored"
    edited_since = by_hand and (applied or current in ENDED) and draft.hand.edited_at() > reading.at
    return "outdated" if edited_since or any(reading.at < old.reading.at <= reading.read for old in applied) else None


def _with_clock(raw: Any, value: str) -> list[dict[str, Any]]:
    name, filled, segments = _CLOCK.findall(value)[0]
    return with_clock(raw, name, {"segments": int(segments), "filled": min(int(filled), int(segments))})
