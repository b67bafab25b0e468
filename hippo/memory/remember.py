"""Putting episodes in the inbox, one at a time or from JSON Lines."""

import codecs
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from hippo.errors import Invalid, Refused
from hippo.memory.access import Vault
from hippo.vault.change import Change
from hippo.vault.config import pool_name
from hippo.vault.document import as_text
from hippo.vault.episode import KINDS, MAX_EPISODE_BYTES, MAX_REMEMBERED_BYTES, Episode, build_episode, ulid
from hippo.vault.fact import SECRET
from hippo.vault.names import field_name
from hippo.vault.pool import new_pool, parse_members, pool_path
from hippo.vault.times import now

_KEYS = {*Episode._fields, "pool"} - {"id"}
_SHOWN_ERRORS = 5


@dataclass(frozen=True)
class Stored:
    id: str
    path: str
    new: bool = True  # False if this `ref` was stored before


@dataclass(frozen=True)
class Imported:
    imported: int
    skipped: int  # stored before
    ignored_keys: list[str]


def remember(vault: Vault, fields: Mapping[str, Any]) -> Stored:
    if as_text(fields["kind"], "kind").lower() not in KINDS:
        raise Invalid(f"`kind` must be one of {', '.join(KINDS)}")
    intake = _Intake(vault)
    pool, episode = intake.read(fields)
    if (size := len(episode.text.encode())) > MAX_REMEMBERED_BYTES:
        raise Invalid(
            f"the text has {size:,} bytes and the most is {MAX_REMEMBERED_BYTES:,}; split it, or use `import`"
        )
    stored = intake.add(pool, episode, once=bool(episode.ref))
    intake.save()
    return stored


def import_episodes(vault: Vault, lines: Iterable[bytes] | Iterable[Mapping[str, Any]]) -> Imported:
    intake, errors = _Intake(vault), []
    ignored: set[str] = set()
    counts = {True: 0, False: 0}
    for number, line in enumerate(lines, 1):
        try:
            if (fields := _fields(line)) is not None:
                ignored |= fields.keys() - _KEYS
                pool, episode = intake.read(fields)
                counts[intake.add(pool, episode, once=bool(episode.ref or fields.get("at"))).new] += 1
        except (Invalid, Refused) as error:
            errors.append(f"line {number}: {error}")
            if len(errors) == _SHOWN_ERRORS:
                break
    if errors:
        raise Invalid("nothing was imported, since\n" + "\n".join(errors))
    intake.save()
    return Imported(counts[True], counts[False], sorted(ignored))


def _fields(line: Any) -> dict[str, Any] | None:
    if isinstance(line, bytes):
        if not (line := line.removeprefix(codecs.BOM_UTF8).strip()):
            return None
        if len(line) > 8 * MAX_EPISODE_BYTES:
            raise Invalid(f"the line is too long; an episode may have {MAX_EPISODE_BYTES:,} bytes")
        try:
            line = orjson.loads(line)
        except orjson.JSONDecodeError as error:
            raise Invalid(f"not JSON ({error.msg}); put one object on each line, in UTF-8") from None
    if not isinstance(line, Mapping):
        raise Invalid('not a JSON object; put one such as {"text": "…"} on each line')
    return {"kind": "fact"} | {str(key).strip().lower(): value for key, value in line.items()}


class _Intake:
    """Episodes on their way to the inbox. The index is opened only for those that need it."""

    def __init__(self, vault: Vault) -> None:
        self.vault, self.config, self.now = vault, vault.config, now()
        self.changes: dict[str, Change] = {}  # by author
        self.new_pools: dict[str, list[str]] = {}  # with their writers
        self.stored: dict[tuple[str, str], Stored] = {}
        self.writers: dict[str, tuple[str, ...] | None] = {}
        self.is_fresh = False

    def read(self, fields: Mapping[str, Any]) -> tuple[str, Episode]:
        bound, named = self.vault.agent, fields.get("agent")
        author = self.config.author(bound if named is None else as_text(named, "agent"))
        if bound and author != bound:
            raise Refused(f"this memory acts as the agent {bound}, and cannot write as {author}")
        episode = build_episode(fields, self.config, id=f"ep-{ulid()}", agent=author, at=self.now)
        pool = pool_name(as_text(fields.get("pool"), "pool"))
        if episode.secret or any(self.is_secret(pool, fact) for fact in episode.facts):
            raise Refused("secrets cannot be stored yet, so nothing was written; keep this one in a password manager")
        return pool, episode

    def is_secret(self, pool: str, fact: dict[str, Any]) -> bool:
        name = field_name(fact.get("field", ""))
        if not self.config.is_secret(None, name):
            return str(fact.get("value")).startswith(SECRET)
        self.refresh()
        types = [card.type for card in self.vault.shelf(pool).catalog.find(fact["entity"])]
        return self.config.is_secret(types[0] if len(types) == 1 else fact.get("type"), name)

    def refresh(self) -> None:
        if not self.is_fresh:
            self.vault.index.refresh()
            self.is_fresh = True

    def add(self, pool: str, episode: Episode, once: bool) -> Stored:
        self.admit(pool, episode.agent)
        key = (pool, episode.key)
        if once:
            self.refresh()
            if key in self.stored:
                return Stored(self.stored[key].id, self.stored[key].path, new=False)
            if known := self.vault.shelf(pool).holds(episode, waiting=True):
                return Stored(*known, new=False)
        if episode.agent not in self.changes:
            self.changes[episode.agent] = Change(self.vault.actor(episode.agent), f"remember({episode.agent})")
        change = self.changes[episode.agent]
        while (path := episode.path(self.config, pool)) in change.edits:  # the name holds only the end of the id
            episode = episode._replace(id=f"ep-{ulid()}")
        change.put(path, None, episode.write())
        self.stored[key] = stored = Stored(episode.id, path)
        return stored

    def admit(self, pool: str, author: str) -> None:
        """The first write makes a pool, for its writers alone."""
        if not pool:
            return
        if pool not in self.writers:
            note = self.vault.store.read(pool_path(self.config, pool))
            exists = note is not None or (self.vault.store.root / self.config.root(pool)).is_dir()
            self.writers[pool] = parse_members(note).writers if exists else None
        writers = self.writers[pool]
        if writers is None:
            listed = self.new_pools.setdefault(pool, [])
            listed += [author] if author not in (*listed, self.config.human) else []
        elif author not in (*writers, self.config.human):
            raise Refused(f"{author} may not write to the pool {pool}; the human can add it to the pool's `writers`")

    def save(self) -> None:
        for pool, writers in self.new_pools.items():
            author = writers[0] if len(writers) == 1 else self.config.human
            change = Change(self.vault.actor(author), f"pool({author}): create {pool}")
            change.put(pool_path(self.config, pool), None, new_pool(writers))
            self.vault.permit(change)
            self.vault.store.add(change, commit_later=True)
        for change in self.changes.values():
            self.vault.permit(change)
        for change in self.changes.values():
            self.vault.store.add(change)
