"""The curator's desk: one pool's drafts and chronicle entries, gathered into one `Change`."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from hippo.curate.disputes import put_disputes
from hippo.curate.draft import Draft
from hippo.curate.hand_edits import HandEdits
from hippo.curate.safe import Safe
from hippo.search.shelf import Shelf
from hippo.secrets import Keys
from hippo.vault.catalog import Card, names_of
from hippo.vault.change import CURATOR, Change, Edit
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
from hippo.vault.document import Document, present
from hippo.vault.fact import Fact
from hippo.vault.markdown import Body, inline
from hippo.vault.names import free_name, link, name_key, slugify
from hippo.vault.note import Note, has_authority
from hippo.vault.precedence import Standing
from hippo.vault.times import after

NOTES = "notes"  # the curator of claims that come from no episode


class Learned(NamedTuple):
    """One thing that a sleep made of a report."""

    entity: str
    field: str
    value: str
    outcome: str
    by: str
    status: str = ""


class Desk:
    def __init__(self, shelf: Shelf, keys: Keys, run: str) -> None:
        self.shelf, self.config, self.run, self.safe = shelf, shelf.config, run, Safe(shelf, keys)
        self.now = after(shelf.index.one("select max(read) from readings") or "")
        self.drafts: dict[str, Draft] = {}  # by path
        self.learned: list[Learned] = []
        self.warnings: list[str] = []
        self.days: dict[str, list[str]] = defaultdict(list)  # path -> what to append
        self.own_reading = self._reading(NOTES, f"{self.now}#000000", "", self.config.human, self.now)
        self.trusts_log = False  # whether a note that differs from its claims is merely behind them
        self._own: list[Logged] = []
        self._count = 0

    def __contains__(self, folded: object) -> bool:
        """Whether a file name is taken."""
        return bool(self.shelf.catalog.with_slug(str(folded))) or folded in self.shelf

    def reading(self, curator: str, episode: str, by: str, at: str, order: str = "") -> Reading:
        self._count += 1
        return self._reading(curator, order or f"{self.now}#{self._count:06}", episode, by, at)

    def _reading(self, curator: str, order: str, episode: str, by: str, at: str) -> Reading:
        return Reading(curator, self.run, self.now, order, self.config.canon_threshold, episode, by, at)

    def rank(self, author: str | None, draft: Draft) -> int:
        if author is None or self.config.is_human(author):
            return HUMAN_RANK
        member = self.shelf.party.get(author)
        return AUTHORITY if member and has_authority(member.authority, draft.note.type, draft.tags) else STRANGER

    def open(self, path: str) -> Draft:
        """A note's draft, with the person's edits taken in."""
        return self.drafts.get(path) or self._draft(self.shelf.note(path))

    def open_all(self, *slugs: str) -> list[Draft]:
        """The drafts of those of these notes that exist."""
        return [self.open(card.path) for slug in slugs for card in self.shelf.catalog.find(link(slug))]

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
        shelf, log = self.shelf, self.shelf.log(note.slug)
        former = None if log else shelf.former_slug(note)
        log = shelf.log(former) if former else log
        note = self.safe.with_tokens(note, log)
        edited_at = (lambda: shelf.index.store.edited_at(note.path)) if note.document.source else lambda: self.now
        hand = HandEdits(note, self.config, edited_at, shelf.sayings)
        self.drafts[note.path] = draft = Draft(note, log, hand, self.config)
        if former:
            draft.notice(Logged(Claim(note.slug, "renamed", value=former), self.own_reading))
        exposed = note.exposed(self.config)
        for name in [name for name in dict.fromkeys([*note.facts, *draft.fields]) if name not in exposed]:
            standing = draft.standings.get(name)
            if self.trusts_log:
                claims = draft.fields.setdefault(name, [])
                hand.expect(name, note.facts.get(name), Standing(claims).fact, Standing(claims[:-1]).fact)
                draft.standings.setdefault(name, Standing())
                draft.changed.add(name)
                continue
            for op, fact in list(hand.explain(name, draft.fields.get(name, []), standing.fact if standing else None)):
                draft.notice(Logged(self._whole(draft, op, name, fact), self.own_reading))
            theirs, ours = note.facts.get(name), draft.standings[name].fact
            if hand.agree(theirs, ours) and not (theirs and ours and theirs.at and theirs.at != ours.at):
                draft.changed.discard(name)
            else:
                draft.changed.add(name)
        linked = {(claim.field, name_key(str(claim.value))) for claim, _ in log if claim.op == "link"}
        for relation in note.relations:
            if relation.key not in linked:
                draft.notice(Logged(Claim(note.slug, "link", relation.rel, relation.target), self.own_reading))
        return draft

    def _whole(self, draft: Draft, op: str, name: str, fact: Fact | None) -> Claim:
        return Claim(
            draft.slug, op, name, rank=self.rank(fact.by if fact else None, draft), detail=fact and fact.to_yaml()
        )

    def put(self, draft: Draft, op: str, name: str, fact: Fact | None) -> str:
        """Log a whole fact that comes from no episode."""
        return self.log(draft, Logged(self._whole(draft, op, name, fact), self.own_reading))

    def log(self, draft: Draft, logged: Logged) -> str:
        self._own.append(logged)
        draft.is_touched = True
        return draft.file(logged)

    def summarise(self, draft: Draft, summary: str) -> None:
        known = any(claim.op == "summary" for claim, _ in draft.log)
        detail = None if known else present(was=draft.region("summary")) or None
        draft.regions["summary"] = text = inline(summary)
        self.log(draft, Logged(Claim(draft.slug, "summary", value=text, detail=detail), self.own_reading))

    def finish(self, change: Change, normalise: bool = False) -> None:
        """Put all that the desk holds into `change`. Ciphertexts and the log come first, since notes point to them."""
        editor = CURATOR if change.actor == CURATOR else self.config.human
        notes = {path: draft.write(self.now, editor, normalise) for path, draft in self.drafts.items()}
        noticed = [logged for path, draft in self.drafts.items() for logged in self._noticed(draft, notes[path])]
        for reading, group in groupby([*noticed, *self._own], lambda logged: logged.reading):
            day = max(self.days, default=day_path(self.config, self.shelf.pool, self.now))
            self.days[day].append(write_reading(reading._replace(claims=tuple(logged.claim for logged in group))))
        read, logged = self.shelf.index.store.read, "".join(map("".join, self.days.values())) if self.safe.files else ""
        for path, data in self.safe.files.items():
            if ("/_values/" not in path or path[-24:-4] in logged) and read(path) is None:
                change.put(path, None, data)
        for path, blocks in self.days.items():
            before, so_far = change.edits.get(path) or Edit(*[read(path)] * 2)
            change.put(path, before, appended(so_far, path, blocks))
        for path, draft in self.drafts.items():
            for name in draft.changed:
                held, fact = draft.note.facts.get(name), draft.standings[name].fact
                if (held and held.is_secret) or (fact and fact.is_secret):
                    self.safe.publish(draft.slug, name, fact, change, may_remove=change.actor != CURATOR)
            change.put(path, draft.note.document.source or None, notes[path])
        for draft in self.drafts.values():
            put_disputes(draft, self.shelf, self, self.now, change)

    def _noticed(self, draft: Draft, written: bytes) -> list[Logged]:
        """What a note held and the log lacked. A note that is only being looked at adds nothing to the log."""
        note, edits = draft.note, [claim for claim, _ in draft.noticed if claim.op in ("edit", "renamed")]
        for claim in edits if note.document.source else ():
            if claim.field:
                fact = draft.facts.get(claim.field) if claim.detail else None
                self.learned.append(
                    Learned(draft.slug, claim.field, fact.text if fact else "", "edited", self.config.human)
                )
        if draft.rescued:
            self.warnings.append(
                f"{note.path}: text typed inside a generated region was moved to the end of the note; "
                "to change a fact, edit the note's properties or use `hippo correct`"
            )
        if draft.hand.was_behind:
            self.warnings.append(
                f"{note.path} was an older copy, and got its newer facts back; `hippo undo` takes back a sleep"
            )
        return draft.noticed if edits or draft.is_touched or written != note.document.source else []
