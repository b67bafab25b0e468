"""Episodes: what agents report, as they wait in the inbox."""

import hashlib
import math
import os
import re
import threading
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from hippo.errors import Invalid
from hippo.vault import yaml_text
from hippo.vault.config import SHARED, Config
from hippo.vault.document import as_flag, as_text, as_texts, lowered, new_document, parse_document, present
from hippo.vault.memo import memoised
from hippo.vault.names import slugify
from hippo.vault.times import Ambiguous, instant, parse_bound, parse_instant
from hippo.vault.values import Value

KINDS = ("observation", "fact", "decision", "task", "beat", "question")
REPLY = "assistant-reply"  # a tag: such an episode is kept and found, and never taken for a fact
MAX_REMEMBERED_BYTES = 8192
MAX_EPISODE_BYTES = 262_144
SEEN_ENDS = 6
MAX_FACTS = 200
MAX_NAME = 500
MAX_FIELD = 100
MAX_KEY = 1024  # YAML's own limit

ID = r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}"
_FACT_KEYS = ("entity", "field", "value", "rel", "target", "type", "add", "remove", "keywords")
_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d{6}")


class Episode(NamedTuple):
    id: str
    agent: str
    kind: str
    at: str
    text: str
    ref: str = ""
    about: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    facts: tuple[dict[str, Any], ...] = ()
    importance: float | None = None
    confidence: float | None = None
    secret: bool = False
    extra: dict[str, Any] | None = None  # keys that mean nothing to hippo
    expires: str = ""
    recalled: str = ""  # the ends of the ids that its author had just been shown; once filed, of those that it repeats

    @property
    def key(self) -> str:
        """Equal for two deliveries of one report."""
        said = self.ref or (self.id if self.secret else "") or repr((self.at, self.text, self.about, self.facts))
        return hashlib.sha256(f"{self.agent}\n{said}".encode()).hexdigest()[:24]

    @property
    def gist(self) -> str:
        """Equal for repeats. Another author's "I" is someone else, and a sign or a figure may be all that differs."""
        said = " ".join(self.text.casefold().split()).rstrip(".!。")
        return hashlib.sha1(f"{self.agent} {self.about} {said}".encode(), usedforsecurity=False).hexdigest()[:16]

    def has_seen(self, id: str) -> bool:
        return bool(id) and id[-SEEN_ENDS:] in self.recalled.split()

    @property
    def meta(self) -> dict[str, Any]:
        """All but the text."""
        return present(**self._asdict() | {"text": None, "secret": self.secret or None})

    def path(self, config: Config, pool: str = SHARED) -> str:
        stamp = self.at[:19].replace(":", "")
        return f"{config.folder('inbox', pool)}/{self.agent}/{stamp}-{self.id[-6:].lower()}.md"

    def free_path(self, config: Config, pool: str, is_taken: Callable[[str], bool]) -> str:
        """For one that goes back to an inbox under the id that it has."""
        path = self.path(config, pool)
        while is_taken(path):
            path = f"{path[:-3]}-2.md"
        return path

    def write(self) -> bytes:
        return new_document(present(**self.meta | {"extra": None}) | (self.extra or {}), self.text + "\n")


def restore_episode(meta: dict[str, Any], text: str) -> Episode:
    """The reverse of `Episode.meta`."""
    known = {key: tuple(value) if type(value) is list else value for key, value in meta.items() if key in _FIELDS}
    return Episode(**known | {"text": text})  # type: ignore[arg-type]


_FIELDS = frozenset(Episode._fields)
KEYS = _FIELDS - {"extra"} | {"pool"}


