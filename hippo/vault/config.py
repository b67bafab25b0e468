"""`_hippo/config.yaml`, and what it makes of each path in the vault."""

import hashlib
import io
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from hippo.errors import Invalid
from hippo.vault import yaml_text
from hippo.vault.document import as_count, as_flag, as_text, as_texts, decode, encode
from hippo.vault.names import field_name, fold, is_device, slugify, tag_key

FORMAT = 1
CONFIG = "_hippo/config.yaml"
INSTRUCTIONS = "_hippo/curator.md"
REVIEW = "_hippo/review.md"
MARKS = "_hippo/marks"
POOL_NOTE = "_pool.md"
SHARED = ""  # the pool at the vault's root

CHATTER = "chatter"

Role = Literal[
    "note", "inbox", "introduction", "chronicle", "dispute", "secret", "pool", "marks", "theme",
    "generated", "page", "other"
]  # fmt: skip

_ID = re.compile(r"[a-z0-9][a-z0-9-]{0,62}")
_NOT_AGENTS = ("human", "curator", "unknown", "hippocampus")
_SCAFFOLDING = ("readme.md", "agents.md", "claude.md")
_FOLDERS = ("inbox", "chronicle", "disputes", "secrets", "pools", "themes")
_CREDENTIALS = (
    "_password",
    "_passphrase",
    "_passcode",
    "_api_key",
    "_secret_key",
    "_private_key",
    "_access_token",
    "_auth_token",
    "_api_token",
    "_passport_number",
    "_passport_no",
)
_RECIPIENTS = ("recipient", "recipients")
_RELATIONS = "member_of part_of located_in owns handles requires blocks involves works_at knows related_to"


class NoteType(NamedTuple):
    folder: str
    description: str = ""
    secret_fields: tuple[str, ...] = ()


class Kind(NamedTuple):
    """Of memory."""

    days: int  # how slowly it fades
    description: str = ""
    words: tuple[str, ...] = ()  # by which the built-in rules know it


class Place(NamedTuple):
    pool: str
    role: Role
    type: str = ""  # of the notes in this folder
    folder: str = ""  # in the inbox: whose folder


_TYPES = {
    "character": NoteType("characters", "A person."),
    "faction": NoteType("factions", "An organisation."),
    "location": NoteType("locations", "A place."),
    "item": NoteType("items", "A thing.", ("number", "document_number", "iban", "card_number", "password")),
    "lore": NoteType("lore", "Know-how."),
    "quest": NoteType("quests", "A goal with steps."),
    "campaign": NoteType("campaigns", "A group of quests."),
    "party": NoteType("party", "An agent."),
}


_KINDS = {
    "knowledge": Kind(180, "How things are."),
    "event": Kind(30, "Something that happened or will."),
    "preference": Kind(365, "What someone likes, avoids or wants done."),
    "how-to": Kind(270, "A way to do something."),
    CHATTER: Kind(7, "Small talk, tests and routine status, of no later use."),
}


