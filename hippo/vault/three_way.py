"""Joining two versions of one file, given the version that both started from."""

import re
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from hippo.errors import Invalid
from hippo.vault.chronicle import blocks
from hippo.vault.config import Config
from hippo.vault.document import Document, decode, encode, parse_document
from hippo.vault.fact import read_fact
from hippo.vault.markdown import Body, cell
from hippo.vault.names import field_name
from hippo.vault.quest import objectives, step_key
from hippo.vault.yaml_edit import rewrite

K = TypeVar("K", bound=Hashable)
MergeText = Callable[[bytes, bytes, bytes], bytes | None]  # base, ours and theirs, by lines; None if they clash

GONE: Any = object()
_MOVING = ("status", "owner", "deadline", "updated", "updated_by", "opened", "resolved", "basis")  # set by programs
_NAMING = ("type", "title", "id", "key")


class Clash(Exception):
    """Both sides changed the same thing, and only the person can choose."""


def three_way(
    base: dict[K, Any], ours: dict[K, Any], theirs: dict[K, Any], pick: Callable[[K, Any, Any, Any], Any]
) -> dict[K, Any]:
    """Each key as the side that changed it has it, or as `pick` says where both did. An absent one is GONE."""
    after: dict[K | None, list[K]] = {}
    anchor = None
    for key in ours:
        if key in theirs:
            anchor = key
        else:
            after.setdefault(anchor, []).append(key)
    last = after.pop(anchor, [])
    order = [*after.pop(None, ()), *(one for key in theirs for one in (key, *after.get(key, ()))), *last]
    joined = {}
    for key in order:
        old, mine, other = (side.get(key, GONE) for side in (base, ours, theirs))
        value = mine if other in (old, mine) else other if mine == old else pick(key, old, mine, other)
        if value is not GONE:
            joined[key] = value
    return joined


