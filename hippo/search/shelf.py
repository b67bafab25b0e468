"""One pool's notes, disputes and log, looked up through the index."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

import orjson

from hippo.errors import Invalid
from hippo.search.index import Index
from hippo.vault.catalog import Card, Catalog, Entries
from hippo.vault.chronicle import Claim, Logged, Reading
from hippo.vault.config import SHARED, Config
from hippo.vault.dispute import Dispute, parse_dispute
from hippo.vault.episode import Episode
from hippo.vault.names import fold
from hippo.vault.note import Note, parse_note
from hippo.vault.quest import ENDED
from hippo.vault.sealed import original_path

T = TypeVar("T")


class Shelf:
    def __init__(self, index: Index, pool: str = SHARED) -> None:
        self.index, self.pool, self.config = index, pool, index.config
        self.catalog = Catalog(self._by_slug, self._by_first_word)

    def _by_slug(self, folded: str) -> list[Card]:
        rows = "select slug, type, title, path from notes where pool = ? and entity = ?"
        return [Card(*row) for row in self.index.rows(rows, self.pool, folded)]

    def _by_first_word(self, word: str) -> Entries:
        rows = """select slug, type, title, path, name, rank from names cross join notes using (path)
            where names.pool = ?1 and name >= ?2 and name < ?2 || '!' and rank is not null"""
        return [(Card(*card), name, rank) for *card, name, rank in self.index.rows(rows, self.pool, word)]

    def partly_named(self, word: str, most: int) -> list[str]:
        """The paths of the notes that have this word in a longer name, unless more than `most` do."""
        rows = "select path from names where pool = ? and name = ? and rank is null limit ?"
        paths = self.index.column(rows, self.pool, word, most + 1)
        return paths if len(paths) <= most else []

    def __contains__(self, folded: object) -> bool:
        """Whether a file of this name is in the pool. Obsidian's links go by name alone."""
        return bool(self.index.one("select 1 from files where stem = ? and pool = ?", folded, self.pool))

    def load(self, path: str, parse: Callable[[str, bytes, Config], T]) -> T:
        try:
            data = self.index.store.read(path)
            if data is None:
                raise Invalid("the file is gone")
            return parse(path, data, self.config)
        except Invalid as error:
            raise Invalid(f"{path}:{error.line}: {error}") from None

    def note(self, path: str) -> Note:
        return self.load(path, parse_note)

    def notes(self, where: str, *args: object) -> Iterator[Note]:
        """The readable notes whose rows meet an SQL condition."""
        paths = f"select path from notes where pool = ? and readable and {where} order by entity"
        return self.readable(self.index.column(paths, self.pool, *args))

    def open_quests(self) -> Iterator[Note]:
        return self.notes("type = 'quest' and status not in (?, ?)", *ENDED)

    def count_waiting(self) -> int:
        return int(self.index.one("select count(*) from episodes where pool = ? and waiting", self.pool))

    def count_inbox(self) -> int:
        """Its files, the unreadable ones too."""
        return int(self.index.one("select count(*) from files where role = 'inbox' and pool = ?", self.pool))

    def readable(self, paths: list[str]) -> Iterator[Note]:
        for path in paths:
            with suppress(Invalid):
                yield self.note(path)

    def disputes(self, where: str, *args: object) -> list[Dispute]:
        paths = self.index.column(
            f"select path from disputes where pool = ? and {where} order by path", self.pool, *args
        )
        return [self.load(path, parse_dispute) for path in paths]

    def disputes_on(self, slug: str, only_open: bool = False) -> list[Dispute]:
        return self.disputes("entity = ? and open >= ?", fold(slug), only_open)

    @cached_property
    def party(self) -> dict[str, Note]:
        """The agents, by id. Only the shared pool has any."""
        notes = Shelf(self.index).notes("type = 'party'")
        return {note.slug.lower(): note for note in notes if self.config.locate(note.path).type == "party"}

    def introductions(self, agent: str | None = None) -> list[str]:
        """The paths of the requests to join, oldest first."""
        paths = self.index.column(
            "select path from files where pool = ? and role = 'introduction' order by 1", self.pool
        )
        return [path for path in paths if agent in (None, self.config.locate(path).folder)]

    def log(self, slug: str, before: str = "~") -> list[Logged]:
        """The claims in force on an entity, in the order of the fold."""
        rows = """select data from claims where entity = ? and pool = ? and read < ? and (episode = '' or not exists
            (select 1 from readings where episode = claims.episode and pool = claims.pool and read > claims.read))
            order by rowid"""
        log = [logged_in(data) for data in self.index.column(rows, fold(slug), self.pool, before)]
        for claim, reading in [logged for logged in log if logged.claim.op == "renamed"]:
            log += self.log(str(claim.value), before=reading.read)
        return sorted(log, key=lambda logged: (logged.reading.order, logged.reading.episode))

    def former_slug(self, note: Note) -> str | None:
        """For a note that was renamed by hand: the slug, now unused, under which its facts were filed."""
        for name, fact in note.facts.items():
            for slug in (self.last_reading(fact.src[0]) or ("", []))[1] if fact.src else ():
                claims = [] if self.catalog.with_slug(fold(slug)) else self.log(slug)
                if any(claim.field == name and reading.episode == fact.src[0] for claim, reading in claims):
                    return slug
        return None

    def sayings(self, episode: str) -> list[str]:
        """An episode's text, with the facts that came with it."""
        rows = """select text || ' ' || also from episodes cross join texts using (path, id)
            where episodes.id = ? and episodes.pool = ?"""
        return self.index.column(rows, episode, self.pool)

    def last_reading(self, episode: str) -> tuple[str, list[str]] | None:
        """An episode's place in the fold, and the entities that its reading speaks of."""
        rows = "select data from readings where episode = ? and pool = ? order by read desc"
        data = self.index.one(rows, episode, self.pool)
        return tuple(orjson.loads(data)) if data else None

    def texts(self, episode: str) -> list[str]:
        """What the chronicle holds under an id."""
        rows = """select text from episodes cross join texts using (path, id)
            where episodes.id = ? and episodes.pool = ? and not waiting"""
        return self.index.column(rows, episode, self.pool)

    def hides(self, episode: str) -> bool:
        """Whether the chronicle had this id, and no longer shows its words."""
        if self.index.one("select 1 from forgotten where id = ? and pool = ?", episode, self.pool):
            return True
        filed = self.index.one("select 1 from episodes where id = ? and pool = ? and not waiting", episode, self.pool)
        return bool(filed and self.index.store.read(original_path(self.config, self.pool, episode)))

    def files(self, *roles: str) -> Iterator[tuple[str, bytes]]:
        """Every readable file of these roles. Only what is rare and must miss nothing reads them all."""
        rows = f"select path from files where pool = ? and role in ({', '.join('?' * len(roles))})"
        for path in self.index.column(rows, self.pool, *roles):
            with suppress(Invalid):
                if data := self.index.store.read(path):
                    yield path, data

    def holds(self, episode: Episode, waiting: bool = False) -> tuple[str, str] | None:
        """The id and path under which the chronicle (with `waiting`, or the inbox) already has this report."""
        rows = """select id, path from episodes where key = ?1 and pool = ?2 and waiting <= ?3
            union all select id, path from forgotten where key = ?1 and pool = ?2"""
        return next(iter(self.index.rows(rows, episode.key, self.pool, waiting)), None)


def logged_in(data: bytes) -> Logged:
    """What the `data` column of the index's `claims` holds."""
    claim, reading = orjson.loads(data)
    claim[5] = tuple(claim[5])
    return Logged(Claim(*claim), Reading(*reading))
