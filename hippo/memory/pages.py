"""Gathering what the handbook and the review show."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from hippo.errors import Problem
from hippo.memory.access import Vault
from hippo.memory.digest import commit_with_digests
from hippo.memory.status import problems
from hippo.memory.themes import Themes
from hippo.memory.twins import twins
from hippo.search.shelf import Shelf, logged_in
from hippo.search.strengths import Strengths
from hippo.vault.change import Change
from hippo.vault.config import REVIEW
from hippo.vault.fact import MASK
from hippo.vault.handbook import write_handbook
from hippo.vault.names import link, name_key, stem
from hippo.vault.quest import ENDED
from hippo.vault.review import MOST_LINES, Section, parse_review, write_review
from hippo.vault.times import instant, local_day

_LISTED = 200  # quests and disputes in the handbook, which agents read whole


def handbook(shelf: Shelf) -> bytes:
    quests = "path in (select path from notes where pool = '' and type = 'quest' and status not in (?, ?) limit ?)"
    party, disputes = list(shelf.party.values()), shelf.disputes("open")[:_LISTED]
    return write_handbook(shelf.config, party, list(shelf.notes(quests, *ENDED, _LISTED)), disputes)


def put_handbook(shelf: Shelf, change: Change) -> None:
    before, data = shelf.index.store.read(shelf.config.handbook), handbook(shelf)
    if before is None or before.replace(b"\r\n", b"\n") != data:
        change.put(shelf.config.handbook, before, data)


def save_pages(
    vault: Vault, pool: str, change: Change, headline: str = "You have changed things since the last sleep."
) -> None:
    """After one of the human's changes: rebuild the handbook and the review, and commit it all as one."""
    pages, shelf = Change(change.actor, change.message, trailers=change.trailers), vault.shelf(pool)
    if any(
        vault.config.locate(path).role == "chronicle" and not (new or b"").startswith(old or b"")
        for path, (old, new) in change.edits.items()
    ):
        Themes(shelf).mend(pages)
    put_handbook(vault.shelf(), pages)
    if generated := parse_review(vault.store.read(vault.config.root(pool) + REVIEW))[0]:
        put_review(shelf, pages, generated, headline, [], [])
    commit_with_digests(vault, pages)


def lately_marked(shelf: Shelf, op: str) -> list[tuple[str, str, str]]:
    """Each episode whose last such mark still stands, from the last week in which there was one: id, author, reason."""
    select = """select episode, author, why from marks where pool = ?1 and op = ?2 and day >= date((select max(day)
        from marks where pool = ?1 and op = ?2), '-6 days') order by at desc, why, rowid desc limit ?3"""
    rows, strengths = shelf.index.rows(select, shelf.pool, op, MOST_LINES), Strengths.of(shelf.index, shelf.pool)
    strengths.traces(id for id, _, _ in rows)
    return [
        row
        for row in dict.fromkeys(rows)
        for trace in strengths.traces(row[:1])
        if (trace.faded if op == "faded" else trace.votes.get(row[1]) == op)
    ]


def _cited(shelf: Shelf, id: str) -> str:
    day = shelf.index.one("select day from episodes where id = ? and +pool = ?", id, shelf.pool)
    return f"[[{day}#^{id}|{id}]] “{''.join(shelf.texts(id)[:1])[:80]}”"


