"""What the notes state, each thing with the terms that a question may find it by."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from hippo.answer.question import Question
from hippo.curate.desk import Desk
from hippo.curate.draft import Draft, described, links_in
from hippo.errors import Invalid
from hippo.search.terms import key_terms
from hippo.vault.document import present
from hippo.vault.names import link, name_key, unlink
from hippo.vault.note import Relation


class Statement(NamedTuple):
    key: tuple[str, str]  # the note's path, and the field
    name: set[str]  # terms of the field
    hints: set[str]  # terms of its keywords
    subject: set[str]  # terms of its note's names
    context: set[str]  # those, and its quote's
    source: dict[str, Any]
    via: dict[str, Any] | None = None  # the fact that led to its note
    is_reversed: bool = False  # its value is its note's title, as for "who is the foreman"


class Statements:
    def __init__(self, desk: Desk, question: Question, moment: str | None) -> None:
        self.desk, self.question, self.moment = desk, question, moment
        self.shelf, self.catalog = desk.shelf, desk.shelf.catalog
        self._known: dict[str, list[Statement]] = {}
        self._draft, self._reports = cache(self._open), cache(lambda draft: links_in(draft.log))

    def of(self, path: str) -> list[Statement]:
        if path not in self._known:
            self._known[path] = list(self._read(path))
        return self._known[path]

    def beyond(self, first: Statement) -> Iterator[Statement]:
        """A second hop: where the question names a fact whose value is a note, that note's facts."""
        if not first.is_reversed and self.question.found_in(first.name | first.hints) - self.question.named:
            value = first.source["value"]
            named = (
                [cards[0] for _, _, cards in self.catalog.mentions(value) if len(cards) == 1]
                if first.hints and len(value) < 60
                else []
            )
            for card in self.catalog.find(value) or named[:1]:
                for second in self.of(card.path):
                    context = second.context | first.context | first.name | first.hints
                    yield second._replace(context=context, via=first.source)

    def _open(self, path: str) -> Draft:
        return self.desk.open(path).as_of(self.moment) if self.moment else self.desk.open(path)

    def _read(self, path: str) -> Iterator[Statement]:
        try:
            draft = self._draft(path)
        except Invalid:
            return
        note = draft.note
        names = set(key_terms(" ".join([note.title, note.slug, note.type, *note.aliases])))
        for source, keywords in [*self._facts(draft), *self._links(draft)]:
            yield (
                statement := Statement(
                    (path, source["field"]),
                    set(key_terms(source["field"])),
                    set(key_terms(" ".join(keywords))),
                    names,
                    names | set(key_terms(source.get("quote", ""))),
                    {"entity": link(note.slug), "title": note.title, "path": path} | source,
                )
            )
            value = set(key_terms(str(source["value"])))
            if keywords and self.question.found_in(value) and not self.question.found_in(set(key_terms(note.title))):
                yield statement._replace(
                    key=(path, ""),
                    name=value,
                    hints=statement.name | statement.hints,
                    source=statement.source | {"field": "title", "value": note.title},
                    is_reversed=True,
                )

    def _facts(self, draft: Draft) -> Iterator[tuple[dict[str, Any], tuple[str, ...]]]:
        for name, fact in draft.facts.items():
            if fact.items and fact.status in ("canon", "rumor"):  # each thing has its own source
                for item in fact.items:
                    quotes = (claim.quote for claim, reading in draft.fields[name] if reading.episode in item.src)
                    yield described(draft, name, item) | {"quote": next(quotes, "")}, fact.keywords
            elif fact.status != "retconned":
                yield described(draft, name, fact) | _latest_side(draft, name), fact.keywords
        for key, keywords in (("status", ()), ("owner", ("owns", "responsible")), ("deadline", ("due",))):
            if draft.note.type == "quest" and (value := str(draft.meta.get(key) or "")):
                yield {"field": key, "value": unlink(value), "status": "canon"}, keywords

    def _links(self, draft: Draft) -> Iterator[tuple[dict[str, Any], tuple[str, ...]]]:
        """A question for a person may also be answered by a relation to the note, if that has nothing of its own."""
        question, names = self.question, set(key_terms(" ".join([draft.note.title, *draft.note.aliases])))
        ways = {rel: question.direction(rel, names) for rel in {rel for rel, _ in draft.relations}}
        for relation in draft.relations.values():
            if ways[relation.rel] != "in":
                cards = self.catalog.find(link(relation.target), party=True)
                yield self._link(draft, relation, cards[0].title if cards else relation.target), ()
        own = [*ways, *(word for fact in draft.facts.values() for word in fact.keywords)]
        is_open = question.wants == "person" and not question.found_in(set(key_terms(" ".join(own))))
        incoming = "select rel, target, path from links where pool = ? and target = ? limit 50"
        for rel, target, path in self.shelf.index.rows(incoming, self.shelf.pool, name_key(draft.slug)):
            way = question.direction(rel, names)
            if way == "in" or (not way and is_open and question.found_in(set(key_terms(rel)))):
                with suppress(Invalid):
                    if found := (source := self._draft(path)).relations.get((rel, target)):
                        yield self._link(source, found, source.note.title), ()

    def _link(self, draft: Draft, relation: Relation, value: str) -> dict[str, Any]:
        """It is canon as a fact would be."""
        reports = self._reports(draft).get(relation.key, ())
        reporters = {relation.by, *(reading.by for _, reading in reports if reading.episode)}
        is_sure = len(reporters) >= draft.config.canon_threshold or any(self.desk.rank(by, draft) for by in reporters)
        status = "canon" if is_sure else "rumor"
        return present(field=relation.rel, value=value, status=status, by=relation.by, src=relation.src)


def _latest_side(draft: Draft, name: str) -> dict[str, Any]:
    """Between equal agents, the later report is likelier to be so. Against the human, the note's value stands."""
    fact, rivals = draft.facts[name], draft.standings[name].rivals if name in draft.standings else []
    if fact.status != "disputed" or draft.config.is_human(fact.by) or any(side.is_secret for side in rivals):
        return {}
    ranks = {reading.by: claim.rank for claim, reading in draft.fields.get(name, ())}
    equals = [side for side in rivals if ranks.get(side.by or "", 0) >= ranks.get(fact.by or "", 0)]
    side = max(equals, key=lambda side: side.at or "", default=fact)
    quotes = [claim.quote for claim, reading in draft.fields.get(name, ()) if reading.episode in side.src]
    return present(value=side.text, by=side.by, at=side.at, src=side.src, quote="".join(quotes[-1:]))
