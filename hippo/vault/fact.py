"""A fact as a note's frontmatter holds it."""

from datetime import tzinfo
from typing import Any, NamedTuple

from hippo.errors import Invalid
from hippo.vault.document import as_choice, as_mappings, as_text, as_texts, present, with_keys
from hippo.vault.names import unlink
from hippo.vault.times import parse_instant
from hippo.vault.values import Value, shown

MARKS = {"canon": "✓ canon", "rumor": "? rumor", "disputed": "⚠ disputed", "retconned": "✗ retconned"}
SECRET = "secret://"
MASK = "🔒 secret"

# A note shows the end of a fact's story. The chronicle has all of it.
SHOWN_HISTORY = 5
SHOWN_SOURCES = 20


class Fact(NamedTuple):
    value: Value
    status: str = "canon"
    by: str | None = None  # None is the human
    at: str | None = None
    src: tuple[str, ...] = ()
    seen_by: tuple[str, ...] = ()
    was: tuple["Fact", ...] = ()  # oldest first
    items: tuple["Fact", ...] = ()  # where the field holds several things; `value` joins them
    keywords: tuple[str, ...] = ()  # other words that someone might ask for it by

    @property
    def text(self) -> str:
        return MASK if self.is_secret else shown(self.value)

    @property
    def is_secret(self) -> bool:
        return isinstance(self.value, str) and self.value.startswith(SECRET)

    @property
    def parts(self) -> tuple["Fact", ...]:
        """Each thing that it holds. Where a hand edit has made `value` and `items` differ, `value` counts."""
        if not self.items or joined(self.items) == self.value:
            return self.items or (self._replace(was=(), keywords=()),)
        known = {shown(item.value): item for item in self.items}
        return tuple(known.get(part) or Fact(part, self.status, self.by) for part in shown(self.value).split(", "))

    def to_yaml(self) -> dict[str, Any]:
        return present(
            value=self.value,
            status=self.status,
            by=self.by,
            at=self.at,
            src=self.src,
            seen_by=self.seen_by,
            was=[present(value=old.value, by=old.by, at=old.at) for old in self.was],
            items=[item.to_yaml() for item in self.items],
            keywords=self.keywords,
        )


_KEYS = frozenset(Fact._fields)


def own_keys(raw: Any) -> dict[str, Any]:
    """What the person has added to a fact in the frontmatter."""
    return {key: part for key, part in raw.items() if key.lower() not in _KEYS} if isinstance(raw, dict) else {}


def joined(items: tuple[Fact, ...]) -> str:
    return ", ".join(shown(item.value) for item in items)


def read_fact(raw: Any, field: str, zone: tzinfo) -> Fact | None:
    """A fact in any of its spellings: an object, a bare value, or a bare list. None if it has no value."""
    fields = with_keys(raw, _KEYS) if isinstance(raw, dict) else {"value": raw}
    if fields and _KEYS.isdisjoint(fields):
        raise Invalid(f"the fact `{field}` has no `value`; add one, or write it as `{field}: <value>`")
    value = fields.get("value")
    try:
        at = as_text(fields.get("at"), "at")
        fact = Fact(
            value if isinstance(value, str | int | float) else "",
            as_choice(fields.get("status"), "status", MARKS, "canon"),
            unlink(as_text(fields.get("by"), "by")) or None,
            parse_instant(at, zone) if at else None,
            as_texts(fields.get("src"), "src"),
            as_texts(fields.get("seen_by"), "seen_by"),
            _facts(fields.get("was"), "was", zone),
            _facts(fields.get("items"), "items", zone),
            as_texts(fields.get("keywords"), "keywords"),
        )
        if isinstance(value, list | dict):
            items = tuple(Fact(text, fact.status, fact.by, fact.at) for text in as_texts(value, "value"))
            is_link = len(items) == 1
            fact = fact._replace(value=joined(items), items=() if is_link else items)
    except Invalid as error:
        raise Invalid(f"in the fact `{field}`, {error}") from None
    return fact if fact.value != "" else None


def _facts(raw: Any, key: str, zone: tzinfo) -> tuple[Fact, ...]:
    if not raw:
        return ()
    items = raw if isinstance(raw, list) else as_mappings(raw, key) if isinstance(raw, dict) else [raw]
    return tuple(fact for item in items if (fact := read_fact(item, key, zone)))
