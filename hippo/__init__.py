"""One memory for all of a person's agents: Markdown notes in git."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hippo.errors import HippoError, Problem

if TYPE_CHECKING:
    from hippo.memory import Memory
    from hippo.memory.ask import Answer
    from hippo.search.recall import Hit

__all__ = ["Answer", "HippoError", "Hit", "Memory", "Problem"]

_HOMES = {"Memory": "hippo.memory", "Answer": "hippo.memory.ask", "Hit": "hippo.search.recall"}


def __getattr__(name: str) -> Any:
    """A command should load only what it uses."""
    if name not in _HOMES:
        raise AttributeError(f"module 'hippo' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
