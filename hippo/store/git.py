"""The git commands that hippo needs. They touch only the paths given, and never prompt."""

import os
import re
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from hippo.errors import HippoError

CURATOR_IDENTITY = ("Hippocampus", "hippocampus@users.noreply.github.com")
FALLBACK_IDENTITY = ("hippo", "hippo@localhost")
NETWORK_TIMEOUT = 300

_FEW = 20
_MANY = 200
_SCRATCH = "hippo-at-work"
_UNFINISHED = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
_QUIET = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "GIT_EDITOR": "true",
    "GIT_OPTIONAL_LOCKS": "0",
    "LC_ALL": "C",  # some of its messages are read
    "LANGUAGE": "C",
}
# git does not flush objects by default. Its housekeeping would go on in the background after hippo has exited.
_OPTIONS = ["-c", "core.fsync=committed", "-c", "core.fsyncMethod=batch", "-c", "gc.autoDetach=false"]
_NO_HOUSEKEEPING = ["-c", "gc.auto=0", "-c", "maintenance.auto=false"]


class GitFailed(HippoError):
    """A git command failed. The message is git's own."""


class Git:
    def __init__(self, root: Path) -> None:
        self.root = root

    def run(
        self,
        *args: str,
        stdin: bytes = b"",
        env: dict[str, str] | None = None,
        network: bool = False,
        or_failure: bool = False,
    ) -> str:
        from hippo.vault.credentials import masked

        if not self.installed:
            raise HippoError("git is not installed; install it, or use `hippo sleep --no-git`")
        for pause in (0.1, 0.3, 1, 0):  # an editor's git plugin may hold the index for a moment
            status, out, error = self._spawn(args, stdin, env or {}, network)
            if not status or or_failure:
                return out
            if "index.lock" not in error:
                break
            time.sleep(pause)
        reason = "\n".join(line for line in f"{out}\n{error}".splitlines() if line and not line.startswith("hint:"))
        raise GitFailed(
            masked(re.sub(r"(?<=://)[^/\s]*@|(?<=\?)[^\s']*=[^\s']*", "***", reason))
            or f"git exited with {status} and gave no reason"
        )

    def _spawn(self, args: tuple[str, ...], stdin: bytes, env: dict[str, str], network: bool) -> tuple[int, str, str]:
        """Not through GitPython, whose import takes as long as twenty of these. With no terminal, ssh cannot ask."""
        import signal
        from subprocess import PIPE, Popen, TimeoutExpired

        os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"  # or Windows would run a git in the working folder
        command, env = ["git", *_OPTIONS, *args], os.environ | _QUIET | env
        git = Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd=self.root, env=env, start_new_session=network)
        with git:
            try:
                out, error = git.communicate(stdin, NETWORK_TIMEOUT if network and os.name != "nt" else None)
            except TimeoutExpired:
                os.killpg(git.pid, signal.SIGKILL)
                raise GitFailed(f"there was no answer in {NETWORK_TIMEOUT} s") from None
        return git.returncode, out.decode(errors="surrogateescape").removesuffix("\n"), error.decode(errors="replace")

    def ask(self, *args: str) -> str:
        """The answer of a command that fails when there is none."""
        try:
            return self.run(*args)
        except GitFailed:
            return ""

    @cached_property
    def installed(self) -> bool:
        return bool(shutil.which("git"))

    @property
    def directory(self) -> Path:
        own = self.root / ".git"
        return own if own.is_dir() else Path(self.run("rev-parse", "--absolute-git-dir"))

    def head(self) -> str:
        return self.ask("rev-parse", "-q", "--verify", "HEAD")

    def branch(self) -> str:
        """The current branch, once no git business is left unfinished."""
        directory = self.directory
        for name, state in _UNFINISHED.items():
            if (directory / name).exists():
                advice = " and then `hippo sync`, which joins what git cannot" * (state in ("merge", "rebase"))
                raise HippoError(
                    f"a git {state} is in progress in the vault; finish it, or run `git {state} --abort`" + advice
                )
        if self.run("ls-files", "--unmerged"):
            raise HippoError("git has unresolved conflicts in the vault; see `git status` and resolve them")
        if branch := self.ask("symbolic-ref", "-q", "HEAD"):
            return branch.removeprefix("refs/heads/")
        raise HippoError("the vault is on a detached HEAD; run `git switch main`, or your own branch")

    def changed(self, within: Collection[str] = ()) -> set[str]:
        """The paths that differ from the last commit. Ignored files are not among them.

        Those that are not `within` some files or folders may be left out, which is quicker.
        """
        options = ["--porcelain", "-z", "--untracked-files=all", "--no-renames"]
        places = [f":(literal,icase){path}" for path in within] if len(within) <= _FEW else []
        listing = self.run("status", *options, "--", *places)
        return {line[3:] for line in listing.split("\0") if line}

    def commit(self, paths: Collection[str], message: str, author: tuple[str, str] | None = None) -> str | None:
        """Commit these paths alone, whatever else is staged. The owner's hooks and signing apply.

        `git commit -- <paths>` would do, but takes time in proportion to paths times files.
        """
        listing = b"".join(os.fsencode(path) + b"\0" for path in paths)
        stage = ["update-index", "--add", "--remove", "-z", "--stdin"]
        if len(paths) > _MANY:  # git writes "big" files to one pack, which is far quicker than a loose object each
            stage[:0] = ["-c", "core.bigFileThreshold=1"]
        with self.locking() as scratch:
            index, head, commit = Path(scratch, "index"), self.head(), None
            env = {"GIT_INDEX_FILE": str(index)} | self.identity(author)
            if head:
                if (self.directory / "index").exists():  # it knows which files are unchanged, so git need not read them
                    shutil.copy2(self.directory / "index", index)
                self.run("read-tree", "--reset", "HEAD", env=env)
            self.run(*stage, stdin=listing, env=env)
            if not head or self.run("diff-index", "--cached", "--name-only", "HEAD", env=env):
                self.run(*_NO_HOUSEKEEPING, "commit", "-q", "-F", "-", stdin=message.encode(), env=env)
                commit = self.head()
            self.run(*stage, stdin=listing)
            self.ask("write-tree")  # the index then knows its trees, and `status` need not read them all
        return commit

    @contextmanager
    def locking(self) -> Iterator[Path]:
        """Around commands that take git's locks. Gives a scratch folder, which also marks that they are hippo's."""
        scratch = self.directory / _SCRATCH
        scratch.mkdir(exist_ok=True)
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def clear_dead_locks(self) -> None:
        """git leaves its locks when it is killed. Those taken just after hippo's mark was made are hippo's."""
        if not (self.root / ".git" / _SCRATCH).exists() and (self.root / ".git").is_dir():
            return
        scratch = self.directory / _SCRATCH
        with suppress(FileNotFoundError):
            marked = scratch.stat().st_mtime
            for lock in [*self.directory.glob("*.lock"), *self.directory.glob("refs/**/*.lock")]:
                with suppress(FileNotFoundError):
                    age = lock.stat().st_mtime - marked
                    time.sleep(min(2, max(0, 2 + marked + age - time.time())))  # a git that outlived hippo may finish
                    if -60 < age < 60:
                        lock.unlink()
            shutil.rmtree(scratch)

    def email(self) -> str:
        """The address that git commits under here, if it has been given one."""
        identity = self.ask("-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT")
        return identity.partition("<")[2].partition(">")[0].lower()

    def identity(self, author: tuple[str, str] | None = None) -> dict[str, str]:
        """Who commits. The committer stays the owner where git knows them, so that their signing key is found."""
        env = {}
        if not self.ask("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"):
            committer = CURATOR_IDENTITY if author == CURATOR_IDENTITY else FALLBACK_IDENTITY
            env["GIT_COMMITTER_NAME"], env["GIT_COMMITTER_EMAIL"] = committer
            author = author or (None if self.email() else committer)
        if author:
            env["GIT_AUTHOR_NAME"], env["GIT_AUTHOR_EMAIL"] = author
        return env
