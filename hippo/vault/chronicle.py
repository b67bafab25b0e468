"""The chronicle: every episode word for word, and the log of what was made of it.

The callout is for people. One-line comments, hidden in Obsidian's reading view, hold the rest as JSON:
`hippo:episode` has the episode's other fields, and `hippo:reading` has what one curator claimed on reading it.
`hippo:forgotten` is all that stays of an episode that the human removed.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import Any, NamedTuple

import orjson

from hippo.errors import Invalid
from hippo.vault.config import Config
from hippo.vault.document import decode, encode, new_document, present
from hippo.vault.episode import ID, KINDS, Episode, restore_episode
from hippo.vault.markdown import inert
from hippo.vault.names import LINK, link, unlink
from hippo.vault.times import instant, local
from hippo.vault.values import Value, shown

# A claim's rank: the authority that its author had over the entity when it was read.
STRANGER, AUTHORITY, HUMAN_RANK = 0, 1, 2

_CALLOUT = r"> ?\[!(?i:episode)\]"
_PART = re.compile(
    rf"^{_CALLOUT}[-+]?(?P<head>.*)\n(?P<quote>(?:>.*\n)*+)"
    rf"(?P<remark>(?:(?!{_CALLOUT}|%% hippo:|\^).*\n)*+)\^(?P<id>{ID})[ \t]*$"
    rf"|^(?P<stray>{_CALLOUT}.*\n(?:>.*\n)*+)"  # with no id; matched so that it is passed over only once
    r"|^%% hippo:(?P<record>[a-z]+) (?P<json>.*)$",
    re.MULTILINE,
)
_GONE = "\r"  # marks a part to remove, with the blank line above it; `decode` leaves none in the text
_VALUES = (str, int, float)
_TOUCHED = re.compile(r"\n[ \t]*\n↳ .*\Z")


class Claim(NamedTuple):
    """One statement about one entity. `docs/vault-format.md` lists each `op`."""

    entity: str
    op: str
    field: str = ""
    value: Value = ""
    quote: str = ""
    keywords: tuple[str, ...] = ()
    rank: int = STRANGER
    outcome: str = ""
    detail: dict[str, Any] | None = None

    @property
    def said(self) -> str:
        """Its value, also where that is part of a whole fact."""
        return shown((self.detail or {}).get("value", self.value))


class Reading(NamedTuple):
    """What a curator made of one episode, or found in the notes. An episode's last reading is the one in force."""

    curator: str
    run: str
    read: str  # when
    order: str  # its place in the fold; a second reading keeps the place of the first
    threshold: int  # the canon threshold at the time
    episode: str = ""
    by: str = ""
    at: str = ""
    kind: str = ""  # of memory
    tags: tuple[str, ...] = ()  # beyond the writer's own
    claims: tuple[Claim, ...] = ()

    @property
    def is_redo(self) -> bool:
        return not self.order.startswith(self.read)


class Logged(NamedTuple):
    """A claim, with the reading that it is part of."""

    claim: Claim
    reading: Reading


@dataclass
class Day:
    episodes: list[Episode] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    forgotten: list[tuple[str, str]] = field(default_factory=list)  # the id and key of each tombstone
    damaged: list[int] = field(default_factory=list)  # lines of records that cannot be read


def day_path(config: Config, pool: str, at: str) -> str:
    day = local(at, config.zone).date().isoformat()
    return f"{config.folder('chronicle', pool)}/{day[:4]}/{day[5:7]}/{day}.md"


def write_entry(episode: Episode, touched: Iterable[str], zone: tzinfo) -> str:
    moment = local(episode.at, zone)
    head = f" {moment.hour:02}:{moment.minute:02} · {link(episode.agent)} · {episode.kind}"
    return f"{_callout(head, episode, touched)}\n\n{_episode_record(episode)}"


def _callout(head: str, episode: Episode, touched: Iterable[str], remark: str = "\n") -> str:
    lines = [f"[!episode]{head}", *_visible(episode.text).split("\n")]
    if links := " · ".join(map(link, touched)):
        lines += ["", f"↳ {links}"]
    return "".join(f"> {line}\n" if line else ">\n" for line in lines) + f"{remark}^{episode.id}"


def _episode_record(episode: Episode) -> str:
    return _record("episode", episode.meta | ({} if _visible(episode.text) == episode.text else {"text": episode.text}))


def write_tombstone(id: str, key: str) -> str:
    """It keeps a copy of an episode from coming back. One that was only cut down gives no id, since that lives on."""
    return _record("forgotten", present(id=id, key=key))


