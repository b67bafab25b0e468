"""The library's face. Each use case has a module of its own, loaded when it is first used."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from hippo.errors import HippoError
from hippo.memory.access import Vault
from hippo.settings import Settings
from hippo.store.local import LocalStore

if TYPE_CHECKING:
    from hippo.memory.ask import Answer
    from hippo.memory.get import Entity
    from hippo.memory.migrate import Migration
    from hippo.memory.remember import Imported, Stored
    from hippo.memory.report import Report
    from hippo.memory.status import Status
    from hippo.memory.tidy import Formatted
    from hippo.search.recall import Hit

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
        with self._open() as vault:
            return remember(vault, fields | {"importance": importance, "confidence": confidence})

    def import_episodes(self, source: StrPath | Iterable[bytes] | Iterable[Mapping[str, Any]]) -> Imported:
        """Remember many episodes: a JSON Lines file, its lines, or mappings. One bad line stops them all."""
        from hippo.memory.remember import import_episodes

        with self._open() as vault:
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

        with self._open() as vault:
            return sleep(vault, Options(limit, dry_run, redo, git, push, progress))

    def recall(
        self,
        query: str,
        *,
        limit: int = 10,
        types: Sequence[str] | None = None,
        since: str | date | None = None,
        until: str | date | None = None,
        pool: str | None = None,
    ) -> list[Hit]:
        """The notes, episodes and pages that best match some words."""
        from hippo.memory.recall import recall

        with self._open() as vault:
            return recall(vault, query, limit, types or (), _when(since), _when(until), pool)

    def ask(self, question: str, *, pool: str | None = None) -> Answer:
        """A fact's current value and its source, with no model call. `text` is None if memory does not know."""
        from hippo.memory.ask import ask

        with self._open() as vault:
            return ask(vault, question, pool)

    def get(self, name: str, *, pool: str | None = None) -> Entity:
        """One note, by name, alias or link."""
        from hippo.memory.get import get

        with self._open() as vault:
            return get(vault, name, pool)

    def status(self) -> Status:
        """What the vault holds, what waits, and what is wrong with its files."""
        from hippo.memory.status import status

        with self._open(any_version=True) as vault:
            return status(vault)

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

    @contextmanager
    def _open(self, any_version: bool = False) -> Iterator[Vault]:
        with self._lock, _disk_errors():
            yield self._vault.open(any_version)


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HippoError(
            f"{error.filename or 'the disk'}: {error.strerror or error}; mend that and try again"
        ) from None


def _when(value: str | date | None) -> str | None:
    return value.isoformat() if isinstance(value, date) else value
