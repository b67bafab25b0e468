"""What each page of the dashboard shows, as plain data, so that it can also come from a server over MCP."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import asdict
from itertools import combinations
from typing import Any

from hippo.errors import Invalid, Missing
from hippo.memory import Memory, morning
from hippo.memory.access import Vault
from hippo.memory.ask import ask
from hippo.memory.briefs import card, links
from hippo.memory.episodes import select
from hippo.memory.get import find, get
from hippo.memory.pools import listed
from hippo.memory.recall import recall
from hippo.search.shelf import Shelf
from hippo.search.tables import marks
from hippo.vault.credentials import masked
from hippo.vault.document import as_count
from hippo.vault.names import fold, stem, unlink
from hippo.vault.quest import ENDED, objectives
from hippo.vault.times import local_day, now

PAGE = 60  # rows
MOST_NODES = 120

Record = dict[str, Any]
Asked = Mapping[str, str]


def board(memory: Memory, name: str, asked: Asked) -> Record:
    return memory.session.read("recall" if name == "search" else "view", _board, name, asked)


def _board(vault: Vault, name: str, asked: Asked) -> Record:
    if name not in _BOARDS:
        raise Missing(f"there is no page {name[:40]!r}")
    if (pool := vault.look(asked.get("pool"))[0]) != asked.get("pool", "").lower():
        raise Missing("there is no such pool; the Pools page lists them")
    config, shelf = vault.config, vault.shelf(pool)
    frame = {"campaign": config.campaign, "human": config.human, "zone": str(config.zone), "pool": pool}
    frame |= {"today": local_day(now(), config.zone), "author": vault.agent or config.human}
    disputes = vault.index.one("select count(*) from disputes where pool = ? and open", pool)
    return (
        frame | {"counts": {"inbox": shelf.count_waiting(), "disputes": disputes}} | _BOARDS[name](vault, shelf, asked)
    )


def _paged(asked: Asked, rows: Callable[[int, int], list[Any]]) -> Record:
    page = as_count(asked.get("page"), "page", 1, least=1)
    found = rows(PAGE + 1, (page - 1) * PAGE)
    return {"rows": found[:PAGE], "page": page, "has_more": len(found) > PAGE}


def _episodes(vault: Vault, shelf: Shelf, asked: Asked, where: str, *args: str) -> Record:
    return _paged(asked, lambda *span: [asdict(said) for said in select(vault, shelf.pool, where, args, *span)])


def _goals(vault: Vault, shelf: Shelf, asked: Asked) -> Record:
    paths = """select path from notes where pool = ? and type = 'quest' and readable
        order by status in (?, ?), status = 'dormant', updated desc limit ? offset ?"""

    def quests(*span: int) -> list[Record]:
        return [
            {"slug": note.slug, "title": note.title, "status": note.status, "deadline": note.text("deadline")}
            | {"owner": unlink(note.text("owner")), "clocks": [clock._asdict() for clock in note.clocks]}
            | {"objectives": [step._asdict() for step in objectives(masked(note.body.region("objectives")))]}
            for note in shelf.readable(vault.index.column(paths, shelf.pool, *ENDED, *span))
        ]

    return _paged(asked, quests)


def _records(vault: Vault, shelf: Shelf, asked: Asked) -> Record:
    known = "from notes where pool = ? and readable and type != 'party'"
    rows = f"""select slug, type, title, summary, path {known} and type = coalesce(?, type)
        order by entity limit ? offset ?"""
    facts = "select field, value from facts where path = ? and status != 'retconned' order by at desc limit 3"

    def notes(*span: int) -> list[Record]:
        return [
            {"slug": slug, "type": kind, "title": title, "summary": summary}
            | {"facts": [[field, masked(value)[:80]] for field, value in vault.index.rows(facts, path)]}
            for slug, kind, title, summary, path in vault.index.rows(rows, shelf.pool, asked.get("type") or None, *span)
        ]

    types = vault.index.rows(f"select type, count(*) {known} group by type", shelf.pool)
    return {"types": dict(types)} | _paged(asked, notes)


def _entity(vault: Vault, shelf: Shelf, asked: Asked) -> Record:
    note = get(vault, asked.get("name", ""), pool=shelf.pool)
    slug, pool = stem(note.path), vault.config.locate(note.path).pool
    about = "episodes.id in (select episode from claims where entity = ? and pool = ?)"
    said = select(vault, pool, about, [fold(slug), pool], 10, by_time=False)
    disputes = morning.disputes(vault.shelf(pool), 50, fold(slug))
    return {"note": asdict(note), "slug": slug, "pool": pool, "episodes": list(map(asdict, said)), "disputes": disputes}


def _timeline(vault: Vault, shelf: Shelf, asked: Asked) -> Record:
    known = "select distinct substr(stem, 1, 7) from files where pool = ? and role = 'chronicle' order by 1 desc"
    months = vault.index.column(known, shelf.pool)
    if not re.fullmatch(r"\d{4}-\d\d|", month := asked.get("month") or "".join(months[:1])):
        raise Invalid("a month is written YYYY-MM")
    within = "not waiting and at between date(? || '-01', '-1 day') and date(? || '-01', '+33 days') and day like ?"
    return {"months": months, "month": month} | _episodes(vault, shelf, asked, within, month, month, f"{month}%")


def _agents(vault: Vault, shelf: Shelf, asked: Asked) -> Record:
    told = "select agent, count(*), max(at) from episodes where pool = ? group by agent"
    activity = {agent: {"episodes": count, "last": last} for agent, count, last in vault.index.rows(told, shelf.pool)}
    party = [
        {"id": id, "title": note.title, "lane": note.text("lane"), "authority": note.authority, "roles": note.roles}
        | activity.get(id, {"episodes": 0, "last": None})
        for id, note in shelf.party.items()
    ]
    others = [
        {"id": id} | counts for id, counts in activity.items() if vault.config.is_agent(id) and id not in shelf.party
    ]
    return {"party": party, "others": others[:PAGE], "asking": morning.asking(vault), "domains": vault.config.domains}


def _search(vault: Vault, shelf: Shelf, asked: Asked) -> Record:
    if not (query := asked.get("q", "").strip()):
        return {"hits": [], "answer": None}
    hits = recall(vault, query, limit=20, budget=4000, pool=shelf.pool)
    answer = ask(vault, query, pool=shelf.pool) if query.endswith(("?", "？", "؟")) else None
    found = [asdict(hit) | {"pool": vault.config.locate(hit.path).pool} for hit in hits]
    return {"hits": found, "answer": asdict(answer) if answer and answer.text else None}


def _map(vault: Vault, shelf: Shelf, asked: Asked) -> Record:
    """A small vault whole, and a large one around one note. An edge weighs its relations and shared episodes."""
    index, pool = vault.index, shelf.pool
    latest = f"select path from notes where pool = ? and readable order by updated desc limit {MOST_NODES + 1}"
    paths = index.column(latest, pool)
    centre = find(vault, asked["name"], pool)[1].path if asked.get("name") else None
    if len(paths) > MOST_NODES and not centre:
        busiest = "select path from links where pool = ? group by path order by count(*) desc, path limit 1"
        centre = index.one(busiest, pool) or paths[0]
    if centre:
        paths = [centre]
        for path in paths:
            near = [end for edge in links(index, path) for end in edge[::2]] + _alongside(shelf, path)
            paths += [end for end in dict.fromkeys(near) if end not in paths][: MOST_NODES - len(paths)]
            if len(paths) == MOST_NODES:
                break
    slugs, weights, labels = {fold(stem(path)): path for path in paths}, Counter[tuple[str, ...]](), {}
    for source, rel, target in {edge for path in paths for edge in links(index, path) if {*edge[::2]} <= {*paths}}:
        weights[pair := tuple(sorted((source, target)))] += 1
        labels[pair] = rel
    together = f"""select group_concat(distinct entity) from claims where +pool = ? and episode != ''
        and entity in ({marks([*slugs])}) group by episode having count(distinct entity) > 1"""
    for entities in index.column(together, pool, *slugs):
        weights.update(combinations(sorted(slugs[name] for name in entities.split(",")[:8] if name in slugs), 2))
    nodes = [card(index, path) | {"id": stem(path)} for path in paths]
    edges = [
        {"source": stem(a), "target": stem(b), "weight": n, "rel": labels.get((a, b))} for (a, b), n in weights.items()
    ]
    tagged = index.rows(f"select tag, id from tags where path in ({marks(paths)})", *paths)
    for tag in (tag for tag, count in Counter(tag for tag, _ in tagged).most_common(20) if count > 1):
        nodes.append({"id": f"#{tag}", "type": "tag", "title": f"#{tag}"})
        edges += [{"source": id, "target": f"#{tag}", "weight": 0, "rel": "tagged"} for own, id in tagged if own == tag]
    return {"nodes": nodes, "edges": edges, "centre": centre and card(index, centre) | {"id": stem(centre)}}


def _alongside(shelf: Shelf, path: str) -> list[str]:
    """The notes that the latest episodes on this one also speak of."""
    own = "select episode from claims where entity = ?1 and pool = ?2 and episode != '' order by rowid desc limit 20"
    others = (
        f"select notes.path from claims cross join notes using (pool, entity) where episode in ({own}) and +pool = ?2"
    )
    return shelf.index.column(others, fold(stem(path)), shelf.pool)


_BOARDS: dict[str, Callable[[Vault, Shelf, Asked], Record]] = {
    "frame": lambda vault, shelf, asked: {},
    "home": lambda vault, shelf, asked: morning.morning(vault, shelf),
    "goals": _goals,
    "disputes": lambda vault, shelf, asked: {"disputes": morning.disputes(shelf, PAGE)},
    "inbox": lambda vault, shelf, asked: _episodes(vault, shelf, asked, "waiting"),
    "records": _records,
    "entity": _entity,
    "map": _map,
    "timeline": _timeline,
    "agents": _agents,
    "search": _search,
    "pools": lambda vault, shelf, asked: _paged(asked, lambda n, start: [*map(asdict, listed(vault, start, n))]),
    "sleeps": lambda vault, shelf, asked: {"runs": morning.sleeps(vault, shelf, PAGE)},
}
