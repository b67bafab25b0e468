"""The graph that tags make: between the memories that share one, and between tags that go together."""

from typing import Any

from hippo.memory.access import Vault
from hippo.memory.get import find
from hippo.search.tables import marks
from hippo.vault.episode import REPLY
from hippo.vault.names import link, tag_key

TAGGED = "tagged"
MOST_TAGS, MOST_NODES = 100, 200


def tags(vault: Vault, *, pool: str | None = None) -> dict[str, Any]:
    """The commonest tags as `nodes`, and as `edges` how often two go together."""
    pools, index = vault.look(pool), vault.index
    counts = (
        f"select tag, count(*) from tags where pool in ({marks(pools)}) and tag != ? group by tag order by 2 desc, 1"
    )
    nodes = dict(index.rows(f"{counts} limit {MOST_TAGS}", *pools, REPLY))
    together = f"""select group_concat(tag, ' ') from tags where pool in ({marks(pools)}) and tag in ({marks([*nodes])})
        group by path, id having count(*) > 1"""
    weights: dict[tuple[str, str], int] = {}
    for tags in map(str.split, index.column(together, *pools, *nodes)):
        for pair in ((one, other) for one in tags for other in tags if one < other):
            weights[pair] = weights.get(pair, 0) + 1
    return {
        "nodes": [{"tag": tag, "count": count} for tag, count in nodes.items()],
        "edges": [{"from": one, "to": other, "weight": weight} for (one, other), weight in sorted(weights.items())],
    }


def is_tag(vault: Vault, name: str, pool: str | None) -> bool:
    return any(
        vault.index.one("select 1 from tags where pool = ? and tag = ?", one, tag_key(name)) for one in vault.look(pool)
    )


def tagged(vault: Vault, name: str, depth: int, pool: str | None) -> dict[str, Any]:
    """From a #tag, or from a note's tags: the notes, and then the latest episodes, that have them."""
    pools, index = vault.look(pool), vault.index
    own = "select tag from tags where path = ? and id = coalesce(?, id)"
    tags = [tag_key(name)] if name.startswith("#") else index.column(own, find(vault, name, pool)[1].path, None)
    having = f"""select path, type, id from tags where pool in ({marks(pools)}) and tag = ?
        order by type = 'episode', id desc limit {MOST_NODES // 4}"""
    title = """select coalesce((select title from notes where path = ?1),
        (select substr(text, 1, 80) from texts where path = ?1 and +id = ?2), ?2)"""
    nodes, edges = dict[str, dict[str, str]](), list[dict[str, str]]()
    for _ in range(depth):
        reached = []
        for tag in (tag for tag in dict.fromkeys(tags) if f"#{tag}" not in nodes and len(nodes) < MOST_NODES):
            nodes[f"#{tag}"] = {"ref": f"#{tag}", "type": "tag", "title": tag}
            for path, kind, id in index.rows(having, *pools, tag):
                nodes[id] = {
                    "ref": id if kind == "episode" else link(id),
                    "type": kind,
                    "title": index.one(title, path, id),
                }
                edges.append({"from": id, "rel": TAGGED, "to": f"#{tag}"})
                reached += index.column(own, path, id)
                vault.touch(path, id if kind == "episode" else "")
        tags = reached
    return {"nodes": list(nodes.values()), "edges": edges}
