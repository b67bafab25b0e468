"""Bearer tokens for HTTP. Each is one file in this machine's config folder, named by the token's hash."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import orjson

from hippo.errors import HippoError, Invalid
from hippo.files import replace_file
from hippo.memory import Memory
from hippo.vault.times import now

SCOPES = ("read", "remember", "quest", "curate")


@dataclass(frozen=True)
class Grant:
    id: str
    agent: str
    scopes: tuple[str, ...]
    created: str
    vault: str


class Tokens:
    """Those of one vault."""

    def __init__(self, memory: Memory) -> None:
        self.memory, self.folder = memory, memory.settings.config_dir / "tokens"

    def create(self, agent: str, scopes: tuple[str, ...]) -> tuple[str, Grant]:
        if not scopes or set(scopes) - set(SCOPES):
            raise Invalid(f"the scopes are {', '.join(SCOPES)}; give one or more, such as read,remember")
        token = f"hippo_{os.urandom(24).hex()}"
        file = self._file(token)
        grant = Grant(file.stem[:8], str(self.memory.as_agent(agent).agent), scopes, now(), str(self.memory.path))
        replace_file(file, orjson.dumps(grant))
        return token, grant

    def find(self, token: str) -> Grant | None:
        return self._read(self._file(token))

    def all(self) -> list[Grant]:
        return sorted(filter(None, map(self._read, self.folder.glob("*.json"))), key=lambda grant: grant.created)

    def revoke(self, name: str) -> list[Grant]:
        """One token by its id, or all of an agent's."""
        if not (grants := [grant for grant in self.all() if name.lower() in (grant.id, grant.agent)]):
            raise HippoError("no token has that id or agent; `hippo token list` shows them")
        for file in self.folder.glob("*.json"):
            if self._read(file) in grants:
                file.unlink()
        return grants

    def _file(self, token: str) -> Path:
        return self.folder / f"{hashlib.sha256(token.encode()).hexdigest()}.json"

    def _read(self, file: Path) -> Grant | None:
        try:
            fields = orjson.loads(file.read_bytes())
            grant = Grant(**fields | {"scopes": tuple(fields["scopes"])})
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            return None
        return grant if grant.vault == str(self.memory.path) else None
