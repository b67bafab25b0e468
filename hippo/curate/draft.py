"""One entity being worked on: its note, its part of the log, and what they come to together."""

from bisect import insort
from collections.abc import Iterable
from typing import Any

from hippo.curate.hand_edits import HandEdits
from hippo.vault.chronicle import Claim, Logged
from hippo.vault.config import Config
from hippo.vault.document import as_mappings, present
from hippo.vault.fact import Fact
from hippo.vault.names import field_name, link
from hippo.vault.note import DERIVED, KEYS, Note, Relation, derived_regions, read_relation, split_tags
from hippo.vault.precedence import FACT_OPS, Standing
from hippo.vault.quest import read_clocks


class Draft:
    def __init__(self, note: Note, log: list[Logged], hand: HandEdits, config: Config) -> None:
        self.note, self.hand, self.config = note, hand, config
        self.meta = dict(note.meta)
        self.regions: dict[str, str] = {}  # new text for `summary` and `objectives`
        self.rescued: list[str] = []  # lines that the person typed inside a region
        self.noticed: list[Logged] = []  # what the note held and the log lacked
        self.log = log
        self.fields: dict[str, list[Logged]] = {}
        for logged in log:
            if logged.claim.op in FACT_OPS:
                self.fields.setdefault(logged.claim.field, []).append(logged)
        self.standings = {name: Standing(claims) for name, claims in self.fields.items()}
        self.changed: set[str] = set()  # fields that the note must take from the log
        self.relations = {relation.key: relation for relation in note.relations}
        self.is_touched = self.wants_summary = False

    @property
    def slug(self) -> str:
        return self.note.slug

    @property
    def tags(self) -> tuple[str, ...]:
        return split_tags(self.meta.get("tags"))

    @property
    def facts(self) -> dict[str, Fact]:
        facts = self.note.facts | {name: self.standings[name].fact for name in self.standings if name in self.changed}
        return {name: fact for name, fact in facts.items() if fact}

    def region(self, name: str) -> str:
        return self.regions.get(name, self.note.body.region(name))

    def file(self, logged: Logged) -> str:
        """Put a claim on a field in its place in the log, and say what came of it."""
        name = logged.claim.field
        claims = self.fields.setdefault(name, [])
        self.changed.add(name)
        if not claims or claims[-1].reading.order <= logged.reading.order:
            claims.append(logged)
            return self.standings.setdefault(name, Standing()).apply(logged)
        insort(claims, logged, key=lambda entry: entry.reading.order)
        self.standings[name] = standing = Standing()
        outcomes = {id(entry): standing.apply(entry) for entry in claims}
        return outcomes[id(logged)]

    def relate(self, relation: Relation) -> str:
        if relation.key in self.relations:
            return "confirmed"
        self.relations[relation.key] = relation
        return "created"

    def retract(self, episode: str) -> list[Claim]:
        """Take an episode's claims out of the fold, and give them back."""
        claims = [logged.claim for logged in self.log if logged.reading.episode == episode]
        self.log = [logged for logged in self.log if logged.reading.episode != episode]
        for name in {claim.field for claim in claims if claim.op in FACT_OPS}:
            self.fields[name] = [logged for logged in self.fields[name] if logged.reading.episode != episode]
            self.standings[name] = Standing(self.fields[name])
            self.changed.add(name)
        others = {
            _relation(logged).key: _relation(logged) for logged in reversed(self.log) if logged.claim.op == "link"
        }
        for key, relation in list(self.relations.items()):
            if relation.src == (episode,) and any(claim.op == "link" for claim in claims):
                self.relations[key] = others.get(key, relation)
                if key not in others:
                    del self.relations[key]
        return claims

    def write(self, now: str, normalise: bool = False) -> bytes:
        """The note's new bytes, which are its old ones if nothing calls for a change."""
        note, facts, relations = self.note, self.facts, tuple(self.relations.values())
        meta = dict(self.meta)
        self._put(meta, "facts", self._facts_yaml(facts))
        if relations != note.relations:
            self._put(meta, "relations", self._relations_yaml())
        changed = meta != note.meta or any(text != note.body.region(name) for name, text in self.regions.items())
        if changed:
            meta |= {"updated": now, "updated_by": "curator"}
        if normalise:
            meta |= {"aliases": _listed(meta.get("aliases")), "tags": _listed(meta.get("tags"))}
            meta = {key: meta[key] for key in KEYS if key in meta} | meta
        else:
            meta = _placed(meta, note.meta)
        derived = derived_regions(note.type, facts, relations, read_clocks(meta.get("clocks")), self.config)
        if not (changed or normalise):
            derived = {name: text for name, text in derived.items() if name in note.body.regions}
        regions = {name: text for name, text in (self.regions | derived).items() if text != note.body.region(name)}
        self.rescued = self._typed(regions)
        body = note.body.with_regions(regions)
        if self.rescued:
            body = body.rstrip("\n") + "\n\n" + "\n".join(self.rescued) + "\n"
        return note.document.write(meta if changed or normalise else note.document.meta, body)

    def _typed(self, replaced: Iterable[str]) -> list[str]:
        links = [_relation(logged) for logged in self.log if logged.claim.op == "link"]
        known = {relation.line for relation in (*self.note.relations, *links)} | {c.line for c in self.note.clocks}
        summaries = [str(logged.claim.value) for logged in self.log if logged.claim.op == "summary"]
        known.update(summaries or self.note.body.region("summary").split("\n")[:1])
        regions = [name for name in self.note.body.regions if name in replaced and name in (*DERIVED, "summary")]
        return [line for name in regions for line in self.hand.typed(name, known)]

    def _facts_yaml(self, facts: dict[str, Fact]) -> dict[str, Any]:
        """Untouched facts stay as the person spelled them, and a changed one keeps any keys of theirs."""
        raw = dict(self.note.meta.get("facts") or {})
        keys = {field_name(key): key for key in raw}
        for name in self.standings:
            key, fact = keys.get(name, name), facts.get(name)
            if name not in self.changed or fact == self.note.facts.get(name):
                continue
            old = raw.get(key)
            own = {k: v for k, v in old.items() if k.lower() not in Fact._fields} if isinstance(old, dict) else {}
            if fact:
                raw[key] = fact.to_yaml() | own
            else:
                del raw[key]
        return raw

    def _relations_yaml(self) -> list[dict[str, Any]]:
        raw = self.note.meta.get("relations")
        items = [item for item in (raw if isinstance(raw, list) else [raw]) if item]
        typed = dict(zip(map(read_relation, as_mappings(items, "relations")), items, strict=True))
        return [
            typed.get(relation)
            or present(rel=relation.rel, target=link(relation.target), by=relation.by, src=relation.src)
            for relation in self.relations.values()
        ]

    @staticmethod
    def _put(meta: dict[str, Any], key: str, value: Any) -> None:
        if value:
            meta[key] = value
        elif meta.get(key):
            del meta[key]


def _relation(logged: Logged) -> Relation:
    claim, reading = logged
    if not reading.episode:
        return Relation(claim.field, str(claim.value))
    return Relation(claim.field, str(claim.value), reading.by, (reading.episode,))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def _placed(meta: dict[str, Any], old: dict[str, Any]) -> dict[str, Any]:
    """`meta` in the order of `old`, with each new key after the one that precedes it in the format."""
    order = [key for key in old if key in meta]
    for n, key in enumerate(KEYS):
        if key in meta and key not in old:
            order.insert(max((order.index(earlier) + 1 for earlier in KEYS[:n] if earlier in order), default=0), key)
    return {key: meta[key] for key in order}