def build_episode(fields: Mapping[str, Any], config: Config, *, id: str, agent: str, at: str) -> Episode:
    """An episode from what a writer gave. `at` serves where the fields name no time."""
    text = fields.get("text")
    if not isinstance(text, str) or not text.strip():
        raise Invalid("the text is blank; say what should be remembered")
    text = re.sub(r"\A\s*\n", "", re.sub(r"(?<!\r)\r++\n|\r", "\n", text.rstrip()))
    facts = fields.get("facts") or ()
    if not isinstance(facts, list | tuple) or len(facts) > MAX_FACTS:
        raise Invalid(f"`facts` must be a list of at most {MAX_FACTS} items")
    kind, when = as_text(fields.get("kind"), "kind").lower(), as_text(fields.get("at"), "at")
    sort = [named] if kind not in KINDS and (named := config.kind(kind)) else []  # a kind of memory is kept as a tag
    episode = Episode(
        id,
        agent,
        kind if kind in KINDS else KINDS[0],
        parse_instant(when, config.zone) if when else at,
        text,
        ref=as_text(fields.get("ref"), "ref"),
        about=as_texts(fields.get("about"), "about"),
        tags=tuple(tag.removeprefix("#") for tag in (*as_texts(fields.get("tags"), "tags"), *sort)),
        facts=tuple(_fact(item, config) for item in facts),
        importance=_between(fields.get("importance"), "importance", 10),
        confidence=_between(fields.get("confidence"), "confidence", 1),
        secret=as_flag(fields.get("secret"), "secret"),
        extra={key: value for key, value in fields.items() if key not in KEYS} or None,
        expires=(until := as_text(fields.get("expires"), "expires")) and parse_bound(until, config.zone, end=True),
        recalled=as_text(fields.get("recalled"), "recalled")[:1000],
    )
    if yaml_text.is_too_deep(episode.extra):
        raise Invalid(f"the episode is nested over {yaml_text.MAX_DEPTH} levels deep; flatten it")
    parts = [text, episode.ref, _written(episode.extra), *episode.about, *episode.tags]
    parts += [str(part) for fact in episode.facts for part in (*fact.values(), *fact.get("keywords", ()))]
    try:
        size = len("".join(parts).encode())
    except UnicodeEncodeError:
        raise Invalid("the episode holds bytes that are not text; send it as UTF-8") from None
    if size > MAX_EPISODE_BYTES:
        raise Invalid(f"the episode is over {MAX_EPISODE_BYTES:,} bytes; split it")
    return episode


def _written(extra: dict[str, Any] | None) -> str:
    """Other keys as the inbox will hold them, so that nothing is stored which could not be read back."""
    text = yaml_text.dump(extra or {})
    if MAX_KEY < len(text) <= MAX_EPISODE_BYTES:
        try:
            yaml_text.load(text)
        except Invalid:
            raise Invalid(f"a key is over {MAX_KEY:,} characters; shorten it") from None
    return text


def checked_episode(fields: Mapping[str, Any], config: Config) -> Episode:
    """The reverse of `Episode.meta`, for fields that come from outside."""
    if not re.fullmatch(ID, id := fields["id"]):
        raise Invalid("`id` may hold only letters, digits and dashes")
    own = {key: value for key, value in fields.items() if key in KEYS} | {"text": "-"}
    agent = config.human if config.is_human(fields["agent"]) else slugify(fields["agent"])
    return build_episode(own, config, id=id, agent=agent, at=fields["at"])._replace(
        text=fields["text"] + "", extra=fields.get("extra") and dict(fields["extra"])
    )


def parse_episode(path: str, data: bytes, config: Config, now: str) -> Episode:
    episode = _parse(path, data, config)
    return episode if episode.at else episode._replace(at=now)


@memoised
def _parse(path: str, data: bytes, config: Config) -> Episode:
    document = parse_document(data)
    fields = lowered(document.meta)
    fields["text"] = f"{as_text(fields.get('text'), 'text')}\n\n{document.body}"
    given = as_text(fields.get("id"), "id")
    if given and not re.fullmatch(ID, given):
        raise Invalid("`id` may hold only letters, digits and dashes; change or remove it")
    agent = as_text(fields.get("agent"), "agent") or config.locate(path).folder or "unknown"
    agent = config.human if config.is_human(agent) else slugify(agent)
    try:  # as Obsidian's templates and plugins name it
        dated = as_text(fields.get("at") or fields.get("date") or fields.get("created"), "at")
        fields["at"] = dated and parse_instant(dated, config.zone)
    except Invalid as error:  # what is no date at all, such as a template's placeholder, is only kept
        if isinstance(error, Ambiguous):
            raise
    if not fields.get("at") and (stamp := _STAMP.match(path.rpartition("/")[2])):
        fields["at"] = f"{stamp[0][:13]}:{stamp[0][13:15]}:{stamp[0][15:]}Z"
    return build_episode(fields, config, id=given or path_id(path), agent=agent, at="")


