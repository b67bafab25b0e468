"""Filing an episode: its verdict becomes claims on notes, and it enters the chronicle."""

from typing import Any

from hippo.curate import rules
from hippo.curate.desk import Desk, Learned
from hippo.curate.draft import Draft, links_in, relation_of
from hippo.curate.proposal import WRITER, Proposal, Subject, Verdict
from hippo.curate.quests import STEERING, quest_value, update_quest
from hippo.curate.safe import Secret
from hippo.errors import Invalid
from hippo.search.shelf import Shelf
from hippo.search.terms import STOP_WORDS
from hippo.secrets import NO_KEY
from hippo.vault.catalog import ALIAS, Card
from hippo.vault.chronicle import HUMAN_RANK, Claim, Logged, Reading, day_path, write_entry, write_reading
from hippo.vault.config import CHATTER
from hippo.vault.document import as_texts
from hippo.vault.episode import SEEN_ENDS, Episode
from hippo.vault.fact import MASK, SECRET, Fact
from hippo.vault.kinds import kind_of, tags_of
from hippo.vault.names import fold, link, name_key, opaque, unlink
from hippo.vault.note import Relation
from hippo.vault.redaction import spellings
from hippo.vault.sealed import is_ciphertext, original_path
from hippo.vault.times import local
from hippo.vault.values import is_code, same_value, shown

# A writer's own facts cost no model call, until their note has grown enough to need a summary.
FACTS_WORTH_A_SUMMARY = 3


def file_episode(desk: Desk, episode: Episode, verdict: Verdict) -> None:
    """Raises `Invalid`, before it changes anything, if the episode has to wait."""
    filing = _Filing(desk, episode, verdict)
    reading = filing.apply(desk.reading(verdict.curator, episode.id, episode.agent, episode.at))
    touched = filing.touched()
    if episode.secret:
        desk.safe.files[original_path(desk.config, desk.shelf.pool, episode.id)] = f"{episode.text}\n".encode()
        facts = [
            fact | {"value": desk.safe.keep(f"{fact['value']}\n".encode())}
            if is_ciphertext(fact.get("value"))
            else fact
            for fact in episode.facts
        ]
        episode = episode._replace(text=MASK, facts=tuple(facts))
    if episode.recalled:
        episode = episode._replace(recalled=filing.repeated())
    entry = write_entry(episode, touched, desk.config.zone)
    desk.days[day_path(desk.config, desk.shelf.pool, episode.at)] += [entry, write_reading(reading)]


def refile_episode(desk: Desk, path: str, episode: Episode, verdict: Verdict) -> bool:
    """Read a chronicled episode again. The new claims take the place of the old ones in the fold.

    False if that would gain nothing.
    """
    if is_settled(desk.shelf, episode.id):
        return False
    filing = _Filing(desk, episode, verdict)
    order, entities = desk.shelf.last_reading(episode.id) or (f"{episode.at}#000000", [])
    drafts = desk.open_all(*entities)
    filing.earlier = [claim for draft in drafts for claim, reading in draft.log if reading.episode == episode.id]
    if verdict.curator == rules.NAME and len(verdict.proposals) <= sum(bool(claim.field) for claim in filing.earlier):
        return False
    for draft in drafts:
        draft.is_touched = True
        draft.amend(lambda logged: None if logged.reading.episode == episode.id else logged.claim)
    reading = filing.apply(desk.reading(verdict.curator, episode.id, episode.agent, episode.at, order))
    desk.days[path].append(write_reading(reading))
    return True


def is_settled(shelf: Shelf, episode: str) -> bool:
    """Whether the human has since corrected or removed what was made of an episode. A new reading would undo that."""
    for slug in (shelf.last_reading(episode) or ("", []))[1]:
        log = shelf.log(slug)
        fields = {claim.field for claim, reading in log if reading.episode == episode}
        if not shelf.catalog.find(link(slug)) or any(c.op in ("edit", "ruling") and c.field in fields for c, _ in log):
            return True
    return shelf.hides(episode)


