"""The rules that hold for agents and the curator alike."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from hippo.errors import Invalid
from hippo.vault.change import Edit
from hippo.vault.config import Config
from hippo.vault.episode import Episode, parse_episode
from hippo.vault.fact import Fact
from hippo.vault.note import Note, parse_note
from hippo.vault.sealed import secret_path

UNDATED = "2000-01-01T00:00:00.000Z"


@dataclass
class Before:
    """The vault that a change starts from, whose permissions are the ones that count."""

    config: Config
    read: Callable[[str], bytes | None]
    is_chronicled: Callable[[str, Episode], bool]  # given the pool


class Judge:
    def __init__(self, edits: dict[str, Edit], before: Before) -> None:
        self.edits, self.before, self.config = edits, before, before.config

    def after(self, path: str) -> bytes | None:
        return self.edits[path].after if path in self.edits else self.before.read(path)

    def parsed(self, path: str, data: bytes | None) -> Note | None:
        with suppress(Invalid):
            return None if data is None else parse_note(path, data, self.config)
        return None

    def episode(self, path: str, data: bytes | None) -> Episode | None:
        with suppress(Invalid):
            return parse_episode(path, data or b"", self.config, UNDATED)
        return None

    def note(self, path: str, pool: str, edit: Edit) -> Iterator[str]:
        old, new = self.parsed(path, edit.before), self.parsed(path, edit.after)
        if new is None or (old is None and edit.before is not None):
            yield "overwrites an unreadable note" if new else "unreadable note"
            return
        exposed = new.exposed(self.config)
        for name, fact in new.facts.items():
            if old and name in old.facts and old.facts[name].value == fact.value:
                continue
            if name in exposed:
                yield f"plaintext secret: {name}"
            elif fact.is_secret and not ((file := secret_path(self.config, pool, fact.value)) and self.after(file)):
                yield f"missing secret file: {name}"
        if old is None:
            yield from ["party note"] if new.type == "party" else []
            return
        if old.type != new.type:
            yield "entity type changed"
        if old.text("id") != new.text("id"):
            yield "entity id changed"
        if not _keeps_prose(old, new):
            yield "human prose changed"
        for name in dict.fromkeys([*old.facts, *new.facts]):
            if old.facts.get(name) != new.facts.get(name):
                yield from self.fact(pool, old, name, new.facts.get(name))

    def fact(self, pool: str, note: Note, name: str, new: Fact | None) -> Iterator[str]:
        raise NotImplementedError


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
