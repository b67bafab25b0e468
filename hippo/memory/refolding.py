"""After two machines' logs are joined: the notes and the generated pages, as the joined log has them."""

from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime

from hippo.curate.desk import Desk
from hippo.curate.draft import Draft, relation_of, relations_in
from hippo.errors import Invalid
from hippo.memory.access import Vault
from hippo.memory.pages import put_handbook, put_review
from hippo.memory.themes import Themes
from hippo.store.merge import Merge
from hippo.store.trial import TrialStore
from hippo.vault.change import CURATOR, Change
from hippo.vault.chronicle import HUMAN_RANK, Claim, Logged, Reading
from hippo.vault.config import REVIEW
from hippo.vault.fact import Fact
from hippo.vault.joining import Join, Name, Side
from hippo.vault.names import fold, stem
from hippo.vault.note import Relation, parse_note
from hippo.vault.precedence import WHOLE_OPS
from hippo.vault.review import parse_review
from hippo.vault.times import instant

_SAYING = ("set", "add", "link", "edit", "ruling")


def refolded(vault: Vault, merge: Merge, join: Join) -> dict[str, bytes | None]:
    """The files of the merge. Each side is looked at alone first, since only there can a hand edit be told."""
    vault.index.refresh()
    with vault.trial() as (trial, store):
        refolding = _Refolding(trial, store, merge, join)
        for side, commit in ((join.ours, merge.ours), (join.theirs, merge.theirs)):
            refolding.look_at(side, commit)
        return refolding.files()


