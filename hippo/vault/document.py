"""A Markdown file with frontmatter, which writes back as it was saved."""

import codecs
import re
from collections.abc import Collection, Mapping
from datetime import date
from typing import Any, NamedTuple

from frontmatter.default_handlers import BaseHandler

from hippo.errors import Invalid
from hippo.vault import yaml_text

# The library's own boundary also swallows the blank lines that follow, which are the human's.
_FENCES = BaseHandler(re.compile(r"^---[ \t]*(?:\n|\Z)", re.MULTILINE))


class Document(NamedTuple):
    meta: dict[str, Any]
    body: str
    header: str = ""
    opening: str = "---\n"
    closing: str = "---\n"
    source: bytes = b""

    def write(self, meta: dict[str, Any], body: str) -> bytes:
        from hippo.vault.yaml_edit import rewrite

        if body == self.body and self.source and repr(meta) == repr(self.meta):
            return self.source
        closing = self.closing.removesuffix("\n") + "\n" if body else self.closing
        return encode(self.opening + rewrite(self.header, self.meta, meta) + closing + body, like=self.source)

    @property
    def body_line(self) -> int:
        return (self.opening + self.header + self.closing).count("\n") + 1


def parse_document(data: bytes) -> Document:
    text = decode(data)
    rest = text[text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1 :]
    if not _FENCES.detect(rest):
        return Document({}, text, source=data)
    try:
        header, body = _FENCES.split(rest)
    except ValueError:
        raise Invalid("the frontmatter never ends; add a `---` line below it") from None
    opening = text[: text.index("\n", len(text) - len(rest)) + 1]
    closing = text[len(opening) + len(header) : len(text) - len(body)]
    return Document(yaml_text.load(header, opening.count("\n") + 1), body, header, opening, closing, data)


def new_document(meta: dict[str, Any], body: str) -> bytes:
    return f"---\n{yaml_text.dump(meta)}---\n{body}".encode()


def decode(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise Invalid("the file is not UTF-8; save it as UTF-8", data.count(b"\n", 0, error.start) + 1) from None


def encode(text: str, like: bytes) -> bytes:
    """`text` with the line ends and byte order mark that the file `like` has."""
    if 2 * like.count(b"\r\n") > like.count(b"\n"):
        text = text.replace("\n", "\r\n")
    return text.encode("utf-8-sig" if like.startswith(codecs.BOM_UTF8) else "utf-8")


def with_keys(meta: dict[str, Any], known: Collection[str]) -> dict[str, Any]:
    """`meta` with its `known` keys in lower case, however they were typed."""
    if all(map(str.islower, meta)):
        return meta
    return {
        (lower if (lower := key.lower()) in known and lower not in meta else key): value for key, value in meta.items()
    }


def lowered(fields: Mapping[Any, Any]) -> dict[str, Any]:
    """With every key in lower case. Two spellings of one key would lose a value."""
    result: dict[str, Any] = {}
    for key, value in fields.items():
        if (name := str(key).strip().lower()) in result:
            raise Invalid(f"the key {name[:100]!r} appears in two spellings; remove one")
        result[name] = value
    return result


def present(**values: Any) -> dict[str, Any]:
    """The arguments that hold something, with tuples as lists. Zero and false are something."""
    return {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in values.items()
        if value or isinstance(value, int | float)
    }


def as_text(value: Any, key: str) -> str:
    """One value as text; empty if it is absent."""
    if value is None:
        return ""
    match value:
        case str():
            return value.strip()
        case bool():
            return str(value).lower()
        case int() | float():
            return str(value)
        case date():
            return value.isoformat()
        case [[target]]:  # a [[link]] typed without quotes
            return f"[[{as_text(target, key)}]]"
    raise Invalid(f"`{key}` must be a single value")


def as_texts(value: Any, key: str) -> tuple[str, ...]:
    """A list of values, or a lone one."""
    if not value and value != 0:
        return ()
    items = value if isinstance(value, list | tuple) else [value]
    return tuple(text for item in items if (text := as_text([item] if _is_bare_link(item) else item, key)))


def _is_bare_link(item: Any) -> bool:
    return isinstance(item, list) and len(item) == 1 and not isinstance(item[0], list)


def as_mappings(value: Any, key: str) -> list[dict[str, Any]]:
    items = value if isinstance(value, list) else [value] if value else []
    if not all(isinstance(item, dict) for item in items if item):
        raise Invalid(f"each item of `{key}` must be a set of `key: value` lines")
    return [{name.lower(): part for name, part in item.items()} for item in items if item]


def as_count(value: Any, key: str, default: int, least: int = 0) -> int:
    text = as_text(value, key) or str(default)
    if not text.isdecimal() or len(text) > 9 or int(text) < least:
        raise Invalid(f"`{key}` must be a whole number, {least} or more")
    return int(text)


def as_flag(value: Any, key: str, default: bool = False) -> bool:
    text = as_text(value, key).lower()
    if text not in ("", "true", "yes", "on", "1", "false", "no", "off", "0"):
        raise Invalid(f"`{key}` must be true or false")
    return text in ("true", "yes", "on", "1") if text else default


def as_choice(value: Any, key: str, choices: Collection[str], default: str) -> str:
    text = as_text(value, key).lower() or default
    if text not in choices:
        raise Invalid(f"`{key}` must be one of {', '.join(choices)}, not {text!r}")
    return text