def write_reading(reading: Reading) -> str:
    return _record("reading", reading_fields(reading))


def reading_fields(reading: Reading) -> dict[str, Any]:
    claims = [present(**claim._asdict() | {"rank": claim.rank or None}) for claim in reading.claims]
    return present(**reading._asdict() | {"claims": claims})


def appended(before: bytes | None, path: str, blocks: list[str]) -> bytes:
    """The day's file with `blocks` at its end. What it held stays byte for byte."""
    start = before or _heading(path)
    gap = "\n" if start.endswith(b"\n") else "\n\n"
    return start + encode(gap + "\n".join(blocks), like=start[3:4096])


def parse_day(path: str, data: bytes, config: Config) -> Day:
    """A day's file, or any run of whole entries from one."""
    text, day, zone = decode(data), Day(), config.zone
    callouts: dict[str, tuple[str, str]] = {}
    exact: dict[str, Episode] = {}
    records: dict[str, int] = {}  # where each episode's record is
    damaged = []
    for part in _PART.finditer(text):
        if part["stray"]:
            continue
        if part["id"]:
            quote = re.sub(r"(?m)^> ?", "", part["quote"]).removesuffix("\n")
            callouts[part["id"]] = part["head"], _TOUCHED.sub("", quote)
            continue
        try:
            fields = orjson.loads(part["json"].rstrip().removesuffix("%%"))
            if part["record"] == "episode":
                episode = _read_episode(fields, zone)
                exact[episode.id], records[episode.id] = episode, part.start()
            elif part["record"] == "reading":
                day.readings.append(read_reading(fields))
            elif part["record"] == "forgotten":
                _texts(*(tombstone := (fields.get("id", ""), fields["key"])))
                day.forgotten.append(tombstone)
        except (ValueError, TypeError, AttributeError, KeyError, OverflowError):
            damaged.append(part.start())
    line, counted = 1, 0
    # A record whose callout has lost its first line or its id would take the episode away unnoticed.
    for start in sorted(damaged + [start for id, start in records.items() if id not in callouts]):
        line, counted = line + text.count("\n", counted, start), start
        day.damaged.append(line)
    for id, (head, quote) in callouts.items():
        episode = exact.get(id) or _from_callout(path, id, head, zone)
        # Where the person edited the visible text, theirs counts.
        untouched = episode.text and _trimmed(_visible(episode.text)) == _trimmed(quote)
        day.episodes.append(episode if untouched else episode._replace(text=quote))
    if gone := {id for id, _ in day.forgotten if id}:  # a merge with an older clone may have brought them back
        day.episodes = [episode for episode in day.episodes if episode.id not in gone]
        day.readings = [reading for reading in day.readings if reading.episode not in gone]
    return day


Entry = tuple[Episode, list[str]]  # with the slugs that it touched


def amend_day(
    path: str,
    data: bytes,
    config: Config,
    on_entry: Callable[[Episode, list[str]], Entry | None],
    on_reading: Callable[[Reading], Reading | None],
) -> bytes | None:
    """A day's file with entries and readings changed, or removed where None. None if it then holds nothing."""
    episodes = {episode.id: episode for episode in parse_day(path, data, config).episodes}
    amended: dict[str, Episode | None] = {}

    def amend(part: re.Match[str]) -> str:
        if part["id"] in episodes:
            old = (episodes[part["id"]], _touched(part))
            new = on_entry(*old)
            if new is None or new[0] != old[0]:
                amended[part["id"]] = new[0] if new else None
            return (
                part[0]
                if new == old
                else _callout(part["head"], *new, part["remark"])
                if new
                else part["remark"].strip() or _GONE
            )
        with suppress(ValueError, TypeError, AttributeError):
            fields = orjson.loads(part["json"].rstrip().removesuffix("%%"))
            if part["record"] == "episode" and fields.get("id") in amended:
                return _episode_record(episode)[:-1] if (episode := amended[fields["id"]]) else _GONE
            if part["record"] == "reading" and (reading := on_reading(before := read_reading(fields))) != before:
                return write_reading(reading)[:-1] if reading else _GONE
        return part[0]

    text = decode(data)
    if (changed := _PART.sub(amend, text)) == text:
        return data
    text = re.sub(f"(?:(?<=\n)\n)?{_GONE}\n?", "", changed)
    return None if text.encode() == _heading(path) else encode(text, like=data)


def entries_of(data: bytes) -> dict[str, list[str]]:
    """For each episode's id, the slugs that it touched."""
    return {part["id"]: _touched(part) for part in _PART.finditer(decode(data)) if part["id"]}