class _Refolding:
    def __init__(self, vault: Vault, store: TrialStore, merge: Merge, join: Join) -> None:
        self.vault, self.store, self.merge, self.join = vault, store, merge, join
        self.paths = [path for path in {*merge.mine, *merge.others} if path.lower().endswith((".md", ".age", ".yaml"))]
        self.versions: dict[Name, list[Draft]] = defaultdict(list)
        self.unreadable: set[Name] = set()
        self.learned_of: set[Name] = set()  # by a side that has its note
        self.sealed: dict[str, bytes] = {}
        self.desks: dict[str, Desk] = {}

    def look_at(self, side: Side, commit: str) -> None:
        def edited_at(path: str) -> str:
            seconds = self.merge.git.ask("--literal-pathspecs", "log", "-1", "--format=%at", commit, "--", path)
            return instant(datetime.fromtimestamp(int(seconds or 0), UTC))

        self._show({path: side.read(path) for path in self.paths})
        self.store.when, own = self.store.real.edited_at if side is self.join.ours else edited_at, side.entities
        for name in self.join.entities:
            desk = self._desk(name[0])
            for card in desk.shelf.catalog.with_slug(name[1]):
                try:
                    self.versions[name].append(desk.open(card.path))
                    self.learned_of |= {name} & own
                except Invalid:
                    self.unreadable.add(name)
        self.sealed |= {path: data for desk in self.desks.values() for path, data in desk.safe.files.items()}

    def files(self) -> dict[str, bytes | None]:
        join, vault, change = self.join, self.vault, Change(CURATOR, "")
        self._show({path: (join.theirs if path in self.merge.others else join.ours).read(path) for path in self.paths})
        self.store.files |= join.files
        vault.open().index.refresh()
        for name in sorted(join.entities - self.unreadable):
            desk = self._desk(name[0])
            desk.trusts_log, desk.safe.files = True, self.sealed | desk.safe.files
            with suppress(Invalid):
                if (draft := self._draft(desk, name)) and not draft.leak:
                    self._refold(desk, draft, self.versions[name])
                elif draft:
                    del desk.drafts[draft.note.path]
        for desk in self.desks.values():
            desk.finish(change)
        self.store.save(change)
        vault.index.refresh()
        put_handbook(vault.shelf(), change)
        for pool in {*self.desks, *(vault.config.locate(path).pool for path in join.files)}:
            Themes(vault.shelf(pool)).mend(change)
            reviews = (side.read(vault.config.root(pool) + REVIEW) for side in (join.ours, join.theirs))
            if generated := max(parse_review(review)[0] or "" for review in reviews):
                put_review(vault.shelf(pool), change, generated, "The work of two machines was joined.", [], [])
        return join.files | {path: edit.after for path, edit in change.edits.items()}

    def _show(self, files: dict[str, bytes | None]) -> None:
        self.store.files, self.desks = files, {}
        self.vault.open().index.refresh()

    def _desk(self, pool: str) -> Desk:
        if pool not in self.desks:
            self.desks[pool] = self.vault.desk(pool)
        return self.desks[pool]

    def _draft(self, desk: Desk, name: Name) -> Draft | None:
        """One side may have renamed or removed a note of which the other has learned more."""
        catalog, slug = desk.shelf.catalog, name[1]
        if cards := catalog.with_slug(slug):
            return desk.open(cards[0].path) if len(cards) == 1 else None
        log, moved = desk.shelf.log(slug), self.join.renamed.get(name)
        if not (self.versions[name] and (moved or (name in self.learned_of and any(c.op in _SAYING for c, _ in log)))):
            return None
        note = self.versions[name][0].note
        if not (
            cards := catalog.with_slug(fold(stem(moved))) if moved else catalog.find(note.title) or catalog.find(slug)
        ):
            return None if moved else desk.create(note.title, note.type, note.tags)
        draft = desk.open(cards[0].path)
        if log and all(fold(claim.entity) != slug for claim, _ in draft.log):
            for logged in log:
                draft.file(logged)
            desk.log(draft, Logged(Claim(draft.slug, "renamed", value=note.slug), desk.own_reading))
        return draft

    def _refold(self, desk: Desk, draft: Draft, versions: list[Draft]) -> None:
        edits = [(logged.claim, version) for version in versions for logged in version.noticed]
        for claim, version in sorted(edits, key=lambda edit: str((edit[0].detail or {}).get("at", "~"))):
            if claim.op in WHOLE_OPS and self._is_news(claim, draft, version, versions):
                draft.notice(Logged(claim._replace(entity=draft.slug), _placed(desk, draft, claim)))
        logged = {link.key: link for link in _links(draft.log)}
        for version in versions:
            draft.hand.generated |= version.hand.generated
            for link in _links(version.log):
                if link.key not in logged and link.src and draft.relations.get(link.key) == link:
                    del draft.relations[link.key]  # its reading is gone
                elif link.key in logged and version.slug != draft.slug and link.key in version.relations:
                    draft.relate(link)
        ended = {relation_of(one).key for one in draft.endings if one.claim.outcome == "removed"}
        for key, link in relations_in(draft.log).items():  # one side has ended what the other has since said again
            if key in ended and any(key in version.relations for version in versions):
                draft.relate(link)
        for dispute in desk.shelf.disputes_on(draft.slug):
            logs = (one.fields.get(dispute.field, ()) for one in versions)
            gone = {r.episode for log in logs for _, r in log} - {
                r.episode for _, r in draft.fields.get(dispute.field, ())
            }
            if (sides := tuple(s for s in dispute.claims if not s.src or set(s.src) - gone)) != dispute.claims:
                draft.disputes[dispute.field] = dispute._replace(claims=sides)
        summaries = [str(claim.value) for claim, _ in draft.log if claim.op == "summary"]
        if len(set(summaries) & set(draft.region("summary").split("\n"))) > 1:
            draft.regions["summary"] = summaries[-1]

    def _is_news(self, claim: Claim, draft: Draft, version: Draft, versions: list[Draft]) -> bool:
        """A hand edit from before the two parted is none, if the other side has since logged or changed it."""
        own = (logged for logged in version.fields.get(claim.field, ()) if logged not in version.noticed)
        seen = {reading.read for _, reading in own}
        others = (old for old, reading in draft.fields.get(claim.field, ()) if reading.read not in seen)
        if any(old.op in WHOLE_OPS and old.said == claim.said for old in others):
            return False
        old = self._at_base(version, claim.field)
        return self._as_written(version, claim.field) != old or all(
            self._as_written(other, claim.field) == old for other in versions
        )

    def _at_base(self, version: Draft, field: str) -> Fact | None:
        with suppress(Invalid):
            if data := self.join.base(path := version.note.path):
                return parse_note(path, data, self.vault.config).facts.get(field)
        return None

    def _as_written(self, version: Draft, field: str) -> Fact | None:
        return parse_note(version.note.path, version.note.document.source, self.vault.config).facts.get(field)


def _placed(desk: Desk, draft: Draft, edit: Claim) -> Reading:
    """A hand edit goes last in the log, or before what the person has said since on the other machine."""
    at = str((edit.detail or {}).get("at", "~")) if edit.op == "edit" else "~"
    later = (
        r
        for claim, r in draft.fields.get(edit.field, ())
        if claim.rank == HUMAN_RANK and at < r.at <= r.read < desk.now
    )
    return next((desk.own_reading._replace(order=reading.order[:-1]) for reading in later), desk.own_reading)


def _links(log: list[Logged]) -> list[Relation]:
    return [relation_of(logged) for logged in log if logged.claim.op == "link"]
