"""Answering a question from facts, with no model. A wrong answer is worse than none."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hippo.curate.desk import Desk
from hippo.curate.draft import Draft
from hippo.curate.filing import file_episode
from hippo.curate.proposal import writers_verdict
from hippo.curate.rules import rules_verdict
from hippo.errors import Invalid
from hippo.memory.access import Vault
from hippo.memory.get import described
from hippo.models import is_model_set
from hippo.search.recall import search
from hippo.search.shelf import Shelf
from hippo.search.terms import key_terms
from hippo.vault.document import present
from hippo.vault.episode import parse_episode
from hippo.vault.names import link, name_words, unlink
from hippo.vault.times import parse_bound

# Words that shape a question and say nothing of its subject.
_FRAMING = set(key_terms("much many long current currently now latest tell know please called go goes get got"))
# The words of a field that a question word stands for.
_IMPLIED = {
    "when": "date day time deadline due",
    "where": "location located address place",
    "much": "price cost amount",
}


@dataclass(frozen=True)
class Answer:
    text: str | None = None
    status: str | None = None  # canon, rumor or disputed
    sources: list[dict[str, Any]] = field(default_factory=list)


class _Candidate(NamedTuple):
    entity: str
    name: set[str]  # terms of the field
    hints: set[str]  # terms of its keywords
    context: set[str]  # terms of its note's names, its value and its quote
    source: dict[str, Any]


def ask(vault: Vault, question: str, pool: str | None, as_of: str | None) -> Answer:
    moment = as_of and parse_bound(as_of, vault.config.zone, end=True)
    pools = vault.readable_pools(pool)
    vault.index.refresh()
    answers = (_answer(vault, vault.desk(name), question, moment) for name in pools)
    return next((answer for answer in answers if answer.text is not None), Answer())


def _answer(vault: Vault, desk: Desk, question: str, moment: str | None) -> Answer:
    shelf = desk.shelf
    _file_waiting(vault, desk, question)
    mentions, words = shelf.catalog.mentions(question), name_words(question)
    named = [card.path for mention in mentions for card in mention.cards]
    found = [hit.path for hit in search(vault.index, question, [shelf.pool], 20, list(vault.config.types))]
    candidates: list[_Candidate] = []
    for path in dict.fromkeys([*named, *found, *desk.drafts]):
        with suppress(Invalid):
            candidates += _candidates(desk.open(path).as_of(moment) if moment else desk.open(path), shelf)
    asked = set(key_terms(question)) - _FRAMING
    # Each name, number and known note in the question must be accounted for, or the answer is about something else.
    required = set(key_terms(" ".join(re.findall(r"(?<=\s)[A-Z]\w*|\w*\d\w*", question))))
    required |= {term for mention in mentions for term in key_terms(" ".join(words[mention.start : mention.end]))}
    implied = set(key_terms(" ".join(_IMPLIED.get(word, "") for word in words)))
    scored = [(score, candidate) for candidate in candidates if (score := _score(candidate, asked, required, implied))]
    top = max((score for score, _ in scored), default=None)
    fields = {(c.entity, c.source["field"]) for score, c in scored if score == top}
    best = [c for c in candidates if (c.entity, c.source["field"]) in fields]
    if len(fields) != 1:
        return Answer()
    status = max((candidate.source["status"] for candidate in best), key=["canon", "rumor", "disputed"].index)
    text = ", ".join(candidate.source["value"] for candidate in best)
    return Answer(f"{text} (disputed)" if status == "disputed" else text, status, [c.source for c in best])


def _file_waiting(vault: Vault, desk: Desk, question: str) -> None:
    """Count what waits in the inbox as a sleep would, as far as that needs no model. Nothing is saved."""
    shelf, by_rules = desk.shelf, not is_model_set(vault.settings)
    if not vault.index.one("select 1 from episodes where pool = ? and waiting", shelf.pool):
        return
    hits = search(vault.index, question, [shelf.pool], 200, ["episode"], waiting=True)
    for hit in sorted(hits, key=lambda hit: (hit.at, hit.id)):
        with suppress(Invalid):
            episode = shelf.load(hit.path, lambda path, data, config: parse_episode(path, data, config, desk.now))
            if (episode.facts or by_rules) and not shelf.holds(episode):
                verdict = (
                    writers_verdict(episode) if episode.facts else rules_verdict(episode, shelf.catalog, shelf.config)
                )
                file_episode(desk, episode, verdict)


def _candidates(draft: Draft, shelf: Shelf) -> Iterator[_Candidate]:
    note = draft.note
    names = set(key_terms(" ".join([note.title, note.slug, note.type, *note.aliases])))
    origin = {"entity": link(note.slug), "title": note.title, "path": note.path}

    def candidate(source: dict[str, Any], keywords: tuple[str, ...] = ()) -> _Candidate:
        context = names | set(key_terms(source.get("quote", "")))
        terms = set(key_terms(source["field"])), set(key_terms(" ".join(keywords)))
        return _Candidate(note.path, *terms, context, origin | source)

    for name, fact in draft.facts.items():
        if fact.status != "retconned":
            source = described(draft, name, fact)
            for item in fact.items if fact.status != "disputed" else ():  # each thing has its own source
                quote = next((c.quote for c, reading in draft.fields[name] if reading.episode in item.src), "")
                yield candidate(described(draft, name, item) | {"quote": quote}, fact.keywords)
            if not fact.items or fact.status == "disputed":
                yield candidate(source, fact.keywords)
    for key, keywords in (("status", ()), ("owner", ("owns", "responsible")), ("deadline", ("due",))):
        if note.type == "quest" and (value := str(draft.meta.get(key) or "")):
            yield candidate({"field": key, "value": unlink(value), "status": "canon"}, keywords)
    for relation in draft.relations.values():
        title = shelf.index.one("select title from notes where pool = ? and entity = ?", shelf.pool, relation.target)
        source = present(
            field=relation.rel, value=title or relation.target, status="canon", by=relation.by, src=relation.src
        )
        yield candidate(source)


def _score(candidate: _Candidate, asked: set[str], required: set[str], implied: set[str]) -> tuple[float, ...] | None:
    """None unless the question names the field, and nearly all else in it is this fact's."""
    name, hints = candidate.name, candidate.hints
    unexplained = asked - name - hints - candidate.context
    fit = len(name & (asked | implied)) / len(name) if name else 0
    if not (fit >= 0.5 or hints & asked - required) or unexplained & required or 4 * len(unexplained) > len(asked):
        return None
    if (unexplained and fit < 1) or (asked - required and asked.isdisjoint(name | hints)):
        return None
    return -len(unexplained), fit, len(name & asked), len(hints & asked)