def _touched(entry: re.Match[str]) -> list[str]:
    line = _TOUCHED.search(re.sub(r"(?m)^> ?", "", entry["quote"]).removesuffix("\n"))
    return LINK.findall(line[0]) if line else []


def blocks(text: str) -> dict[tuple[str, str], str]:
    """A day's file in parts, each under a key that it has on any machine."""
    found: dict[tuple[str, str], str] = {}
    seen = Counter[tuple[str, str]]()

    def put(kind: str, name: str, part: str) -> None:
        if part.strip():
            seen[kind, name] += 1
            found[kind, f"{name}\n+{seen[kind, name]}" if (kind, name) in found else name] = part.strip("\n") + "\n"

    position = 0
    for part in _PART.finditer(text):
        if part["stray"]:
            continue
        gap, position = text[position : part.start()], part.end()
        put(*(("text", gap.strip()) if found else ("head", "")), gap)
        name = part["id"] or (
            re.split(',"claims":|} %%', part["json"])[0] if part["record"] == "reading" else part["json"]
        )
        put(part["record"] or "entry", name.partition(",")[0] if part["record"] == "episode" else name, part[0])
    put(*(("text", text[position:].strip()) if found else ("head", "")), text[position:])
    return found


def remarks(data: bytes) -> str:
    """What the person wrote in a day's file."""
    text = _PART.sub(lambda part: part["remark"] or part["stray"] or "", decode(data))
    return re.sub(r"\A---\n.*?\n---\n(?:# [\d-]+\n)?|\n\s*(?=\n)", "", text, flags=re.DOTALL).strip()


def _heading(path: str) -> bytes:
    return new_document({"type": "chronicle", "date": path[-13:-3]}, f"# {path[-13:-3]}\n")


def read_reading(fields: dict[str, Any]) -> Reading:
    claims = tuple(
        Claim(**claim | {"keywords": tuple(claim.get("keywords", ()))}) for claim in fields.get("claims", ())
    )
    reading = Reading(**fields)._replace(tags=tuple(fields.get("tags", ())), claims=claims)
    _texts(*reading[:4], *reading[5:9], *reading.tags)
    _check(type(reading.threshold) is int)
    for claim in claims:
        _texts(*claim[:3], claim.quote, claim.outcome, *claim.keywords)
        _check(isinstance(claim.value, _VALUES) and type(claim.rank) is int and type(claim.detail or {}) is dict)
    return reading


def _read_episode(fields: dict[str, Any], zone: tzinfo) -> Episode:
    episode = restore_episode(fields, fields.get("text", ""))
    _texts(*episode[:6], *episode.about, *episode.tags, episode.expires, episode.recalled)
    _check(
        all(number is None or isinstance(number, int | float) for number in (episode.importance, episode.confidence))
    )
    _check(type(episode.secret) is bool and {type(episode.about), type(episode.tags), type(episode.facts)} == {tuple})
    for at in (episode.at, episode.expires or episode.at):
        local(at, zone)
    for fact in episode.facts:
        _texts(fact["entity"], *(fact.get(key, "") for key in ("field", "rel", "target")), *fact.get("keywords", ()))
        _check("field" in fact or "value" not in fact)
    return episode


def _texts(*values: Any) -> None:
    """Raises TypeError for anything else. One bad record must not stop the index, which holds the whole vault."""
    "".join(values)


def _check(is_sound: bool) -> None:
    if not is_sound:
        raise TypeError


def _from_callout(path: str, id: str, head: str, zone: tzinfo) -> Episode:
    """An entry with no hidden record, as the original tool wrote them."""
    clock, agent, kind, *_ = [part.strip() for part in head.split("·")] + ["", ""]
    try:
        at = instant(datetime.fromisoformat(f"{path[-13:-3]}T{clock.zfill(5)}").replace(tzinfo=zone))
    except (ValueError, OverflowError):
        raise Invalid(f"the entry {id} has no time; name the file YYYY-MM-DD.md and start the entry HH:MM") from None
    return Episode(id, unlink(agent) or "unknown", kind or KINDS[0], at, "")


def _visible(text: str) -> str:
    return inert(text.replace("\r", "\n").replace("\0", "\ufffd"))


def _trimmed(text: str) -> list[str]:
    """Editors add and strip spaces at the ends of lines, which is no edit."""
    return [line.rstrip() for line in text.split("\n")]


def _record(kind: str, fields: dict[str, Any]) -> str:
    json = orjson.dumps(fields).decode().replace("%%", "%\\u0025").replace("%%", "%\\u0025")
    return f"%% hippo:{kind} {json} %%\n"
