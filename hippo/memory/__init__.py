"""The library's face. Each use case has a module of its own, loaded when it is first used."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from hippo.errors import HippoError, IndexDamaged
from hippo.memory.access import Vault
from hippo.settings import Settings
from hippo.store.local import LocalStore

if TYPE_CHECKING:
    from hippo.memory.ask import Answer
    from hippo.memory.audit import Audit
    from hippo.memory.forget import Forgotten
    from hippo.memory.get import Entity
    from hippo.memory.migrate import Migration
    from hippo.memory.remember import Imported, Stored
    from hippo.memory.rename import Moved
    from hippo.memory.report import Report
    from hippo.memory.secrets import Keyed
    from hippo.memory.status import Status
    from hippo.memory.tidy import Formatted
    from hippo.memory.undo import Undone
    from hippo.search.recall import Hit
    from hippo.vault.values import Value

T = TypeVar("T")
StrPath = str | os.PathLike[str]


class Memory:
    """A vault, used as the human or, with `agent`, as that agent.

    With no path it is `HIPPO_VAULT`, else the working folder. With `index=False` no cache is written.
    Every method raises `HippoError` when it cannot do its job.
    """

    def __init__(self, path: StrPath | None = None, *, agent: str | None = None, index: bool = True) -> None:
        settings = Settings()
        self.path = Path(path or settings.get("HIPPO_VAULT") or ".").expanduser().resolve()
        self._vault = Vault(LocalStore(self.path), settings, agent, cached=index)
        self._lock = threading.RLock()

    @classmethod
    def init(
        cls,
        path: StrPath,
        *,
        seed: StrPath | None = None,
        adopt: bool = False,
        campaign: str | None = None,
        human: str | None = None,
        timezone: str | None = None,
        domains: Sequence[str] | None = None,
    ) -> Self:
        """Make a vault in a new or empty folder or, with `adopt`, add hippo to an Obsidian vault."""
        from hippo.memory.init import init

        options = {"campaign": campaign, "human": human, "timezone": timezone, "domains": domains}
        with _disk_errors():
            init(Path(path).expanduser().resolve(), os.fspath(seed) if seed else None, adopt, options)
        return cls(path)

    def remember(
        self,
        text: str,
        *,
        facts: Sequence[Mapping[str, Any]] = (),
        agent: str | None = None,
        kind: str = "fact",
        about: Sequence[str] = (),
        at: str | date | None = None,
        ref: str | None = None,
        tags: Sequence[str] = (),
        importance: float | None = None,
        confidence: float | None = None,
        secret: bool = False,
        pool: str | None = None,
    ) -> Stored:
        """Put an episode in the inbox. It is on disk when this returns."""
        from hippo.memory.remember import remember

        fields = {"text": text, "facts": facts, "agent": agent, "kind": kind, "about": about, "at": _when(at)}
        fields |= {"ref": ref, "tags": tags, "secret": secret, "pool": pool}  # type: ignore[dict-item]
        with self._open(whole=False) as vault:
            return remember(vault, fields | {"importance": importance, "confidence": confidence})

    def import_episodes(self, source: StrPath | Iterable[bytes] | Iterable[Mapping[str, Any]]) -> Imported:
        """Remember many episodes: a JSON Lines file, its lines, or mappings. One bad line stops them all."""
        from hippo.memory.remember import import_episodes

        with self._open(whole=False) as vault:
            if isinstance(source, str | os.PathLike):
                with open(source, "rb") as lines:
                    return import_episodes(vault, lines)
            return import_episodes(vault, source)

    def sleep(
        self,
        *,
        limit: int | None = None,
        dry_run: bool = False,
        redo: bool = False,
        git: bool = True,
        push: bool = True,
        progress: Callable[[int, int], None] | None = None,
    ) -> Report:
        """Pull, curate the inbox into notes, commit and push. `progress` gets episodes done and their total."""
        from hippo.memory.sleep import Options, sleep

        with self._open(whole=False) as vault:
            return sleep(vault, Options(limit, dry_run, redo, git, push, progress))

    def recall(
        self,
        query: str,
        *,
        limit: int = 10,
        budget: int | None = None,
        types: Sequence[str] | None = None,
        since: str | date | None = None,
        until: str | date | None = None,
        agents: Sequence[str] | None = None,
        tags: Sequence[str] | None = None,
        pool: str | None = None,
    ) -> list[Hit]:
        """The notes, episodes and pages that best match a question. Their texts together fit `budget` tokens."""
        from hippo.memory.recall import recall

        only = {"types": types, "since": _when(since), "until": _when(until), "agents": agents, "tags": tags}
        return self._read(lambda vault: recall(vault, query, limit, budget, pool, only))

    def ask(self, question: str, *, as_of: str | date | None = None, pool: str | None = None) -> Answer:
        """The current value with its status and source, with no model call. `text` is None if memory does not know."""
        from hippo.memory.ask import ask

        return self._read(lambda vault: ask(vault, question, pool, _when(as_of)))

    def index(self, progress: Callable[[int, int], None] | None = None) -> dict[str, int]:
        """Rebuild the index, and embed the texts that are not yet."""
        from hippo.memory.recall import reindex

        return self._read(lambda vault: reindex(vault, progress))

    def get(self, name: str, *, pool: str | None = None) -> Entity:
        """One note, by name, alias or link."""
        from hippo.memory.get import get

        return self._read(lambda vault: get(vault, name, pool))

    def why(self, entity: str, field: str | None = None, *, pool: str | None = None) -> list[dict[str, Any]]:
        """For each fact: its value, quote, author, time and commit, the rule that decided, and every claim made."""
        from hippo.memory.why import why

        return self._read(lambda vault: why(vault, entity, field, pool))

    def correct(self, entity: str, field: str, value: Value, *, pool: str | None = None) -> str:
        """Make a value canon, by the human."""
        from hippo.memory.decide import correct

        with self._open() as vault:
            return correct(vault, entity, field, value, None, pool, ruling=False)

    def rule(
        self, entity: str, field: str, value: Value | None = None, *, pick: str | None = None, pool: str | None = None
    ) -> str:
        """Settle a dispute with a value, or `pick` the author who is right."""
        from hippo.memory.decide import correct

        with self._open() as vault:
            return correct(vault, entity, field, value, pick, pool, ruling=True)

    def approve(self, agent: str, *, authority: Sequence[str] = (), dismiss: bool = False) -> str | None:
        """Give an agent a party note and authority over some domains, or `dismiss` its request to join."""
        from hippo.memory.decide import approve

        with self._open() as vault:
            return approve(vault, agent, [authority] if isinstance(authority, str) else authority, dismiss)

    def rename(self, entity: str, name: str, *, pool: str | None = None) -> Moved:
        """Give a note a new name. Links, disputes and secrets follow, and the old name stays as an alias."""
        from hippo.memory.rename import rename

        with self._open() as vault:
            return rename(vault, entity, name, pool)

    def merge(self, entity: str, into: str, *, pool: str | None = None) -> Moved:
        """Make two notes one. Facts that differ are weighed by the precedence rules."""
        from hippo.memory.rename import merge

        with self._open() as vault:
            return merge(vault, entity, into, pool)

    def undo(self) -> Undone:
        """Take back the last sleep in a new commit. Its episodes return to the inbox."""
        from hippo.memory.undo import undo

        with self._open() as vault:
            return undo(vault)

    def forget(
        self, target: str, field: str | None = None, *, pool: str | None = None, dry_run: bool = False
    ) -> Forgotten:
        """Remove an episode (by id), an entity, or a fact's current value, and all that was derived from it."""
        from hippo.memory.forget import forget

        with self._open() as vault:
            return forget(vault, target, field, pool, dry_run)

    def audit(self, *, since: str | None = None, range: str | None = None, signers: StrPath | None = None) -> Audit:
        """Check commits, by default those of the last 26 hours, against what their actors were allowed."""
        from hippo.memory.audit import audit

        with self._open() as vault:
            return audit(vault, since, range, Path(signers).expanduser() if signers else None)

    def keygen(self, *, reuse: bool = False) -> Keyed:
        """Make this machine's age identity, or `reuse` it, and add it to the vault's recipients."""
        from hippo.memory.secrets import keygen

        with self._open() as vault:
            return keygen(vault, reuse)

    def rekey(self, *, add: Sequence[str] = (), remove: Sequence[str] = ()) -> Keyed:
        """Add and remove recipients, and encrypt every secret again to those that there then are."""
        from hippo.memory.secrets import rekey

        with self._open() as vault:
            return rekey(vault, add, remove)

    def set_secret(self, entity: str, field: str, value: str | None, *, pool: str | None = None) -> list[str]:
        """Store a secret as the human's canon. With None, encrypt what the note has there. Gives any warnings."""
        from hippo.memory.secrets import set_secret

        with self._open() as vault:
            return set_secret(vault, entity, field, value, pool)

    def secrets(self, name: str | None = None, field: str | None = None, *, pool: str | None = None) -> dict[str, str]:
        """Decrypt a note's secrets, or an episode by its id. With no name, list what there is, masked."""
        from hippo.memory.secrets import list_secrets, show_secrets

        with self._open() as vault:
            return show_secrets(vault, name, field, pool) if name else list_secrets(vault, pool)

    def status(self) -> Status:
        """What the vault holds, what waits, and what is wrong with its files."""
        from hippo.memory.status import status

        return self._read(status, any_version=True)

    def fmt(self) -> Formatted:
        """Put each note's frontmatter in order and regenerate its regions."""
        from hippo.memory.tidy import fmt

        with self._open() as vault:
            return fmt(vault)

    def handbook(self) -> str:
        """Regenerate the handbook, and give its path."""
        from hippo.memory.tidy import handbook

        with self._open() as vault:
            return handbook(vault)

    def migrate(self, *, dry_run: bool = False) -> Migration:
        """Bring the vault's files up to this tool."""
        from hippo.memory.migrate import migrate

        with self._open() as vault:
            return migrate(vault, dry_run)

    def close(self) -> None:
        with self._lock:
            self._vault.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _read(self, use: Callable[[Vault], T], any_version: bool = False) -> T:
        """What only reads can be done again, on a new index, if the old one turns out to be damaged."""
        with suppress(IndexDamaged), self._open(any_version) as vault:
            return use(vault)
        with self._open(any_version) as vault:
            return use(vault)

    @contextmanager
    def _open(self, any_version: bool = False, whole: bool = True) -> Iterator[Vault]:
        with self._lock, _disk_errors():
            if whole:
                self._vault.store.recover()
            with self._vault.mending_the_index():
                yield self._vault.open(any_version)


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except UnicodeEncodeError:
        raise HippoError("an argument holds bytes that are not text; use a UTF-8 locale") from None
    except OSError as error:
        raise HippoError(
            f"{error.filename or 'the disk'}: {error.strerror or error}; mend that and try again"
        ) from None


def _when(value: str | date | None) -> str | None:
    return value.isoformat() if isinstance(value, date) else value
