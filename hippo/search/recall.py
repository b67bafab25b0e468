"""Keyword search over notes, episodes and other Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass

from hippo.search.index import Index
from hippo.search.terms import key_terms, terms

MAX_QUERY_TERMS = 256
EXCERPT = 1200  # characters of a note or page


@dataclass(frozen=True, slots=True)
class Hit:
    type: str  # `episode`, `page`, or a note's type
    id: str
    path: str
    text: str
    score: float
    ref: str | None = None
    agent: str | None = None
    at: str | None = None


def search(
    index: Index,
    query: str,
    pools: Sequence[str],
    limit: int,
    types: Sequence[str] = (),
    since: str | None = None,
    until: str | None = None,
    waiting: bool = False,
) -> list[Hit]:
    """The best matches by BM25. A period selects episodes, since only they have a time."""
    wanted = (key_terms(query) or terms(query))[:MAX_QUERY_TERMS]
    if not wanted:
        return []
    index.catch_up_words()
    conditions, args = ["words match ?"], [" OR ".join(f'"{term}"' for term in wanted)]
    for column, values in (("pool", pools), ("type", types)):
        if values:
            conditions.append(f"{column} in ({', '.join('?' * len(values))})")
            args += values
    for condition, bound in (("at >= ?", since), ("at <= ?", until)):
        if bound:
            conditions.append(condition)
            args.append(bound)
    if waiting:
        conditions.append("path in (select path from episodes where waiting)")
    sql = f"""select type, id, path, text, -bm25(words) as score, ref, agent, at
        from words cross join texts on number = words.rowid
        where {" and ".join(conditions)} order by score desc, at desc, path, id limit ?"""
    return [
        Hit(kind, id, path, text if kind == "episode" else _excerpt(text, set(wanted)), score, *source)
        for kind, id, path, text, score, *source in index.rows(sql, *args, limit)
    ]


def _excerpt(text: str, wanted: set[str]) -> str:
    """A long text's first line, and then its lines from the one that matches best."""
    if len(text) <= EXCERPT:
        return text
    lines = [line[start : start + EXCERPT] for line in text.split("\n") for start in range(0, len(line), EXCERPT)]
    best = max(range(len(lines)), key=lambda n: len(wanted.intersection(terms(lines[n]))))
    head = f"{lines[0][:100]}\n…\n" if best else ""
    return head + "\n".join(lines[best : best + EXCERPT])[:EXCERPT] + "…"
