"""The index's tables."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any

_MOST_KEPT = 16

VERSION = 14  # raise it when the same files would give other rows

# Every table starts with the path of the file that its rows came from. `entity` is a folded slug.
TABLES = {
    "problems": "path, line, message",
    "notes": "path, pool, entity, slug, type, title, id, status, readable, tidy, outdated, summary, updated, editor, "
    "mark, pinned",
    "names": "path, pool, name, rank",  # with no rank: one word of a longer name
    "facts": "path, pool, field, value, status, author, at, sources, day",
    "links": "path, pool, rel, target",
    "disputes": "path, pool, entity, field, open, ruling",
    "episodes": "path, pool, id, key, at, waiting, has_facts, secret, kind, "
    "day, agent, sort, importance, expires, gist, has_claims, echo",  # `sort` is its kind of memory
    "forgotten": "path, pool, id, key",
    "readings": "path, pool, episode, curator, run, read, data",
    "claims": "path, pool, entity, episode, read, field, said, data",  # `said` is set for a report of a value
    "marks": "path, pool, episode, op, day, at, author, why",
    "tags": "path, pool, tag, type, id",
    "costs": "path, run, usage",
    "themes": "path, pool, key",
    # To a note's name or an episode's id, from an episode's id, the person's own text (''), or a theme (null).
    "cites": "path, pool, source, target",
    "texts": "path, pool, type, id, text, ref, agent, at, also, tags, digest",
}
# With no statistics SQLite takes the index that matches most columns, so one on an id has the pool too.
LOOKUPS = [
    "files (stem, pool)",
    "files (pool, role, stem)",
    "notes (mark)",
    "facts (pool, status, at)",
    "facts (pool, day) where day is not null",
    "marks (episode, pool)",
    "marks (pool, op, day)",
    "tags (pool, tag)",
    "cites (target, pool)",
    "episodes (gist, pool)",
    "episodes (pool, at)",
    "episodes (pool, expires) where expires is not null",
    "texts (pool, at, id) where type = 'episode'",
    "texts (pool, type) where type != 'episode'",
    "claims (episode, pool)",
    "notes (pool, type)",
    "notes (pool, entity)",
    "names (pool, name)",
    "links (target, pool)",
    "disputes (pool, entity)",
    "episodes (id, pool)",
    "episodes (key, pool)",
    "episodes (pool, at) where waiting",
    "forgotten (key, pool)",
    "forgotten (id, pool)",
    "readings (episode, pool)",
    "readings (read)",
    "readings (pool, run, episode)",
    "episodes (pool, agent, at)",
    "claims (entity, pool)",
]


class Tables(ABC):
    """Where `texts`, their term lists and their vectors lie. A query on those must suit SQLite and PostgreSQL."""

    def __init__(self) -> None:
        self.kept: dict[object, Any] = {}  # what searches have worked out, for as long as the tables stay the same
        self._state: object = None

    @abstractmethod
    def rows(self, sql: str, *args: Any) -> list[Any]: ...

    @abstractmethod
    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    @abstractmethod
    def state(self) -> object:
        """Changes with every write, by any process."""

    @abstractmethod
    def searching(self) -> AbstractContextManager[None]:
        """One steady view, whatever other processes write meanwhile."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[None]: ...

    def column(self, sql: str, *args: Any) -> list[Any]:
        return [row[0] for row in self.rows(sql, *args)]

    def one(self, sql: str, *args: Any) -> Any:
        return next(iter(self.column(sql, *args)), None)

    def keep(self, key: object, value: object) -> None:
        if len(self.kept) > _MOST_KEPT:
            self.kept.clear()
        self.kept[key] = value

    def notice_changes(self) -> None:
        if (state := self.state()) != self._state:
            self._state, self.kept = state, {}


def marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def among(numbers: Iterable[int]) -> str:
    return f"number in ({', '.join(map(str, numbers)) or 'null'})"


def own_tags(column: str | None) -> list[str]:
    """A text's `tags` also hold its kinds, each as `=kind`."""
    return [tag for tag in (column or "").split() if tag[0] != "="]
