"""Putting episodes in the inbox, one at a time or from JSON Lines."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from hippo.errors import HippoError, Invalid, Refused
from hippo.memory.access import Vault
from hippo.secrets import NO_KEY
from hippo.vault.change import Change
from hippo.vault.config import SHARED, pool_name
from hippo.vault.document import as_text
from hippo.vault.episode import KEYS, KINDS, MAX_REMEMBERED_BYTES, SEEN_ENDS, Episode, build_episode, ulid
from hippo.vault.fact import MASK, SECRET
from hippo.vault.names import counted, field_name
from hippo.vault.pool import is_among, new_pool, parse_members, pool_path
from hippo.vault.sealed import everything_said, seal_episode, secret_values
from hippo.vault.times import When, instant, now, parse_moment
from hippo.vault.values import Value

if TYPE_CHECKING:
    from hippo.curate.redact import Redactor
    from hippo.memory.sources import Row

ECHOES_WITHIN = timedelta(hours=12)
_WRITES = ("remember", "import", "after", "feedback", "sleep", "sync")
_SHOWN_ERRORS = 5


@dataclass(frozen=True)
class Stored:
    id: str
    path: str
    new: bool = True  # False if this `ref` was stored before
    secret: bool = False  # whether it was encrypted
    new_pool: bool = False  # whether its pool was made for it


@dataclass(frozen=True)
class Imported:
    imported: int
    skipped: int  # stored before
    unknown_keys: list[str]  # kept with their episodes, though they mean nothing to hippo
    pools: list[str] = field(default_factory=list)  # that episodes went to, besides the shared one
    warnings: list[str] = field(default_factory=list)


def remember(
    vault: Vault,
    text: str,
    *,
    facts: Sequence[Mapping[str, Any] | tuple[str, str, Value]] = (),
    agent: str | None = None,
    kind: str = "fact",
    about: Sequence[str] = (),
    at: When | None = None,
    ref: str | None = None,
    tags: Sequence[str] = (),
    importance: float | None = None,
    confidence: float | None = None,
    expires: When | None = None,
    secret: bool = False,
    pool: str | None = None,
) -> Stored:
    """Put an episode in the inbox. It is on disk when this returns."""
    fields = {name: value for name, value in locals().items() if name != "vault"}
    if (kind := as_text(kind, "kind").lower()) not in KINDS and not vault.config.kind(kind):
        raise Invalid(f"`kind` must be one of {', '.join([*KINDS, *vault.config.kinds])}")
    intake = _Intake(vault)
    when = as_text(at, "at")
    pool, episode = intake.read(fields | {"at": when and parse_moment(when, vault.config.zone)})
    intake.pools, vault.author = [pool, SHARED], episode.agent
    if episode.agent != vault.config.human:
        episode = episode._replace(recalled=_recalled(vault, episode.agent))
    if (size := len(episode.text.encode())) > MAX_REMEMBERED_BYTES:
        raise Invalid(
            f"the text has {size:,} bytes and the most is {MAX_REMEMBERED_BYTES:,}; split it, or use `import`"
        )
    stored = intake.add(pool, episode, once=bool(episode.ref))
    intake.save()
    return replace(stored, new_pool=True) if intake.new_pools else stored


def _recalled(vault: Vault, agent: str) -> str:
    """It travels with the episode, since the sleep that tells an echo by it may run on another machine."""
    since = instant(datetime.now(UTC) - ECHOES_WITHIN)
    reads = (entry for entry in vault.log.recent(agent, _WRITES) if entry.at > since)
    return " ".join([*dict.fromkeys(id[-SEEN_ENDS:] for entry in islice(reads, 10) for id in entry.ids)][:60])


def take_in(vault: Vault, rows: Iterable["Row"], given: Mapping[str, str]) -> Imported:
    """What is `given` goes for every episode, whatever its own fields say."""
    intake, errors = _Intake(vault), []
    ignored: set[str] = set()
    counts, pools = {True: 0, False: 0}, set[str]()
    for place, row in rows:
        try:
            if isinstance(row, Invalid):
                raise row
            fields = {"kind": "fact"} | {"source_id" if key == "id" else key: value for key, value in row.items()}
            ignored |= fields.keys() - KEYS if not str(fields.get("ref")).startswith(("import:", "mem0:")) else set()
            pool, episode = intake.read(fields | dict(given))
            counts[intake.add(pool, episode, once=bool(episode.ref or fields.get("at"))).new] += 1
            pools.add(pool)
        except (Invalid, Refused) as error:
            errors.append(f"{place}: {error}")
            if len(errors) == _SHOWN_ERRORS:
                break
    if errors:
        raise Invalid("nothing was imported, since\n" + "\n".join(errors))
    intake.save()
    sealed = sum(stored.secret for stored in intake.stored.values())
    said = [f"{counted(sealed, 'episode')} held a secret; `hippo secrets show` opens what was encrypted"] * bool(sealed)
    return Imported(counts[True], counts[False], sorted(ignored), sorted(pools - {SHARED}), said)


class _Intake:
    """Episodes on their way to the inbox. The index is opened only for those that need it."""

    def __init__(self, vault: Vault) -> None:
        self.vault, self.config, self.now = vault, vault.config, now()
        self.pools: list[str] | None = None  # those that the index is needed for; None is all
        self.changes: dict[str, Change] = {}  # by author
        self.new_pools: dict[str, list[str]] = {}  # with their writers
        self.stored: dict[tuple[str, str], Stored] = {}
        self.writers: dict[str, tuple[str, ...] | None] = {}
        self.sealed_fields: dict[str, set[str]] = {}
        self.redactors: dict[str, Redactor] = {}

    def read(self, fields: Mapping[str, Any]) -> tuple[str, Episode]:
        bound, named = self.vault.agent, fields.get("agent")
        author = self.config.author(bound if named is None else as_text(named, "agent"))
        if bound and author != bound:
            raise Refused(f"this memory acts as the agent {bound}, and cannot write as {author}")
        episode = build_episode(fields, self.config, id=f"ep-{ulid()}", agent=author, at=self.now)
        if any(str(fact.get("value")).startswith(SECRET) for fact in episode.facts):
            raise Invalid(f"a value cannot start with {SECRET}; give the secret itself")
        return pool_name(as_text(fields.get("pool"), "pool")), episode

    def sealed(self, pool: str, episode: Episode) -> Episode:
        """Encrypted, if it is flagged, sets a secret field, or holds a credential."""
        values = secret_values(episode, lambda fact: self.is_secret(pool, fact))
        if (
            self.vault.store.is_remote and self.vault.keys.file.exists()
        ):  # no sleep can redact it before it is committed
            values += [secret.value for secret in self.known_secrets(pool).within(everything_said(episode))]
        if values and not episode.secret and not self.config.recipients:
            fields = [fact["field"] for fact in episode.facts if "value" in fact and self.is_secret(pool, fact)]
            cause = f"`{fields[0]}` is a secret field" if fields else f"{values[0][:2]}… looks like a credential"
            raise Invalid(f"{cause}, and {NO_KEY}")
        return seal_episode(episode, values, self.vault.keys.seal) if values or episode.secret else episode

    def known_secrets(self, pool: str) -> "Redactor":
        from hippo.curate.redact import Redactor
        from hippo.memory.concealing import stored_secrets

        if pool not in self.redactors:
            has_any = any(self.vault.store.names(self.config.folder("secrets", name)) for name in (pool, ""))
            self.redactors[pool] = Redactor(stored_secrets(self.vault, pool) if has_any and self.has_index else ())
        return self.redactors[pool]

    def is_secret(self, pool: str, fact: dict[str, Any]) -> bool:
        """Only a field that is secret somewhere calls for a look at the note. If that cannot be had, it is secret."""
        name = field_name(fact["field"])
        if pool not in self.sealed_fields:
            folder, names = self.config.folder("secrets", pool), self.vault.store.names
            files = (file for slug in names(folder) if slug[0] != "_" for file in names(f"{folder}/{slug}"))
            self.sealed_fields[pool] = {file.removesuffix(".age") for file in files}
        if name not in self.sealed_fields[pool] and not self.config.is_secret(None, name):
            return False
        if not self.has_index:
            return True
        cards = self.vault.shelf(pool).catalog.find(fact["entity"])
        held = "select 1 from facts where path = ? and field = ? and value = ?"
        if any(self.vault.index.one(held, card.path, name, MASK) for card in cards):
            return True
        return self.config.is_secret(cards[0].type if len(cards) == 1 else fact.get("type"), name)

    @cached_property
    def has_index(self) -> bool:
        return self.vault.index.refresh_unless_busy(self.pools)

    def add(self, pool: str, episode: Episode, once: bool) -> Stored:
        self.admit(pool, episode.agent)
        episode = self.sealed(pool, episode)
        key = (pool, episode.key)
        if once:  # should this miss a repeat while a sleep has the index, the next sleep will not
            if key in self.stored:
                return Stored(self.stored[key].id, self.stored[key].path, new=False)
            if known := self.has_index and self.vault.shelf(pool).holds(episode, waiting=True):
                return Stored(*known, new=False)
        if episode.agent not in self.changes:
            self.changes[episode.agent] = Change(self.vault.actor(episode.agent), f"remember({episode.agent})")
        change = self.changes[episode.agent]
        while (path := episode.path(self.config, pool)) in change.edits:  # the name holds only the end of the id
            episode = episode._replace(id=f"ep-{ulid()}")
        change.put(path, None, episode.write())
        self.stored[key] = stored = Stored(episode.id, path, secret=episode.secret)
        self.vault.touched.append(episode.id)
        return stored

    def admit(self, pool: str, author: str) -> None:
        """The first write makes a pool, for its writers alone."""
        if not pool:
            return
        if pool not in self.writers:
            note = self.vault.store.read(pool_path(self.config, pool))
            exists = note is not None or self.vault.store.names(self.config.root(pool)[:-1])
            self.writers[pool] = parse_members(note).writers if exists else None
        writers = self.writers[pool]
        if writers is None:
            listed = self.new_pools.setdefault(pool, [])
            listed += [author] if author not in (*listed, self.config.human) else []
        elif author != self.config.human and not is_among(writers, author, self.config, self.vault.store.read):
            raise Refused(f"{author} may not write to the pool {pool}; the human can allow it with `hippo pool grant`")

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
        if self.vault.settings.get("HIPPO_INDEX_URL") and self.vault.cached:  # so that any server can recall it
            try:
                self.vault.index.refresh_unless_busy(self.pools)
            except HippoError as error:  # it is stored, and must not be sent again
                warnings.warn(str(error), stacklevel=2)