@dataclass(frozen=True, eq=False)
class Config:
    version: str = str(FORMAT)
    campaign: str = "campaign"
    human: str = "human"
    zone: tzinfo = UTC
    domains: tuple[str, ...] = ()
    types: dict[str, NoteType] = field(default_factory=lambda: _TYPES)
    kinds: dict[str, Kind] = field(default_factory=lambda: _KINDS)
    relations: tuple[str, ...] = tuple(_RELATIONS.split())
    folders: dict[str, str] = field(default_factory=lambda: {name: name for name in _FOLDERS})
    handbook: str = "HANDBOOK.md"
    canon_threshold: int = 2
    batch_size: int = 25
    summaries: bool = True
    themes: bool = True
    stale_after_days: int = 60
    max_calls: int = 100
    identities: tuple[str, ...] = ()  # the e-mail addresses that the human commits under
    recipients: tuple[str, ...] = ()
    sealed_for: str = ""  # a digest of the recipients that the secrets were last encrypted to
    remote_models: bool = False  # whether a model on another machine may read secret episodes
    allow_public: bool = False  # whether hippo may write to a repository that anyone can read

    @property
    def version_problem(self) -> str | None:
        if self.version == str(FORMAT):
            return None
        newer = self.version.isdecimal() and int(self.version) > FORMAT
        advice = "upgrade hippo" if newer else f"no release wrote that format, so check `version` in {CONFIG}"
        return f"this vault has format {self.version} and this hippo reads format {FORMAT}; {advice}"

    @property
    def default_type(self) -> str:
        return "lore" if "lore" in self.types else next((name for name in self.types if name != "party"), "lore")

    @property
    def recipients_digest(self) -> str:
        return "r" + hashlib.sha256("\n".join(sorted(self.recipients)).encode()).hexdigest()[:11]

    def kind(self, name: str) -> str | None:
        """The kind of memory that a word names, in the singular or the plural."""
        key = tag_key(name).replace("_", "-").replace("howto", "how-to")
        return next((kind for kind in (key, key.removesuffix("s")) if kind in self.kinds), None)

    def is_human(self, author: str | None) -> bool:
        return not author or author.lower() in ("human", self.human.lower())

    def is_agent(self, name: str) -> bool:
        return bool(_ID.fullmatch(name)) and name not in _NOT_AGENTS and not self.is_human(name)

    def author(self, name: str | None) -> str:
        """The id that `name` writes under."""
        if name is None or (name and self.is_human(name)):
            return self.human
        if not self.is_agent(name.lower()) or is_device(name.lower()):
            raise Invalid(
                f"{name!r} cannot be an agent id; use up to 63 of a-z, 0-9 and -, such as home-finder "
                f"({', '.join(_NOT_AGENTS[1:])} and Windows device names are reserved)"
            )
        return name.lower()

    def is_secret(self, note_type: str | None, name: str) -> bool:
        """Whether a field is secret on a note of this type, or of a type not known yet.

        A password or a key is one on any note. Only `number` is too common a word to be secret on every type.
        """
        if note_type in self.types and name == "number":
            return name in self.types[note_type].secret_fields
        return name in self._secret_fields or f"_{name}".endswith(_CREDENTIALS)

    def root(self, pool: str) -> str:
        return f"{self.folders['pools']}/{pool}/" if pool else ""

    def folder(self, name: str, pool: str = SHARED) -> str:
        return self.root(pool) + self.folders[name]

    def locate(self, path: str) -> Place:
        pool, inside = SHARED, path
        if match := self._pool_path.match(path):
            pool, inside = match[1].lower(), path[match.end() :]
        lower = fold(inside)
        name = lower.rpartition("/")[2]
        prefix, role, note_type = self._role(lower[: len(lower) - len(name)])
        if inside == REVIEW or path == self.handbook:
            return Place(pool, "generated")
        if name.endswith(".md") and lower == f"{MARKS}/{name}":
            return Place(pool, "marks")
        if role == "secret" and name.endswith(".age") and "/." not in f"/{lower}":
            return Place(pool, role)
        if not name.endswith(".md") or lower.startswith("_hippo/") or lower in _SCAFFOLDING or "/." in f"/{lower}":
            return Place(pool, "other")
        if pool and inside == POOL_NOTE:
            return Place(pool, "pool")
        if role == "secret" or (prefix and name == "readme.md"):
            return Place(pool, "other")
        if role == "inbox":
            folder = lower[len(prefix) :].rpartition("/")[0].partition("/")[0]
            if name[0] == "_":
                role = (
                    "introduction"
                    if name.startswith("_introduction")
                    else "marks"
                    if name[:7] == "_marks-"
                    else "other"
                )
            return Place(pool, role, folder=folder)
        return Place(pool, role, note_type)

    @cached_property
    def _secret_fields(self) -> frozenset[str]:
        return frozenset(name for note_type in self.types.values() for name in note_type.secret_fields)

    @cached_property
    def _pool_path(self) -> re.Pattern[str]:
        return re.compile(rf"{re.escape(self.folders['pools'])}/({_ID.pattern})/", re.IGNORECASE)

    @cached_property
    def _role(self) -> Callable[[str], tuple[str, Role, str]]:
        """The configured folder that a folder lies in. The longest wins, so that one may lie inside another."""
        own: dict[str, Role] = {"inbox": "inbox", "chronicle": "chronicle", "disputes": "dispute", "secrets": "secret"}
        own["themes"] = "theme"
        roles = [(fold(self.folders[name]) + "/", role, "") for name, role in own.items()]
        roles += [(fold(note_type.folder) + "/", "note", name) for name, note_type in self.types.items()]
        roles.sort(key=lambda entry: (-len(entry[0]), entry[1] == "theme"))
        roles.append(("", "page", ""))
        return cache(lambda folder: next(entry for entry in roles if folder.startswith(entry[0])))


def pool_name(name: str | None) -> str:
    if not name:
        return SHARED
    if not _ID.fullmatch(name.lower()) or is_device(name.lower()):
        raise Invalid(f"{name!r} cannot name a pool; use up to 63 of a-z, 0-9 and -")
    return name.lower()


def parse_config(data: bytes | None) -> Config:
    if data is None:
        return Config()
    try:
        return _config(_section(yaml_text.load(decode(data)), "the config"))
    except Invalid as error:
        raise Invalid(f"{CONFIG}{f':{error.line}' if error.line > 1 else ''}: {error}", error.line) from None


