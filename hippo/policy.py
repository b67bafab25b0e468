"""What each actor may change. One pure function guards every write."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from hippo.errors import Invalid
from hippo.vault.change import AGENT, BOOTSTRAP, CURATOR, HUMAN, Edit
from hippo.vault.chronicle import Day, parse_day
from hippo.vault.config import CONFIG, INSTRUCTIONS, Config, Place
from hippo.vault.dispute import parse_dispute
from hippo.vault.episode import Episode, parse_episode
from hippo.vault.fact import Fact
from hippo.vault.names import fold
from hippo.vault.note import Note, parse_note
from hippo.vault.pool import parse_members, pool_path
from hippo.vault.values import same_value

_PROTECTED = (CONFIG, INSTRUCTIONS, "agents.md", "claude.md")
_SOME_TIME = "2000-01-01T00:00:00.000Z"


class Violation(NamedTuple):
    path: str
    rule: str


@dataclass
class Before:
    """The vault that a change starts from."""

    config: Config
    read: Callable[[str], bytes | None]
    is_chronicled: Callable[[str, Episode], bool]  # given the pool


def check(actor: str, edits: dict[str, Edit], before: Before) -> list[Violation]:
    if actor in (HUMAN, BOOTSTRAP):
        return []
    judge = _Judge(edits, before)
    return [Violation(path, rule) for path, edit in edits.items() for rule in judge.rules(actor, path, edit)]


def grants_rights(config: Config, path: str) -> bool:
    """Whether a file has a say in what others may do."""
    place = config.locate(path)
    return path == CONFIG or place.role == "pool" or place.type == "party"


class _Judge:
    def __init__(self, edits: dict[str, Edit], before: Before) -> None:
        self.edits, self.before, self.config = edits, before, before.config

    def rules(self, actor: str, path: str, edit: Edit) -> Iterator[str]:
        if "\\" in path or any(part in ("", ".", "..") for part in path.split("/")):
            yield "path not normalized"
        elif actor == CURATOR:
            yield from self.curator(path, self.config.locate(path), edit)
        elif not self.config.is_agent(actor.removeprefix(AGENT)):
            yield "not an agent id"
        else:
            yield from self.agent(actor.removeprefix(AGENT), path, self.config.locate(path), edit)

    def agent(self, agent: str, path: str, place: Place, edit: Edit) -> Iterator[str]:
        if place.pool and agent not in self.writers(place.pool):
            yield "not a writer of this pool"
        elif edit.after is None:
            yield "agents may not remove this file"
        elif edit.before is not None:
            yield "agents may not modify this file"
        elif place.role == "pool":
            return
        elif place.role != "inbox" or place.folder != agent:
            yield "agents only add episodes to their own inbox folder"
        else:
            try:
                if parse_episode(path, edit.after, self.config, _SOME_TIME).agent != agent:
                    yield "episode filed under another agent"
            except Invalid:
                yield "unreadable episode"

    def writers(self, pool: str) -> tuple[str, ...]:
        """A pool that does not exist yet belongs to those whom its first write names."""
        path = pool_path(self.config, pool)
        try:
            return parse_members(self.before.read(path) or self.edits.get(path, Edit(None, None)).after).writers
        except Invalid:
            return ()

    def curator(self, path: str, place: Place, edit: Edit) -> Iterator[str]:
        if path.lower() in _PROTECTED or path.lower().startswith(".github/"):
            yield "protected file"
        elif place.role == "introduction":
            yield "introductions are the human's to settle"
        elif place.type == "party":
            yield "party note"
        elif edit.after is None:
            yield from self.removal(path, place, edit.before or b"")
        elif place.role == "note":
            yield from self.note(path, place, edit.before, edit.after)
        elif place.role == "chronicle":
            if not edit.after.startswith(edit.before or b""):
                yield "chronicle rewritten"
        elif place.role not in ("dispute", "generated"):
            yield "outside the curator's folders"

    def removal(self, path: str, place: Place, data: bytes) -> Iterator[str]:
        if place.role != "inbox":
            yield "entity note removed" if place.role == "note" else "curator may only remove inbox files"
            return
        try:
            episode = parse_episode(path, data, self.config, _SOME_TIME)
        except Invalid:
            yield "removed an unreadable episode"
            return
        added = (place.pool, episode.text) in self.chronicled or (place.pool, episode.key) in self.chronicled
        if not added and not self.before.is_chronicled(place.pool, episode):
            yield "removed episode not in the chronicle"

    def note(self, path: str, place: Place, before: bytes | None, after: bytes) -> Iterator[str]:
        try:
            old = None if before is None else parse_note(path, before, self.config)
        except Invalid:
            yield "overwrites an unreadable note"
            return
        try:
            new = parse_note(path, after, self.config)
        except Invalid:
            yield "unreadable note"
            return
        if new.type == "party":
            yield "party note"
        for name in new.exposed(self.config):
            if not (old and name in old.facts and old.facts[name].value == new.facts[name].value):
                yield f"plaintext secret: {name}"
        if old is None:
            return
        if old.type != new.type:
            yield "entity type changed"
        if old.text("id") != new.text("id"):
            yield "entity id changed"
        if not _keeps_prose(old, new):
            yield "human prose changed"
        for name, fact in old.facts.items():
            if not self.keeps_human_value(place.pool, old, name, fact, new.facts.get(name)):
                yield f"human fact changed: {name}"

    def keeps_human_value(self, pool: str, note: Note, name: str, old: Fact, new: Fact | None) -> bool:
        """The human's value changes only through their ruling or their own episode."""
        if old == new or old.status == "retconned":
            return True
        kept = [part for part in (new.parts if new else ()) if self.config.is_human(part.by)]
        theirs = [part for part in old.parts if self.config.is_human(part.by)]
        if all(any(same_value(part.value, other.value) for other in kept) for part in theirs):
            return True
        sources = {*old.src, *(new.src if new else ())}
        return (pool, fold(note.slug), name) in self.decided or not sources.isdisjoint(self.human_episodes)

    @cached_property
    def days(self) -> list[tuple[str, Day]]:
        """What the change adds to each pool's chronicle."""
        days = []
        for path, (before, after) in self.edits.items():
            place = self.config.locate(path)
            if place.role == "chronicle" and after:
                with suppress(Invalid):
                    days.append((place.pool, parse_day(path, after.removeprefix(before or b""), self.config.zone)))
        return days

    @cached_property
    def chronicled(self) -> set[tuple[str, str]]:
        """The text and the key of each episode that the change chronicles."""
        return {(pool, mark) for pool, day in self.days for new in day.episodes for mark in (new.text, new.key)}

    @cached_property
    def human_episodes(self) -> set[str]:
        """Those that the change chronicles or reads again."""
        authors = [(episode.id, episode.agent) for _, day in self.days for episode in day.episodes]
        authors += [(reading.episode, reading.by) for _, day in self.days for reading in day.readings]
        return {id for id, author in authors if id and self.config.is_human(author)}

    @cached_property
    def decided(self) -> set[tuple[str, str, str]]:
        """The fields that a ruling, or one of the human's episodes, speaks of."""
        fields = {
            (pool, fold(claim.entity), claim.field)
            for pool, day in self.days
            for reading in day.readings
            if reading.episode in self.human_episodes
            for claim in reading.claims
        }
        for path, edit in self.edits.items():
            place = self.config.locate(path)
            if place.role == "dispute" and edit.before:
                with suppress(Invalid):
                    dispute = parse_dispute(path, edit.before, self.config)
                    if dispute.ruling is not None:
                        fields.add((place.pool, fold(dispute.entity), dispute.field))
        return fields


def _keeps_prose(old: Note, new: Note) -> bool:
    """Whitespace aside, the prose is as it was, but for lines that were moved to its end from inside a region."""
    before, after = "".join(old.body.prose.split()), "".join(new.body.prose.split())
    if not after.startswith(before):
        return False
    moved = after[len(before) :]
    for region in old.body.regions.values() if moved else ():
        for line in region.text.split("\n"):
            moved = moved.removeprefix("".join(line.split()))
    return not moved
