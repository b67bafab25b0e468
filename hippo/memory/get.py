"""One note, whole."""

from dataclasses import dataclass
from typing import Any

from hippo.curate.draft import Draft, described
from hippo.errors import HippoError, Missing
from hippo.memory.access import Vault
from hippo.search.filter import Filter
from hippo.search.recall import search
from hippo.search.shelf import Shelf
from hippo.search.strengths import Strengths
from hippo.vault.catalog import Card
from hippo.vault.config import pool_name
from hippo.vault.credentials import masked
from hippo.vault.document import present
from hippo.vault.fact import Fact
from hippo.vault.names import link, name_key, stem
from hippo.vault.quest import objectives


@dataclass(frozen=True)
class Entity:
    ref: str
    type: str
    title: str
    path: str
    aliases: list[str]
    tags: list[str]
    summary: str
    facts: list[dict[str, Any]]  # field, value, status, by, strength; at, src, quote, items, was, pinned, archived
    relations: list[dict[str, str]]  # rel, dir, ref, title
    disputes: list[str]
    notes: str  # the person's own prose
    status: str | None = None
    owner: str | None = None
    deadline: str | None = None
    objectives: list[dict[str, Any]] | None = None
    clocks: list[dict[str, Any]] | None = None
    pinned: bool | None = None


def get(vault: Vault, entity: str, *, pool: str | None = None) -> Entity:
    """One note, by name, alias or link."""
    shelf, card = find(vault, entity, pool)
    draft = vault.desk(shelf.pool).open(card.path)
    note = draft.note
    steps = objectives(note.body.region("objectives"))
    disputes = shelf.disputes_on(note.slug, only_open=True)
    strengths = Strengths.of(shelf.index, shelf.pool)
    strengths.traces(source for fact in draft.facts.values() for source in fact.src)

    def life(field: str, fact: Fact) -> dict[str, Any]:
        strength = 1.0 if note.is_pinned else round(strengths.strength(fact.src, fact.at), 2)
        is_pinned = note.is_pinned or any(trace.is_pinned for trace in strengths.traces(fact.src))
        return present(strength=strength, pinned=is_pinned or None, archived=strengths.archived(fact.src, fact.status))

    return Entity(
        link(note.slug),
        note.type,
        note.title,
        note.path,
        list(note.aliases),
        list(note.tags),
        "" if note.summary_is_outdated else note.body.region("summary"),
        [described(draft, *item) | _history(draft, *item) | life(*item) for item in draft.facts.items()],
        _relations(shelf, draft),
        [f"{link(stem(dispute.path))} ({dispute.field})" for dispute in disputes],
        masked(note.body.prose).strip().removeprefix("## Notes").strip(),
        note.status or None,
        note.text("owner") or None,
        note.text("deadline") or None,
        [step._asdict() for step in steps] or None,
        [present(**clock._asdict()) for clock in note.clocks] or None,
        note.is_pinned or None,
    )


def find(vault: Vault, name: str, pool: str | None) -> tuple[Shelf, Card]:
    """The one note that a name means, in the named pool or else the shared one."""
    pools = vault.look(pool)
    for shelf in map(vault.shelf, pools):
        cards = shelf.catalog.find(name) or shelf.catalog.find(name, party=True)
        if len(cards) > 1:
            raise HippoError(f"{name!r} may mean {' or '.join(card.path for card in cards)}; give its file name")
        if cards:
            vault.touch(cards[0].path)
            return shelf, cards[0]
    near = [hit.id for hit in search(vault.index, name, Filter(pools, list(vault.config.types)), 3)]
    advice = f"did you mean {' or '.join(near)}?" if near else "`hippo recall` searches everything"
    raise Missing(f"no note is named {name!r}; {advice}")


def find_to_change(vault: Vault, name: str, pool: str | None) -> tuple[Shelf, Card]:
    """What is meant for a pool never changes the shared memory."""
    shelf, card = find(vault, name, pool)
    if shelf.pool != pool_name(pool):
        raise Missing(f"the pool {pool} has no note named {name!r}; leave out the pool if you mean the shared one")
    return shelf, card


def _history(draft: Draft, field: str, fact: Fact) -> dict[str, Any]:
    if fact.is_secret or field in draft.note.exposed(draft.config):
        return {}

    def brief(old: Fact, **more: str) -> dict[str, Any]:
        return present(value=old.text, by=old.by or draft.config.human, at=old.at, **more)

    return present(
        items=[brief(item, status=item.status) for item in fact.items],
        was=[brief(old) for old in draft.standings[field].history],
    )


def _relations(shelf: Shelf, draft: Draft) -> list[dict[str, str]]:
    note, index = draft.note, shelf.index
    relations = []
    for relation in note.relations:
        cards = shelf.catalog.find(link(relation.target), party=True)
        slug, title = (cards[0].slug, cards[0].title) if len(cards) == 1 else (relation.target, relation.target)
        relations.append({"rel": relation.rel, "dir": "out", "ref": link(slug), "title": title})
    incoming = """select rel, slug, title from links cross join notes using (path)
        where links.pool = ? and target in (?, ?) order by rel, slug"""
    for rel, slug, title in index.rows(incoming, shelf.pool, name_key(note.slug), name_key(note.title)):
        relations.append({"rel": rel, "dir": "in", "ref": link(slug), "title": title})
    return relations
