"""Notes and episodes in short, as an agent is shown them. All but disputes comes from the index."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from hippo.errors import Invalid
from hippo.memory.access import Vault
from hippo.memory.ask import ask
from hippo.memory.get import find
from hippo.memory.recall import recall
from hippo.memory.tags import TAGGED, is_tag, tagged
from hippo.search.index import Index
from hippo.search.recall import Hit
from hippo.search.strengths import Strengths
from hippo.search.terms import key_terms
from hippo.vault.change import CURATOR
from hippo.vault.credentials import masked
from hippo.vault.document import present
from hippo.vault.names import fold, link, name_key, stem

MOST_FACTS, MOST_RELATED, MOST_PENDING, MOST_NODES = 8, 10, 5, 200

Record = dict[str, Any]


def briefs(vault: Vault, query: str, limit: int, budget: int | None, pool: str | None, only: Record) -> Record:
    """Notes are searched apart from episodes, so that the many of these do not crowd out the few of those."""
    types = [name.lower() for name in only["types"] or ()]
    kept = [name for name in types or [*vault.config.types, "page"] if name != "episode"]
    share, search = budget or 200 * limit + 1000, partial(recall, vault, query, limit=limit, pool=pool)
    wants_notes = kept and (types or not (only["since"] or only["until"] or only["kinds"]))
    notes = search(budget=share // 2, types=kept, agents=only["agents"], tags=only["tags"]) if wants_notes else []
    wants_episodes, of_episodes = not types or "episode" in types, Record(only, types=["episode"])
    episodes = search(budget=share, **of_episodes)
    index, wanted = vault.index, set(key_terms(query))
    paths = list(dict.fromkeys(hit.path for hit in notes if hit.type != "page"))
    paths = [path for path in paths if index.one("select 1 from notes where path = ?", path)]  # not yet pulled
    waiting = {hit.id for hit in episodes if vault.config.locate(hit.path).role == "inbox"}
    found = {
        "entities": [_brief(index, path, wanted) for path in paths],
        "related": _related(index, paths),
        "pending": [_episode(index, hit) for hit in episodes if hit.id in waiting][:MOST_PENDING],
    }
    return found | present(
        chronicle=[_episode(index, hit) for hit in episodes if wants_episodes and hit.id not in waiting],
        pages=[{"path": hit.path, "by": _author(vault, hit), "text": hit.text} for hit in notes if hit.type == "page"],
    )


def _author(vault: Vault, page: Hit) -> str:
    return CURATOR if vault.index.one("select 1 from themes where path = ?", page.path) else vault.config.human


def canon(vault: Vault, question: str, as_of: str | None, pool: str | None) -> Record:
    """The answer, and the current facts that are nearest to the question."""
    answer, index, wanted = ask(vault, question, as_of=as_of, pool=pool), vault.index, set(key_terms(question))
    paths = [source["path"] for source in answer.sources if "entity" in source]
    paths += [hit.path for hit in recall(vault, question, limit=MOST_FACTS, types=[*vault.config.types], pool=pool)]
    facts = [(fact, path) for path in dict.fromkeys(paths) for fact in _facts(index, path)]
    scored = [(_overlap(fact, wanted, stem(path)), fact, path) for fact, path in facts]
    best = sorted((item for item in scored if item[0]), key=lambda item: -item[0])[:MOST_FACTS]
    disputes = [
        {"ref": link(stem(dispute.path)), "entity": link(stem(path)), "field": dispute.field}
        | {"claims": [f"{masked(side.text)} ({side.by or vault.config.human})" for side in dispute.claims]}
        for path in dict.fromkeys(path for _, _, path in best)
        for dispute in vault.shelf(vault.config.locate(path).pool).disputes_on(stem(path), only_open=True)
    ]
    return {
        "answer": answer.text,
        **present(status=answer.status, sources=answer.sources),
        "facts": [{"entity": link(stem(path))} | fact for _, fact, path in best],
        "disputes": disputes,
        "pending_inbox": sum(vault.shelf(name).count_waiting() for name in vault.look(pool)),
    }


def neighbors(vault: Vault, entity: str, *, rel: str | None = None, depth: int = 1, pool: str | None = None) -> Record:
    """The `nodes` and `edges` around a note, or around a tag."""
    if depth < 1:
        raise Invalid("`depth` must be 1 or more")
    is_note = any(vault.shelf(one).catalog.find(entity, party=True) for one in vault.look(pool))
    if fold(rel or "") == TAGGED or entity.startswith("#") or (not is_note and is_tag(vault, entity, pool)):
        return tagged(vault, entity if is_note and entity[0] != "#" else f"#{entity}", depth, pool)
    index, edges = vault.index, dict[tuple[str, str, str], None]()
    nodes = frontier = [find(vault, entity, pool)[1].path]
    for _ in range(depth):
        found = [edge for path in frontier for edge in links(index, path) if not rel or fold(rel) == fold(edge[1])]
        frontier = [path for path in dict.fromkeys(end for edge in found for end in edge[::2]) if path not in nodes]
        frontier = frontier[: MOST_NODES - len(nodes)]
        nodes, edges = nodes + frontier, edges | dict.fromkeys(found)
    for path in nodes:
        vault.touch(path)
    return {
        "nodes": [card(index, path) for path in nodes],
        "edges": [{"from": stem(a), "rel": name, "to": stem(b)} for a, name, b in edges if a in nodes and b in nodes],
    }


def links(index: Index, path: str) -> list[tuple[str, str, str]]:
    """The relations from and to a note, each with the paths of its two ends."""
    ((pool, slug, title),) = index.rows("select pool, slug, title from notes where path = ?", path)
    outward = """select distinct links.path, rel, names.path from links cross join names on name = target
        and names.pool = links.pool where links.path = ? and rank is not null"""
    inward = "select path, rel, ? from links where target in (?, ?) and pool = ? order by path limit ?"
    return index.rows(outward, path) + index.rows(inward, path, name_key(slug), name_key(title), pool, MOST_NODES)


def card(index: Index, path: str) -> Record:
    ((slug, kind, title),) = index.rows("select slug, type, title from notes where path = ?", path)
    return {"ref": link(slug), "type": kind, "title": title}


def _brief(index: Index, path: str, wanted: set[str]) -> Record:
    facts = [fact for fact in _facts(index, path) if fact["status"] != "retconned"]
    if len(facts) > MOST_FACTS:
        facts = sorted(facts, key=lambda fact: (_overlap(fact, wanted), fact.get("at", "~")), reverse=True)[:MOST_FACTS]
    return card(index, path) | {"summary": index.one("select summary from notes where path = ?", path), "facts": facts}


def _facts(index: Index, path: str) -> list[Record]:
    """An archived fact is left out, and found through its episodes."""
    rows = index.rows("select field, value, status, author, at, sources from facts where path = ?", path)
    strengths = Strengths.of(index, index.config.locate(path).pool)
    strengths.traces(id for row in rows if row[2] == "rumor" and strengths.has_archive for id in row[5].split())
    return [
        {"field": field, "value": masked(value[:2000]), "status": status, "by": by} | ({"at": at} if at else {})
        for field, value, status, by, at, sources in rows
        if not strengths.archived(sources.split(), status)
    ]


def _overlap(fact: Record, wanted: set[str], slug: str = "") -> int:
    return 2 * len(wanted.intersection(key_terms(fact["field"]))) + len(
        wanted.intersection(key_terms(f"{fact['value'][:200]} {slug}"))
    )


def _related(index: Index, paths: Sequence[str]) -> list[Record]:
    found: dict[str, str] = {}
    for path in paths[:3]:
        for source, rel, target in links(index, path):
            if (other := target if source == path else source) not in paths and len(found) < MOST_RELATED:
                found.setdefault(other, f"{stem(source)} {rel} {stem(target)}")
    cards = ((card(index, path), via) for path, via in found.items())
    return [{"ref": other["ref"], "title": other["title"], "via": via} for other, via in cards]


def _episode(index: Index, hit: Hit) -> Record:
    kind = index.one("select kind from episodes where id = ? and +path = ?", hit.id, hit.path)
    return present(
        id=hit.id, agent=hit.agent, kind=kind, at=hit.at, text=hit.text, status=hit.status, archived=hit.archived
    )
