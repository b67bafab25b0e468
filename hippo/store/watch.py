"""Which files changed, without looking at them all. Linux queues each change as it is made, so none is seen late."""

import os
import sys
import time
from pathlib import Path

TRUSTED_FOR = 60  # seconds; a network drive reports nothing of other machines' writes


class Watcher:
    def __init__(self, root: Path) -> None:
        self.root, self._since = root, 0.0
        self._folders: dict[int, str] = {}
        if sys.platform != "linux":
            raise OSError("only Linux reports changes at once")
        from inotify_simple import INotify, flags

        self._inotify, self._flags = INotify(nonblocking=True), flags

    def start(self) -> None:
        """Call this before a scan of everything."""
        flags, self._folders = self._flags, {}
        events = (
            flags.MODIFY
            | flags.ATTRIB
            | flags.CREATE
            | flags.DELETE
            | flags.MOVED_FROM
            | flags.MOVED_TO
            | flags.MOVE_SELF
        )
        for folder, inside, _ in os.walk(self.root):
            inside[:] = [name for name in inside if name[0] != "." and name != "node_modules"]
            prefix = Path(folder).relative_to(self.root).as_posix()
            self._folders[self._inotify.add_watch(folder, events)] = "" if prefix == "." else f"{prefix}/"
        self._since = time.monotonic()

    def changed(self) -> set[str] | None:
        """The Markdown files that changed since the last call. None if it takes a scan to know."""
        paths, lost = set(), time.monotonic() - self._since > TRUSTED_FOR
        while events := self._inotify.read(timeout=0):
            for event in events:
                if event.name.startswith("."):
                    continue
                if event.mask & self._flags.ISDIR or not event.name or event.wd not in self._folders:
                    lost = True
                elif event.name.lower().endswith(".md") and is_plain(event.name):
                    paths.add(self._folders[event.wd] + event.name)
        return None if lost else paths

    def close(self) -> None:
        self._inotify.close()


def is_plain(name: str) -> bool:
    """Whether a file's name is text on one line."""
    return name.isprintable() or not any(char == "\n" or "\ud800" <= char <= "\udfff" for char in name)