class _Filing:
    def __init__(self, desk: Desk, episode: Episode, verdict: Verdict) -> None:
        self.desk, self.episode, self.verdict = desk, episode, verdict
        self.config, self.catalog = desk.config, desk.shelf.catalog
        self.claims: list[Claim] = []
        self.note_tags: list[str] = []
        self.echoed: list[str] = []
        self.earlier: list[Claim] | None = None  # on a second reading, the claims of the first
        self.types = {p.subject.name: p.subject.type for p in verdict.proposals if p.subject.type}
        self.proposals = [self.checked(proposal) for proposal in verdict.proposals]

    def checked(self, proposal: Proposal) -> Proposal:
        card, value = self.find(proposal.subject), proposal.value
        draft = self.desk.open(card.path) if card else None
        if draft and draft.leak:
            raise Invalid(f"{draft.note.path}: {draft.leak}")
        if isinstance(value, Subject):
            self.find(value, party=True)
            return proposal
        if shown(value).startswith(SECRET):
            raise Invalid(f"a value cannot start with {SECRET}; give the secret itself")
        note_type = card.type if card else self.types.get(proposal.subject.name)
        if not (proposal.secret or is_ciphertext(value) or self.config.is_secret(note_type, proposal.field)):
            return proposal
        if not is_ciphertext(value) and not self.config.recipients:
            raise Invalid(f"`{proposal.field}` is a secret, and {NO_KEY}")
        return proposal._replace(secret=True)

    def find(self, subject: Subject, party: bool = False) -> Card | None:
        cards = self.catalog.find(subject.name) or (self.catalog.find(subject.name, party=True) if party else [])
        if len(cards) > 1:
            paths = " and ".join(card.path for card in cards[:3])
            raise Invalid(f"{subject.name!r} may mean {paths}; rename one, or name it in the episode by its [[link]]")
        return cards[0] if cards else None

    def apply(self, reading: Reading) -> Reading:
        self.reading = reading
        for proposal in self.proposals:
            if proposal.op not in ("remove", "unlink") or self.find(proposal.subject):
                self.propose(self.draft(proposal.subject), proposal)
        self.desk.warnings += [f"{self.episode.id}: {reason}" for reason in self.verdict.refused]
        if self.episode.secret:
            return reading._replace(kind="knowledge", claims=tuple(self.claims))
        episode, verdict, config = self.episode, self.verdict, self.config
        is_named = any(map(config.kind, episode.tags)) or (verdict.kind == CHATTER and self.claims)
        kind = (not is_named and verdict.kind) or kind_of(episode, bool(self.claims), config)
        tags = tags_of(episode, [*verdict.tags, *self.note_tags], config)
        return reading._replace(kind=kind, tags=tags, claims=tuple(self.claims))

    def echoes(self, draft: Draft, claim: Claim) -> bool:
        """Whether the author had just been shown this value, in its note or in one of its sources."""
        standing = draft.standings.get(claim.field)
        if not (self.episode.recalled and standing and standing.fact and standing.holds(claim)):
            return False
        ids = [opaque("note", self.desk.shelf.pool, fold(draft.slug)), *standing.fact.src]
        self.echoed += (seen := [id for id in ids if self.episode.has_seen(id)])
        return bool(seen)

    def repeated(self) -> str:
        """What is worth keeping of all that the author had been shown."""
        same = "select id from episodes where gist = ? and pool = ? and id != ?"
        ids = self.desk.shelf.index.column(same, self.episode.gist, self.desk.shelf.pool, self.episode.id)
        return " ".join(dict.fromkeys(id[-SEEN_ENDS:] for id in (*self.echoed, *filter(self.episode.has_seen, ids))))

    def log(self, draft: Draft, claim: Claim) -> Claim:
        outcome = draft.file(Logged(claim, self.reading))
        self.claims.append(claim._replace(outcome=outcome) if outcome else claim)
        return self.claims[-1]

    def draft(self, subject: Subject) -> Draft:
        if card := self.find(subject):
            draft = self.desk.open(card.path)
            if subject.tags and not draft.tags and draft.meta.get("updated_by") == "curator":
                draft.meta["tags"] = list(subject.tags)
                for tag in subject.tags:
                    self.log(draft, Claim(draft.slug, "tag", value=tag))
        else:
            member = self.desk.shelf.party.get(self.episode.agent)
            domains = [name for name in (member.authority if member else ()) if name not in self.config.types]
            note_type = subject.type or self.types.get(subject.name) or self.config.default_type
            draft = self.desk.create(" ".join(unlink(subject.name).split()), note_type, subject.tags or domains)
            self.log(draft, Claim(draft.slug, "note", value=draft.note.title, keywords=draft.tags))
            self.desk.learned.append(Learned(draft.slug, "", draft.note.title, "new", self.episode.agent, note_type))
        for alias in subject.aliases:
            if not self.catalog.find(alias, party=True):
                note = draft.note
                draft.meta["aliases"] = [*as_texts(draft.meta.get("aliases"), "aliases"), alias]
                self.catalog.add(Card(note.slug, note.type, note.title, note.path), {name_key(alias): ALIAS})
                self.log(draft, Claim(draft.slug, "alias", value=alias))
        draft.is_touched = True
        self.note_tags += draft.tags if draft.meta.get("tags") else ()
        draft.wants_summary |= self.verdict.curator != WRITER or len(draft.standings) >= FACTS_WORTH_A_SUMMARY
        return draft

    def propose(self, draft: Draft, proposal: Proposal) -> None:
        value, rank = proposal.value, self.desk.rank(self.episode.agent, draft)
        claim = Claim(draft.slug, proposal.op, proposal.field, "", proposal.quote, proposal.keywords, rank)
        held = draft.standings[claim.field].fact if claim.field in draft.standings else None
        if self.verdict.curator == rules.NAME and held and rules.only_remarks(proposal, held):
            return
        if isinstance(value, Subject):
            claim = self.link(draft, claim, value)
        elif proposal.secret or (held and held.is_secret):
            claim = self.secret(draft, claim._replace(value=value), held)
        elif draft.note.type == "quest":
            claim = self.quest(draft, claim._replace(value=value))
        elif self.verdict.curator != WRITER and held and any(same_value(item.value, value) for item in held.items):
            claim = claim._replace(value=value, op=claim.op.replace("set", "add"))  # naming one thing denies no other
        else:
            claim = claim._replace(value=value)
        if claim.op in ("set", "add", "remove"):
            claim = self.detailed(draft, claim, held)
        claim = self.log(draft, claim)
        fact = draft.standings[claim.field].fact if claim.op in ("set", "add", "remove") else None
        text = link(str(claim.value)) if isinstance(value, Subject) else Fact(claim.value).text
        self.desk.learned.append(
            Learned(draft.slug, claim.field, text, claim.outcome, self.episode.agent, fact.status if fact else "")
        )

    def detailed(self, draft: Draft, claim: Claim, held: Fact | None) -> Claim:
        """With what the fold must know beyond its value."""
        is_exact = is_code(claim.value) or (claim.op == "set" and held and is_code(held.value))
        detail: dict[str, Any] = {"exact": True} if is_exact and not Fact(claim.value).is_secret else {}
        if claim.op != "remove" and self.echoes(draft, claim._replace(detail=detail)):
            detail["echo"] = True
        elif claim.op == "set" and self.episode.expires:
            detail["expires"] = self.episode.expires
        return claim._replace(detail=detail or None)

    def link(self, draft: Draft, claim: Claim, subject: Subject) -> Claim:
        """A relation is ended as a thing is taken out of a field: by its own author, or by one of higher rank."""
        card, author, is_ending = self.find(subject, party=True), self.episode.agent, claim.op == "unlink"
        target = card.slug if card else unlink(subject.name) if is_ending else self.draft(subject).slug
        relation, claim = Relation(claim.field, target, author, (self.episode.id,)), claim._replace(value=target)
        held = draft.relations.get(relation.key)
        opposite = [old for old in draft.log if old.claim.op == "link"] if is_ending else draft.endings
        later = (old for old in opposite if old.reading.at > self.episode.at)
        if any(
            old.reading.by == author and old.reading.episode and relation_of(old).key == relation.key for old in later
        ):
            return claim._replace(outcome="outdated")
        if not is_ending:
            return claim._replace(outcome="ignored" if target == draft.slug else draft.relate(relation))
        may = held and (held.by == author or claim.rank == HUMAN_RANK or claim.rank > self.desk.rank(held.by, draft))
        if may and all(old.claim.rank <= claim.rank for old in links_in(draft.log).get(relation.key, ())):
            del draft.relations[relation.key]
            return claim._replace(outcome="removed")
        return claim._replace(outcome="ignored")

    def secret(self, draft: Draft, claim: Claim, held: Fact | None) -> Claim:
        safe = self.desk.safe
        if not is_ciphertext(claim.value) and claim.quote and not spellings([shown(claim.value)]).search(claim.quote):
            safe.found.append(Secret(claim.quote, draft.slug))  # the episode puts it in other words
        token = safe.seal(claim.value, draft.slug, held)
        if held and not held.is_secret and same_value(held.value, safe.plain(token) or token):
            sealed = held._replace(value=token, items=()).to_yaml()
            self.log(draft, Claim(draft.slug, "found", claim.field, rank=self.desk.rank(held.by, draft), detail=sealed))
        return claim._replace(op=claim.op.replace("add", "set"), value=token, quote="", keywords=())

    def quest(self, draft: Draft, claim: Claim) -> Claim:
        field = "dropped" if (claim.op, claim.field) == ("remove", "objective") else claim.field
        value = quest_value(field, shown(claim.value), local(self.episode.at, self.config.zone).date())
        if field == "owner":
            cards = self.catalog.find(shown(claim.value), party=True)
            value = link(cards[0].slug) if len(cards) == 1 else None
        if value is None or (claim.op == "remove" and field != "dropped"):  # an ordinary fact, under a name of its own
            return claim._replace(field=f"{field}_note") if field in STEERING else claim
        claim = claim._replace(op="quest", field=field, value=value)
        if self.earlier is not None:  # an old episode may add to a quest, but not undo what happened since
            is_set = draft.note.text(field) not in ("", "active")
            if is_set or field in ("reopened", "dropped", "clock") or any(old[:4] == claim[:4] for old in self.earlier):
                return claim._replace(outcome="outdated")
        return update_quest(draft, Logged(claim, self.reading))

    def touched(self) -> list[str]:
        """The notes that the episode changes or names."""
        named = [self.catalog.find(name) for name in self.episode.about]
        named += [mention.cards for mention in self.catalog.mentions("" if self.episode.secret else self.episode.text)]
        slugs = [cards[0].slug for cards in named if len(cards) == 1 and cards[0].slug not in STOP_WORDS]
        return list(dict.fromkeys([claim.entity for claim in self.claims] + slugs))