def _config(raw: dict[str, Any]) -> Config:
    version = (as_text(raw.get("version"), "version") or str(FORMAT)).removesuffix(".0")
    if version != str(FORMAT):
        return Config(version)  # the other keys may mean something else there
    folders, curator = _section(raw.get("folders"), "folders"), _section(raw.get("curator"), "curator")
    types = {name: _note_type(name, value) for name, value in _section(raw.get("types"), "types").items()}
    if not types:
        raise Invalid("`types` is missing; list each kind of note, such as `lore: {folder: lore}`")
    secrets = _section(raw.get("secrets"), "secrets")
    human = as_text(raw.get("human"), "human") or Config.human
    return Config(
        campaign=as_text(raw.get("campaign"), "campaign") or Config.campaign,
        human=slugify(human),
        zone=time_zone(as_text(raw.get("timezone"), "timezone") or "UTC"),
        domains=as_texts(raw.get("domains"), "domains"),
        types=types,
        kinds=_KINDS
        | {tag_key(name): _kind(name, value) for name, value in _section(raw.get("kinds"), "kinds").items()},
        relations=tuple(map(field_name, as_texts(raw.get("relations"), "relations"))),
        folders={name: _path(folders.get(name) or name, f"folders.{name}") for name in _FOLDERS},
        handbook=_path(raw.get("handbook") or Config.handbook, "handbook"),
        summaries=as_flag(curator.get("summaries"), "curator.summaries", Config.summaries),
        themes=as_flag(curator.get("themes"), "curator.themes", Config.themes),
        canon_threshold=_count(curator, "canon_threshold"),
        batch_size=_count(curator, "batch_size"),
        stale_after_days=_count(curator, "stale_after_days"),
        max_calls=_count(curator, "max_calls"),
        identities=tuple(map(_address, as_texts(raw.get("identities"), "identities"))),
        recipients=tuple(dict.fromkeys(key for name in _RECIPIENTS for key in as_texts(secrets.get(name), name))),
        sealed_for=as_text(secrets.get("sealed_for"), "secrets.sealed_for"),
        remote_models=as_flag(secrets.get("remote_models"), "secrets.remote_models"),
        allow_public=as_flag(raw.get("allow_public"), "allow_public"),
    )


def _address(identity: str) -> str:
    """`Ada <ada@example.org>`, or the address alone."""
    return identity.rpartition("<")[2].rstrip("> ").lower()


def _count(curator: dict[str, Any], key: str) -> int:
    return as_count(curator.get(key), f"curator.{key}", getattr(Config, key), least=1)


def _section(value: Any, key: str) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise Invalid(f"`{key}` must be a set of `key: value` lines")
    return {name.lower(): part for name, part in (value or {}).items()}


def _note_type(name: str, value: Any) -> NoteType:
    raw = _section(value, f"types.{name}")
    return NoteType(
        _path(raw.get("folder"), f"types.{name}.folder"),
        as_text(raw.get("description"), f"types.{name}.description"),
        tuple(map(field_name, as_texts(raw.get("secret_fields"), f"types.{name}.secret_fields"))),
    )


def _kind(name: str, value: Any) -> Kind:
    raw, usual = _section(value, f"kinds.{name}"), _KINDS.get(name, Kind(_KINDS["knowledge"].days))
    return Kind(
        as_count(raw.get("days"), f"kinds.{name}.days", usual.days, least=1),
        as_text(raw.get("description"), f"kinds.{name}.description") or usual.description,
        as_texts(raw.get("words"), f"kinds.{name}.words") or (() if name in _KINDS else (name,)),
    )


def _path(value: Any, key: str) -> str:
    path = as_text(value, key).replace("\\", "/").removeprefix("./").rstrip("/")
    if ":" in path or any(not part or part.startswith(".") for part in path.split("/")):
        raise Invalid(f"`{key}` must be a path inside the vault, with no hidden folder in it")
    return path


def time_zone(name: str) -> tzinfo:
    if name.upper() == "UTC":
        return UTC
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        for known in available_timezones():
            if known.lower() == name.lower():
                return ZoneInfo(known)
        raise Invalid(f"{name!r} is not a time zone; use a name such as Europe/Lisbon") from None


def edit_config(data: bytes, values: dict[str, Any]) -> bytes:
    """The config with `values` set, by dotted key. Its comments and layout stay."""
    from ruamel.yaml import YAML

    yaml, out = YAML(), io.StringIO()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    raw = yaml.load(decode(data))
    for key, value in values.items():
        *sections, last = key.split(".")
        section = raw
        for name in sections:
            name = _as_typed(name, section)
            section[name] = section.get(name) or {}
            section = section[name]
        section[_as_typed(last, section)] = value
    yaml.dump(raw, out)
    return encode(out.getvalue(), like=data)


def _as_typed(name: str, section: dict[Any, Any]) -> Any:
    """A second spelling of a key would hide all that is under the first."""
    return {str(key).lower(): key for key in section}.get(name.lower(), name)
