"""Where no fact was curated: the newest sentence that answers a question, if one plainly does.

Two sums of evidence decide: whether a sentence answers, and whether a later episode has changed what it says.
Their weights were fitted to model-labelled diaries.
"""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from hippo.answer.question import FITS, PRICE, Question
from hippo.curate.evidence import contains, is_asserted, sentences
from hippo.search.corpus import Text
from hippo.search.rank import Ranked, Ranking
from hippo.search.terms import CAPITAL, NAME, indexed, key_terms
from hippo.vault.episode import REPLY
from hippo.vault.names import tag_key

SURE = 4.8  # that a sentence answers
DOUBT, CHANGED = 4.1, 6.6  # that a later episode changed it: enough to refuse, and enough to quote that instead
LONGEST = 280
ANSWERS, RELATED = 0.58, 0.35  # the cosines at which meaning counts neither for nor against

_CHANGE = re.compile(
    r"\b(?:now|instead|no longer|any ?more|new|old|previous|from (?:today|here)|after all|actually|[Cc]orrection|final"
    r"|going forward|t(?:ook|akes?) over|handed|(?i:chang|mov|switch|replac|rais|lower|increas|reduc|updat|revis|extend"
    r"|shift|postpon|reschedul|bump|upgrad|migrat|renam|dropp|swapp)(?:e[sd]?|ing)|re-\w+)\b|->|→"
)
_SHAPES = [
    r"\d",
    r"[£€$]",
    "%",
    "#",
    r"\d:\d\d|\d ?[ap]m",
    r"[A-Z]\w+day",
    r"\d (?:Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec)",
]
# A place, a day, and a sentence's own capital unless a surname or a verb follows.
_NO_PERSON = re.compile(
    rf"\b(?:in|at) (?:the \w+ of )?{NAME}|\b\w+days?\b|\d+ [A-Z]\w+|(?:^|\. )(?:The|An?|Our|It|We|They|This|I)\b"
    rf"|(?:^|\. )\w+ (?![{CAPITAL}]|(?:\w*s|\w+ed|will|and|took|did|won|ran|wrote|made|from)\b)"
)
_SPEECH = re.compile(r'["“„«](?:[^\s"“”«»]+\s+){6}[^"“”«»]*(?:["”“»]|$)')
_FORMER = re.compile(r"\bfrom (?:\S+ ){1,3}?(?=to\b)|\S+ (?=->|→)|\((?:was|previously|up from|down from) [^)]*\)")


class Quote(NamedTuple):
    confidence: float
    text: str
    source: Text
    found: set[str]  # the question's terms that it has
    fit: float  # the part of its confidence that comes from its own words


