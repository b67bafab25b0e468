"""Choosing what to archive. Nothing is removed: it only leaves summaries, digests and briefings."""

from collections import defaultdict
from typing import NamedTuple

from hippo.search.shelf import Shelf
from hippo.search.strengths import Strengths
from hippo.vault.names import name_key
from hippo.vault.strength import FADES_BELOW, STRONG
from hippo.vault.times import now

# Its last mark of these says whether an episode is archived now.
IS_FADED = """(select op from marks where episode = episodes.id and op in ('faded', 'restored', 'helpful', 'pinned')
    order by at desc, rowid desc) is 'faded'"""


class Held(NamedTuple):
    """A fact that an episode is a source of."""

    path: str
    day: str | None  # that it names
    status: str
    sources: tuple[str, ...]


class Fading:
    def __init__(self, shelf: Shelf) -> None:
        self.index, self.pool, self.config = shelf.index, shelf.pool, shelf.config
        self.strengths = Strengths.of(shelf.index, shelf.pool)

    def expired(self) -> dict[str, str]:
        due = f"select id from episodes where pool = ? and expires < ? and not waiting and not {IS_FADED}"
        ids = self.index.column(due, self.pool, now())
        return {id: "it expired" for id in ids if self.strengths.archived([id]) == "expired"}

    def weak(self) -> dict[str, str]:
        """By id, each with the reason. Never the human's words, canon, the pinned, or what the strong link to."""
        strengths = self.strengths
        agents = f"""select id from episodes where pool = ? and not waiting and not secret and agent not in (?, 'human')
            and not {IS_FADED}"""
        ids = self.index.column(agents, self.pool, self.config.human)
        strengths.traces(ids)
        if not (ids := [id for id in ids if strengths.strength([id]) < FADES_BELOW]):
            return {}
        facts, linked, notes = self.facts(), self._linked(), defaultdict[str, set[str]](set)
        claims = "select episode, entity, json_extract(cast(data as text), '$[0][1]') from claims where pool = ?"
        for episode, entity, op in self.index.rows(f"{claims} and episode != ''", self.pool):
            notes[episode].add(name_key(entity))
            linked.update([episode] if op in ("link", "quest") else [])  # these stand in the note, with no status
        weak = [id for id in ids if id not in linked and linked.isdisjoint(notes[id])]
        return {id: self._why(id, bool(facts[id])) for id in weak if not any(map(self._lasts, facts[id]))}

    def facts(self) -> dict[str, list[Held]]:
        """By source."""
        found = defaultdict[str, list[Held]](list)
        for path, day, status, sources in self.index.rows(
            "select path, day, status, sources from facts where pool = ?", self.pool
        ):
            held = Held(path, day, status, tuple(sources.split()))
            for source in held.sources:
                found[source].append(held)
        return found

    def _lasts(self, fact: Held) -> bool:
        is_coming = (fact.day or "") >= self.strengths.today
        is_rumor = fact.status in ("rumor", "retconned")
        return not is_rumor or is_coming or self.strengths.strength(fact.sources) >= FADES_BELOW

    def _linked(self) -> set[str]:
        """Episodes' ids and notes' names. A link with no source is in the person's own text."""
        rows = self.index.rows("select source, target from cites where pool = ? and source is not null", self.pool)
        self.strengths.traces(source for source, _ in rows if source)
        pinned = self.index.column("select entity from notes where pool = ? and pinned", self.pool)
        strong = {target for source, target in rows if not source or self.strengths.strength([source]) >= STRONG}
        named = """select entity from names cross join notes using (path)
            where names.pool = ? and name = ? and rank is not null"""
        entities = [entity for name in strong for entity in self.index.column(named, self.pool, name)]
        return strong | set(map(name_key, [*pinned, *entities]))

    def _why(self, id: str, is_rumor: bool) -> str:
        (trace,) = self.strengths.traces([id])
        if "wrong" in trace.votes.values():
            return "it was marked wrong"
        return "a rumor that no one confirmed or used" if is_rumor else f"{trace.kind} that went unused"
