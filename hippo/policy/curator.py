"""The curator may file episodes into notes. It never takes anything away, and never overrules the human."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from hippo.errors import Invalid
from hippo.policy.judge import UNDATED, Judge
from hippo.vault.change import Edit
from hippo.vault.chronicle import Day, parse_day, remarks
from hippo.vault.config import CONFIG, INSTRUCTIONS, Place
from hippo.vault.dispute import parse_dispute
from hippo.vault.episode import Episode
from hippo.vault.fact import Fact
from hippo.vault.marks import parse_marks
from hippo.vault.names import fold
from hippo.vault.note import Note
from hippo.vault.redaction import is_redaction
from hippo.vault.sealed import is_ciphertext, original_path
from hippo.vault.theme import parse_theme
from hippo.vault.values import same_value

_PROTECTED = (CONFIG, INSTRUCTIONS, "agents.md", "claude.md")


class CuratorJudge(Judge):
    def rules(self, path: str, place: Place, edit: Edit) -> Iterator[str]:
        if path.lower() in _PROTECTED or path.lower().startswith(".github/"):
            yield "protected file"
        elif place.role == "introduction":
            yield "introductions are the human's to settle"
        elif place.type == "party":
            yield "party note"
        elif place.role == "marks":
            yield from [] if self.keeps_marks(place, edit) else ["marks removed"]
        elif place.role == "theme":
            yield from [] if _keeps_theme(path, edit) else ["human prose changed"]
        elif edit.after is None:
            yield from self.removal(path, place, edit)
        elif place.role == "note":
            yield from self.note(path, place.pool, edit)
        elif place.role == "chronicle":
            yield from [] if self.added[path] else ["chronicle rewritten"]
        elif place.role == "secret":
            yield from self.secret(path, place.pool, edit)
        elif place.role == "inbox":  # it may only put a sealed episode where a secret lay in the clear
            episode = self.episode(path, edit.after)
            yield from [] if episode and is_ciphertext(episode.text) else ["outside the curator's folders"]
        elif place.role not in ("dispute", "generated"):
            yield "outside the curator's folders"

    def removal(self, path: str, place: Place, edit: Edit) -> Iterator[str]:
        if place.role != "inbox":
            yield "entity note removed" if place.role == "note" else "curator may only remove inbox files"
        elif not (episode := self.episode(path, edit.before)):
            yield "removed an unreadable episode"
        elif not self.is_filed(place.pool, episode) and not self.before.is_chronicled(place.pool, episode):
            yield "removed episode not in the chronicle"

    def keeps_marks(self, place: Place, edit: Edit) -> bool:
        """The month's file only grows, and a waiting one goes only into that."""
        if edit.after is not None or not place.folder:
            return not place.folder and (edit.after or b"").startswith(edit.before or b"")
        months = (
            data for path, (_, data) in self.edits.items() if self.config.locate(path) == Place(place.pool, "marks")
        )
        with suppress(Invalid):
            return set(parse_marks(edit.before or b"")) <= {
                mark for data in months for mark in parse_marks(data or b"")
            }
        return False

    def is_filed(self, pool: str, episode: Episode) -> bool:
        """Whether the change chronicles it: word for word, redacted, or sealed."""
        if (pool, episode.text) in self.filed or (pool, episode.key) in self.filed:
            return True
        entry = self.filed.get((pool, episode.id))
        if entry and is_redaction(" ".join(episode.text.split()), " ".join(entry.text.split())):
            return True
        return any(
            new.agent == episode.agent
            and episode.at in (new.at, UNDATED)
            and original_path(self.config, pool, new.id) in self.edits
            for new in ([entry] if entry else self.filed.values())
        )

    def secret(self, path: str, pool: str, edit: Edit) -> Iterator[str]:
        folder, _, name = path.removesuffix(".age").rpartition("/")
        slug = folder.rpartition("/")[2]
        if not is_ciphertext(edit.after):
            yield "secret file is not age ciphertext"
        elif edit.before is not None and slug.startswith("_"):
            yield "sealed history rewritten"
        elif edit.before is not None and (pool, fold(slug), name) not in self.decided:
            for note_type in self.config.types.values():
                file = f"{self.config.root(pool)}{note_type.folder}/{slug}.md"
                note = self.parsed(file, self.before.read(file))
                if note and name in note.facts and self.config.is_human(note.facts[name].by):
                    new = self.parsed(file, self.after(file))
                    if self.human_episodes.isdisjoint(new.facts[name].src if new and name in new.facts else ()):
                        yield f"human fact changed: {name}"

    def fact(self, pool: str, note: Note, name: str, new: Fact | None) -> Iterator[str]:
        """The human's value changes only through their ruling or their own episode, or by being hidden."""
        old = note.facts.get(name)
        if old is None or old.status == "retconned":
            return
        kept = [part for part in (new.parts if new else ()) if self.config.is_human(part.by)]

        def is_kept(part: Fact) -> bool:
            return any(
                same_value(part.value, k.value) or is_redaction(part.value, k.value) or k.is_secret for k in kept
            )

        if old.parts != (old.items or old.parts) and kept:  # a hand edit, which the curator only completes
            return
        if all(is_kept(part) for part in old.parts if self.config.is_human(part.by)):
            return
        sources = {*old.src, *(new.src if new else ())}
        if (pool, fold(note.slug), name) not in self.decided and sources.isdisjoint(self.human_episodes):
            yield f"human fact changed: {name}"

    @cached_property
    def added(self) -> dict[str, Day | None]:
        """What the change adds to each file of the chronicle; None where it also takes something away."""
        days: dict[str, Day | None] = {}
        for path, (before, after) in self.edits.items():
            if self.config.locate(path).role == "chronicle" and after is not None:
                try:
                    days[path] = self.addition(path, before or b"", after)
                except Invalid:
                    days[path] = None
        return days

    def addition(self, path: str, before: bytes, after: bytes) -> Day | None:
        """An entry may only be redacted, and then only if its whole text is kept sealed."""
        config, pool = self.config, self.config.locate(path).pool
        if after.startswith(before):
            day = parse_day(path, after[len(before) :], config)
            known = set(re.findall(rb"\n\^([!-~]+)", before))
            if not day.forgotten and known.isdisjoint(e.id.encode() for e in day.episodes):  # either would hide one
                return day
        old, new = parse_day(path, before, config), parse_day(path, after, config)
        entries = {episode.id: episode for episode in new.episodes}
        for episode in old.episodes:
            entry = entries.pop(episode.id, None)
            if entry != episode and not (
                is_redaction(episode, entry) and self.after(original_path(self.config, pool, episode.id))
            ):
                return None
        count = len(old.readings)
        intact = is_redaction(old.readings, new.readings[:count]) and old.forgotten == new.forgotten
        return (
            Day(list(entries.values()), new.readings[count:]) if intact and remarks(after) == remarks(before) else None
        )

    @cached_property
    def days(self) -> list[tuple[str, Day]]:
        return [(self.config.locate(path).pool, day) for path, day in self.added.items() if day]

    @cached_property
    def filed(self) -> dict[tuple[str, str], Episode]:
        """The episodes that the change chronicles, each by its text, its key and its id."""
        return {
            (pool, mark): new for pool, day in self.days for new in day.episodes for mark in (new.text, new.key, new.id)
        }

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


def _keeps_theme(path: str, edit: Edit) -> bool:
    """Any other page in that folder is the person's."""
    with suppress(Invalid):
        old, new = (parse_theme(path, data or b"") for data in edit)
        return (edit.before is None or bool(old.key)) and old.prose.split() == new.prose.split()
    return False