class Quoting:
    def __init__(self, question: Question, ranking: Ranking, ranked: list[Ranked], current: bool) -> None:
        self.question, self.ranking, self.corpus, self.meaning = question, ranking, ranking.corpus, ranking.meaning
        self.stale = {item.text.number for item in ranked if current and item.status in ("superseded", "disputed")}
        self.texts = self._own_words(item.text for item in ranked[:20] if item.text.number not in self.stale)
        self.weights = {}
        for term in question.terms:
            known = self.corpus.postings(term).count or self.corpus.forms(term) or term in question.named
            self.weights[term] = ranking.idf(term) * (0.3 if term in question.kind else 1 if known else 0.5)

    def answer(self) -> Quote | None:
        quotes = [quote for text in self.texts for quote in self._quotes(text)] if self.question.is_asked else []
        best = max(quotes, key=lambda quote: quote.confidence, default=None)
        if best is None or best.confidence < SURE:
            return None
        equals = [quote for quote in quotes if quote.found >= best.found and quote.fit >= best.fit - 0.01]
        newest = max(equals, key=lambda q: (self._is_about(q.text), q.source.at, q.source.id, len(q.text)))
        return self._followed(newest)

    def _own_words(self, texts: Iterable[Text]) -> list[Text]:
        """An assistant's reply may be made up."""
        is_reply = "select instr(tags, ?) from texts where number = ?"
        return [text for text in texts if not self.ranking.corpus.db.one(is_reply, f" {tag_key(REPLY)} ", text.number)]

    def _credit(self, text: Text) -> dict[str, float]:
        """For each term: 1 if the episode has it, else as much as it has a word of like meaning."""
        alike = self.meaning.likeness(text.number) if self.meaning else {}
        credit = {term: min(1, max(0, (alike.get(term, 0) - 0.3) / 0.45)) for term in self.weights}
        return credit | dict.fromkeys(self._found(text.terms), 1)

    def _found(self, terms: str) -> set[str]:
        return self.question.found_in(set(terms.split()))

    def _share(self, credit: dict[str, float], terms: list[str]) -> float:
        return sum(self.weights[term] * credit[term] for term in terms) / sum(self.weights[term] for term in terms)

    def _has_names(self, text: Text) -> bool:
        return all(contains(f"{text.text} {text.agent}", name) for name in self.question.names)

    def _quotes(self, text: Text) -> Iterator[Quote]:
        """Each sentence, and each two in a row. The rest of a short episode is its context."""
        if not self._has_names(text):
            return
        question, parts = self.question, _statements(text.text)
        context = self._credit(text) if len(text.text) <= 2 * LONGEST else {}
        asked = [term for term in question.terms if term not in question.named] or question.terms
        asked = [term for term in asked if term not in question.kind] or asked
        standing = float(text == self.texts[0])
        standing += 4 * (cosine - ANSWERS) if self.meaning and (cosine := self.meaning.cosine(text.number)) else 0
        for group in [*zip(parts), *(pair for pair in pairwise(parts) if not re.match(r"[-*+] |\d+[.)] |#", pair[1]))]:
            if len(window := " ".join(group)) <= LONGEST and all(group):
                said = f" {indexed(window)} {' '.join(key_terms(text.agent or ''))} "
                found = self._found(said)
                own = {
                    term: min(1, max(term in found, said.count(f" {term}")) / question.counts.get(term, 1))
                    for term in self.weights
                }
                credit = {term: own[term] if term in found else 0.8 * context.get(term, 0) for term in own}
                coverage, about = self._share(credit, question.terms), self._share(credit, asked)
                if coverage >= 0.3 and about and any([credit[term] for term in question.head] or [1]):
                    form = (
                        2.5 * self._fits(window)
                        - 0.9 * bool(question.kind - found)
                        - 0.5 * self._is_part_of_a_name(window)
                    )
                    yield Quote(
                        standing + 2 * coverage + about + form,
                        window,
                        text,
                        found,
                        self._share(own, question.terms) + form,
                    )

    def _novel(self, text: str) -> str:
        """What a text says beyond the question."""
        return " ".join(word for word in text.split() if not self.question.found_in(set(key_terms(word))))

    def _fits(self, text: str) -> bool:
        wants = self.question.wants
        if self.question.wants_price and not re.search(PRICE, text):
            return False
        novel = self._novel(_NO_PERSON.sub(" ", text) if wants == "person" else text)
        if wants == "figure":  # not a time of day
            novel = re.sub(r"\b\d\d?:\d\d\b|\b\d\d? ?[ap]m\b", "", novel)
        return bool(key_terms(novel) and re.search(FITS.get(wants, ""), novel))

    def _is_part_of_a_name(self, text: str) -> bool:
        whole = {" ".join(key_terms(name)) for name in re.findall(NAME, text)}
        return any(" ".join(key_terms(name)) not in whole for name in self.question.names if name[0].isupper())

    def _is_about(self, text: str) -> bool:
        """Whether it goes on to say something after naming the subject, which is then not just its object."""
        rarest = max(self.question.named or self.weights, key=lambda term: (self.weights.get(term, 0), term))
        terms = key_terms(text)
        return rarest in terms and not set(terms[terms.index(rarest) :]) <= self.weights.keys()

    def _followed(self, quote: Quote) -> Quote | None:
        """Things change in other words than they were first said in. Follow a plain change; refuse on a likely one."""
        own = {term: self.ranking.idf(term) for term in key_terms(quote.source.text)[:60]}
        related = {
            text.number: text for text in [*self._own_words(self.ranking.about(own | self.weights)), *self.texts]
        }
        later = [
            text
            for text in related.values()
            if (text.at or "") > (quote.source.at or "") and text.number not in self.stale
        ]
        changes = [
            (self._change(quote, text), text.at, text.id, text) for text in later if len(text.text) <= 2 * LONGEST
        ]
        evidence, *_, text = max(changes, default=(0, quote.source))
        if evidence < DOUBT:
            return quote
        old = re.findall(rf"{NAME}|\d[\d.,:]*\d", self._novel(quote.text)[1:])
        parts = [_FORMER.sub("… ", part) for part in _statements(text.text) if part]
        news = " ".join(part for part in parts if not any(value in part for value in old)) or " ".join(parts)
        if self._share(self._credit(text), self.question.terms) < 0.3 and not any(value in text.text for value in old):
            return None  # it may be about something else
        if evidence < CHANGED or len(news) > LONGEST or not self._fits(news) or not self._has_names(text):
            return None
        return self._followed(quote._replace(text=news, source=text))

    def _change(self, quote: Quote, text: Text) -> float:
        said, novel, corpus = " ".join(_statements(text.text)), self._novel(quote.text), self.corpus
        if not said.strip() or not self.question.named <= self._found(text.terms):
            return 0
        shared = {
            term
            for term in key_terms(quote.source.text)
            if f" {term} " in text.terms and corpus.postings(term).count <= 4
        }
        names = set(key_terms(" ".join(re.findall(rf"{NAME}|\d[\d.,:]*\d", novel[1:]))))
        evidence = 3 * self._share(self._credit(text), self.question.terms)
        evidence += 1.3 * min(2, 0.75 * len(shared - self.weights.keys())) + 2 * bool(shared & names)
        signs = float(bool(_CHANGE.search(text.text)))
        signs += 0.9 * sum(bool(re.search(shape, said) and re.search(shape, novel)) for shape in _SHAPES)
        if text.agent == quote.source.agent:  # which says more, the less of the vault is that agent's
            signs += 1.5 * min(1.5, math.log(corpus.size / corpus.postings(f"@{text.agent}").count))
        if self.meaning and (near := self.meaning.cosine(text.number)):
            evidence += 10 * (min(near, 0.6) - RELATED) + 4 * (
                min(0.6, self.meaning.cosine(text.number, quote.source.number)) - RELATED
            )
        return evidence + signs if signs else 0  # being about the same thing is no sign of a change


def _statements(text: str) -> list[str]:
    """An episode's sentences, each empty unless its author asserts it. What they only quote is not theirs."""
    parts = sentences(_SPEECH.sub("“…?”", text))[:200]
    return [part if is_asserted(part) and "“…?”" not in part else "" for part in parts]
