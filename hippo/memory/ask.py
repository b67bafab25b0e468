"""Answering a question with no model call. A wrong answer is worse than none."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from hippo.answer.outright import named_outright
from hippo.answer.paraphrase import Paraphrase
from hippo.answer.question import Question
from hippo.answer.quoting import Quote, Quoting
from hippo.answer.statements import Statement, Statements
from hippo.curate.days import dated
from hippo.curate.filing import file_episode
from hippo.curate.proposal import writers_verdict
from hippo.curate.rules import rules_verdict
from hippo.errors import Invalid
from hippo.memory.access import Vault
from hippo.search.filter import Filter
from hippo.search.rank import Ranking
from hippo.search.strengths import Strengths
from hippo.search.terms import key_terms
from hippo.vault.document import present
from hippo.vault.episode import parse_episode
from hippo.vault.names import link, name_key, name_words
from hippo.vault.times import When, local, parse_bound

MOST_NOTES = 8
_STATUSES = ("canon", "rumor", "disputed")


@dataclass(frozen=True)
class Answer:
    text: str | None = None
    status: str | None = None  # canon, rumor, disputed or expired; or quoted, for a sentence that no fact was made of
    sources: list[dict[str, Any]] = field(default_factory=list)


def ask(vault: Vault, question: str, *, as_of: When | None = None, pool: str | None = None) -> Answer:
    """The current value with its status and source, with no model call. `text` is None if memory does not know."""
    moment = parse_bound(as_of, vault.config.zone, end=True) if as_of else None
    pools, asked = vault.look(pool), Question(question)
    for name in pools if asked.terms else ():
        if (answer := _Asking(vault, name, asked, moment).answer()).text is not None:
            ids = [id for source in answer.sources for id in source.get("src") or [source.get("episode")] if id]
            vault.touched += ids[::-1]
            for source in (source for source in answer.sources if "entity" in source):
                vault.touch(source["path"])
            strengths = Strengths.of(vault.index, name)
            if not moment and strengths.archived(ids) == "expired":
                return Answer(f"{answer.text} (expired)", "expired", answer.sources)
            if {trace.votes.get(vault.config.human) for trace in strengths.traces(ids)} == {"wrong"}:
                return Answer(f"{answer.text} (marked wrong)", "disputed", answer.sources)
            return answer
    return Answer()


class _Asking:
    def __init__(self, vault: Vault, pool: str, question: Question, moment: str | None) -> None:
        self.vault, self.question, self.moment, self.desk = vault, question, moment, vault.desk(pool)
        self.shelf, self.catalog = self.desk.shelf, self.desk.shelf.catalog
        self.statements = Statements(self.desk, question, moment)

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
            among_notes = Ranking(vault.index, text, notes)
            found = [item.text.path for item in among_notes.ranked(MOST_NOTES)[:MOST_NOTES]]
            told = [item.text.id for item in ranked[:10]]
            best = self.best(found + self.claimed_in(told[:3]), Paraphrase(self.statements, ranking, told))
        if len({candidate.key for candidate in best}) > 1:
            return Answer()
        if quote and (self.supersedes(quote, best[0].source) if best else self.may_stand(quote)):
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

    def may_stand(self, quote: Quote) -> bool:
        """Not if a model has made facts of its episode and none answers, nor if it only names the same note."""
        read = "select 1 from readings where episode = ? and pool = ? and curator not in ('rules', 'writer')"
        if self.vault.index.one(f"{read} and data not like '%[]]'", quote.source.id, quote.source.pool):
            return False
        names = [card.title for mention in self.catalog.mentions(self.question.text) for card in mention.cards]
        unnamed = set(self.question.terms) - set(key_terms(" ".join(names)))
        return not (names and unnamed and unnamed.isdisjoint(quote.found))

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

    def claimed_in(self, episodes: list[str]) -> list[str]:
        slugs = [slug for episode in episodes for slug in (self.shelf.last_reading(episode) or ("", []))[1][:5]]
        return [card.path for slug in slugs for card in self.catalog.find(link(slug))]

    def best(self, found: list[str], paraphrase: Paraphrase) -> list[Statement]:
        """The parts of the best fitting fact; or of several facts, if they fit equally."""
        question, words, statements = self.question, name_words(self.question.text), self.statements
        mentions = self.catalog.mentions(question.text)
        named = {card.path for mention in mentions for card in mention.cards}
        # Each name, number and known note in the question must be accounted for, or the answer is about something else.
        required = question.named.union(*(key_terms(" ".join(words[start:end])) for start, end, _ in mentions))
        candidates = [
            one for path in dict.fromkeys([*sorted(named), *found, *self.desk.drafts]) for one in statements.of(path)
        ]
        candidates += [second for first in candidates for second in statements.beyond(first)]
        spelled = {" ".join(words[start:end]) for start, end, cards in mentions if cards}
        if not spelled.isdisjoint(map(name_key, question.names)):  # then others with those words in their names are out
            candidates = [
                one
                for one in candidates
                if one.key[0] in named or one.via or required.isdisjoint(key_terms(one.source["title"]))
            ]
        best = named_outright(candidates, question, required)
        is_ambiguous = len({one.key for one in best}) > len({one.key[1] for one in best})  # one field, on several notes
        if all(one.hints for one in best) and not is_ambiguous:
            best = paraphrase.best(candidates, required) or best
        chosen = {(one.key, id(one.via)) for one in best}
        return list({(c.key, c.source["value"]): c for c in candidates if (c.key, id(c.via)) in chosen}.values())