def _fact(item: Any, config: Config) -> dict[str, Any]:
    shape = "each of `facts` is {entity, field, value} or {entity, rel, target}"
    if isinstance(item, list | tuple) and len(item) == 3:
        item = dict(zip(_FACT_KEYS, item, strict=False))
    if not isinstance(item, Mapping):
        raise Invalid(shape)
    raw = lowered(item)
    if unknown := raw.keys() - _FACT_KEYS:
        raise Invalid(f"a fact has the unknown key {min(unknown)!r}; {shape}")
    entity, field, rel, target, note_type = (
        as_text(raw.get(key), key) for key in ("entity", "field", "rel", "target", "type")
    )
    value = _value(raw.get("value"))
    if not entity or not ((field and value != "" and not rel) or (rel and target and not field)):
        raise Invalid(shape)
    if max(len(entity), len(target)) > MAX_NAME or max(len(field), len(rel)) > MAX_FIELD:
        raise Invalid(f"a name may have {MAX_NAME} characters and a field {MAX_FIELD}; shorten it")
    if note_type and note_type.lower() not in config.types.keys() - {"party"}:
        known = ", ".join(name for name in config.types if name != "party")
        raise Invalid(f"a fact cannot have the type {note_type!r}; use one of {known}")
    return present(
        entity=entity,
        field=field,
        value=value,
        rel=rel,
        target=target,
        type=note_type.lower(),
        add=as_flag(raw.get("add"), "add") or None,
        remove=as_flag(raw.get("remove"), "remove") or None,
        keywords=as_texts(raw.get("keywords"), "keywords"),
    )


def _value(value: Any) -> Value:
    if isinstance(value, float) and not math.isfinite(value):
        raise Invalid("`value` must be a finite number")
    if isinstance(value, int | float) and abs(value) < 1e15 and "e" not in repr(value + 0):
        return value
    return as_text(value, "value")


def _between(value: Any, key: str, most: int) -> float | None:
    text = as_text(value, key).replace(",", ".")
    if not text:
        return None
    if not re.fullmatch(r"(?:\d*\.)?\d+", text) or float(text) > most:
        raise Invalid(f"`{key}` must be a number from 0 to {most}")
    return int(float(text)) if float(text).is_integer() else float(text)


_last_ulid = 0
_ulid_lock = threading.Lock()
_CROCKFORD = [a + b for a in "0123456789ABCDEFGHJKMNPQRSTVWXYZ" for b in "0123456789ABCDEFGHJKMNPQRSTVWXYZ"]


def ulid() -> str:
    """Each is greater than the last, so episodes that share a time keep the order they were written in."""
    global _last_ulid
    with _ulid_lock:
        fresh = time.time_ns() // 1_000_000 << 80 | int.from_bytes(os.urandom(10))
        _last_ulid = number = max(fresh, _last_ulid + 1 + (fresh & 0xFFFFFFFFFF))
    return "".join([_CROCKFORD[number >> shift & 1023] for shift in range(120, -1, -10)])


def made_at(id: str) -> str | None:
    """When hippo gave out an id."""
    if not re.fullmatch(r"ep-0[0-9A-HJKMNP-TV-Z]{25}", id):
        return None
    milliseconds = sum(_CROCKFORD.index(id[n : n + 2]) << 40 - 5 * (n - 3) for n in range(3, 13, 2))
    return instant(datetime.fromtimestamp(milliseconds / 1000, UTC))


def path_id(path: str) -> str:
    """The id of an episode that names none: the cyrb53 hash of its path, in base 36."""

    def times(one: int, other: int) -> int:
        return one * other & 0xFFFFFFFF

    low, high, units = 0xDEADBEEF, 0x41C6CE57, path.encode("utf-16-le", "surrogatepass")
    for unit in (units[n] | units[n + 1] << 8 for n in range(0, len(units), 2)):
        low, high = times(low ^ unit, 2654435761), times(high ^ unit, 1597334677)
    low = times(low ^ low >> 16, 2246822507) ^ times(high ^ high >> 13, 3266489909)
    high = times(high ^ high >> 16, 2246822507) ^ times(low ^ low >> 13, 3266489909)
    number, digits = (high & 0x1FFFFF) << 32 | low, ""
    while number:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return f"ep-{digits}"
