"""Answering a question with no model call. A wrong answer is worse than none."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from hippo.curate.days import dated
from hippo.curate.draft import Draft
from hippo.curate.filing import file_episode
from hippo.curate.proposal import writers_verdict
from hippo.curate.rules import rules_verdict
from hippo.errors import Invalid
from hippo.memory.access import Vault
from hippo.memory.get import described
from hippo.memory.question import Question
from hippo.memory.quoting import Quote, Quoting
from hippo.search.filter import Filter
from hippo.search.rank import Ranking
from hippo.search.terms import key_terms
from hippo.vault.document import present
from hippo.vault.episode import parse_episode
from hippo.vault.names import link, name_key, name_words, unlink
from hippo.vault.times import local, parse_bound

MOST_NOTES = 8
# The words of a field that a kind of question stands for.
_IMPLIED = {
    "time": "date day time deadline due",
    "place": "location located address place",
    "figure": "price cost amount",
}
_STATUSES = ("canon", "rumor", "disputed")


@dataclass(frozen=True)
class Answer:
    text: str | None = None
    status: str | None = None  # canon, rumor or disputed; or quoted, for a sentence that no fact was made of
    sources: list[dict[str, Any]] = field(default_factory=list)


class _Candidate(NamedTuple):
    key: tuple[str, str]  # the note's path, and the field
    name: set[str]  # terms of the field
    hints: set[str]  # terms of its keywords
    context: set[str]  # terms of its note's names and its quote
    source: dict[str, Any]
    via: dict[str, Any] | None = None  # the fact that led to its note


def ask(vault: Vault, text: str, pool: str | None, as_of: str | None) -> Answer:
    moment = as_of and parse_bound(as_of, vault.config.zone, end=True)
    pools = vault.readable_pools(pool)
    vault.index.refresh()
    question = Question(text)
    answers = (_Asking(vault, name, question, moment).answer() for name in pools if question.terms)
    return next((answer for answer in answers if answer.text is not None), Answer())


class _Asking:
    def __init__(self, vault: Vault, pool: str, question: Question, moment: str | None) -> None:
        self.vault, self.question, self.moment, self.desk = vault, question, moment, vault.desk(pool)
        self.shelf, self.catalog = self.desk.shelf, self.desk.shelf.catalog

    def answer(self) -> Answer:
        """A fact stands against any sentence but a later, uncurated one by its author or the human."""
        vault, text = self.vault, self.question.text
        notes, episodes = (
            Filter([self.shelf.pool], list(vault.config.types)),
            Filter([self.shelf.pool], ["episode"], until=self.moment),
        )
        meaning = vault.meaning(text, episodes)
        with vault.index.searching():
            ranking = Ranking(vault.index, text, episodes, meaning)
            ranked = ranking.ranked(30)
            quote = Quoting(self.question, ranking, ranked, current=not self.moment).answer()
            self.file_waiting([item.text.path for item in ranked])
            found = [item.text.path for item in Ranking(vault.index, text, notes).ranked(MOST_NOTES)[:MOST_NOTES]]
            best = self.best(found)
        if len({candidate.key for candidate in best}) > 1:
            return Answer()
        if quote and (not best or self.supersedes(quote, best[0].source)):
            said = quote.source
            source = present(episode=said.id, path=said.path, by=said.agent, at=said.at, ref=said.ref, status="quoted")
            return Answer(dated(quote.text, local(said.at or "", vault.config.zone).date()), "quoted", [source])
        if not best:
            return Answer()
        sources = [*(candidate.source for candidate in best), *filter(None, [best[0].via])]
        status, value = (
            max((source["status"] for source in sources), key=_STATUSES.index),
            ", ".join(c.source["value"] for c in best),
        )
        return Answer(f"{value} (disputed)" if status == "disputed" else value, status, sources)

    def supersedes(self, quote: Quote, fact: dict[str, Any]) -> bool:
        said, config = quote.source, self.vault.config
        is_later = (said.at or "") > fact.get("at", "~") and said.agent in (fact.get("by", ""), config.human)
        read = "select 1 from readings where episode = ? and pool = ? and (curator != 'rules' or data not like '%[]]')"
        is_filed = any(reading.episode == said.id for draft in self.desk.drafts.values() for _, reading in draft.log)
        is_open = not is_filed and not self.vault.index.one(read, said.id, said.pool)
        return is_later and is_open and fact["status"] != "disputed" and fact["value"].lower() not in quote.text.lower()

    def file_waiting(self, paths: list[str]) -> None:
        """Count what waits in the inbox as a sleep would, as far as that needs no model. Nothing is saved."""
        shelf, episodes = self.shelf, []
        for path in paths:
            with suppress(Invalid):
                if shelf.config.locate(path).role == "inbox":
                    episodes.append(shelf.load(path, partial(parse_episode, now=self.desk.now)))
        for episode in sorted(episodes, key=lambda episode: (episode.at, episode.id)):
            with suppress(Invalid):
                if episode.facts and not shelf.holds(episode):
                    file_episode(self.desk, episode, writers_verdict(episode))
                elif not self.vault.settings.has_model and not shelf.holds(episode):
                    file_episode(self.desk, episode, rules_verdict(episode, self.catalog, shelf.config))

    def best(self, found: list[str]) -> list[_Candidate]:
        """The parts of the best fitting fact; or of several facts, if they fit equally."""
        question, words = self.question, name_words(self.question.text)
        mentions = self.catalog.mentions(question.text)
        named = {card.path for mention in mentions for card in mention.cards}
        # Each name, number and known note in the question must be accounted for, or the answer is about something else.
        required = question.named.union(*(key_terms(" ".join(words[start:end])) for start, end, _ in mentions))
        candidates = [
            c for path in dict.fromkeys([*sorted(named), *found, *self.desk.drafts]) for c in self.candidates(path)
        ]
        candidates += [second for first in candidates for second in self.beyond(first)]
        if any(
            mention.cards and name_key(name) == " ".join(words[mention.start : mention.end])
            for mention in mentions
            for name in question.names
        ):
            candidates = [c for c in candidates if c.key[0] in named or c.via or not self.is_namesake(c, required)]
        scored = [(score, c) for c in candidates if (score := _score(c, question, required))]
        top = max((score for score, _ in scored), default=None)
        chosen = {(c.key, id(c.via)) for score, c in scored if score == top}
        return list({(c.key, c.source["value"]): c for c in candidates if (c.key, id(c.via)) in chosen}.values())

    def is_namesake(self, candidate: _Candidate, required: set[str]) -> bool:
        """The question names one note outright, and this is another with those words in its name."""
        return not required.isdisjoint(key_terms(candidate.source["title"]))

    def beyond(self, first: _Candidate) -> Iterator[_Candidate]:
        """A second hop: where the question names a fact whose value is a note, that note's facts."""
        if self.question.found_in(first.name | first.hints) - self.question.named:
            for card in self.catalog.find(first.source["value"]):
                for second in self.candidates(card.path):
                    yield second._replace(
                        context=second.context | first.context | first.name | first.hints, via=first.source
                    )

    def candidates(self, path: str) -> Iterator[_Candidate]:
        try:
            draft = self.desk.open(path).as_of(self.moment) if self.moment else self.desk.open(path)
        except Invalid:
            return
        note = draft.note
        names = set(key_terms(" ".join([note.title, note.slug, note.type, *note.aliases])))
        for source, keywords in self.statements(draft):
            context = names | set(key_terms(source.get("quote", "")))
            terms = set(key_terms(source["field"])), set(key_terms(" ".join(keywords)))
            yield _Candidate(
                (path, source["field"]),
                *terms,
                context,
                {"entity": link(note.slug), "title": note.title, "path": path} | source,
            )

    def statements(self, draft: Draft) -> Iterator[tuple[dict[str, Any], tuple[str, ...]]]:
        """Each fact, quest field and relation of a note, with its other words."""
        for name, fact in draft.facts.items():
            if fact.items and fact.status in ("canon", "rumor"):  # each thing has its own source
                for item in fact.items:
                    quote = next(
                        (claim.quote for claim, reading in draft.fields[name] if reading.episode in item.src), ""
                    )
                    yield described(draft, name, item) | {"quote": quote}, fact.keywords
            elif fact.status != "retconned":
                yield described(draft, name, fact), fact.keywords
        for key, keywords in (("status", ()), ("owner", ("owns", "responsible")), ("deadline", ("due",))):
            if draft.note.type == "quest" and (value := str(draft.meta.get(key) or "")):
                yield {"field": key, "value": unlink(value), "status": "canon"}, keywords
        for relation in draft.relations.values():
            cards = self.catalog.find(link(relation.target), party=True)
            title = cards[0].title if cards else relation.target
            yield present(field=relation.rel, value=title, status="canon", by=relation.by, src=relation.src), ()
        if self.question.wants == "person" and not any(
            self.question.found_in(set(key_terms(rel))) for rel, _ in draft.relations
        ):
            incoming = """select rel, title from links cross join notes using (path)
                where links.pool = ? and target = ? limit 50"""
            for rel, title in self.shelf.index.rows(incoming, self.shelf.pool, name_key(draft.slug)):
                if not any(
                    self.question.found_in(set(key_terms(" ".join(fact.keywords)))) for fact in draft.facts.values()
                ):
                    yield {"field": rel, "value": title, "status": "canon"}, ()


def _score(candidate: _Candidate, question: Question, required: set[str]) -> tuple[float, ...] | None:
    """None unless the question names the field, and nearly all else in it is this fact's."""
    asked, name = set(question.terms), candidate.name
    by_name, by_hint = question.found_in(name), question.found_in(candidate.hints) - required
    unexplained = asked - by_name - by_hint - question.found_in(candidate.context | candidate.hints)
    implied = name & set(key_terms(_IMPLIED.get(question.wants, "")))
    fit = min(1, (len(by_name) + len(implied - by_name)) / len(name)) if name else 0
    if not (fit >= 0.5 or by_hint) or unexplained & required or (asked - required and not (by_name or by_hint)):
        return None
    if question.head and question.head <= unexplained:
        return None
    loose = unexplained - question.kind
    if 4 * len(loose) > len(asked) or (unexplained and fit < 1 and not by_hint) or (loose and fit < 1):
        return None
    return -len(unexplained), fit, len(by_name), len(by_hint), candidate.via is None
