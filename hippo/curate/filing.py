"""Filing an episode: its verdict becomes claims on notes, and it enters the chronicle."""

from hippo.curate import rules
from hippo.curate.desk import Desk, Learned
from hippo.curate.draft import Draft
from hippo.curate.proposal import WRITER, Proposal, Subject, Verdict
from hippo.curate.quests import OBJECTIVES, STEERING, quest_value, update_quest
from hippo.errors import Invalid
from hippo.search.terms import STOP_WORDS
from hippo.vault.catalog import ALIAS, Card
from hippo.vault.chronicle import STRANGER, Claim, Logged, Reading, day_path, write_entry, write_reading
from hippo.vault.document import as_texts, present
from hippo.vault.episode import Episode
from hippo.vault.fact import SECRET
from hippo.vault.names import link, name_key, unlink
from hippo.vault.note import Relation
from hippo.vault.values import shown

# A writer's own facts cost no model call, until their note has grown enough to need a summary.
FACTS_WORTH_A_SUMMARY = 3


def file_episode(desk: Desk, episode: Episode, verdict: Verdict) -> None:
    """Raises `Invalid`, before it changes anything, if the episode has to wait."""
    filing = _Filing(desk, episode, verdict)
    reading = filing.apply(desk.reading(verdict.curator, episode.id, episode.agent, episode.at))
    entry = write_entry(episode, filing.touched(reading), desk.config.zone)
    desk.days[day_path(desk.config, desk.shelf.pool, episode.at)] += [entry, write_reading(reading)]


def refile_episode(desk: Desk, path: str, episode: Episode, verdict: Verdict) -> bool:
    """Read a chronicled episode again. The new claims take the place of the old ones in the fold.

    False if the rules find no more than they did before.
    """
    filing = _Filing(desk, episode, verdict)
    order, entities = desk.shelf.last_reading(episode.id) or (f"{episode.at}#000000", [])
    drafts = [desk.open(card.path) for slug in entities for card in desk.shelf.catalog.find(link(slug))]
    earlier = [claim for draft in drafts for claim, reading in draft.log if reading.episode == episode.id]
    if verdict.curator == rules.NAME and len(verdict.proposals) <= sum(bool(claim.field) for claim in earlier):
        return False
    for draft in drafts:
        draft.is_touched = True
    filing.earlier = [claim for draft in drafts for claim in draft.retract(episode.id)]
    reading = filing.apply(desk.reading(verdict.curator, episode.id, episode.agent, episode.at, order))
    desk.days[path].append(write_reading(reading))
    return True


