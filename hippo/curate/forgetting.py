"""Removing an episode, a fact or an entity, and all that came of it."""

import re
from contextlib import suppress
from typing import Any

from hippo.curate.amend import Amendment
from hippo.curate.desk import Desk
from hippo.curate.draft import Draft
from hippo.curate.evidence import overlaps, sentences, supports
from hippo.curate.proposal import WRITER
from hippo.curate.redact import Redactor, with_texts
from hippo.curate.safe import Secret
from hippo.errors import HippoError, Invalid
from hippo.vault.change import Change
from hippo.vault.chronicle import Claim, Entry, Logged, Reading, day_path, parse_day, write_tombstone
from hippo.vault.dispute import Dispute, parse_dispute
from hippo.vault.episode import Episode, parse_episode, path_id
from hippo.vault.fact import Fact, read_fact
from hippo.vault.names import field_name, fold, link, name_key, name_words
from hippo.vault.precedence import WHOLE_OPS
from hippo.vault.redaction import is_distinctive, spellings
from hippo.vault.sealed import original_path
from hippo.vault.values import Value, same_value, shown

FORGOTTEN = "[forgotten]"


class Forgetting(Amendment):
    """Episodes that go whole are in `gone`. Others lose the sentences that hold what is forgotten."""

    def __init__(self, desk: Desk, change: Change) -> None:
        super().__init__(desk, change)
        self.gone: dict[str, Episode] = {}
        self.cut: dict[str, list[str]] = {}  # episode id -> the values that it must lose
        self.shortened: set[str] = set()
        self.names: list[str] = []  # these go from every episode
        self.entities: set[str] = set()  # folded slugs of the notes whose summaries may tell of it
        self.values: list[str] = []  # all that must not stay in history
        self.unsealed: list[str] = []  # ids of episodes that stay, but whose sealed text has to go whole
        self._quotes: dict[str, list[tuple[str, bool]]] = {}  # episode id -> each quote, and whether its claim stays

    def is_forgotten(self, entity: str, field: str, value: Value) -> bool:
        return False

    def run(self, needles: list[str]) -> None:
        """`needles` are strings by which the files that have to change can be told."""
        finder = Redactor(map(Secret, [*needles, *self.names]))
        for path, data in self.shelf.files("note"):
            if finder.within(data):
                self.entities.add(fold(self.desk.open(path).slug))
        for path, data in self.shelf.files("dispute"):
            if finder.within(data):
                drafts = self.desk.open_all(self.shelf.load(path, parse_dispute).entity)
                self.entities.update(fold(draft.slug) for draft in drafts)
        days = dict(self.shelf.files("chronicle"))
        self.survey([logged for draft in self.desk.drafts.values() for logged in draft.noticed])
        for path, data in days.items():
            if finder.within(data):
                readings = parse_day(path, data, self.config).readings
                self.survey([Logged(claim, reading) for reading in readings for claim in reading.claims])
        finder = Redactor(map(Secret, [*needles, *self.names, *self.cut, *self.entities]))
        self.rewrite((path, data) for path, data in days.items() if finder.within(data))
        for path, data in self.shelf.files("inbox"):
            with suppress(Invalid):
                self.waiting(path, data, parse_episode(path, data, self.config, self.desk.now))
        self.refold()
        for draft in self.desk.drafts.values():
            self.tidy(draft)
        self.remove_secrets(self.values)
        for run in {reading.run for _, reading in self.dropped if not reading.episode}:
            self.desk.days[day_path(self.config, self.shelf.pool, self.desk.now)].append(write_tombstone("", run))

    def survey(self, log: list[Logged]) -> None:
        """Note what the claims that will go take with them."""
        for claim, reading in log:
            stays = self.keeps(reading) and (new := self.claim(claim, reading)) is not None and new.said == claim.said
            if stays or reading.curator != WRITER or supports(claim.quote, claim.said):
                self._quotes.setdefault(reading.episode, []).append((claim.quote, stays))
            if not stays and claim.op != "summary":
                self.entities.add(fold(claim.entity))
                values = (
                    [claim.said] if claim.op not in ("link", "unlink", "quest", "tag", "note") and claim.said else []
                )
                self.values += values
                for episode in filter(None, [reading.episode, *(claim.detail or {}).get("src", ())]):
                    self.cut.setdefault(episode, []).extend(values)

    def keeps(self, reading: Reading) -> bool:
        return reading.episode not in self.gone

    def claim(self, claim: Claim, reading: Reading) -> Claim | None:
        if claim.op == "summary":
            return None if fold(claim.entity) in self.entities else claim
        if claim.op in WHOLE_OPS and claim.detail:
            fact = read_fact(claim.detail, claim.field, self.config.zone)
            rest = fact and self.without(claim.entity, claim.field, fact, by_source=claim.op == "found")
            return claim if rest == fact else claim._replace(detail=rest.to_yaml()) if rest else None
        if self.is_forgotten(claim.entity, claim.field, claim.value):
            return None
        return claim._replace(quote=self.blanked(claim.quote, self.cut.get(reading.episode, [])))

    def tags(self, reading: Reading) -> tuple[str, ...]:
        return () if reading.episode in self.cut else reading.tags

    def blanked(self, text: str, values: list[str]) -> str:
        return self.unnamed(spellings(values).sub(FORGOTTEN, text))

    def unnamed(self, text: str) -> str:
        return text

    def without(self, entity: str, field: str, fact: Fact, by_source: bool) -> Fact | None:
        """A whole fact, less what is forgotten. If that is its value, the one before returns."""
        said = {(episode.agent, episode.at[:16]) for episode in self.gone.values()}
        was = [old for old in fact.was if not self.is_forgotten(entity, field, old.value)]
        was = [old for old in was if (old.by, (old.at or "")[:16]) not in said]
        sources = tuple(source for source in fact.src if source not in self.gone)
        if not self.is_forgotten(entity, field, fact.value) and (sources or not fact.src or not by_source):
            return fact._replace(src=sources, was=tuple(was))
        if not was or not by_source:
            return None
        status = (
            "canon" if self.config.is_human(was[-1].by) or (was[-1].by, fact.status) == (fact.by, "canon") else "rumor"
        )
        return was[-1]._replace(status=status, was=tuple(was[:-1]))

    def side(self, draft: Draft, field: str, side: Fact) -> Fact | None:
        return self.without(draft.slug, field, side, by_source=True)

    def ruling(self, draft: Draft, dispute: Dispute) -> Value | None:
        is_gone = dispute.ruling is not None and self.is_forgotten(draft.slug, dispute.field, dispute.ruling)
        return None if is_gone else dispute.ruling

    def entry(self, episode: Episode, touched: list[str], by_id: bool = True) -> Entry | None:
        rest = None if episode.id in self.gone else self.scrubbed(episode)
        if rest != episode:
            self.cut.setdefault(episode.id, [])
            self.shortened.update([episode.id] if rest else [])
            self.values += [episode.text] if rest is None and not episode.secret else []
            self.values += [shown(fact["value"]) for fact in episode.facts if rest is None and "value" in fact]
            self.remove_file(sealed := original_path(self.config, self.shelf.pool, episode.id))
            self.unsealed += [episode.id] if rest and sealed in self.change.edits else []
            tombstone = write_tombstone(episode.id if by_id and rest is None else "", episode.key)
            self.desk.days[day_path(self.config, self.shelf.pool, episode.at)].append(tombstone)
        if rest is None:
            self.gone[episode.id] = episode
        return rest and (rest, [slug for slug in touched if not self.is_forgotten(slug, "", "")])

    def scrubbed(self, episode: Episode) -> Episode | None:
        facts = tuple(fact for fact in episode.facts if not self.is_forgotten(*self.stated(fact)))
        values = [shown(fact["value"]) for fact in episode.facts if fact not in facts and "value" in fact]
        values += self.cut.get(episode.id, [])
        quotes, text = self._quotes.get(episode.id, []), episode.text
        given = [quote for quote, stays in quotes if not stays]
        for sentence in sentences(text) if values or self.unnamed(text) != text else ():
            kept = any(stays and overlaps(sentence, quote) for quote, stays in quotes)
            quoted = any(overlaps(sentence, quote) for quote in given)
            # A value such as `2` goes only from the sentence that it was taken from, where that is known.
            own = values if quoted or not given else [value for value in values if is_distinctive(value)]
            blanked = self.blanked(sentence, own)
            holds = quoted or blanked != sentence or any(supports(sentence, value) for value in own)
            text = text.replace(sentence, blanked if kept else FORGOTTEN) if holds else text
        rest = with_texts(episode._replace(text="", facts=()), lambda part: self.blanked(part, values))._replace(
            text=text
        )
        is_left = re.search(r"\w", rest.text.replace(FORGOTTEN, "")) and not (episode.secret and values)
        return (
            rest._replace(facts=facts)
            if is_left or facts or any(stays for _, stays in quotes) or rest == episode
            else None
        )

    def stated(self, fact: dict[str, Any]) -> tuple[str, str, Value]:
        """The note, field and value of one of an episode's own facts."""
        cards = self.shelf.catalog.find(fact["entity"])
        field, value = field_name(fact.get("field") or fact["rel"]), fact.get("value", fact.get("target", ""))
        return cards[0].slug if cards else fact["entity"], field, value

    def waiting(self, path: str, data: bytes, episode: Episode) -> None:
        entry = self.entry(episode, [], by_id=episode.id != path_id(path))  # a file's name may be used again
        if not entry or entry[0] != episode:
            self.change.put(path, data, entry and entry[0].write())

    def tidy(self, draft: Draft) -> None:
        """What a note has that no claim accounts for: relations and a summary from before the log."""
        for key, relation in list(draft.relations.items()):
            draft.relations[key] = relation._replace(src=tuple(id for id in relation.src if id not in self.gone))
            if (relation.src and not draft.relations[key].src) or self.is_forgotten(
                draft.slug, relation.rel, relation.target
            ):
                del draft.relations[key]
        if fold(draft.slug) in self.entities and draft.region("summary"):
            draft.regions["summary"] = ""


