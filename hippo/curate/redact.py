"""Taking secret values out of all that hippo wrote."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from hippo.curate.safe import Secret
from hippo.errors import Invalid, Refused
from hippo.search.shelf import Shelf
from hippo.secrets import Keys
from hippo.vault.change import Change, Edit
from hippo.vault.chronicle import Claim, Entry, Reading, amend_day, parse_day
from hippo.vault.credentials import REDACTED
from hippo.vault.document import parse_document
from hippo.vault.episode import Episode
from hippo.vault.markdown import Body
from hippo.vault.names import fold, stem, unlink
from hippo.vault.redaction import in_texts, is_distinctive, spellings, squeezed
from hippo.vault.sealed import original_path

Hide = Callable[[str], str]

_HOLDERS = {"note": ("facts",), "dispute": ("claims", "ruling")}  # the frontmatter that holds values


class Redactor:
    """A distinctive value goes wherever it stands. One like `1234` goes only from what is about its own note."""

    def __init__(self, secrets: Iterable[Secret]) -> None:
        self.secrets = {secret: squeezed(secret.value.encode()) for secret in secrets}

    def within(self, data: bytes | str | None) -> list[Secret]:
        """Those that stand in a file, even where a callout or JSON has broken them over lines."""
        data = data.encode(errors="replace") if isinstance(data, str) else data or b""
        forms = [data, data.replace(b"\\n", b"\n")] if b"\\" in data else [data]
        bare = [squeezed(form) for form in forms if self.secrets]
        if not (likely := [secret for secret, mark in self.secrets.items() if any(mark in form for form in bare)]):
            return []
        text = data.decode(errors="replace")
        text = re.sub(r"\n> ?|\\n", "\n", text) + "\n" + text
        return [secret for secret in likely if spellings([secret.value]).search(text)]

    def about(self, *slugs: str) -> Hide:
        concerned = set(map(fold, slugs))
        pattern = spellings(s.value for s in self.secrets if fold(s.entity) in concerned or is_distinctive(s.value))
        return lambda text: pattern.sub(REDACTED, text)

    def hide(self, text: str) -> str:
        return spellings(secret.value for secret in self.within(text)).sub(REDACTED, text)


def redact(change: Change, shelf: Shelf, keys: Keys, redactor: Redactor, everywhere: bool) -> list[str]:
    """Redact the change's own files or, with `everywhere`, the pool's. Gives those that held a secret before."""
    files = dict(change.edits)
    if everywhere:
        files = {
            path: Edit(data, data) for path, data in shelf.files("chronicle", *_HOLDERS) if redactor.within(data)
        } | files
    held = []
    for path, (before, after) in files.items():
        role, old = shelf.config.locate(path).role, redactor.within(before)
        if before is None and _distinctive(redactor.within(path)):
            raise Refused("path contains a secret value")
        if after and role in ("chronicle", *_HOLDERS) and (present := redactor.within(after)):
            with suppress(Invalid):
                only = Redactor(present)
                after = (
                    _day(path, after, change, shelf, keys, only)
                    if role == "chronicle"
                    else _note(path, after, role, only)
                )
            if _distinctive(set(redactor.within(after)) - set(old)):
                raise Refused(f"{path}: contains a secret value")
            change.edits.pop(path, None)
            change.put(path, before, after)
        if _distinctive(old) or set(old) - set(redactor.within(after)):
            held.append(path)
    order = {"secret": 0, "chronicle": 1}
    change.edits = dict(sorted(change.edits.items(), key=lambda item: order.get(shelf.config.locate(item[0]).role, 2)))
    return held


def _distinctive(secrets: Iterable[Secret]) -> bool:
    return any(is_distinctive(secret.value) for secret in secrets)


def _day(path: str, data: bytes, change: Change, shelf: Shelf, keys: Keys, redactor: Redactor) -> bytes | None:
    """Each entry that loses words keeps them all in a sealed copy."""
    about: dict[str, list[str]] = {}
    for reading in parse_day(path, data, shelf.config).readings:
        about.setdefault(reading.episode, []).extend(claim.entity for claim in reading.claims)

    def on_entry(episode: Episode, touched: list[str]) -> Entry:
        about.setdefault(episode.id, []).extend(touched)
        redacted = episode if episode.secret else with_texts(episode, redactor.about(*about[episode.id]))
        original = original_path(shelf.config, shelf.pool, episode.id)
        if redacted != episode and original not in change.edits and shelf.index.store.read(original) is None:
            change.put(original, None, keys.seal(episode.write()))
        return redacted, touched

    def on_claim(claim: Claim, in_quote: Hide) -> Claim:
        said = {"value": claim.value, "keywords": claim.keywords, "detail": claim.detail}
        return claim._replace(quote=in_quote(claim.quote), **in_texts(said, redactor.about(claim.entity)))

    def on_reading(reading: Reading) -> Reading:
        in_quote = redactor.about(*about[reading.episode])
        claims = tuple(on_claim(claim, in_quote) for claim in reading.claims)
        return reading._replace(tags=tuple(map(in_quote, reading.tags)), claims=claims)

    return amend_day(path, data, shelf.config, on_entry, on_reading)


def with_texts(episode: Episode, change: Hide) -> Episode:
    said = {key: getattr(episode, key) for key in ("text", "ref", "about", "tags", "facts", "extra")}
    return episode._replace(**in_texts(said, change))


def _note(path: str, data: bytes, role: str, redactor: Redactor) -> bytes:
    """The person's own prose stays as it is."""
    document = parse_document(data)
    hide, body = redactor.about(stem(path), unlink(str(document.meta.get("entity", "")))), Body(document.body)
    meta = {key: _values(part, hide) if key.lower() in _HOLDERS[role] else part for key, part in document.meta.items()}
    regions = {name: _region(name, body.region(name), hide) for name in body.regions}
    text = body.with_regions({name: text for name, text in regions.items() if text != body.region(name)})
    return document.write(meta, hide(text) if role == "dispute" else text)


def _values(value: Any, hide: Hide) -> Any:
    """The keys of `facts` are the person's field names, which may be `status` or `type` too."""
    if isinstance(value, dict):
        return {key: in_texts(part, hide) for key, part in value.items()}
    return in_texts(value, hide)


def _region(name: str, text: str, hide: Hide) -> str:
    if name != "facts":
        return hide(text)
    return re.sub(r"(?m)^(\|[^|]*\|)(.*?)((?:\|[^|]*){3}\|)$", lambda row: row[1] + hide(row[2]) + row[3], text)
