"""A vault in a folder on this machine, usually with a git repository around it."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Self

from hippo.errors import Conflict, HippoError, Invalid
from hippo.store import Store, commit_message
from hippo.store.folder import Folder
from hippo.store.git import CURATOR_IDENTITY, Git, GitFailed
from hippo.store.journal import Entry, Journal
from hippo.store.remote import Remote
from hippo.store.watch import Watcher
from hippo.vault.change import BOOTSTRAP, CURATOR, HUMAN, Change
from hippo.vault.config import CONFIG, Config, parse_config
from hippo.vault.episode import ulid
from hippo.vault.times import instant

WRITE_TIMEOUT = 600


class LocalStore(Folder, Store):
    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self.name, self.commits = str(root), []
        self.git = Git(root) if (root / ".git").exists() else None
        self.state = root / ".git" / "hippo" if (root / ".git").is_dir() else root / ".hippo"
        self.journal = Journal(self, self.state)
        self._locked = False

    def clear(self, folder: str) -> None:
        for inside, _, _ in os.walk(self.root / folder, topdown=False):
            with suppress(OSError):
                Path(inside, ".DS_Store").unlink(missing_ok=True)
                os.rmdir(inside)

    @property
    def address(self) -> str:
        if not (self.git and self.git.installed and (names := self.git.run("remote").split())):
            return super().address
        branch = self.git.ask("branch", "--show-current") or "main"
        host, path = Remote(self.git, "origin" if "origin" in names else names[0], branch, False).place
        return f"{host}/{path.lower() if host else path}#{branch}"

    def again(self) -> Self:
        return type(self)(self.root)

    def watcher(self) -> Watcher:
        return Watcher(self.root)

    def names(self, folder: str) -> list[str]:
        with suppress(FileNotFoundError, NotADirectoryError):
            return sorted(os.listdir(self.root / folder))
        return []

    def edited_at(self, path: str) -> str:
        """A checkout sets the file's own time, so a committed file goes by its commit."""
        seconds = (self.root / path).stat().st_mtime
        if self.git and self.use_git and not self.git.ask("--literal-pathspecs", "status", "--porcelain", "--", path):
            committed = self.git.ask("--literal-pathspecs", "log", "-1", "--format=%at", "--", path)
            seconds = min(seconds, int(committed) + 1) if committed else seconds
        return instant(datetime.fromtimestamp(seconds, UTC))

    def add(self, change: Change, commit_later: bool = False) -> None:
        """It takes no lock and runs no git. Inbox files wait for a sleep or a sync."""
        folders, targets = self.prepare(change.edits), [f"{self.root}/{path}" for path in change.edits]
        if taken := next((path for path in targets if os.path.lexists(path)), None):
            raise Conflict(f"{taken} exists already; try again")
        stage = f"{self.made_state()}/new-{ulid()}"
        staged = {f"{stage}-{n}": edit.after or b"" for n, edit in enumerate(change.edits.values())}
        try:
            self.stage(staged)
            for source, target in zip(staged, targets, strict=True):
                os.replace(source, target)
        except BaseException:
            for source in staged:
                Path(source).unlink(missing_ok=True)
            raise
        self.settle(folders | {os.path.dirname(folder) for folder in folders})
        if commit_later and self.git:
            self.journal.note(change)

    def save(self, change: Change, depends_on: Callable[[str], bool] = lambda path: False) -> None:
        """The human's uncommitted edits are committed first, in the files that it changes or `depends_on`."""
        with self.writing():
            for path, edit in change.edits.items():
                if self.read(path) != edit.before:
                    raise Conflict(f"{path} changed meanwhile; try again")
            mixed, is_own = [], change.actor in (HUMAN, BOOTSTRAP)
            if self.git and not is_own and (self.use_git or self.git.installed):
                config = parse_config(self.read(CONFIG))
                rewritten = {path for path, edit in change.edits.items() if None not in edit}
                rewritten = {path for path in rewritten if config.locate(path).role not in ("inbox", "generated")}
                changed = self.git.changed(_reach(config, change))
                mixed = self._edited([path for path in changed if path in rewritten or depends_on(path)])
            if self.git and self.use_git:
                self.check_writable(change.actor)
                if mixed or any(entry.actor != change.actor for entry in self.journal.uncommitted()):
                    self.commit()
                self.commit_edits(set(mixed))
                mixed = []
            self.journal.apply(change, mixed)

    def check_writable(self, actor: str = HUMAN) -> None:
        if self.git and self.use_git:
            self.git.branch()
            self.author(self.git, actor)

    def commit(self) -> None:
        if not self.use_git or not self.journal.uncommitted():
            return
        with self.writing():
            entries = self.journal.uncommitted()
            last = {path: entry for entry in entries for path in entry.files}
            for _, group in groupby(entries, lambda entry: entry.trailers.get("Hippo-Run", entry.id)):
                self._commit_entries(list(group), last)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Nothing is then left half done."""
        with super().exclusive():
            with self.writing():
                for left in self.state.glob("new-*"):  # by a writer that was killed
                    with suppress(FileNotFoundError):
                        if left.stat().st_mtime < time.time() - 3600:
                            left.unlink()
                if self.git and self.use_git:
                    self.git.branch()
            yield

    def begin(self, whole: bool = True) -> None:
        """Finish what a killed run began, or wait for a live one."""
        if whole and self.journal.interrupted:
            with self.writing():
                pass

    def _edited(self, paths: list[str]) -> list[str]:
        """Those of some uncommitted paths that do not hold what hippo last wrote there."""
        ours = {path: after for entry in self.journal.uncommitted() for path, (_, after) in entry.files.items()}
        return [path for path in paths if path not in ours or not self.journal.holds(path, ours[path])]

    def commit_edits(self, paths: set[str]) -> None:
        from hippo.vault.note import refuse_leak

        if self.git and (paths := paths and paths & self.git.changed()):
            config = parse_config(self.read(CONFIG))
            for path in paths:
                refuse_leak(config, path, self.read(path))
            self.commit_paths(self.git, paths, HUMAN, f"edit: {_few(sorted(paths))}", {})

    def _commit_entries(self, entries: list[Entry], last: dict[str, Entry]) -> None:
        if self.git:
            paths, final = {path for entry in entries for path in entry.files}, entries[-1]
            paths &= self.git.changed(paths)
            theirs = {path for entry in entries for path in entry.mixed}
            theirs |= {path for path in paths if not self.journal.holds(path, last[path].files[path][1])}
            if final.actor not in (HUMAN, BOOTSTRAP):
                self.commit_edits(theirs)
                paths -= theirs
            # A commit that landed just before a kill leaves its paths looking changed; this mends that too.
            self.commit_paths(self.git, paths, final.actor, final.message, final.trailers)
        self.journal.close(entries)

    def commit_paths(self, git: Git, paths: set[str], actor: str, subject: str, trailers: dict[str, str]) -> None:
        if not paths:
            return
        try:
            commit = git.commit(paths, commit_message(actor, subject, trailers), self.author(git, actor))
        except GitFailed as error:
            advice = "Nothing is lost. Mend that, and the next `hippo sleep` commits it."
            raise HippoError(f"git refused the commit: {error}\n{advice}") from None
        self.commits += [commit] if commit else []

    def author(self, git: Git, actor: str) -> tuple[str, str] | None:
        """None is git's own choice. The human's commits must come from an identity that the audit knows."""
        if actor not in (HUMAN, BOOTSTRAP):
            return CURATOR_IDENTITY if actor == CURATOR else None
        config, email = parse_config(self.read(CONFIG)), git.email()
        try:
            known = parse_config(git.ask("show", f"HEAD:{CONFIG}").encode() or self.read(CONFIG)).identities
        except Invalid:
            known = config.identities
        if not known or email in known:
            return None
        if email and config.identities and email not in config.identities:
            raise HippoError(
                f"git commits as {email} here, which is not one of yours; add it to `identities` in {CONFIG}"
            )
        return config.human, known[0]

    @contextmanager
    def writing(self) -> Iterator[None]:
        if self._locked:
            yield
            return
        with self.lock("write", WRITE_TIMEOUT, "another hippo has been writing to this vault for too long; stop it"):
            self._locked = True
            try:
                self.journal.recover()
                if self.git and self.use_git:
                    self.git.clear_dead_locks()
                yield
            finally:
                self._locked = False


def _reach(config: Config, change: Change) -> list[str]:
    """Of a change to one pool: that pool, and what has a say in every pool. Nothing stands for everything."""
    pools = {config.locate(path).pool for path in change.edits}
    party = [config.types["party"].folder] if "party" in config.types else []
    return [config.root(*pools), CONFIG, *party] if len(pools) == 1 and all(pools) else []


def _few(paths: list[str]) -> str:
    return ", ".join(paths[:3]) + (f" and {len(paths) - 3} more" if len(paths) > 3 else "")
