"""A store that keeps its writes in memory, to show what a command would do."""

import difflib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hippo.store.folder import digest
from hippo.store.local import LocalStore
from hippo.vault.change import Change


class TrialStore(LocalStore):
    is_real = False

    def __init__(self, root: Path) -> None:
        super().__init__(root, use_git=False)
        self.files: dict[str, bytes | None] = {}

    def scan(self, endings: tuple[str, ...] = (".md",)) -> dict[str, str]:
        written = {path: digest(data) for path, data in self.files.items() if path.endswith(endings)}
        stamps = super().scan(endings) | written
        return {path: stamp for path, stamp in stamps.items() if stamp is not None}

    def read(self, path: str) -> bytes | None:
        return self.files[path] if path in self.files else super().read(path)

    def save(self, change: Change, depends_on: Callable[[str], bool] = lambda path: False) -> None:
        self.files |= {path: edit.after for path, edit in change.edits.items()}

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        yield

    def recover(self) -> None:
        """A trial writes nothing, not even for an earlier run."""

    def diff(self) -> str:
        lines: list[str] = []
        for path, after in sorted(self.files.items()):
            before = self.folder.read(path)
            if after is None or (before and b"BEGIN AGE" in after):  # what it held may have been a secret
                lines.append(f"{'Encrypted' if after else 'Removed'}: {path}")
                continue
            old, new = ((data or b"").decode(errors="replace").splitlines() for data in (before, after))
            names = ("/dev/null" if before is None else f"a/{path}", f"b/{path}")
            lines += difflib.unified_diff(old, new, *names, lineterm="")
        return "\n".join(lines)
