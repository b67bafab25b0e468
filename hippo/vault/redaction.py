"""Finding a value however it is spaced, and telling a redaction from any other change."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from hippo.vault.credentials import REDACTED, credentials
from hippo.vault.values import canonical

_GAP = r"[\s\-‐‑‒–—−_\\]"
_SIGNS = re.compile("[·↳✓⚠—]+")
_LOW, _HIGH = bytes(range(128)), bytes(range(128, 256))
_NOT_TEXT = ("at", "by", "src", "seen_by", "status", "type", "field", "rel")


def plain(data: bytes) -> str:
    """Without the signs that hippo writes, most files are ASCII, and so ten times as quick to look through."""
    is_ascii = not _SIGNS.sub("", data.translate(None, _LOW).decode(errors="replace"))
    return data.translate(None, _HIGH).decode() if is_ascii else _SIGNS.sub("", data.decode(errors="replace"))


def squeezed(data: bytes) -> str:
    """For a quick first look: where a value stands in a text, so does the one squeezed in the other."""
    bare = plain(data.translate(None, b" \t\n\r\v\f\x1c\x1d\x1e\x1f-_\\>"))
    return bare.lower() if bare.isascii() else re.sub(_GAP, "", bare.casefold())


def spellings(values: Iterable[str]) -> re.Pattern[str]:
    """Any of these values, in any letter case and with any spaces and dashes. A short one must be a whole word."""
    return _spellings(frozenset(values))


@lru_cache(maxsize=256)
def _spellings(values: frozenset[str]) -> re.Pattern[str]:
    patterns = []
    for value in sorted({re.sub(_GAP, "", value) for value in values} - {""}, key=len, reverse=True):
        pattern = f"{_GAP}{{0,3}}".join(map(re.escape, value))
        patterns.append(pattern if len(value) >= 12 else rf"(?<![A-Za-z0-9]){pattern}(?![A-Za-z0-9])")
    return re.compile("|".join(patterns) or "(?!)", re.IGNORECASE)


def is_distinctive(value: str) -> bool:
    """Whether this can only be the secret wherever it turns up, unlike `1234`, `blue`, a date or an amount."""
    bare = re.sub(_GAP, "", value)
    if re.fullmatch(r"\d{4}-\d\d-\d\d|[\d.]{1,7}( \D+)?", canonical(value)):
        return False
    return len(bare) >= (6 if re.search(r"\d", bare) else 16) or bool(credentials(value))


def in_texts(data: Any, change: Callable[[str], str]) -> Any:
    """`data` with `change` applied to what was said in it, and not to who said it or when."""
    if isinstance(data, dict):
        return {key: part if key in _NOT_TEXT else in_texts(part, change) for key, part in data.items()}
    if isinstance(data, list | tuple):
        return type(data)(in_texts(part, change) for part in data)
    if isinstance(data, str | int | float) and not isinstance(data, bool) and not str(data).startswith("secret://"):
        changed = change(str(data))
        return data if changed == str(data) else changed
    return data


def is_redaction(old: Any, new: Any) -> bool:
    """Whether `new` is `old`, but for parts of its texts that became `[redacted]`."""
    if old == new:
        return True
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(is_redaction(old[key], new[key]) for key in old)
    if isinstance(old, list | tuple) and isinstance(new, list | tuple):
        return len(old) == len(new) and all(map(is_redaction, old, new))
    if not isinstance(new, str) or REDACTED not in new or not isinstance(old, str | int | float):
        return False
    first, *middle, last = new.split(REDACTED)
    text, position = str(old), len(first)
    for piece in middle:
        if (position := text.find(piece, position + 1)) < 0:
            return False
        position += len(piece)
    return text.startswith(first) and text.endswith(last) and position < len(text) - len(last)
