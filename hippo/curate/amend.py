"""The human's changes to the log, and the refold that follows. Undo, forget and merge are each one of these."""

from collections.abc import Iterable

from hippo.curate.desk import Desk
from hippo.curate.draft import Draft
from hippo.curate.quests import revert_quest
from hippo.vault.change import Change
from hippo.vault.chronicle import Claim, Entry, Logged, Reading, amend_day
from hippo.vault.dispute import Dispute
from hippo.vault.document import as_texts
from hippo.vault.episode import Episode
from hippo.vault.fact import Fact
from hippo.vault.markdown import Body
from hippo.vault.names import name_key, slugify
from hippo.vault.values import Value
from hippo.vault.yaml_text import dump

_MADE_WITH = {"type", "title", "aliases", "tags", "status", "facts", "relations", "updated", "updated_by"}


class Amendment:
    """Says what becomes of each entry, claim and side of a dispute. None removes it."""

    def __init__(self, desk: Desk, change: Change) -> None:
        self.desk, self.change, self.shelf, self.config = desk, change, desk.shelf, desk.config
        self.dropped: list[Logged] = []

    def entry(self, episode: Episode, touched: list[str]) -> Entry | None:
        return episode, touched

    def keeps(self, reading: Reading) -> bool:
        return True

    def claim(self, claim: Claim, reading: Reading) -> Claim | None:
        return claim

    def tags(self, reading: Reading) -> tuple[str, ...]:
        return reading.tags

    def side(self, draft: Draft, field: str, side: Fact) -> Fact | None:
        return side

    def ruling(self, draft: Draft, dispute: Dispute) -> Value | None:
        return dispute.ruling

    def revert(self, draft: Draft, claim: Claim) -> None:
        revert_quest(draft, claim)

    def rewrite(self, days: Iterable[tuple[str, bytes]]) -> None:
        """Amend these files of the chronicle, and open each note whose claims change."""

        def on_reading(reading: Reading) -> Reading | None:
            claims = [self._claim(Logged(claim, reading)) for claim in reading.claims]
            for old, new in zip(reading.claims, claims, strict=True):
                if old != new:
                    self.desk.open_all(old.entity)
                self.dropped += [] if new else [Logged(old, reading)]
            stays = self.keeps(reading) and (reading.episode or any(claims))
            return reading._replace(tags=self.tags(reading), claims=tuple(filter(None, claims))) if stays else None

        for path, data in days:
            self.change.put(path, data, amend_day(path, data, self.config, self.entry, on_reading))

    def refold(self) -> None:
        """Bring each open note to what its amended claims come to. One that the log made, and left empty, goes."""
        made = []
        for draft in list(self.desk.drafts.values()):
            dropped = [logged.claim for logged in draft.amend(self._claim)]
            self._revert(draft, dropped)
            for dispute in self.shelf.disputes_on(draft.slug):
                self._dispute(draft, dispute)
            made += [(draft, claim) for claim in dropped if claim.op == "note"]
        for draft, making in made:
            if draft.note.path in self.desk.drafts and self._is_empty(draft, making):
                self.delete(draft)

    def delete(self, draft: Draft) -> None:
        """Remove a note, with its disputes and its secrets."""
        del self.desk.drafts[draft.note.path]
        self.change.put(draft.note.path, draft.note.document.source, None)
        for dispute in self.shelf.disputes_on(draft.slug):
            self.change.put(dispute.path, self.shelf.index.store.read(dispute.path), None)
        for name, fact in draft.note.facts.items():
            if fact.is_secret:
                self.desk.safe.publish(draft.slug, name, None, self.change, may_remove=True)

    def remove_secrets(self, tokens: Iterable[Value]) -> None:
        """The ciphertexts among these values that no claim names any more."""
        kept = {claim.said for draft in self.desk.drafts.values() for claim, _ in draft.log}
        for token in set(tokens) - kept:
            self.remove_file(self.desk.safe.path(token))

    def remove_file(self, path: str | None) -> None:
        if path:
            self.desk.safe.files.pop(path, None)
            self.change.put(path, self.shelf.index.store.read(path), None)

    def _claim(self, logged: Logged) -> Claim | None:
        return self.claim(*logged) if self.keeps(logged.reading) else None

    def _revert(self, draft: Draft, dropped: list[Claim]) -> None:
        for claim in reversed(dropped):
            if claim.op == "quest" and claim.outcome == "updated":
                self.revert(draft, claim)
            elif key := {"alias": "aliases", "tag": "tags"}.get(claim.op):
                draft.meta[key] = [name for name in as_texts(draft.meta.get(key), key) if name != claim.value]
            elif claim.op == "summary":
                kept = [str(old.value) for old, _ in draft.log if old.op == "summary"]
                draft.regions["summary"] = kept[-1] if kept else (claim.detail or {}).get("was", "")

    def _dispute(self, draft: Draft, dispute: Dispute) -> None:
        sides = tuple(filter(None, (self.side(draft, dispute.field, side) for side in dispute.claims)))
        standing, ruling = draft.standings.get(dispute.field), self.ruling(draft, dispute)
        if standing is None or (
            (sides, ruling) == (dispute.claims, dispute.ruling) and dispute.field not in draft.changed
        ):
            return
        draft.changed.add(dispute.field)
        disputed = bool(standing.fact and standing.fact.status == "disputed")
        was = draft.note.facts.get(dispute.field)
        if was and was.status == "disputed" and len(sides) == 1 and self._is_from_before_the_log(draft, dispute):
            status = "canon" if self.desk.rank(sides[0].by, draft) else "rumor"
            self.desk.put(draft, "found", dispute.field, sides[0]._replace(status=status, was=tuple(standing.history)))
            disputed = False
        typed = dispute.document and Body(dispute.document.body).regions and Body(dispute.document.body).prose.strip()
        stays = disputed or typed or (len(sides) > 1 and standing.rule == "ruled") or sides == dispute.claims
        draft.disputes[dispute.field] = (
            dispute._replace(claims=sides, is_open=disputed, ruling=ruling) if stays else None
        )

    def _is_from_before_the_log(self, draft: Draft, dispute: Dispute) -> bool:
        """Then only the dispute's own note knows its sides."""
        logged = {reading.episode for _, reading in (*draft.log, *self.dropped)}
        return any(side.src and logged.isdisjoint(side.src) for side in dispute.claims)

    def _is_empty(self, draft: Draft, making: Claim) -> bool:
        """Nothing of the person's is in it, and no other note points to it. `making` has its first title and tags."""
        key, note = name_key(draft.slug), draft.note
        sources = self.shelf.index.column("select path from links where pool = ? and target = ?", self.shelf.pool, key)
        linked = any(
            path not in self.desk.drafts or any(target == key for _, target in self.desk.drafts[path].relations)
            for path in sources
            if path not in self.change.edits
        )
        prose = note.body.prose.strip() not in ("", "## Notes")
        title, meta = making.value, draft.meta
        renamed = (meta.get("title"), meta.get("aliases"), draft.tags) != (title, [title], making.keywords)
        renamed = (
            renamed or note.document.header != dump(note.document.meta) or not note.slug.startswith(slugify(str(title)))
        )
        written = prose or renamed or draft.typed(note.body.regions) or draft.meta.keys() - _MADE_WITH
        return not (linked or written or draft.facts or draft.relations or draft.region("objectives"))
