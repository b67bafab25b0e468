"""One entity being worked on: its note, its part of the log, and what they come to together."""

from bisect import insort
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

from hippo.curate.hand_edits import HandEdits
from hippo.vault.chronicle import Claim, Logged
from hippo.vault.config import Config
from hippo.vault.credentials import masked
from hippo.vault.dispute import Dispute
from hippo.vault.document import as_mappings, present
from hippo.vault.fact import MASK, Fact, own_keys
from hippo.vault.names import field_name, link
from hippo.vault.note import DERIVED, KEYS, Note, Relation, derived_regions, read_relation, split_tags
from hippo.vault.precedence import FACT_OPS, Standing, standing_at
from hippo.vault.quest import read_clocks
from hippo.vault.sealed import reference


class Draft:
    def __init__(self, note: Note, log: list[Logged], hand: HandEdits, config: Config) -> None:
        self.note, self.hand, self.config = note, hand, config
        self.meta = dict(note.meta)
        self.regions: dict[str, str] = {}  # new text for `summary` and `objectives`
        self.prose = ""  # to add at the end
        self.rescued: list[str] = []  # lines that the person typed inside a region
        self.noticed: list[Logged] = []  # what the note held and the log lacked
        self.changed: set[str] = set()  # fields that the note must take from the log
        self.disputes: dict[str, Dispute | None] = {}  # by field: what to make of its dispute note
        self.relations = {relation.key: relation for relation in note.relations}
        self.is_touched = self.wants_summary = False
        self._as_read = tuple(log)
        self.refold(log)

    @property
    def slug(self) -> str:
        return self.note.slug

    @cached_property
    def leak(self) -> str | None:
        return self.note.leak(self.config)

    @property
    def tags(self) -> tuple[str, ...]:
        return split_tags(self.meta.get("tags"))

    @property
    def facts(self) -> dict[str, Fact]:
        facts = self.note.facts | {name: self.standings[name].fact for name in self.standings if name in self.changed}
        return {name: fact for name, fact in facts.items() if fact}

    def region(self, name: str) -> str:
        return self.regions.get(name, self.note.body.region(name))

    def refold(self, log: list[Logged]) -> None:
        self.log, self.fields = log, {name: list[Logged]() for name in sorted(self.changed)}
        self.endings = [logged for logged in log if logged.claim.op == "unlink"]
        for logged in log:
            if logged.claim.op in FACT_OPS:
                self.fields.setdefault(logged.claim.field, []).append(logged)
        self.standings = {name: Standing(claims) for name, claims in self.fields.items()}

    def as_of(self, moment: str) -> "Draft":
        """What was so at a past time, by when each thing was said. Only for reading."""
        past = Draft(replace(self.note, facts={}), [], self.hand, self.config)
        past.fields, past.changed = self.fields, set(self.fields)
        past.standings = {name: standing_at(claims, moment) for name, claims in self.fields.items()}
        later = [logged for logged in self.log if logged.reading.episode and logged.reading.at > moment]
        past.meta, ids = dict(self.meta), {logged.reading.episode for logged in later}
        past.relations = {key: link for key, link in self.relations.items() if not link.src or not ids >= set(link.src)}
        if ended := {relation_of(logged).key for logged in later if logged.claim.op == "unlink"}:
            then = relations_in(logged for logged in self.log if logged.reading.episode not in ids)
            past.relations |= {key: then[key] for key in ended & then.keys()}
        for claim, _ in reversed(later):
            if (claim.op, claim.outcome) == ("quest", "updated"):
                past.meta[claim.field] = (claim.detail or {}).get("was")
        return past

    def notice(self, logged: Logged) -> None:
        self.noticed.append(logged)
        self.file(logged)

    def file(self, logged: Logged) -> str:
        """Put a claim in its place in the log. For one on a field, say what came of it."""
        insort(self.log, logged, key=_order)
        if logged.claim.op == "unlink":
            self.endings.append(logged)
        if logged.claim.op not in FACT_OPS:
            return ""
        name = logged.claim.field
        claims = self.fields.setdefault(name, [])
        self.changed.add(name)
        insort(claims, logged, key=_order)
        if claims[-1] is logged:
            return self.standings.setdefault(name, Standing()).apply(logged)
        self.standings[name] = standing = Standing()
        outcomes = {id(entry): standing.apply(entry) for entry in claims}
        return outcomes[id(logged)]

    def relate(self, relation: Relation) -> str:
        if relation.key in self.relations:
            return "confirmed"
        self.relations[relation.key] = relation
        return "created"

    def amend(self, change: Callable[[Logged], Claim | None]) -> list[Logged]:
        """Change claims, or take them out where None, and refold. Gives those that were taken out."""
        pairs = [(old, Logged(new, old.reading) if (new := change(old)) else None) for old in self.log]
        noticed = set(map(id, self.noticed))
        self.noticed = [new for old, new in pairs if new and id(old) in noticed]
        self.changed |= {old.claim.field for old, new in pairs if old != new and old.claim.op in FACT_OPS}
        self.refold([new for _, new in pairs if new])
        dropped = [old for old, new in pairs if new is None]
        standing = relations_in(self.log) if dropped else {}
        for logged in (logged for logged in dropped if logged.claim.op in ("link", "unlink")):
            gone = relation_of(logged)
            held, other = self.relations.get(gone.key), standing.get(gone.key)
            if logged.claim.outcome == "removed" and other:
                self.relate(other)
            elif held and held.src == gone.src and other and other.src:
                self.relations[gone.key] = other
            elif held and held.src == gone.src:
                del self.relations[gone.key]
        return dropped

    def write(self, now: str, editor: str, normalise: bool = False) -> bytes:
        """The note's new bytes, which are its old ones if nothing calls for a change."""
        note, facts, relations = self.note, self.facts, tuple(self.relations.values())
        meta = dict(self.meta)
        _put(meta, "facts", self._facts_yaml(facts))
        if relations != note.relations:
            _put(meta, "relations", self._relations_yaml())
        changed = meta != note.meta or any(text != note.body.region(name) for name, text in self.regions.items())
        if changed:
            meta |= {"updated": now, "updated_by": editor}
        if normalise:
            meta |= {"aliases": _listed(meta.get("aliases")), "tags": _listed(meta.get("tags"))}
            meta = {key: meta[key] for key in KEYS if key in meta} | meta
        else:
            meta = _placed(meta, note.meta)
        derived = derived_regions(note.type, facts, relations, read_clocks(meta.get("clocks")), self.config)
        if not (changed or normalise):
            derived = {name: text for name, text in derived.items() if name in note.body.regions}
        regions = {name: text for name, text in (self.regions | derived).items() if text != note.body.region(name)}
        self.rescued = self.typed(regions)
        body = note.body.with_regions(regions)
        for addition in filter(None, ["\n".join(self.rescued), self.prose]):
            body = body.rstrip("\n") + f"\n\n{addition}\n"
        return note.document.write(meta if changed or normalise else note.document.meta, body)

    def typed(self, replaced: Iterable[str]) -> list[str]:
        """The person's lines in these regions."""
        regions = [name for name in self.note.body.regions if name in replaced and name in (*DERIVED, "summary")]
        if not regions:
            return []
        links = [relation_of(logged) for logged in self._as_read if logged.claim.op == "link"]
        known = {relation.line for relation in (*self.note.relations, *links)} | {c.line for c in self.note.clocks}
        summaries = [claim for claim, _ in self._as_read if claim.op == "summary"]
        known.update([str(claim.value) for claim in summaries] or self.note.body.region("summary").split("\n")[:1])
        return [line for name in regions for line in self.hand.typed(name, known)]

    def _facts_yaml(self, facts: dict[str, Fact]) -> dict[str, Any]:
        """Untouched facts stay as the person spelled them, and a changed one keeps any keys of theirs."""
        raw = dict(self.note.meta.get("facts") or {})
        keys = {field_name(key): key for key in raw}
        for name in self.standings:
            key, fact = keys.get(name, name), facts.get(name)
            if name not in self.changed or fact == self.note.facts.get(name):
                continue
            own = own_keys(raw.get(key))
            if fact and fact.is_secret:
                raw[key] = fact._replace(value=reference(self.slug, name), was=()).to_yaml() | own
            elif fact:
                raw[key] = fact._replace(was=tuple(old for old in fact.was if not old.is_secret)).to_yaml() | own
            else:
                raw.pop(key, None)
        return raw

    def _relations_yaml(self) -> list[dict[str, Any]]:
        raw = self.note.meta.get("relations")
        items = [item for item in (raw if isinstance(raw, list) else [raw]) if item]
        typed = dict(zip(map(read_relation, as_mappings(items, "relations")), items, strict=True))
        return [
            typed.get(relation) or present(**relation._asdict() | {"target": link(relation.target)})
            for relation in self.relations.values()
        ]


