"""The rows that each kind of file puts in the index."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import orjson

from hippo.errors import Invalid, Linked, Problem
from hippo.vault.catalog import Card, names_of
from hippo.vault.chronicle import Reading, parse_day, remarks
from hippo.vault.config import Config, Place
from hippo.vault.credentials import masked
from hippo.vault.dispute import parse_dispute
from hippo.vault.document import decode, parse_document, with_keys
from hippo.vault.episode import MAX_EPISODE_BYTES, Episode, parse_episode
from hippo.vault.fact import MASK
from hippo.vault.kinds import kind_of
from hippo.vault.markdown import sections, without_comments
from hippo.vault.marks import parse_costs, parse_marks
from hippo.vault.names import LINK, field_name, fold, name_key, opaque, stem, tag_key, unlink
from hippo.vault.note import Note, is_tidy, parse_note, split_tags
from hippo.vault.pool import parse_members
from hippo.vault.sealed import secret_values
from hippo.vault.theme import Theme, parse_theme
from hippo.vault.times import local_day, now
from hippo.vault.values import day_in, shown

MAX_NOTE_BYTES = 16 * 2**20

_tag_key = lru_cache(1024)(tag_key)


class Rows:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.tables: dict[str, list[tuple[Any, ...]]] = defaultdict(list)

    def add_file(self, path: str, place: Place, data: bytes | Invalid) -> None:
        try:
            if isinstance(data, Invalid):
                raise data
            self._read(path, place, data)
        except Invalid as error:
            if place.role != "page" or not isinstance(error, Linked):  # a vault may well link to pages elsewhere
                self._problem(Problem(path, error.line, str(error)))
            if place.role == "note":  # its name stays taken, so that no second note is made for it
                self._card(Card(stem(path), place.type, stem(path), path), place.pool, None)

    def _read(self, path: str, place: Place, data: bytes) -> None:
        most = {"inbox": 2 * MAX_EPISODE_BYTES, "chronicle": len(data), "marks": len(data)}.get(
            place.role, MAX_NOTE_BYTES
        )
        if len(data) > most:
            raise Invalid(f"the file is over {most:,} bytes; split it")
        match place.role:
            case "note":
                self._note(parse_note(path, data, self.config), place.pool)
            case "inbox":
                self._episode(path, place.pool, parse_episode(path, data, self.config, now()), None, waiting=True)
            case "chronicle":
                self._day(path, place.pool, data)
            case "dispute":
                dispute = parse_dispute(path, data, self.config)
                state = (dispute.is_open, None if dispute.ruling is None else shown(dispute.ruling))
                self.tables["disputes"].append((path, place.pool, fold(dispute.entity), dispute.field, *state))
            case "pool":
                parse_members(data)
            case "marks":
                self.tables["costs"] += [(path, *cost) for cost in parse_costs(data)]
                for mark in parse_marks(data):
                    rest = (mark.op, local_day(mark.at, self.config.zone), mark.at, mark.by, mark.why)
                    self.tables["marks"] += [(path, place.pool, id, *rest) for id in mark.ids]
            case "theme" if b"hippo:begin episodes" in data:
                self._theme(parse_theme(path, data), place.pool)
            case "page" | "theme":
                self._page(path, place.pool, decode(data).strip())

    def _theme(self, theme: Theme, pool: str) -> None:
        path, tags = theme.path, split_tags(theme.document.meta.get("tags"))
        self.tables["themes"].append((path, pool, theme.key))
        self.tables["cites"] += [(path, pool, None, id) for id in theme.episodes]
        self._cites(path, pool, "", theme.prose)
        self._tags(path, pool, tags, "page", stem(path))
        self._text(
            path, pool, "page", stem(path), masked(f"{theme.title}\n{theme.summary}\n{theme.prose}".strip()), "", tags
        )

    def _cites(self, path: str, pool: str, source: str, text: str) -> None:
        if "[[" in text or "ep-" in text:
            targets = {name_key(unlink(match[0])) for match in LINK.finditer(text)} | set(re.findall(r"\bep-\w+", text))
            self.tables["cites"] += [(path, pool, source, target) for target in targets]

    def _tags(self, path: str, pool: str, tags: Iterable[str], kind: str, id: str) -> None:
        self.tables["tags"] += [(path, pool, tag, kind, id) for tag in set(map(tag_key, tags))]

    def _page(self, path: str, pool: str, text: str) -> None:
        tags: tuple[str, ...] = ()
        self._cites(path, pool, "", text if path != self.config.handbook else "")
        with suppress(Invalid):
            tags = split_tags(with_keys(parse_document(text.encode()).meta, ["tags"]).get("tags"))
        self._tags(path, pool, tags, "page", stem(path))
        for heading, section in sections(masked(text)):
            self._text(
                path, pool, "page", stem(path) + f"#{heading}" * bool(heading), section, f"{stem(path)} {heading}", tags
            )

    def _text(
        self, path: str, pool: str, kind: str, id: str, text: str, also: str, tags: Iterable[str], *source: str | None
    ) -> None:
        """`also` is searched and not shown. The digest finds the text's vectors, wherever it moves."""
        marks = f" {' '.join(map(_tag_key, tags))} " if tags else ""
        mark = hashlib.sha1(text.encode(), usedforsecurity=False).digest()[:12]
        self.tables["texts"].append((path, pool, kind, id, text, *(source or (None,) * 3), also, marks, mark))

    def _problem(self, problem: Problem) -> None:
        self.tables["problems"].append((problem.path, problem.line, problem.message))

    def _card(self, card: Card, pool: str, note: Note | None) -> None:
        names = names_of(card, filter(None, (*note.aliases, note.text("id"))) if note else ())
        parts = {word: None for name in names for word in name.split(" ") if len(word) > 2}
        self.tables["names"] += [(card.path, pool, name, rank) for name, rank in (parts | names).items()]
        state, brief = ("", "", False, True, False), ("", "", "")
        if note:
            state = (note.text("id"), note.status, True, is_tidy(note, self.config), note.summary_is_outdated)
            summary = "" if note.summary_is_outdated else masked(note.body.region("summary"))
            brief = (summary[:400], note.text("updated"), note.text("updated_by"))
        last = (opaque("note", pool, fold(card.slug)), bool(note and note.is_pinned))
        self.tables["notes"].append((card.path, pool, fold(card.slug), *card[:3], *state, *brief, *last))

    def _note(self, note: Note, pool: str) -> None:
        path, slug, hidden = note.path, note.slug, note.exposed(self.config)
        self._card(Card(slug, note.type, note.title, path), pool, note)
        for problem in note.problems(self.config):
            self._problem(problem)
        lines = [note.title, "" if note.summary_is_outdated else note.body.region("summary")]
        also = [*note.aliases, *note.tags]
        for name, fact in note.facts.items():
            value = MASK if name in hidden else fact.text
            source = (fact.by or self.config.human, fact.at, " ".join(fact.src))
            day = day_in(value, local_day(fact.at, self.config.zone))
            self.tables["facts"].append((path, pool, name, value, fact.status, *source, day))
            if fact.status != "retconned":
                lines.append(f"{name}: {value}" + ("" if fact.status == "canon" else f" ({fact.status})"))
                also += fact.keywords
        self.tables["links"] += [(path, pool, *relation.key) for relation in note.relations]
        for relation in note.relations:
            is_own = note.is_pinned or self.config.is_human(relation.by)
            self.tables["cites"].append((path, pool, "" if is_own else "".join(relation.src[-1:]), relation.key[1]))
        self._cites(path, pool, "", note.body.prose)
        self._tags(path, pool, note.tags, note.type, slug)
        lines += [f"{key}: {note.text(key)}" for key in ("status", "owner", "deadline", "lane") if note.text(key)]
        lines += [relation.line[2:] for relation in note.relations]
        prose = sections(masked(without_comments(note.body.prose).removeprefix("## Notes").strip()))
        lines += [note.body.region("objectives"), *(text for _, text in prose[:1])]
        authors = dict.fromkeys(f"@{fact.by or self.config.human}" for fact in note.facts.values())
        for text in ["\n".join(filter(None, lines)), *(f"{note.title}\n{text}" for _, text in prose[1:])]:
            self._text(path, pool, note.type, slug, masked(text), " ".join(also), [*note.tags, *authors])

    def _episode(self, path: str, pool: str, episode: Episode, reading: Reading | None, waiting: bool) -> None:
        """One that no reading has sorted is sorted here."""
        secret = episode.secret or (waiting and bool(secret_values(episode, self._may_be_secret)))
        has_claims, tags = (
            bool(reading.claims if reading else episode.facts),
            episode.tags + (reading.tags if reading else ()),
        )
        kind = (reading and reading.kind) or kind_of(episode, has_claims or secret, self.config)
        day = local_day(episode.at, self.config.zone) if waiting else path[-13:-3]
        state = (waiting, bool(episode.facts), secret, episode.kind, day, episode.agent, kind, episode.importance)
        life = (episode.expires or None, episode.id if secret else episode.gist, has_claims, bool(episode.recalled))
        self.tables["episodes"].append((path, pool, episode.id, episode.key, episode.at, *state, *life))
        if not secret:
            facts = [str(part) for fact in episode.facts for key, part in fact.items() if key not in ("type", "add")]
            facts += map(str, (episode.extra or {}).values())
            also = " ".join([*episode.about, *episode.tags, *facts])
            source = (episode.ref or None, episode.agent, episode.at)
            text = episode.text if waiting else masked(episode.text)
            self._text(path, pool, "episode", episode.id, text, also, [*tags, f"={kind}", f"={episode.kind}"], *source)
            self._cites(path, pool, "" if self.config.is_human(episode.agent) else episode.id, text)
            if tags:
                self._tags(path, pool, tags, "episode", episode.id)

    def _may_be_secret(self, fact: dict[str, Any]) -> bool:
        return self.config.is_secret(None, field_name(fact["field"]))

    def _day(self, path: str, pool: str, data: bytes) -> None:
        day = parse_day(path, data, self.config)
        if text := remarks(data):
            self._page(path, pool, text)
        for line in day.damaged:
            self._problem(Problem(path, line, "a hidden record is damaged; restore the line from git, or delete it"))
        latest = {reading.episode: reading for reading in sorted(day.readings, key=lambda reading: reading.read)}
        for episode in day.episodes:
            self._episode(path, pool, episode, latest.get(episode.id), waiting=False)
        self.tables["forgotten"] += [(path, pool, *tombstone) for tombstone in day.forgotten]
        for reading in day.readings:
            self._reading(path, pool, reading)

    def _reading(self, path: str, pool: str, reading: Reading) -> None:
        head, entities = reading[:-3], list(dict.fromkeys(claim.entity for claim in reading.claims))
        summary = orjson.dumps([reading.order, entities])
        self.tables["readings"].append((path, pool, reading.episode, *reading[:3], summary))
        for claim in reading.claims:
            data = orjson.dumps([tuple(claim), head])
            said = claim.said if claim.op in ("set", "add") else None
            self.tables["claims"].append(
                (path, pool, fold(claim.entity), reading.episode, reading.read, claim.field, said, data)
            )
