"""The journal of changes that are not yet both on disk and committed.

A change is staged in a folder of its own. Once `<id>.apply` exists it will happen, if need be in the next run.
When its files are in place that becomes `<id>.commit`, which keeps them from being taken for the human's edits.
"""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import orjson

from hippo.errors import Invalid
from hippo.store.folder import Folder, digest
from hippo.vault.change import Change
from hippo.vault.episode import ulid


@dataclass
class Entry:
    id: str
    actor: str
    message: str
    trailers: dict[str, str]
    files: dict[str, tuple[str | None, str | None]]  # path -> its digest before and after
    mixed: list[str]  # paths that also hold uncommitted edits of the human's


class Journal:
    def __init__(self, folder: Folder, state: Path) -> None:
        self.folder = folder
        self.home = state / "journal"

    def apply(self, change: Change, mixed: list[str]) -> None:
        files = {path: (digest(edit.before), digest(edit.after)) for path, edit in change.edits.items()}
        entry = Entry(ulid(), change.actor, change.message, change.trailers, files, mixed)
        stage = self.home / entry.id
        try:
            stage.mkdir(parents=True)
            staged = {f"{stage}/{n}": edit.after for n, edit in enumerate(change.edits.values())}
            self.folder.prepare(path for path, edit in change.edits.items() if edit.after is not None)
            writes = {path: data for path, data in staged.items() if data is not None}
            self.folder.stage(writes | {f"{stage}/entry": orjson.dumps(entry)})
        except BaseException:
            shutil.rmtree(stage, ignore_errors=True)
            raise
        self.folder.settle({str(stage)})
        os.replace(stage / "entry", self.home / f"{entry.id}.apply")
        self.folder.settle({str(self.home)})
        self._finish(entry)

    @property
    def interrupted(self) -> bool:
        return any(self.home.glob("*.apply"))

    def recover(self) -> None:
        """Finish what a killed run began. The caller holds the write lock."""
        for entry in self._entries("apply"):
            self._finish(entry)
        for stage in self.home.glob("*/"):
            shutil.rmtree(stage)

    def note(self, change: Change) -> None:
        """Record new files that are already in place."""
        files = {path: (None, digest(edit.after)) for path, edit in change.edits.items()}
        entry = Entry(ulid(), change.actor, change.message, change.trailers, dict(files), [])
        self.home.mkdir(parents=True, exist_ok=True)
        self.folder.stage({f"{self.home}/{entry.id}.new": orjson.dumps(entry)})
        os.replace(self.home / f"{entry.id}.new", self.home / f"{entry.id}.commit")

    def uncommitted(self) -> list[Entry]:
        return self._entries("commit")

    def close(self, entries: list[Entry]) -> None:
        for entry in entries:
            (self.home / f"{entry.id}.commit").unlink()

    def _entries(self, state: str) -> list[Entry]:
        return [Entry(**orjson.loads(path.read_bytes())) for path in sorted(self.home.glob(f"*.{state}"))]

    def _finish(self, entry: Entry) -> None:
        """Write, then delete. A file that someone changed meanwhile stays theirs, and then nothing is deleted."""
        stage, whole = self.home / entry.id, True
        writes = [(n, path, before) for n, (path, (before, after)) in enumerate(entry.files.items()) if after]
        folders = self.folder.prepare(path for _, path, _ in writes)
        for n, path, before in writes:
            if os.path.exists(f"{stage}/{n}"):
                if self.holds(path, before):
                    self.folder.place(f"{stage}/{n}", path)
                else:
                    whole = False
        self.folder.settle(folders)
        for path, (before, after) in entry.files.items():
            if whole and after is None and self.holds(path, before):
                self.folder.remove(path)
        os.replace(self.home / f"{entry.id}.apply", self.home / f"{entry.id}.commit")
        shutil.rmtree(stage, ignore_errors=True)

    def holds(self, path: str, wanted: str | None) -> bool:
        try:
            return digest(self.folder.read(path)) == wanted
        except Invalid:
            return False
