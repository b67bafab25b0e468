"""The shared pool as a whole, for those who draw it."""

import re
from typing import Any

from hippo.errors import Invalid
from hippo.memory.access import Vault
from hippo.memory.briefing import entries
from hippo.vault.names import link
from hippo.vault.times import local_day, parse_instant

MOST = 10_000  # in each list


def catalog(vault: Vault) -> list[dict[str, str]]:
    """The latest changed first."""
    vault.index.refresh()
    rows = (
        "select slug, type, title, summary from notes where pool = '' and readable order by updated desc, slug limit ?"
    )
    return [
        {"slug": slug, "ref": link(slug), "type": kind, "title": title, "summary": summary}
        for slug, kind, title, summary in vault.index.rows(rows, MOST)
    ]


def graph(vault: Vault) -> dict[str, Any]:
    nodes = catalog(vault)
    rows = """select distinct source.slug, rel, goal.slug from links cross join notes source on source.path = links.path
        cross join names on name = target and names.pool = '' cross join notes goal on goal.path = names.path
        where links.pool = '' and rank is not null order by 1, 2, 3 limit ?"""
    return {"nodes": nodes, "edges": [{"from": a, "rel": rel, "to": b} for a, rel, b in vault.index.rows(rows, MOST)]}


def month(vault: Vault, name: str) -> dict[str, Any]:
    vault.index.refresh()
    zone = vault.config.zone
    if name == "latest":
        name = local_day(vault.index.one("select max(at) from episodes where pool = '' and not waiting"), zone)[:7]
        if not name:
            return {"month": None, "episodes": []}
    if not re.fullmatch(r"\d{4}-\d\d", name):
        raise Invalid("a month is written YYYY-MM, or `latest`")
    year, number = map(int, name.split("-"))
    start, end = (parse_instant(f"{day}-01", zone) for day in (name, f"{year + number // 12}-{number % 12 + 1:02}"))
    return {"month": name, "episodes": [e for e in entries(vault.shelf(), start, end, MOST) if e["at"][:7] == name]}
