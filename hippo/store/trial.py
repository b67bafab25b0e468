"""A store that keeps its writes in memory, to work out what a command would do."""

import difflib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from hippo.store import Store
from hippo.store.folder import Enter, digest, is_listed
from hippo.vault.change import Change


class TrialStore(Store):
    is_real = use_git = False

    def __init__(self, real: Store) -> None:
        self.real, self.name, self.root, self.state, self.git = real, real.name, real.root, real.state, real.git
        self.files: dict[str, bytes | None] = {}
        self.commits = []
        self.when: Callable[[str], str] = real.edited_at

    def scan(self, endings: tuple[str, ...] = (".md",), enter: Enter | None = None) -> dict[str, str]:
        written = {path: digest(data) for path, data in self.files.items() if is_listed(path, endings)}
        return {path: stamp for path, stamp in (self.real.scan(endings, enter) | written).items() if stamp is not None}

    def names(self, folder: str) -> list[str]:
        return self.real.names(folder)

    def read(self, path: str) -> bytes | None:
        return self.files[path] if path in self.files else self.real.read(path)

    def edited_at(self, path: str) -> str:
        return self.when(path)

    def add(self, change: Change, commit_later: bool = False) -> None:
        self.save(change)

    def save(self, change: Change, depends_on: Callable[[str], bool] = lambda path: False) -> None:
        self.files |= {path: edit.after for path, edit in change.edits.items()}

    def commit(self) -> None:
        """A trial writes nothing."""

    def note(self, name: str, data: dict[str, Any]) -> None:
        """Nor does it note anything."""

    def again(self) -> Self:
        return type(self)(self.real.again())

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        yield

    def diff(self) -> str:
        lines: list[str] = []
        for path, after in sorted(self.files.items()):
            before = self.real.read(path)
            if after is None or (before and b"BEGIN AGE" in after):  # what it held may have been a secret
                lines.append(f"{'Encrypted' if after else 'Removed'}: {path}")
                continue
            old, new = ((data or b"").decode(errors="replace").splitlines() for data in (before, after))
            names = ("/dev/null" if before is None else f"a/{path}", f"b/{path}")
            lines += difflib.unified_diff(old, new, *names, lineterm="")
        return "\n".join(lines)