class Joiner:
    """`keep` settles a clash: mine, theirs or both. Where either side would do, it is ours only with `ours_first`."""

    def __init__(self, config: Config, merge_text: MergeText, keep: str | None, ours_first: bool) -> None:
        self.config, self.merge_text, self.keep, self.ours_first = config, merge_text, keep, ours_first

    def either(self, ours: Any, theirs: Any) -> Any:
        return ours if self.ours_first else theirs

    def clash(self, ours: Any, theirs: Any) -> Any:
        if not self.keep:
            raise Clash
        return theirs if self.keep == "theirs" or (self.keep == "both" and ours in (None, GONE)) else ours

    def text(self, base: bytes | None, ours: bytes | None, theirs: bytes | None) -> bytes | None:
        merged = None if ours is None or theirs is None else self.merge_text(base or b"", ours, theirs)
        return self.clash(ours, theirs) if merged is None else merged

    def lines(self, base: bytes | None, ours: bytes | None, theirs: bytes | None) -> bytes | None:
        """For a file whose lines are records in no order."""
        old, mine, other = (dict.fromkeys((data or b"").splitlines(), True) for data in (base, ours, theirs))
        return b"".join(line + b"\n" for line in three_way(old, mine, other, lambda *_: GONE)) or None

    def day(self, base: bytes | None, ours: bytes | None, theirs: bytes | None) -> bytes | None:
        """What one side took out stays out. Of one episode filed twice, the copy that hides more is kept."""

        def pick(key: object, old: Any, mine: Any, other: Any) -> Any:
            if GONE in (mine, other):
                return GONE
            return (
                max(other, mine, key=lambda text: text.count("[redacted]")) if old is GONE else self.clash(mine, other)
            )

        old, mine, other = (blocks(decode(data or b"")) for data in (base, ours, theirs))
        parts = three_way(old, mine, other, pick)
        if not parts.keys() - {("head", "")}:
            return None
        head = parts.pop(("head", ""), None) or (other or mine).get(("head", ""))
        return encode("\n".join(filter(None, [head, *parts.values()])), like=theirs or ours or b"")

    def document(self, base: bytes | None, ours: bytes, theirs: bytes) -> bytes:
        """A note or a dispute. Its facts and its regions are right only once they are refolded."""
        mine, other = parse_document(ours), parse_document(theirs)
        old = parse_document(base) if base else Document({}, "## Notes\n" * ("## Notes" in other.body))
        meta = three_way(old.meta, mine.meta, other.meta, lambda *values: self._value(old, mine, other, *values))
        header = rewrite(other.header, other.meta, meta)
        comments = re.findall(r"(?m)(?:^|(?<=\s))# .*$", mine.header)
        header += "".join(f"{line}\n" for line in comments if line not in old.header and line not in header)
        closing = other.closing.removesuffix("\n") + "\n"
        return encode(other.opening + header + closing + self._body(old.body, mine.body, other.body), like=theirs)

    def is_as_left(self, base: bytes, changed: bytes) -> bool:
        """Whether the person has put nothing in a note or a dispute since."""
        old, new = parse_document(base), parse_document(changed)
        facts = [meta if isinstance(meta := side.meta.get("facts"), dict) else {} for side in (old, new)]
        table = Body(new.body).region("facts")
        if any(
            self._humans(name, raw, table) - self._humans(name, facts[0].get(name)) for name, raw in facts[1].items()
        ):
            return False
        keys = {key for key, value in new.meta.items() if old.meta.get(key) != value} - {"facts", "claims", *_MOVING}
        spent = {"ruling"} if "resolved" in new.meta else set()  # it is in the log
        is_programs = new.meta.get("updated") != old.meta.get("updated") and new.meta.get("updated_by") == "curator"
        return Body(old.body).prose.split() == Body(new.body).prose.split() and (is_programs or keys <= spent)

    def _value(
        self, base: Document, ours: Document, theirs: Document, key: str, old: Any, mine: Any, other: Any
    ) -> Any:
        def recency(side: Document) -> tuple[bool, str]:  # a change that left `updated` alone was made by hand
            return side.meta.get("updated") == base.meta.get("updated") and key != "updated", _stamp(side)

        values = [value for value in (old, mine, other) if value is not GONE and value is not None]
        if key == "facts" and all(isinstance(value, dict) for value in values):
            sides = [value if isinstance(value, dict) else {} for value in (old, mine, other)]
            return three_way(sides[0], sides[1], sides[2], partial(self._fact, (ours, theirs))) or GONE
        if all(isinstance(value, list) for value in values):
            sides = [{_item(key, item): item for item in v} if v in values else {} for v in (old, mine, other)]
            is_later = recency(ours) > recency(theirs)
            return list(three_way(sides[0], sides[1], sides[2], lambda _, __, a, b: a if is_later else b).values())
        are_ruled = key == "ruling" and "resolved" in ours.meta and "resolved" in theirs.meta
        if key in _MOVING or are_ruled:
            return mine if recency(ours) > recency(theirs) else other
        is_made = "curator" in (side.meta.get("updated_by") for side in (ours, theirs)) or "basis" in ours.meta
        if key in _NAMING and not base.source and is_made:
            return other if ours.meta.get("updated_by") == "curator" else mine
        return self.clash(mine, other)

    def _fact(self, sides: tuple[Document, Document], name: str, old: Any, mine: Any, other: Any) -> Any:
        """The side on which the person changed it, if that is one."""
        pairs = zip((mine, other), (Body(side.body).region("facts") for side in sides), strict=True)
        by_hand = [raw for raw, table in pairs if self._humans(name, raw, table) != self._humans(name, old)]
        return by_hand[0] if len(by_hand) == 1 else self.either(mine, other)

    def _humans(self, name: str, raw: Any, table: str = "") -> set[object]:
        """The person's values in a fact. One that was typed by hand is not in the table yet."""
        with suppress(Invalid):
            if fact := raw is not GONE and read_fact(raw, name, self.config.zone):
                is_typed = table and f"| {field_name(name)} | {cell(fact.text)} |" not in table
                return {part.value for part in fact.parts if is_typed or self.config.is_human(part.by)}
        return set()

    def _body(self, *texts: str) -> str:
        bodies = old, mine, other = [Body(text) for text in texts]
        regions = {}
        for name in dict.fromkeys([*other.regions, *mine.regions, *old.regions]):
            sides = [{_line(line): line for line in body.region(name).split("\n") if line} for body in bodies]
            regions[name] = "\n".join(three_way(sides[0], sides[1], sides[2], _ticked).values())
        if mine.prose.split() in (old.prose.split(), other.prose.split()):
            return other.with_regions(regions)
        if other.prose.split() == old.prose.split():
            return mine.with_regions(regions)
        return (self.text(*(body.with_regions(regions).encode() for body in bodies)) or b"").decode()


def _stamp(document: Document) -> str:
    return str(document.meta.get("updated") or document.meta.get("resolved") or "")


def _item(key: str, item: Any) -> str:
    names = {"relations": ("rel", "target"), "clocks": ("name",), "claims": ("by", "value")}.get(key)
    return repr([item.get(name) for name in names] if names and isinstance(item, dict) else item)


def _line(line: str) -> str:
    return next((f"- [ ] {step_key(step.text)}" for step in objectives(line)), line)


def _ticked(key: str, old: Any, mine: Any, other: Any) -> Any:
    kept = [line for line in (other, mine) if line is not GONE]
    return max(kept, key=lambda line: any(step.done for step in objectives(line)))