def forget_episode(desk: Desk, change: Change, episode: Episode) -> Forgetting:
    forgetting = Forgetting(desk, change)
    forgetting.gone[episode.id] = episode
    forgetting.run([episode.id])
    return forgetting


class ForgettingFact(Forgetting):
    def __init__(self, desk: Desk, change: Change, draft: Draft, field: str) -> None:
        super().__init__(desk, change)
        fact = draft.facts[field]
        self.slugs, self.field, self.since = _slugs(draft), field, fact.at or ""
        self.held = [fact.value, *(part.value for part in fact.parts)]
        # An older report of the same value, from before it changed and changed back, is another matter.
        basis = draft.standings[field].basis
        stood = (reading for claim, reading in draft.fields[field] if claim.outcome not in ("disputed", "ignored"))
        earlier = [reading for reading in stood if basis and reading.order < basis.reading.order]
        changed = any(
            claim.op == "set" and not self.is_forgotten(claim.entity, field, claim.value)
            for claim, _ in draft.fields[field]
        )
        self.spared = {reading.episode for reading in earlier if changed and not fact.items} - {"", *fact.src}
        self.run([f'"{slug}"' for slug in self.slugs])

    def claim(self, claim: Claim, reading: Reading) -> Claim | None:
        return claim if reading.episode in self.spared else super().claim(claim, reading)

    def waiting(self, path: str, data: bytes, episode: Episode) -> None:
        """`ask` gives a value that still waits, so that may be the one that the person means."""
        for fact in episode.facts if episode.at > self.since else ():
            entity, field, value = self.stated(fact)
            if fold(entity) in self.slugs and field == self.field and not self.is_forgotten(entity, field, value):
                raise HippoError(f"a newer {field} waits in {episode.id}; forget that id, or `hippo sleep` first")
        super().waiting(path, data, episode)

    def scrubbed(self, episode: Episode) -> Episode | None:
        return episode if episode.id in self.spared else super().scrubbed(episode)

    def is_forgotten(self, entity: str, field: str, value: Value) -> bool:
        return fold(entity) in self.slugs and field == self.field and any(same_value(value, held) for held in self.held)


