"""The one way to write: every use case yields a `Change`."""

from dataclasses import dataclass, field
from typing import NamedTuple

HUMAN = "human"
CURATOR = "curator"
BOOTSTRAP = "bootstrap"
AGENT = "agent:"  # followed by the agent's id


class Edit(NamedTuple):
    """A file as it was read and as it should be. None is no file."""

    before: bytes | None
    after: bytes | None


@dataclass
class Change:
    actor: str
    message: str
    edits: dict[str, Edit] = field(default_factory=dict)
    trailers: dict[str, str] = field(default_factory=dict)

    def put(self, path: str, before: bytes | None, after: bytes | None) -> None:
        if before != after:
            self.edits[path] = Edit(before, after)
