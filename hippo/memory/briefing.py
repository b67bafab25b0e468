"""What has happened lately, and what is coming."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from operator import itemgetter
from typing import Any

from hippo.errors import Invalid
from hippo.memory.access import Vault
from hippo.memory.overdue import trouble
from hippo.search.shelf import Shelf
from hippo.search.strengths import Strengths
from hippo.vault.document import present
from hippo.vault.names import link, stem
from hippo.vault.times import local, parse_bound, parse_instant

MOST = 40  # in each list
_DATED = re.compile("date|deadline|expir|appointment|due|until|start|end")


def briefing(vault: Vault, since: str, horizon_days: int, pool: str | None) -> dict[str, Any]:
    start, pools = parse_bound(since, vault.config.zone), vault.look(pool)
    first, *others = (_of_pool(vault.shelf(name), start, horizon_days) for name in pools)
    for other in others:
        first = {key: value + other[key] for key, value in first.items()}
        first["upcoming"].sort(key=itemgetter("date"))
    first["chronicle"] = sorted(first["chronicle"], key=lambda entry: -entry["strength"])[:MOST]
    vault.touched += [entry["id"] for entry in first["chronicle"]]
    return present(since=start, warning=trouble(vault)) | first


def _of_pool(shelf: Shelf, start: str, horizon_days: int) -> dict[str, Any]:
    index = shelf.index
    updated = []
    rows = "select slug, type, title, updated, editor from notes where pool = ? and updated >= ? order by updated desc"
    for slug, kind, title, at, by in index.rows(f"{rows} limit ?", shelf.pool, start[:10], MOST):
        with suppress(Invalid):
            if parse_instant(at, shelf.config.zone) >= start:
                updated.append({"ref": link(slug), "type": kind, "title": title, "updated": at, "by": by})
    return {
        "chronicle": _strongest(shelf, start),
        "updated": updated,
        "upcoming": upcoming(shelf, horizon_days),
        "disputes": [
            {"ref": link(stem(dispute.path)), "entity": link(dispute.entity), "field": dispute.field}
            for dispute in shelf.disputes("open")[:MOST]
        ],
        "pending_inbox": shelf.count_waiting(),
    }


def _strongest(shelf: Shelf, start: str) -> list[dict[str, Any]]:
    """Of the period's last, with no repeat and nothing archived."""
    strengths, latest = Strengths.of(shelf.index, shelf.pool), entries(shelf, start, "~", 10 * MOST)
    strengths.traces(entry["id"] for entry in latest)
    once = {(entry["agent"], entry["text"]): entry for entry in latest if not strengths.archived([entry["id"]])}
    weighed = [entry | {"strength": round(strengths.strength([entry["id"]]), 2)} for entry in once.values()]
    return sorted(weighed, key=itemgetter("strength"))[-MOST:]


def entries(shelf: Shelf, since: str, until: str, most: int) -> list[dict[str, Any]]:
    """The chronicle's last in a period, oldest first."""
    rows = """select texts.id, texts.agent, kind, texts.at, substr(text, 1, 300) from texts cross join episodes
        on episodes.id = texts.id and +episodes.path = texts.path where type = 'episode' and texts.pool = ?
        and texts.at between ? and ? and not waiting order by texts.at desc, texts.id desc limit ?"""
    return [
        {"id": id, "agent": agent, "kind": kind, "at": f"{local(at, shelf.config.zone):%Y-%m-%d %H:%M}", "text": text}
        for id, agent, kind, at, text in reversed(shelf.index.rows(rows, shelf.pool, since, until, most))
    ]


def upcoming(
    shelf: Shelf, days: int, statuses: tuple[str, ...] = ("canon", "rumor", "disputed")
) -> list[dict[str, str]]:
    """Open quests' deadlines and clocks, overdue ones too, and facts that name a coming day."""
    today = datetime.now(shelf.config.zone).date()
    last, found = str(today + timedelta(days)), []
    for quest in shelf.open_quests():
        found.append((quest.text("deadline")[:10], f"{quest.title}: deadline", quest.slug))
        running = [clock for clock in quest.clocks if clock.filled < clock.segments]
        found += [(clock.deadline[:10], f"{quest.title}: {clock.name}", quest.slug) for clock in running]
    rows = """select day, field, facts.status, title, slug, sources from facts cross join notes using (path)
        where facts.pool = ? and day between ? and ?"""
    strengths = Strengths.of(shelf.index, shelf.pool)
    for day, field, status, title, slug, sources in shelf.index.rows(rows, shelf.pool, str(today), last):
        if status in statuses and _DATED.search(field) and not strengths.archived(sources.split(), status):
            found.append((day, f"{title}: {field}" + f" ({status})" * (status != "canon"), slug))
    dated = sorted(item for item in found if re.fullmatch(r"\d{4}-\d\d-\d\d", item[0]) and item[0] <= last)
    return [{"what": what, "date": day, "ref": link(slug)} for day, what, slug in dated[:MOST]]