class ForgettingEntity(Forgetting):
    def __init__(self, desk: Desk, change: Change, draft: Draft) -> None:
        super().__init__(desk, change)
        note, self.slugs = draft.note, _slugs(draft)
        self.names = [note.title, note.slug, *note.aliases]
        self.path = note.path
        # A person called Will is not the word "will". Other names go in any case.
        exact = [
            re.escape(name)
            for name in self.names[:1] + self.names[2:]
            if name.isalpha() and name.istitle() and note.type == "character"
        ]
        loose = [name for name in self.names if name.lower() not in map(str.lower, exact)]
        self._named = re.compile("|".join([*(rf"\b{name}\b" for name in exact), f"(?i:{spellings(loose).pattern})"]))
        self.run([f'"{slug}"' for slug in self.slugs])
        if note.path in desk.drafts:
            self.delete(draft)
        for other in desk.drafts.values():
            if name_key(other.note.text("owner")) == name_key(link(note.slug)):
                del other.meta["owner"]

    def is_forgotten(self, entity: str, field: str, value: Value) -> bool:
        """Its own facts, and those of others that name it."""
        return (
            fold(entity) in self.slugs or fold(shown(value)) in self.slugs or self.unnamed(shown(value)) != shown(value)
        )

    def unnamed(self, text: str) -> str:
        """Where the name is part of another note's longer one, it stays."""

        def blank(match: re.Match[str]) -> str:
            around = text[max(0, match.start() - 60) : match.end() + 60]
            place = len(name_words(text[max(0, match.start() - 60) : match.start()]))
            mentions = self.shelf.catalog.mentions(around)
            other = any(
                start <= place < end and all(card.path != self.path for card in cards) for start, end, cards in mentions
            )
            return match[0] if other else FORGOTTEN

        return self._named.sub(blank, text)


def _slugs(draft: Draft) -> set[str]:
    """With any that the note had before it was renamed by hand."""
    return {fold(draft.slug), *(fold(claim.entity) for claim, _ in draft.log)}
