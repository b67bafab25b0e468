"""The secrets that one desk handles."""

from dataclasses import replace
from typing import NamedTuple

from hippo.search.shelf import Shelf
from hippo.secrets import Keys
from hippo.vault.change import Change
from hippo.vault.chronicle import Logged
from hippo.vault.fact import Fact
from hippo.vault.note import Note
from hippo.vault.sealed import is_ciphertext, reference, secret_path, token_for
from hippo.vault.values import Value, shown


class Secret(NamedTuple):
    """A value that must not stand in the clear, and the slug that it is about."""

    value: str
    entity: str = ""


class Safe:
    def __init__(self, shelf: Shelf, keys: Keys) -> None:
        self.shelf, self.keys = shelf, keys
        self.files: dict[str, bytes] = {}  # to be written
        self.found: list[Secret] = []
        self._plain: dict[str, str] = {}  # by token

    def path(self, value: Value) -> str | None:
        return secret_path(self.shelf.config, self.shelf.pool, value)

    def read(self, value: Value) -> bytes | None:
        path = self.path(value)
        return (self.files.get(path) or self.shelf.index.store.read(path)) if path else None

    def keep(self, ciphertext: bytes) -> str:
        token = token_for(ciphertext)
        self.files[self.path(token) or ""] = ciphertext
        return token

    def plain(self, value: Value) -> str | None:
        """What a token stands for, if this machine can tell."""
        opened = self._plain.get(shown(value)) or self.keys.open(self.read(value))
        return opened.decode(errors="replace") if isinstance(opened, bytes) else opened

    def seal(self, value: Value, entity: str, held: Fact | None) -> str:
        """The token for a value or its ciphertext. Where it can be seen to equal `held`, that is the held token."""
        sealed = f"{value}\n".encode() if is_ciphertext(value) else None
        opened = self.keys.open(sealed) if sealed else shown(value).encode()
        plain = None if opened is None else opened.decode(errors="replace")
        if plain is not None:
            self.found.append(Secret(plain, entity))
            if held and held.is_secret and self.plain(held.value) == plain:
                return shown(held.value)
        token = self.keep(sealed or self.keys.seal(opened or b""))
        if plain is not None:
            self._plain[token] = plain
        return token

    def with_tokens(self, note: Note, log: list[Logged]) -> Note:
        """The note with each reference as the token of the file that it points to now."""
        secret = {name: fact for name, fact in note.facts.items() if fact.is_secret}
        for name, fact in secret.items():
            logged = [claim.said for claim, _ in log if claim.field == name]
            if current := self.read(fact.value):
                known = next((value for value in reversed(logged) if self.read(value) == current), None)
                secret[name] = fact._replace(value=known or self.keep(current))
        return replace(note, facts=note.facts | secret) if secret else note

    def publish(self, slug: str, name: str, fact: Fact | None, change: Change, may_remove: bool) -> None:
        """Keep the file at a field's own path a copy of its current ciphertext."""
        path = self.path(reference(slug, name))
        current = self.read(fact.value) if fact and fact.is_secret else None
        if path and (current or may_remove):
            change.put(path, self.shelf.index.store.read(path), current)
