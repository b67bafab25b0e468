"""A vault, or a part of it, as JSON Lines that `import` restores. Secrets stay encrypted."""

import base64
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from hippo.errors import HippoError, Invalid
from hippo.memory.access import StrPath, Vault
from hippo.memory.get import find
from hippo.search.shelf import Shelf
from hippo.vault.chronicle import Reading, entries_of, parse_day, reading_fields, remarks
from hippo.vault.config import CONFIG, pool_name
from hippo.vault.document import new_document, present
from hippo.vault.episode import Episode, parse_episode
from hippo.vault.fact import SECRET
from hippo.vault.marks import parse_marks, write_marks
from hippo.vault.names import fold, stem
from hippo.vault.pool import pool_path
from hippo.vault.sealed import original_path, secret_path
from hippo.vault.times import now

FORMAT = "hippo_export"

Line = dict[str, Any]


def export(
    vault: Vault,
    file: StrPath | BinaryIO,
    *,
    pool: str | None = None,
    agent: str | None = None,
    entity: str | None = None,
) -> int:
    """Write everything, or one pool, agent or entity, as JSON Lines for `import_episodes`. Counts the episodes."""
    vault.only_human("export")
    lines, count = _lines(vault, pool, agent, entity), 0
    first = next(lines)  # so that a wrong name leaves no file
    with _created(vault, Path(file).expanduser()) if isinstance(file, str | os.PathLike) else nullcontext(file) as out:
        for line in chain([first], lines):
            out.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
            count += "text" in line
    return count


def _created(vault: Vault, file: Path) -> BinaryIO:
    if file.exists():
        raise HippoError(f"{file} exists; name a new file")
    if file.resolve().is_relative_to(vault.store.root):
        raise HippoError("an export inside the vault would be committed with it; name a file outside")
    return open(file, "xb", opener=partial(os.open, mode=0o600))


def _lines(vault: Vault, pool: str | None, agent: str | None, entity: str | None) -> Iterator[Line]:
    vault.index.refresh()
    pools = vault.index.column("select distinct pool from files order by pool")
    if pool and pool_name(pool) not in pools:
        raise HippoError(f"there is no pool {pool!r}; `hippo pool` lists them")
    author, slug = agent and vault.config.author(agent), None
    if author and not vault.index.one("select 1 from episodes where agent = ?", author):
        raise HippoError(f"no episode is by {author}; check the id")
    if entity:
        shelf, card = find(vault, entity, pool)
        pools, slug = [shelf.pool], card.slug
    elif pool:
        pools = [pool_name(pool)]
    yield {FORMAT: 1, "config": (vault.store.read(CONFIG) or b"").decode("utf-8-sig")}
    files = defaultdict[str, list[str]](list)
    for path in sorted(vault.store.scan(("",))):
        files[vault.config.locate(path).pool].append(path)
    for name in pools:
        yield from _Part(vault, vault.shelf(name), author, slug).lines(files[name])


