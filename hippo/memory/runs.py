"""The record of sleeps that a connected agent curates. It lies beside the journal, so a run outlives its server."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from hippo.store import Store
from hippo.vault.times import instant, now

LEASE = timedelta(minutes=15)
KEPT = 20
_COUNTS = ("progress", "consolidated", "failed", "skipped", "summaries", "remaining")


@dataclass
class Run:
    id: str
    curator: str
    model: str
    waiting: dict[str, list[str]]  # by pool: the paths still to be filed
    total: int
    started: str = field(default_factory=now)
    lease: str = ""
    ended: str = ""
    outcome: str = ""  # done, expired or aborted
    faults: dict[str, list[str]] = field(default_factory=dict)
    summarise: dict[str, list[str]] = field(default_factory=dict)  # by pool: the paths of notes
    consolidated: list[dict[str, Any]] = field(default_factory=list)
    failed: list[dict[str, str]] = field(default_factory=list)
    skipped: list[dict[str, str]] = field(default_factory=list)
    rulings: int = 0
    summaries: int = 0
    remaining: int = 0
    changed: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    commits: list[str] = field(default_factory=list)

    def renew(self) -> None:
        self.lease = instant(datetime.now(UTC) + LEASE)

    @property
    def is_live(self) -> bool:
        return not self.outcome and now() < self.lease

    @property
    def progress(self) -> dict[str, Any]:
        left = sum(map(len, self.waiting.values()))
        return {"done": self.total - left, "total": self.total, "unit": "episodes" if left else "summaries"}

    @property
    def report(self) -> dict[str, Any]:
        return self._pick(
            "model curator rulings consolidated failed skipped summaries remaining changed warnings commits"
        )

    @property
    def record(self) -> dict[str, Any]:
        counts = {key: len(getattr(self, key)) for key in ("consolidated", "failed", "skipped")}
        return self._pick("id curator model started ended outcome summaries remaining commits") | counts

    @property
    def standing(self) -> dict[str, Any]:
        return self._pick("id curator model started progress") | {"leaseUntil": self.lease, "live": self.is_live}

    def _pick(self, keys: str) -> dict[str, Any]:
        return {key: getattr(self, key) for key in keys.split()} | (
            {"pools": True} if "id" in keys.split() and any(self.waiting) else {}
        )


class Runs:
    def __init__(self, store: Store) -> None:
        self._store, kept = store, store.noted("runs")
        self.open = Run(**kept["open"]) if kept.get("open") else None
        self.history: list[dict[str, Any]] = kept.get("history", [])

    def save(self) -> None:
        """An ended run leaves only counts, since its warnings may quote what is later forgotten."""
        if self.open and self.open.outcome:
            self.history, self.open = [self.open.record, *self.history][:KEPT], None
        self._store.note("runs", {"open": self.open, "history": self.history})

    def status(self, agent: str | None) -> dict[str, Any]:
        """The counts of a run that covered pools are for its own curator."""

        def shown(run: dict[str, Any]) -> dict[str, Any]:
            hidden = _COUNTS if run.get("pools") and run["curator"] != agent else ()
            return {key: value for key, value in run.items() if key not in (*hidden, "pools")}

        return ({"run": shown(self.open.standing)} if self.open else {}) | {"history": list(map(shown, self.history))}