class _Filing:
    def __init__(self, desk: Desk, episode: Episode, verdict: Verdict) -> None:
        self.desk, self.episode, self.verdict = desk, episode, verdict
        self.config, self.catalog = desk.config, desk.shelf.catalog
        self.claims: list[Claim] = []
        self.earlier: list[Claim] | None = None  # on a second reading, the claims of the first
        self.types = {p.subject.name: p.subject.type for p in verdict.proposals if p.subject.type}
        for proposal in verdict.proposals:
            self.check(proposal)

    def check(self, proposal: Proposal) -> None:
        card = self.find(proposal.subject)
        draft = card and self.desk.open(card.path)
        if draft and (exposed := draft.note.exposed(self.config)):
            raise Invalid(
                f"{draft.note.path} has the secret field `{exposed[0]}` in the clear; remove it from the note"
            )
        if isinstance(proposal.value, Subject):
            self.find(proposal.value, party=True)
            return
        held = draft.note.facts.get(proposal.field) if draft else None
        note_type = card.type if card else self.types.get(proposal.subject.name)
        is_reference = shown(proposal.value).startswith(SECRET) or (held and held.is_secret)
        if proposal.secret or is_reference or self.config.is_secret(note_type, proposal.field):
            raise Invalid(f"it holds a secret (`{proposal.field}`), which cannot be stored yet; take that out")

    def find(self, subject: Subject, party: bool = False) -> Card | None:
        cards = self.catalog.find(subject.name) or (self.catalog.find(subject.name, party=True) if party else [])
        if len(cards) > 1:
            paths = " and ".join(card.path for card in cards[:3])
            raise Invalid(f"{subject.name!r} may mean {paths}; rename one, or name it in the episode by its [[link]]")
        return cards[0] if cards else None

    def draft(self, subject: Subject) -> Draft:
        if card := self.find(subject):
            draft = self.desk.open(card.path)
            if subject.tags and not draft.tags and draft.meta.get("updated_by") == "curator":
                draft.meta["tags"] = list(subject.tags)
                self.claims += [Claim(draft.slug, "tag", value=tag) for tag in subject.tags]
        else:
            member = self.desk.shelf.party.get(self.episode.agent)
            domains = [name for name in (member.authority if member else ()) if name not in self.config.types]
            note_type = subject.type or self.types.get(subject.name) or self.config.default_type
            draft = self.desk.create(" ".join(unlink(subject.name).split()), note_type, subject.tags or domains)
            self.claims.append(Claim(draft.slug, "note", value=draft.note.title))
            self.desk.learned.append(Learned(draft.slug, "", draft.note.title, "new", self.episode.agent, note_type))
        for alias in subject.aliases:
            if not self.catalog.find(alias, party=True):
                draft.meta["aliases"] = [*as_texts(draft.meta.get("aliases"), "aliases"), alias]
                self.catalog.add(
                    Card(draft.slug, draft.note.type, draft.note.title, draft.note.path), {name_key(alias): ALIAS}
                )
                self.claims.append(Claim(draft.slug, "alias", value=alias))
        draft.is_touched = True
        draft.wants_summary |= self.verdict.curator != WRITER or len(draft.standings) >= FACTS_WORTH_A_SUMMARY
        return draft

    def apply(self, reading: Reading) -> Reading:
        for proposal in self.verdict.proposals:
            if proposal.op == "remove" and not self.find(proposal.subject):
                continue
            draft = self.draft(proposal.subject)
            rank = self.desk.rank(self.episode.agent, draft)
            claim = Claim(draft.slug, proposal.op, proposal.field, "", proposal.quote, proposal.keywords, rank)
            value, status = proposal.value, ""
            if isinstance(value, Subject):
                claim = self.link(draft, claim, value)
            elif draft.note.type == "quest" and (change := self.quest_change(proposal.field, shown(value))):
                claim = self.quest(draft, claim._replace(op="quest", value=change))
            else:
                claim = claim._replace(value=value)
                claim = claim._replace(outcome=draft.file(Logged(claim, reading)))
                status = fact.status if (fact := draft.standings[claim.field].fact) else ""
            self.claims.append(claim)
            text = link(str(claim.value)) if claim.op == "link" else shown(claim.value)
            self.desk.learned.append(Learned(draft.slug, claim.field, text, claim.outcome, reading.by, status))
        self.desk.warnings += [f"{self.episode.id}: {reason}" for reason in self.verdict.refused]
        return reading._replace(claims=tuple(self.claims))

    def link(self, draft: Draft, claim: Claim, subject: Subject) -> Claim:
        card = self.find(subject, party=True)
        target = card.slug if card else self.draft(subject).slug
        relation = Relation(claim.field, target, self.episode.agent, (self.episode.id,))
        return claim._replace(value=target, outcome="ignored" if target == draft.slug else draft.relate(relation))

    def quest_change(self, field: str, value: str) -> str | None:
        if field != "owner":
            return quest_value(field, value)
        cards = self.catalog.find(value, party=True)
        return link(cards[0].slug) if len(cards) == 1 else None

    def quest(self, draft: Draft, claim: Claim) -> Claim:
        owner = unlink(draft.note.text("owner"))
        if claim.field in STEERING and claim.rank == STRANGER and owner not in ("", self.episode.agent):
            return claim._replace(outcome="ignored")
        if self.is_outdated(draft, claim):
            return claim._replace(outcome="outdated")
        outcome, before = update_quest(draft, claim.field, str(claim.value))
        return claim._replace(outcome=outcome, detail=present(was=before) or None)

    def is_outdated(self, draft: Draft, claim: Claim) -> bool:
        """An old episode must not undo what happened to a quest since."""
        if self.earlier is not None:
            repeated = any(old[:4] == claim[:4] for old in self.earlier)
            is_set = bool(draft.note.text(claim.field)) and draft.note.text(claim.field) != "active"
            if repeated or is_set or claim.field in ("reopened", "clock"):
                return True
        newer = (old.field for old, reading in draft.log if old.op == "quest" and reading.at > self.episode.at)
        return claim.field not in OBJECTIVES and claim.field in newer

    def touched(self, reading: Reading) -> list[str]:
        """The notes that the episode changes or names."""
        named = [self.catalog.find(name) for name in self.episode.about]
        named += [mention.cards for mention in self.catalog.mentions(self.episode.text)]
        slugs = [cards[0].slug for cards in named if len(cards) == 1 and cards[0].slug not in STOP_WORDS]
        return list(dict.fromkeys([claim.entity for claim in reading.claims] + slugs))
