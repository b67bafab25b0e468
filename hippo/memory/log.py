"""Reading and checking the access log."""

from collections import deque
from dataclasses import dataclass
from typing import Any

from hippo.errors import Problem
from hippo.memory.access import Vault
from hippo.store.access_log import TRAILER
from hippo.store.github import GitHubStore
from hippo.vault.times import When, parse_bound


@dataclass(frozen=True)
class Verified:
    entries: int  # that hold
    anchors: int  # this machine's sleep commits that the log was held against
    broken: Problem | None


def log(vault: Vault, *, since: When | None = None, agent: str | None = None, limit: int = 50) -> list[dict[str, Any]]:
    """The last entries of this machine's access log, oldest first. A note that still exists is shown by its path."""
    vault.only_human("read the access log")
    start, name = parse_bound(since, vault.config.zone) if since else "", agent and vault.config.author(agent)
    found = vault.log.entries(since=start) if since or agent else vault.log.last(limit)
    last = deque((entry for entry in found if not name or entry.actor == name), max(0, limit))
    vault.index.refresh()
    path = "select path from notes where mark = ?"
    return [
        entry._asdict() | {"ids": [(id[:5] == "note-" and vault.index.one(path, id)) or id for id in entry.ids]}
        for entry in last
    ]


def verify_log(vault: Vault) -> Verified:
    """Find the first broken link in the access log, if it has one."""
    vault.only_human("check the access log")
    store = vault.store
    if isinstance(store, GitHubStore):
        messages = "\n".join(
            item["commit"]["message"] for item in store.api.get("/commits", sha=store.snapshot.commit, per_page=100)
        )
    else:
        messages = store.git.ask("log", f"--grep=^{TRAILER}:", "--format=%B") if store.git else ""
    start = f"{TRAILER}: {vault.log.machine} "
    anchors = [line.partition(" ")[2] for line in messages.split("\n") if line.startswith(start)]
    count, broken = vault.log.first_break(anchors)
    return Verified(count, len(anchors), broken)
