"""Feedback, pins and restoring, and turning the access log's reads into marks."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from hippo.errors import HippoError, Invalid
from hippo.files import replace_file
from hippo.memory.access import Vault
from hippo.memory.digest import commit_with_digests
from hippo.memory.episodes import pool_with
from hippo.memory.get import find
from hippo.search.strengths import Strengths
from hippo.vault.change import Change
from hippo.vault.marks import FEEDBACK, Mark, waiting_path, write_marks
from hippo.vault.names import field_name
from hippo.vault.times import local_day, now

USES = {"recall": (3, 2), "ask": (3, 0), "get": (1, 1), "before": (3, 2)}  # of its first episodes and notes


@dataclass(frozen=True)
class Marked:
    episodes: list[str]
    strength: float  # as it now is


def feedback(vault: Vault, id: str, verdict: str, *, field: str | None = None, pool: str | None = None) -> Marked:
    """Say that an episode (by id), a note or one of its facts was `helpful` or `wrong`."""
    if (verdict := verdict.strip().lower()) not in FEEDBACK:
        raise Invalid("the feedback must be helpful or wrong")
    return mark(vault, verdict, id, field, pool)


def pin(vault: Vault, id: str, field: str | None = None, *, pool: str | None = None, remove: bool = False) -> Marked:
    """Keep an episode, a fact or a note at full strength. A whole note is pinned in its frontmatter."""
    vault.only_human("pin a memory")
    if field or pool_with(vault, id, pool) is not None:
        return mark(vault, "unpinned" if remove else "pinned", id, field, pool)
    shelf, card = find(vault, id, pool)
    note, change = shelf.note(card.path), vault.change(f"pin({vault.config.human}): {card.slug}")
    meta = {key: value for key, value in note.document.meta.items() if key.lower() != "pinned"}
    change.put(
        note.path,
        note.document.source,
        note.document.write(meta | ({} if remove else {"pinned": True}), note.document.body),
    )
    sources = [source for fact in note.facts.values() for source in fact.src]
    strengths = Strengths.of(vault.index, shelf.pool)
    if faded := tuple(one for one in sources if not remove and strengths.archived([one]) == "faded"):
        path = waiting_path(vault.config, shelf.pool, vault.config.human)
        change.put(path, None, write_marks([Mark("restored", now(), vault.config.human, faded)]))
    commit_with_digests(vault, change)
    return Marked([], round(Strengths.of(vault.index, shelf.pool).strength(sources), 3) if remove else 1.0)


def restore(vault: Vault, id: str, field: str | None = None, *, pool: str | None = None) -> Marked:
    """Bring back what has faded or expired."""
    vault.only_human("restore a memory")
    return mark(vault, "restored", id, field, pool)


def mark(vault: Vault, op: str, target: str, field: str | None, pool: str | None) -> Marked:
    """An episode by its id, or the sources of a note's facts, or of one."""
    ids, author = [target], vault.agent or vault.config.human
    if (name := None if field else pool_with(vault, target, pool)) is None:
        if target.startswith("ep-") and not vault.shelf().catalog.find(target):
            raise HippoError(f"no episode has the id {target[:40]}; recall shows ids")
        shelf, card = find(vault, target, pool)
        name, ids = shelf.pool, _sources(vault, card.path, field and field_name(field))
        if not ids:
            raise HippoError(f"{card.title} has no {f'fact {field!r}' if field else 'fact'} that came from an episode")
    change = Change(vault.actor(author), f"mark({author}): {op}")
    change.put(waiting_path(vault.config, name, author), None, write_marks([Mark(op, now(), author, tuple(ids))]))
    vault.permit(change)
    vault.store.add(change)
    vault.touched += ids
    vault.index.refresh([name])
    return Marked(ids, round(Strengths.of(vault.index, name).strength(ids), 3))


def _sources(vault: Vault, path: str, field: str | None = None) -> list[str]:
    rows = "select sources from facts where path = ? and field = coalesce(?, field) order by at desc"
    return list(dict.fromkeys(" ".join(vault.index.column(rows, path, field)).split()))


class Uses:
    """The reads that this machine has logged and no mark tells of yet."""

    def __init__(self, vault: Vault) -> None:
        self.vault, self._cursor = vault, vault.log.folder / "folded"
        self.marks: dict[str, list[Mark]] = defaultdict(list)  # by pool
        self.oldest, self._last = "~", 0
        with suppress(OSError, ValueError):
            self._last = int(self._cursor.read_text())
        with suppress(OSError):
            self._gather()

    def done(self, was_marked: Callable[[str], bool] = lambda pool: True) -> None:
        """Until all pools have theirs they are marked again, which does no harm: a day's uses count once."""
        with suppress(OSError):
            if self._last and all(map(was_marked, self.marks)) and self.vault.store.is_real:
                replace_file(self._cursor, str(self._last).encode())

    def _gather(self) -> None:
        index, days = self.vault.index, dict[str, tuple[str, dict[str, None]]]()
        for entry in self.vault.log.entries(after=self._last):
            self._last = entry.n
            if entry.operation in USES and not entry.failed:
                notes = [id for id in entry.ids if id.startswith("note-")]
                episodes = [id for id in entry.ids if not id.startswith(("note-", "page-"))]
                most, self.oldest = USES[entry.operation], min(self.oldest, entry.at)
                _, used = days.setdefault(local_day(entry.at, self.vault.config.zone), (entry.at, {}))
                used |= dict.fromkeys([*episodes[: most[0]], *notes[: most[1]]])
        for at, used in days.values():
            by_pool = defaultdict[str, list[str]](list)
            for id in used:
                for pool, path in index.rows("select pool, path from notes where mark = ?", id):
                    by_pool[pool] += _sources(self.vault, path)[:20]
                for pool in index.column("select distinct pool from episodes where id = ?", id):
                    by_pool[pool].append(id)
            for pool, ids in by_pool.items():
                self.marks[pool] += [Mark("used", at, "hippo", tuple(dict.fromkeys(ids)))] if ids else []
