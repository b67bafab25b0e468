"""Whether the vault gets its sleep. This machine notes how its own last one went."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from hippo.memory.access import Vault
from hippo.store import Store
from hippo.vault.config import REVIEW
from hippo.vault.episode import made_at
from hippo.vault.names import opaque
from hippo.vault.review import parse_review
from hippo.vault.times import instant, local, now

OVERDUE = timedelta(hours=36)


def note_sleep(store: Store, failure: str | None) -> None:
    with suppress(OSError):  # a full disk may be the very failure
        _note(store, at=now(), failure=failure)


def note_schedule(store: Store, is_on: bool) -> None:
    _note(store, scheduled=now() if is_on else None)


def is_new_day(store: Store, pool: str, days: int) -> bool:
    """Whether a pool has been in use on another day since this was last asked. Until then nothing more can fade."""
    key = opaque("days", pool)
    if is_new := store.noted("sleep").get(key) != str(days):
        with suppress(OSError):
            _note(store, **{key: str(days)})
    return is_new


def last_sleep(vault: Vault) -> str | None:
    noted = vault.store.noted("sleep")
    times = [parse_review(vault.store.read(REVIEW))[0], None if noted.get("failure") else noted.get("at")]
    return max(filter(None, times), default=None)


def trouble(vault: Vault) -> str | None:
    """Why it failed may tell of any pool, so an agent hears only that it did."""
    noted, zone = vault.store.noted("sleep"), vault.config.zone
    at, last = noted.get("at") or "", last_sleep(vault) or ""
    if (failure := noted.get("failure")) and at >= last:
        reason = "; the human can see why with `hippo status`" if vault.agent else f": {failure}"
        return f"the last sleep failed, on {local(at, zone):%Y-%m-%d at %H:%M}{reason}"
    waiting = "select id, at from episodes where waiting and (pool = '' or ?) order by at limit 500"
    since = [made_at(id) or at for id, at in vault.index.rows(waiting, not vault.agent)]
    oldest = min([*since, *filter(None, [noted.get("scheduled")])], default="~")
    if max(oldest, last) < instant(datetime.now(UTC) - OVERDUE):
        advice = (
            "check `hippo schedule`" if noted.get("scheduled") else "`hippo schedule install` has it run each night"
        )
        return f"a sleep is overdue: {f'the last was on {last[:10]}' if last else 'there has been none'}; {advice}"
    return None


def _note(store: Store, **news: str | None) -> None:
    store.note("sleep", store.noted("sleep") | news)