def _unheeded(shelf: Shelf) -> list[str]:
    """Among the last episodes. One goes once what it wanted is so, or the human has spoken."""
    last = "select episode, read from readings where +pool = ?1 and episode != '' order by read desc limit 200"
    rows = f"""select claims.data, slug, notes.path from ({last}) cross join claims using (episode, read)
        cross join notes using (pool, entity)
        where claims.pool = ?1 and json_extract(cast(claims.data as text), '$[0][7]') = 'ignored'"""
    standing = "select value from facts where path = ? and field = ? and value != ? and (author != ? or at < ?)"
    related, lines = "select 1 from links where path = ? and rel = ? and target = ?", []
    for data, slug, path in shelf.index.rows(rows, shelf.pool):
        claim, reading = logged_in(data)
        said, start = claim.said[:200], f"{link(slug)} · **{claim.field}**"
        value = shelf.index.one(standing, path, claim.field, MASK, shelf.config.human, reading.read)
        if value and claim.op == "set" and value != claim.said:
            lines.append(f"{start} = {said} ({reading.by}), against {value[:200]}")
        elif claim.op == "quest":
            lines.append(f"{start} = {said} ({reading.by})")
        elif (value and claim.op == "remove" and claim.said.lower() in value.lower()) or (
            claim.op == "unlink" and shelf.index.one(related, path, claim.field, name_key(claim.said))
        ):
            lines.append(f"{start} is no longer {said} ({reading.by})")
    return lines


def put_review(
    shelf: Shelf, change: Change, generated: str, headline: str, failed: list[Problem], warned: list[str]
) -> None:
    config, index, pool = shelf.config, shelf.index, shelf.pool
    facts, strengths = "from facts where pool = ? and status = ? and coalesce(at, '~') < ?", Strengths.of(index, pool)
    stale = instant(datetime.now(UTC) - timedelta(days=min(config.stale_after_days, 365_000)))

    def listed(status: str, until: str, order: str, line: Callable[[str | None, str], str]) -> Section:
        select = f"select path, field, value, author, at, sources {facts} order by {order}, path, field limit ?"
        rows = index.rows(select, pool, status, until, 10 * MOST_LINES)
        rest = index.one(f"select count(*) {facts}", pool, status, until) - len(rows)
        if status == "rumor" and strengths.has_archive:
            strengths.traces(id for row in rows for id in row[5].split())
            rows = [row for row in rows if not strengths.archived(row[5].split())]
        lines = (
            f"{link(stem(path))} · **{field}** = {value[:200]} ({line(*said)})" for path, field, value, *said, _ in rows
        )
        return Section([*lines], rest)

    lonely = """select slug from notes where pool = ? and readable and type != 'party' and path not in
        (select path from links) and replace(entity, '-', ' ') not in (select target from links where pool = ?)"""
    failing = {problem.path for problem in failed}
    waiting = "select path from episodes where pool = ? and waiting and secret and not has_facts"
    sealed = [path for path in index.column(waiting, pool) if path not in failing]
    sections: dict[str, list[str] | Section] = {
        "Open disputes": [dispute.line for dispute in shelf.disputes("open")],
        "Failed episodes": [f"`{problem.path}`: {problem.message}" for problem in failed],
        "Secret episodes that wait for the identity, and a model on its machine": [f"`{path}`" for path in sealed],
        "Files to mend": [f"`{p.path}`: {p.message}" for p in problems(index, pool) if p.path not in failing],
        "Warnings": [warning.partition(" To purge")[0] for warning in warned],
        "Asking to join": [f"`{path}`" for path in shelf.introductions()],
        "Reports that lacked the authority (if one is right, say so yourself)": _unheeded(shelf),
        "Rumors": listed("rumor", "~~", "at desc", lambda author, at: author or config.human),
        "Perhaps the same (`hippo merge`, or relate them as `distinct_from`)": [
            f"{link(one.slug)} and {link(other.slug)}" for one, other in twins(shelf)
        ],
        "Marked wrong": [f"{_cited(shelf, id)}, says {by}" for id, by, _ in lately_marked(shelf, "wrong")],
        "Faded (`hippo restore ID` brings one back)": [
            f"{_cited(shelf, id)}: {why}" for id, _, why in lately_marked(shelf, "faded")
        ],
        "Stale canon": listed("canon", stale, "at", lambda author, at: f"last seen {local_day(at, config.zone)}"),
        "Outdated summaries": list(map(link, index.column("select slug from notes where pool = ? and outdated", pool))),
        "Notes without relations": list(map(link, sorted(index.column(lonely, pool, pool)))),
    }
    path = config.root(pool) + REVIEW
    change.put(path, index.store.read(path), write_review(generated, headline, sections, sorted([*failing, *sealed])))
