"""Where a vault's files live: in a folder on this machine, or in a repository on GitHub."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import orjson

from hippo.errors import HippoError
from hippo.files import locked, replace_file
from hippo.store.folder import Enter
from hippo.store.git import Git
from hippo.store.watch import Watcher
from hippo.vault.change import HUMAN, Change


class Store(ABC):
    """Paths are relative and use `/`. `tests/test_stores.py` holds both stores to this."""

    name: str  # for people
    root: Path  # the vault's folder, or that of its cache
    state: Path  # for what this machine alone keeps about the vault
    commits: list[str]  # those that this store made
    git: Git | None = None
    use_git = True
    is_real = True
    is_remote = False

    @property
    def address(self) -> str:
        """The same on every machine that follows the same remote branch."""
        return str(self.root)

    @abstractmethod
    def scan(self, endings: tuple[str, ...] = (".md",), enter: Enter | None = None) -> dict[str, str]:
        """Each file of these kinds outside hidden folders, with a stamp that changes when the file does.

        `enter` is asked before a folder is looked into, and may spare that. What it refuses can still be listed.
        """

    @abstractmethod
    def names(self, folder: str) -> list[str]:
        """What lies directly in a folder."""

    @abstractmethod
    def read(self, path: str) -> bytes | None:
        """None is no file. One that cannot be read raises."""

    @abstractmethod
    def edited_at(self, path: str) -> str:
        """When a file last changed."""

    @abstractmethod
    def add(self, change: Change, commit_later: bool = False) -> None:
        """Write new files durably, and never wait for a sleep."""

    @abstractmethod
    def save(self, change: Change, depends_on: Callable[[str], bool] = lambda path: False) -> None:
        """Take a change whole, or raise `Conflict` if a file is no longer as it was read."""

    @abstractmethod
    def commit(self) -> None:
        """Commit what was saved, each change under its actor. The parts of one run make one commit."""

    def begin(self, whole: bool = True) -> None:  # noqa: B027
        """Start an operation on the vault as it is now. With `whole`, no change is seen half made."""

    def check_writable(self, actor: str = HUMAN) -> None:  # noqa: B027
        """Fail now, and not after the work is done, if the commit cannot be made."""

    @abstractmethod
    def again(self) -> Self:
        """The same vault, for another thread."""

    def clear(self, folder: str) -> None:  # noqa: B027
        """Remove a folder that no longer has files, where folders exist without them."""

    def watcher(self) -> Watcher | None:
        return None

    def noted(self, name: str) -> dict[str, Any]:
        """What this machine alone keeps about the vault, under a name."""
        with suppress(FileNotFoundError, ValueError):
            return dict(orjson.loads((self.state / f"{name}.json").read_bytes()))
        return {}

    def note(self, name: str, data: dict[str, Any]) -> None:
        replace_file(self.made_state() / f"{name}.json", orjson.dumps(data))

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Be the only sleep on this machine."""
        with self.lock("sleep", 0, "another sleep is running in this vault; wait for it to end"):
            yield

    @contextmanager
    def lock(self, name: str, timeout: int, busy: str) -> Iterator[None]:
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self.made_state() / f"{name}.lock", timeout))
            except TimeoutError:
                raise Occupied(busy) from None
            yield

    def made_state(self) -> Path:
        if not self.state.exists():
            self.state.mkdir(exist_ok=True)
            (self.state / ".gitignore").write_text("*\n")
        return self.state


class Occupied(HippoError):
    """Another process is at work in the vault."""


def commit_message(actor: str, subject: str, trailers: dict[str, str]) -> str:
    lines = [subject, "", *(f"{key}: {value}" for key, value in ({"Hippo-Actor": actor} | trailers).items())]
    return "".join(" ".join(line.split()) + "\n" for line in lines)
