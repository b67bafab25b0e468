"""Bearer tokens for HTTP. One file holds their hashes, and servers that share a vault may be given the same file."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import orjson

from hippo.errors import HippoError, Invalid
from hippo.files import locked, replace_file
from hippo.memory import Memory
from hippo.vault.times import now

SCOPES = ("read", "remember", "quest", "curate")


@dataclass(frozen=True)
class Grant:
    id: str
    agent: str
    scopes: tuple[str, ...]
    created: str


class Tokens:
    """Those of one vault. The file is read at each request, so a change needs no restart."""

    def __init__(self, memory: Memory) -> None:
        own = memory.settings.config_dir / "tokens" / f"{_hash(memory.name)[:16]}.json"
        self.memory, self.file = memory, Path(memory.settings.get("HIPPO_TOKEN_FILE") or own).expanduser()

    def create(self, agent: str, scopes: tuple[str, ...]) -> tuple[str, Grant]:
        if not scopes or set(scopes) - set(SCOPES):
            raise Invalid(f"the scopes are {', '.join(SCOPES)}; give one or more, such as read,remember")
        token = f"hippo_{os.urandom(24).hex()}"
        grant = Grant(_hash(token)[:8], str(self.memory.as_agent(agent).agent), scopes, now())
        with self._editing() as grants:
            grants[_hash(token)] = grant
        return token, grant

    def find(self, token: str) -> Grant | None:
        return self._read().get(_hash(token))

    def all(self) -> list[Grant]:
        return list(self._read().values())

    def revoke(self, name: str) -> list[Grant]:
        """One token by its id, or all of an agent's."""
        with self._editing() as grants:
            if not (keys := [key for key, grant in grants.items() if name.lower() in (grant.id, grant.agent)]):
                raise HippoError("no token has that id or agent; `hippo token list` shows them")
            return [grants.pop(key) for key in keys]

    @contextmanager
    def _editing(self) -> Iterator[dict[str, Grant]]:
        try:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with locked(f"{self.file}.lock", 30):
                yield (grants := self._read())
                replace_file(self.file, orjson.dumps(grants, option=orjson.OPT_INDENT_2))
        except OSError as error:
            raise HippoError(f"cannot write {self.file} ({error.strerror}); set HIPPO_TOKEN_FILE") from None

    def _read(self) -> dict[str, Grant]:
        try:
            listed = orjson.loads(self.file.read_bytes() or b"{}")
            return {key: Grant(**fields | {"scopes": tuple(fields["scopes"])}) for key, fields in listed.items()}
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            raise HippoError(
                f"{self.file} cannot be read as tokens; restore it, or delete it and make new ones"
            ) from None


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
