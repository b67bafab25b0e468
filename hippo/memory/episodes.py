"""Episodes as they were said, one by its id or the latest."""

from collections.abc import Sequence
from dataclasses import dataclass

from hippo.errors import Invalid, Missing
from hippo.memory.access import Vault
from hippo.search.strengths import Strengths
from hippo.search.tables import own_tags
from hippo.vault.fact import MASK
from hippo.vault.names import tag_key

MOST = 1000


@dataclass(frozen=True)
class Said:
    id: str
    text: str  # masked if it is secret
    agent: str
    at: str
    kind: str  # of memory
    tags: list[str]
    importance: float | None
    strength: float
    waiting: bool  # in the inbox
    pinned: bool
    archived: str | None
    pool: str


def episode(vault: Vault, id: str, *, pool: str | None = None) -> Said:
    """One episode, with its strength."""
    if (name := pool_with(vault, id, pool)) is None:
        raise Missing(f"no episode has the id {id[:40]}; recall shows ids")
    return select(vault, name, "episodes.id = ?", [id], 1, by_time=False)[0]


def episodes(
    vault: Vault, *, limit: int = 50, offset: int = 0, tag: str | None = None, pool: str | None = None
) -> list[Said]:
    """One pool's episodes, newest first."""
    if not 0 < limit <= MOST or not 0 <= offset < 2**31:
        raise Invalid(f"the limit must be from 1 to {MOST:,}, and the offset 0 or more")
    if (name := vault.look(pool)[0]) != (pool or "").lower():
        return []
    tagged = "episodes.id in (select id from tags where pool = ? and tag = ?)"
    return select(vault, name, tagged if tag else "1", [name, tag_key(tag)] if tag else [], limit, offset)


def pool_with(vault: Vault, id: str, pool: str | None) -> str | None:
    """The readable pool that has an episode, which need not be named."""
    pools, having = vault.look(pool), "select pool from episodes where id = ?"
    if id.startswith("ep-") and set(pools).isdisjoint(vault.index.column(having, id)):
        vault.index.refresh()
    found = vault.index.column(having, id)
    return next((name for name in (*pools, *filter(vault.may_read, found)) if name in found), None)


def select(
    vault: Vault, pool: str, where: str, args: Sequence[object], limit: int, offset: int = 0, by_time: bool = True
) -> list[Said]:
    """`by_time` says that walking through time finds them sooner than the condition's own index would."""
    page = f"""select * from episodes where {"" if by_time else "+"}pool = ? and {where}
        order by at desc, id desc limit ? offset ?"""
    rows = vault.index.rows(
        f"""select e.id, text, e.agent, e.at, tags, importance, waiting from ({page}) as e
        left join texts on type = 'episode' and (texts.pool, texts.at, texts.id) = (e.pool, e.at, e.id)
        group by e.id order by e.at desc, e.id desc""",
        *(pool, *args, limit, offset),
    )
    strengths, found = Strengths.of(vault.index, pool), []
    traces = strengths.traces(row[0] for row in rows)
    for (id, text, agent, at, tags, importance, waiting), trace in zip(rows, traces, strict=True):
        life = (round(strengths.strength([id]), 2), bool(waiting), trace.is_pinned, strengths.archived([id]))
        found.append(Said(id, text or MASK, agent, at, trace.kind, own_tags(tags), importance, *life, pool))
    vault.touched += [said.id for said in found]
    return found
