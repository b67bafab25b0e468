"""Comparing names, and making file and field names from them, in any script."""

import hashlib
import re
import unicodedata
from collections.abc import Container
from functools import cache, lru_cache

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
LINK = re.compile(r"\[\[([^\[\]\n]+)\]\]")

# Accents and vowel points go. The marks of other scripts stay, since they tell words apart (バス, パス).
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u0610-\u061a\u064b-\u065f\u200b-\u200f\ufe0f\ufeff]")
_APOSTROPHES = re.compile("['’ʼ]")
_ASCII_WORD = re.compile("[a-z0-9]+")
_ASCII_NAME_WORD = re.compile("[a-z0-9]+(?:[+#]+(?![a-z0-9]))?")
_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d")
# On a file system that ignores case, agents would load a note of such a name as their instructions.
_RESERVED = {"agents", "claude", "gemini", "readme", "handbook"}


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    if len(text) > 1000:  # sorting a pile of combining marks takes quadratic time, and no script piles up thirty
        text = text.replace("\uff9e", "\u3099").replace("\uff9f", "\u309a")
        text = re.sub(r"([^\0-\u02ff\w\s][^\0-\u02ff\w\s]{29})[^\0-\u02ff\w\s]+", r"\1", text)
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.replace("ı", "i")))
    return unicodedata.normalize("NFC", bare).lower()


def is_unspaced(char: str) -> bool:
    """Whether a character is of a script that is written without spaces."""
    return any(UNSPACED[n] <= char <= UNSPACED[n + 2] for n in range(0, len(UNSPACED), 3))


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Words, and the words of a name. Python's \\w lacks the marks that Indic scripts and Thai are written with."""
    marks = "".join(char for char in map(chr, range(0x483, 0x3100)) if unicodedata.category(char)[0] == "M")
    spaced = rf"(?:[^\W_{UNSPACED}]|[{marks}])+(?:[+#]+(?!\w))?"
    return (
        re.compile(rf"(?:[^\W_]|[{marks}])+"),
        re.compile(rf"(?=\w)[{UNSPACED}][{marks}]*|{spaced}|[\u2600-\u27bf\U0001f000-\U0001faff]"),
    )


def words(folded: str) -> list[str]:
    return (_ASCII_WORD if folded.isascii() else _patterns()[0]).findall(folded)


def name_words(text: str) -> list[str]:
    """The words by which names compare. `C++`, `C#` and emoji keep their signs; unspaced scripts go by character."""
    folded = fold(text)
    return (_ASCII_NAME_WORD if folded.isascii() else _patterns()[1]).findall(folded)


@lru_cache(maxsize=4096)
def name_key(text: str) -> str:
    return " ".join(name_words(text)) or fold(text).strip()


def slugify(text: str) -> str:
    return clip("-".join(words(_APOSTROPHES.sub("", fold(text))))[:80], 160).strip("-") or "untitled"


def clip(text: str, size: int) -> str:
    """At most `size` bytes of `text`: file systems count a name in bytes."""
    return text.encode()[:size].decode(errors="ignore")


def free_name(name: str, taken: Container[str]) -> str:
    """`name`, or else the first of `name-2`, `name-3`… that is safe everywhere. `taken` holds folded names."""
    candidate, count = name, 1
    while fold(candidate) in taken or candidate in _RESERVED or is_device(candidate):
        count += 1
        candidate = f"{name}-{count}"
    return candidate


def is_device(name: str) -> bool:
    """Whether Windows refuses a file or folder of this name."""
    return bool(_DEVICE.fullmatch(name))


@lru_cache(maxsize=4096)
def field_name(text: str) -> str:
    return "_".join(words(fold(text))) or "note"


def stem(path: str) -> str:
    """A note's slug."""
    return unicodedata.normalize("NFC", path.rpartition("/")[2][:-3])


def unlink(reference: str) -> str:
    """What a bare name or a `[[folder/target#heading|label]]` points at. In a table the bar is escaped."""
    match = LINK.fullmatch(reference.strip())
    if not match:
        return reference.strip()
    return re.split(r"#|\\?\|", match[1])[0].rpartition("/")[2].strip().removesuffix(".md")


def tag_key(tag: str) -> str:
    return "-".join(fold(tag).lstrip("#").split())


def opaque(kind: str, *parts: str) -> str:
    """An id for a note or a page that does not tell its name."""
    return f"{kind}-{hashlib.sha1('/'.join(parts).encode(errors='replace'), usedforsecurity=False).hexdigest()[:12]}"


def link(slug: str) -> str:
    return f"[[{slug}]]"


def counted(count: int, noun: str) -> str:
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{count:,} {noun if count == 1 else plural}"