def described(draft: Draft, field: str, fact: Fact) -> dict[str, Any]:
    """A fact with its source. A secret's value is never part of it."""
    config, standing = draft.config, draft.standings.get(field)
    hidden = fact.is_secret or field in draft.note.exposed(config)
    basis, rivals = (standing.basis, standing.rivals) if standing and not hidden else (None, [])
    return present(
        field=field,
        value=MASK if hidden else masked(fact.text),
        status=fact.status,
        by=fact.by or config.human,
        at=fact.at,
        src=fact.src,
        quote=basis.claim.quote if basis else None,
        sides=[{"value": masked(side.text), "by": side.by or config.human} for side in rivals[-10:]],
    )


def _order(logged: Logged) -> str:
    return logged.reading.order


def _put(meta: dict[str, Any], key: str, value: Any) -> None:
    if value:
        meta[key] = value
    elif meta.get(key):
        del meta[key]


def relation_of(logged: Logged) -> Relation:
    claim, reading = logged
    if not reading.episode:
        return Relation(claim.field, str(claim.value))
    return Relation(claim.field, str(claim.value), reading.by, (reading.episode,))


def links_in(log: Iterable[Logged]) -> dict[tuple[str, str], list[Logged]]:
    """For each relation that the log has made and not ended, its reports. No one ends that of a higher rank."""
    found: dict[tuple[str, str], list[Logged]] = {}
    for logged in log:
        claim = logged.claim
        if claim.op == "link" and claim.outcome not in ("ignored", "outdated"):
            found.setdefault(relation_of(logged).key, []).append(logged)
        elif (claim.op, claim.outcome) == ("unlink", "removed"):
            key = relation_of(logged).key
            found[key] = [old for old in found.get(key, ()) if old.claim.rank > claim.rank]
    return {key: reports for key, reports in found.items() if reports}


def relations_in(log: Iterable[Logged]) -> dict[tuple[str, str], Relation]:
    """Each as it was first reported."""
    return {key: relation_of(reports[0]) for key, reports in links_in(log).items()}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def _placed(meta: dict[str, Any], old: dict[str, Any]) -> dict[str, Any]:
    """`meta` in the order of `old`, with each new key after the one that precedes it in the format."""
    order = [key for key in old if key in meta]
    for n, key in enumerate(KEYS):
        if key in meta and key not in old:
            order.insert(max((order.index(earlier) + 1 for earlier in KEYS[:n] if earlier in order), default=0), key)
    return {key: meta[key] for key in [*order, *meta]}
