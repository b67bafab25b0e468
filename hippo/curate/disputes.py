"""Keeping dispute notes in step with the facts."""

from collections.abc import Container

from hippo.curate.draft import Draft
from hippo.search.shelf import Shelf
from hippo.vault.change import Change
from hippo.vault.dispute import Dispute, dispute_name
from hippo.vault.names import free_name


def put_disputes(draft: Draft, shelf: Shelf, taken: Container[str], now: str, change: Change) -> None:
    known = {dispute.field: dispute for dispute in shelf.disputes_on(draft.slug)} if draft.changed else {}
    for name in sorted(draft.changed):
        standing, old = draft.standings[name], known.get(name)
        fact, new = standing.fact, draft.disputes.get(name, old)
        if standing.rivals:
            new = (new or old or _new(draft.slug, name, shelf, taken, change)).with_claims(standing.rivals)
        elif new and (new.is_open or standing.rule == "ruled") and not (fact and fact.status == "disputed"):
            new = new._replace(is_open=False, ruling=fact.value if fact else None)
        just_ruled = standing.rule == "ruled" and standing.basis and standing.basis.reading.read == now
        if (new != old or just_ruled) and (either := new or old):
            before = old.document.source if old and old.document else None
            change.put(either.path, before, new and new.write(draft.note.title, now, shelf.config))


def _new(slug: str, field: str, shelf: Shelf, taken: Container[str], change: Change) -> Dispute:
    folder, name = shelf.config.folder("disputes", shelf.pool), dispute_name(slug, field)
    while f"{folder}/{(name := free_name(name, taken))}.md" in change.edits:
        name += "-2"
    return Dispute(f"{folder}/{name}.md", slug, field)
