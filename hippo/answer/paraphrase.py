"""Finding the fact that a question asks for in other words, among those that have keywords.

A sum of evidence decides. Its weights were fitted to model-labelled diaries that a model had curated.
"""

import re
from collections.abc import Iterable

from hippo.answer.question import FITS, PRICE
from hippo.answer.statements import Statement, Statements
from hippo.search.rank import Ranking
from hippo.search.terms import key_terms
from hippo.vault.names import name_words

SURE, AHEAD = 1.9, 0.4  # the evidence that an answer needs, and its lead over any other

# The words of a field that a question's wording stands for.
_ASKED_BY = {
    "when|date|day": "date day time deadline due",
    "where|city|town": "location address place venue",
    "how much": "price cost amount fee rate rent sold",
    "why": "cause reason",
    "how (?:many|big|large)": "size count number total capacity",
    "used for": "use purpose",
    "use (?:to|for)": "tool",
    "how long": "duration length period",
}
_MONEY = set(key_terms("price cost amount fee rate rent charge budget salary"))
_GENERAL = _MONEY | set(key_terms(" ".join(_ASKED_BY.values()) + " name point period target top"))
_ALIKE = [
    set(key_terms(words))
    for words in (
        "company firm business supplier provider vendor provides supplies maker manufacturer",
        "cost price fee charge pay rent",
        "size big large",
        "phone telephone mobile",
        "start begin",
        "end finish",
        "owner owns responsible maintains",
        "author wrote creator",
        "colour color",
    )
]


class Paraphrase:
    def __init__(self, statements: Statements, ranking: Ranking, episodes: list[str]) -> None:
        """`episodes` are the ids of those that match the question best."""
        self.statements, self.question, self.episodes = statements, statements.question, episodes
        terms, said = self.question.terms, f" {' '.join(name_words(self.question.text))} "
        self.known = {term for term in terms if ranking.corpus.postings(term).count}
        self.weights = {term: ranking.idf(term) * (1 if term in self.known else 0.5) for term in terms}
        self.alike = {term: group for term in terms for group in _ALIKE if term in group}
        implied = (words for wording, words in _ASKED_BY.items() if re.search(f" (?:{wording}) ", said))
        self.implied = set(key_terms(" ".join(implied)))
        self._found: dict[str, set[str]] = {}  # by a note's path or an episode's id: the question's terms in it

    def best(self, candidates: list[Statement], required: set[str]) -> list[Statement]:
        """One, or none."""
        weighed = [(*evidence, one) for one in candidates if one.hints and (evidence := self._evidence(one, required))]
        # The question goes on past a fact if the note that it names has a fact for one more of the question's words.
        onward = [(one.via, self.question.found_in(one.name | one.hints)) for _, _, one in weighed if one.via]
        ranked = [
            (score - 1.6 * any(via is one.source and terms - own for via, terms in onward), one)
            for score, own, one in weighed
        ]
        score, best = max(ranked, key=lambda pair: pair[0], default=(0, None))
        if best is None or score < SURE:
            return []
        rivals = [other for other, one in ranked if one.key != best.key and one.source["value"] != best.source["value"]]
        return [best] if score - max(rivals, default=0) >= AHEAD else []

    def _evidence(self, one: Statement, required: set[str]) -> tuple[float, set[str]] | None:
        """With the question's terms that the fact has itself. None if it cannot be the answer."""
        question, found, value = self.question, self.question.found_in, str(one.source["value"])
        subject, said, words = found(one.subject), found(set(key_terms(value))), one.name | one.hints
        field = found(words) | {term for term, group in self.alike.items() if group & words} | (said & question.kind)
        own, implied = field | said | found(one.context), bool(one.name & self.implied)
        names_field = field - subject or (subject and implied) or (field and len(own) == len(self.weights))
        if not names_field or not self._has_the_form(one) or (question.head and not question.head & field):
            return None
        sources = one.source.get("src", ())
        told = own.union(*map(self._in_episode, sources))
        near = told | self._in_note(one.key[0])
        if not question.named <= near:
            return None
        unexplained = set(question.terms) - near - question.kind
        unasked = set() if one.is_reversed else one.name - set(question.terms) - self.implied
        pro = 1.9 * self._share(own) + 1.2 * self._share(told) + 1.8 * self._share(near)
        pro += 1.7 * bool(subject) + (0.5 if field - subject else 1.2) * implied
        pro += max((0.7 / place for place, id in enumerate(self.episodes, 1) if id in sources), default=0)
        pro += (0.6 if re.search(FITS[question.wants], value) else -0.6) if question.wants else 0
        pro += (0.6 if question.kind & (field | said) else -0.6) if question.kind else 0
        con = 1.1 * len(unasked) + 0.65 * len(unexplained & self.known) + 3.3 * bool(required - told)
        con += 0.4 * bool(unexplained and found(one.name) and unasked - _GENERAL)  # one drug's dose is not another's
        con += 2.7 if one.is_reversed else 1.55 * self._share(said - subject - question.kind)
        con += 1.55 * (set(key_terms(value)) <= set(question.terms))  # an answer says something new
        return pro - con, own

    def _has_the_form(self, one: Statement) -> bool:
        wants, value = self.question.wants, str(one.source["value"])
        if wants in ("figure", "time") and (one.is_reversed or not re.search(FITS[wants], value)):
            return False
        return not self.question.wants_price or bool(one.name & _MONEY or re.search(PRICE, value))

    def _share(self, terms: Iterable[str]) -> float:
        return sum(self.weights[term] for term in terms) / sum(self.weights.values())

    def _in_note(self, path: str) -> set[str]:
        if path not in self._found:
            stated = self.statements.of(path)
            values = set(key_terms(" ".join(str(one.source["value"]) for one in stated)))
            self._found[path] = self.question.found_in(values.union(*(s.name | s.hints | s.context for s in stated)))
        return self._found[path]

    def _in_episode(self, episode: str) -> set[str]:
        if episode not in self._found:
            said = " ".join(self.statements.shelf.sayings(episode))[:2000]
            self._found[episode] = self.question.found_in(set(key_terms(said)))
        return self._found[episode]
