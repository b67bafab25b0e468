"""The curator's desk: one pool's drafts and chronicle entries, gathered into one `Change`."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from hippo.curate.draft import Draft
from hippo.curate.hand_edits import HandEdits
from hippo.errors import Invalid
from hippo.search.shelf import Shelf
from hippo.vault.catalog import Card, names_of
from hippo.vault.change import Change
from hippo.vault.chronicle import (
    AUTHORITY,
    HUMAN_RANK,
    STRANGER,
    Claim,
    Logged,
    Reading,
    appended,
    day_path,
    write_reading,
)
from hippo.vault.dispute import Dispute, dispute_name
from hippo.vault.document import Document, present
from hippo.vault.fact import Fact
from hippo.vault.markdown import Body, inline
from hippo.vault.names import fold, free_name, name_key, slugify
from hippo.vault.note import Note, has_authority
from hippo.vault.times import after


class Learned(NamedTuple):
    """One thing that a sleep made of a report."""

    entity: str
    field: str
    value: str
    outcome: str
    by: str
    status: str = ""


class Desk:
    def __init__(self, shelf: Shelf, run: str) -> None:
        self.shelf, self.config, self.run = shelf, shelf.config, run
        self.now = after(shelf.index.one("select max(read) from readings") or "")
        self.drafts: dict[str, Draft] = {}  # by path
        self.learned: list[Learned] = []
        self.warnings: list[str] = []
        self.days: dict[str, list[str]] = defaultdict(list)  # path -> what to append
        self._own: list[Claim] = []  # claims that come from no episode
        self._count = 0

    def __contains__(self, folded: object) -> bool:
        """Whether a file name is taken."""
        return bool(self.shelf.catalog.with_slug(str(folded))) or folded in self.shelf

    def reading(self, curator: str, episode: str = "", by: str = "", at: str = "", order: str = "") -> Reading:
        self._count += 1
        order = order or f"{self.now}#{self._count:06}"
        return Reading(curator, self.run, self.now, order, self.config.canon_threshold, episode, by, at)

    def rank(self, author: str | None, draft: Draft) -> int:
        if author is None or self.config.is_human(author):
            return HUMAN_RANK
        member = self.shelf.party.get(author)
        return AUTHORITY if member and has_authority(member.authority, draft.note.type, draft.tags) else STRANGER

    def open(self, path: str) -> Draft:
        """A note's draft, with the person's edits taken in."""
        return self.drafts.get(path) or self._draft(self.shelf.note(path))

    def create(self, title: str, note_type: str, tags: Iterable[str]) -> Draft:
        slug = free_name(slugify(title), self)
        path = f"{self.config.root(self.shelf.pool)}{self.config.types[note_type].folder}/{slug}.md"
        card, body = Card(slug, note_type, title, path), "## Notes\n"
        self.shelf.catalog.add(card, names_of(card, ()))
        draft = self._draft(Note(path, Document({}, body), {}, Body(body), note_type, title, (), (), {}, (), ()))
        draft.meta = {"type": note_type, "title": title, "aliases": [title], "tags": list(tags)}
        if note_type == "quest":
            draft.meta["status"] = "active"
        return draft

    def _draft(self, note: Note) -> Draft:
        store = self.shelf.index.store
        edited_at = (lambda: store.edited_at(note.path)) if note.document.source else lambda: self.now
        hand = HandEdits(note, self.config, edited_at, self.shelf.texts)
        self.drafts[note.path] = draft = Draft(note, self.shelf.log(note.slug), hand, self.config)
        reading, exposed = self._own_reading(), note.exposed(self.config)
        for name in [name for name in dict.fromkeys([*note.facts, *draft.fields]) if name not in exposed]:
            standing = draft.standings.get(name)
            for op, fact in list(hand.explain(name, draft.fields.get(name, []), standing.fact if standing else None)):
                rank = self.rank(fact.by if fact else None, draft)
                logged = Logged(Claim(note.slug, op, name, rank=rank, detail=fact and fact.to_yaml()), reading)
                draft.noticed.append(logged)
                draft.file(logged)
            theirs, ours = note.facts.get(name), draft.standings[name].fact
            if hand.agree(theirs, ours) and not (theirs and ours and theirs.at and theirs.at != ours.at):
                draft.changed.discard(name)
            else:
                draft.changed.add(name)
        linked = {
            (entry.claim.field, name_key(str(entry.claim.value))) for entry in draft.log if entry.claim.op == "link"
        }
        draft.noticed += [
            Logged(Claim(note.slug, "link", relation.rel, relation.target), reading)
            for relation in note.relations
            if relation.key not in linked
        ]
        return draft

    def _own_reading(self) -> Reading:
        """For claims that come from no episode. They come before all else on this desk."""
        order = f"{self.now}#000000"
        return Reading("notes", self.run, self.now, order, self.config.canon_threshold, "", self.config.human, self.now)

    def rule(self, dispute: Dispute) -> bool:
        """Apply the ruling that the human wrote in a dispute, if it still calls for that."""
        cards = self.shelf.catalog.find(f"[[{dispute.entity}]]")
        if len(cards) != 1 or dispute.ruling is None:
            raise Invalid(f"{dispute.path}: `entity` must link to exactly one note; mend the link")
        draft = self.open(cards[0].path)
        held = draft.facts.get(dispute.field)
        if not dispute.is_open and not (held and held.status == "disputed"):
            return False
        if self.config.is_secret(draft.note.type, dispute.field) or (held and held.is_secret):
            raise Invalid(f"{dispute.path}: a secret cannot be ruled on in the clear; remove `ruling`")
        sources = tuple(dict.fromkeys(source for side in dispute.claims for source in side.src))
        fact = Fact(
            dispute.ruling, "canon", self.config.human, self.now, sources, keywords=held.keywords if held else ()
        )
        claim = Claim(draft.slug, "ruling", dispute.field, rank=HUMAN_RANK, detail=fact.to_yaml())
        outcome = draft.file(Logged(claim, self._own_reading()))
        self._own.append(claim)
        draft.is_touched = True
        self.learned.append(Learned(draft.slug, dispute.field, fact.text, outcome, self.config.human, "canon"))
        return True

    def summarise(self, draft: Draft, summary: str) -> None:
        before = draft.region("summary")
        draft.regions["summary"] = text = inline(summary)
        known = any(logged.claim.op == "summary" for logged in draft.log)
        self._own.append(
            Claim(draft.slug, "summary", value=text, detail=None if known else present(was=before) or None)
        )

    def finish(self, change: Change, normalise: bool = False) -> None:
        """Put all that the desk holds into `change`. The log comes first: after a crash, notes follow it."""
        notes = {path: draft.write(self.now, normalise) for path, draft in self.drafts.items()}
        noticed = []
        for path, draft in self.drafts.items():
            edits = [logged.claim for logged in draft.noticed if logged.claim.op == "edit"]
            if edits or draft.is_touched or notes[path] != draft.note.document.source:
                noticed += [logged.claim for logged in draft.noticed]
            for claim in edits:
                fact = draft.hand.note.facts.get(claim.field)
                self.learned.append(
                    Learned(draft.slug, claim.field, fact.text if fact else "", "edited", self.config.human)
                )
            if draft.rescued:
                self.warnings.append(f"{path}: text typed inside a generated region was moved to the end of the note")
        if claims := (*noticed, *self._own):
            day = max(self.days, default=day_path(self.config, self.shelf.pool, self.now))
            self.days[day].append(write_reading(self._own_reading()._replace(claims=claims)))
        for path, blocks in self.days.items():
            before = self.shelf.index.store.read(path)
            change.put(path, before, appended(before, path, blocks))
        for path, draft in self.drafts.items():
            change.put(path, draft.note.document.source or None, notes[path])
        for draft in self.drafts.values():
            self._disputes(draft, change)

    def _disputes(self, draft: Draft, change: Change) -> None:
        if not draft.changed:
            return
        known = {dispute.field: dispute for dispute in self.shelf.disputes("entity = ?", fold(draft.slug))}
        for name in sorted(draft.changed):
            standing, old = draft.standings[name], known.get(name)
            fact = standing.fact
            if standing.rivals:
                new = (old or self._new_dispute(draft.slug, name, change)).with_claims(standing.rivals)
            elif old and (old.is_open or standing.rule == "ruled") and not (fact and fact.status == "disputed"):
                new = old._replace(is_open=False, ruling=fact.value if fact else None)
            else:
                continue
            if new != old:
                before = old.document.source if old and old.document else None
                change.put(new.path, before, new.write(draft.note.title, self.now, self.config))

    def _new_dispute(self, slug: str, field: str, change: Change) -> Dispute:
        folder, name = self.config.folder("disputes", self.shelf.pool), dispute_name(slug, field)
        while f"{folder}/{(name := free_name(name, self))}.md" in change.edits:
            name += "-2"
        return Dispute(f"{folder}/{name}.md", slug, field)