class _Part:
    def __init__(self, vault: Vault, shelf: Shelf, author: str | None, slug: str | None) -> None:
        self.vault, self.shelf, self.config, self.author, self.slug = vault, shelf, vault.config, author, slug
        self.pool, self.is_whole = shelf.pool, not (author or slug)
        self.ids, self.slugs, self.wanted = set[str](), set[str](), set[str]()  # of episodes, notes and files
        self.names = {fold(claim.entity) for claim, _ in shelf.log(slug)} | {fold(slug)} if slug else set()

    def lines(self, paths: list[str]) -> Iterator[Line]:
        roles = {path: self.config.locate(path).role for path in paths}
        for path in sorted(paths, key=lambda path: ("chronicle", "inbox", "note", roles[path]).index(roles[path])):
            if roles[path] != "generated" and path != CONFIG and (data := self.vault.store.read(path)) is not None:
                try:
                    found = list(self._of(path, roles[path], data))
                except Invalid:
                    found = [_file(path, data)] * self.is_whole
                for line in found:
                    self._note_secrets(line)
                    yield line if "file" in line else line | present(pool=self.pool)

    def _of(self, path: str, role: str, data: bytes) -> Iterator[Line]:
        if role == "chronicle":
            yield from self._day(path, data)
        elif role == "inbox":
            episode = parse_episode(path, data, self.config, now())
            if self._takes(episode, self._named(episode)):
                yield _episode(episode)
        elif role == "note":
            yield from self._note(path, data)
        elif role == "marks" and not self.is_whole:
            marks = [mark._replace(ids=tuple(filter(self.ids.__contains__, mark.ids))) for mark in parse_marks(data)]
            yield from [_file(path, kept)] if (kept := write_marks(marks)) else []
        elif self.is_whole or path in self.wanted or (path == pool_path(self.config, self.pool) and self.ids):
            yield _file(path, data)

    def _day(self, path: str, data: bytes) -> Iterator[Line]:
        day, touched = parse_day(path, data, self.config), entries_of(data)
        readings: dict[str, list[Reading]] = {}
        for reading in day.readings:
            claims = tuple(claim for claim in reading.claims if not self.slug or fold(claim.entity) in self.names)
            readings.setdefault(reading.episode, []).append(reading._replace(claims=claims))
        for episode in day.episodes:
            own = readings.get(episode.id, [])
            if self._takes(episode, [*touched.get(episode.id, ()), *(c.entity for r in own for c in r.claims)]):
                self.slugs |= {fold(claim.entity) for reading in own for claim in reading.claims}
                self.slugs |= {fold(c.said) for r in own for c in r.claims if c.op == "link" and not self.slug}
                self.wanted.add(original_path(self.config, self.pool, episode.id))
                yield _episode(episode) | {
                    "touched": touched.get(episode.id, []),
                    "readings": list(map(reading_fields, own)),
                }
        for reading in readings.get("", ()):
            if reading.claims and (not self.author or self.author == self.config.human):
                self.slugs |= {fold(claim.entity) for claim in reading.claims}
                yield {"reading": reading_fields(reading), "day": stem(path)}
        if self.is_whole and (day.forgotten or remarks(data)):
            yield {"day": stem(path)} | present(forgotten=day.forgotten, remarks=remarks(data))

    def _note(self, path: str, data: bytes) -> Iterator[Line]:
        """With the hand edits that no sleep has logged yet, so that the log says all that the note does."""
        name = fold(stem(path))
        if self.is_whole or name == self.author or (name == fold(self.slug or "") and not self.author):
            desk = self.vault.desk(self.pool)
            if noticed := desk.open(path).noticed:
                reading = noticed[0].reading._replace(claims=tuple(claim for claim, _ in noticed))
                yield from (_file(*file) for file in desk.safe.files.items())
                yield {"reading": reading_fields(reading), "day": desk.now[:10]}
            self.wanted |= {dispute.path for dispute in self.shelf.disputes_on(name)}
            yield _file(path, data)
        elif name in self.slugs:
            note = self.shelf.note(path)
            yield _file(path, new_document(present(type=note.type, title=note.title, tags=note.tags), "## Notes\n"))

    def _takes(self, episode: Episode, slugs: list[str]) -> bool:
        is_wanted = self.author in (None, episode.agent) and (
            not self.slug or not self.names.isdisjoint(map(fold, slugs))
        )
        self.ids.update([episode.id] * is_wanted)
        return is_wanted

    def _named(self, episode: Episode) -> list[str]:
        catalog = self.shelf.catalog
        names = [*episode.about, *(fact["entity"] for fact in episode.facts)] if self.slug else []
        cards = [card for name in names for card in catalog.find(name)]
        cards += [card for mention in catalog.mentions(episode.text if self.slug else "") for card in mention.cards]
        return [card.slug for card in cards]

    def _note_secrets(self, line: Line) -> None:
        for value in () if self.is_whole else re.findall(rf'{SECRET}[^\s"\\]+', orjson.dumps(line).decode()):
            self.wanted.add(secret_path(self.config, self.pool, value) or "")


def _episode(episode: Episode) -> Line:
    return {"text": episode.text} | episode.meta


def _file(path: str, data: bytes) -> Line:
    with suppress(UnicodeDecodeError):
        return {"file": path, "content": data.decode()}
    return {"file": path, "base64": base64.b64encode(data).decode()}
