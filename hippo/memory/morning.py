"""The morning review: what the last sleep learned, what needs a decision, what is coming, and how busy it has been."""

from contextlib import suppress
from datetime import date, timedelta
from typing import Any

import orjson

from hippo.errors import Invalid
from hippo.memory.access import Vault
from hippo.memory.briefing import upcoming
from hippo.memory.overdue import trouble
from hippo.memory.pages import lately_marked
from hippo.memory.twins import twins
from hippo.search.shelf import Shelf, logged_in
from hippo.vault.credentials import masked
from hippo.vault.document import as_text, parse_document
from hippo.vault.episode import made_at
from hippo.vault.fact import MASK, Fact
from hippo.vault.names import fold
from hippo.vault.times import local_day, now

MOST = 12  # in each list
DAYS_AHEAD, DAYS_BACK = 90, 30

Record = dict[str, Any]


def morning(vault: Vault, shelf: Shelf) -> Record:
    index, pool = shelf.index, shelf.pool
    run = next(iter(sleeps(vault, shelf, 1)), None)
    wrong = lately_marked(shelf, "wrong")[:MOST]
    problems = "select path, message from problems cross join files using (path) where pool = ? limit ?"
    return {
        "run": run,
        "learned": _learned(shelf, run["run"]) if run else [],
        "disputes": disputes(shelf, 3),
        "asking": asking(vault) if not pool else [],
        "twins": [[card._asdict() for card in pair] for pair in twins(shelf)[:3]],
        "wrong": [{"id": id, "by": by, "text": "".join(shelf.texts(id)[:1])[:200]} for id, by, _ in wrong],
        "problems": [{"path": path, "message": message} for path, message in index.rows(problems, pool, MOST)],
        "upcoming": upcoming(shelf, DAYS_AHEAD)[:MOST],
        "activity": _activity(shelf),
        "trouble": trouble(vault),
    }


def sleeps(vault: Vault, shelf: Shelf, most: int) -> list[Record]:
    """Those that filed something here, newest first. What one cost covers all pools, so it is the human's to see."""
    runs = """select run, count(*) from readings
        where pool = ? and run between 'run-' and 'run.' and episode != '' group by run order by run desc limit ?"""
    reader = "select curator from readings where pool = ? and run = ? and curator not in ('writer', 'notes') limit 1"
    found = []
    for run, count in shelf.index.rows(runs, shelf.pool, most):
        usage = None if vault.agent else shelf.index.one("select usage from costs where run = ?", run)
        curator = shelf.index.one(reader, shelf.pool, run) or "rules"
        at = made_at(f"ep-{run[4:].upper()}")
        found.append({"run": run, "at": at, "curator": curator, "filed": count, "usage": usage and orjson.loads(usage)})
    return found


def disputes(shelf: Shelf, most: int, entity: str | None = None) -> list[Record]:
    found: list[Record] = []
    where = "path in (select path from disputes where pool = ?1 and open and entity = coalesce(?2, entity) limit ?3)"
    for dispute in shelf.disputes(where, entity, most):
        cards = shelf.catalog.with_slug(fold(dispute.entity))
        is_secret = shelf.config.is_secret(cards[0].type if cards else None, dispute.field)
        is_secret = is_secret or any(side.is_secret for side in dispute.claims)
        sides = [
            {"value": MASK if is_secret else masked(side.text), "by": side.by or shelf.config.human, "at": side.at}
            | {"quote": "" if is_secret else _quote(shelf, side)}
            for side in dispute.claims
        ]
        ruling = None if is_secret or dispute.ruling is None else masked(Fact(dispute.ruling).text)
        about = {"slug": dispute.entity, "title": cards[0].title if cards else dispute.entity, "field": dispute.field}
        found.append(about | {"sides": sides, "secret": is_secret, "ruling": ruling})
    return found


def _quote(shelf: Shelf, side: Fact) -> str:
    """A ruling's sources are all the sides', so only the author's own will do."""
    author = "select agent from episodes where id = ? and pool = ?"
    own = [id for id in side.src if shelf.index.one(author, id, shelf.pool) == side.by]
    return "".join(text for id in own[-1:] for text in shelf.texts(id)[:1])[:300]


def asking(vault: Vault) -> list[Record]:
    found = {}
    for path, data in vault.shelf().files("introduction"):
        with suppress(Invalid):
            document, agent = parse_document(data), vault.config.locate(path).folder
            said = {key: masked(as_text(document.meta.get(key), key))[:500] for key in ("title", "lane")}
            found[agent] = {"id": agent, "about": masked(document.body.strip())[:500]} | said
    return list(found.values())[:MOST]


def _learned(shelf: Shelf, run: str) -> list[Record]:
    """Each field once, as it stands now."""
    claims = """select claims.data, slug, title, notes.path
        from (select episode, read from readings where pool = ?1 and run = ?2 limit 300) as own
        cross join claims using (episode, read) cross join notes using (pool, entity) where pool = ?1"""
    standing, found = "select value, status from facts where path = ? and field = ?", {}
    for data, slug, title, path in shelf.index.rows(claims, shelf.pool, run):
        claim, reading = logged_in(data)
        if claim.op in ("set", "add", "link", "quest") and claim.outcome not in ("ignored", "outdated", "echoed"):
            value, status = next(iter(shelf.index.rows(standing, path, claim.field)), (Fact(claim.value).text, ""))
            line = {"slug": slug, "title": title, "field": claim.field, "value": masked(value)[:200], "status": status}
            found[slug, claim.field] = line | {"outcome": claim.outcome, "by": reading.by}
    return sorted(found.values(), key=lambda line: line["outcome"] == "confirmed")[:MOST]


def _activity(shelf: Shelf) -> list[Record]:
    """The days up to the last one with an episode."""
    today = local_day(now(), shelf.config.zone)
    last = shelf.index.one("select day from episodes where pool = ? and at <= ? order by at desc", shelf.pool, now())
    end = date.fromisoformat(
        today if not last or last > str(date.fromisoformat(today) - timedelta(DAYS_BACK)) else last
    )
    days = [str(end - timedelta(back)) for back in reversed(range(DAYS_BACK))]
    counts = "select day, count(*) from episodes where pool = ? and at >= ? group by day"
    known = dict(shelf.index.rows(counts, shelf.pool, str(end - timedelta(DAYS_BACK + 1))))
    return [{"day": day, "count": known.get(day, 0)} for day in days]
