"""Pulling from and pushing to the branch that a vault follows."""

from collections.abc import Callable
from pathlib import Path

from hippo.errors import HippoError
from hippo.store.git import Git, GitFailed


class Unreachable(HippoError):
    """The remote did not answer. Local work can go on."""


class Remote:
    def __init__(self, git: Git, name: str, branch: str, tracked: bool) -> None:
        self.git, self.name, self.branch, self.tracked = git, name, branch, tracked

    @classmethod
    def of(cls, git: Git) -> "Remote | None":
        """The upstream; else the same branch on `origin`, or on the only remote."""
        if not (names := git.run("remote").split()):
            return None
        branch = git.branch()
        name, ref = git.ask("config", f"branch.{branch}.remote"), git.ask("config", f"branch.{branch}.merge")
        if name in names and ref:
            return cls(git, name, ref.removeprefix("refs/heads/"), tracked=True)
        if "origin" not in names and len(names) > 1:
            raise HippoError(f"the vault has several remotes; choose one with `git push -u REMOTE {branch}`")
        return cls(git, "origin" if "origin" in names else names[0], branch, tracked=False)

    def fetch(self) -> str:
        """The remote branch's commit, or nothing if it has none yet."""
        ref = f"refs/remotes/{self.name}/{self.branch}"
        try:
            self.git.run("fetch", "-q", self.name, f"+refs/heads/{self.branch}:{ref}", network=True)
        except GitFailed as error:
            if "couldn't find remote ref" in str(error):
                return ""
            raise Unreachable(f"could not pull from {self.name}: {error}") from None
        return self.git.run("rev-parse", ref)

    def take(self, theirs: str, commit_edits: Callable[[set[str]], None], marker: Path) -> None:
        """Bring in the commit `theirs`. On a conflict, everything stays as it was."""
        git = self.git
        base = git.ask("merge-base", "HEAD", theirs)
        if base == theirs:
            return
        if base:  # committed, an edit to a file that also changed there can be merged, and is never left in a stash
            commit_edits(set(git.run("diff", "--name-only", "--no-renames", "-z", base, theirs).split("\0")))
        try:
            with git.locking():
                if git.head() in (base, ""):
                    git.run("merge", "-q", "--ff-only", theirs)
                    return
                marker.touch()
                git.run("rebase", "-q", "--autostash", theirs, env=git.identity())
        except GitFailed as error:
            conflicts = git.ask("diff", "--name-only", "-z", "--diff-filter=U").strip("\0").replace("\0", ", ")
            abandon_rebase(git, marker)
            cause = f"a conflict in {conflicts}" if conflicts else error
            raise HippoError(
                f"the pull from {self.name} was taken back: {cause}\n"
                f"Run `git pull --rebase {self.name} {self.branch}` in the vault, resolve it, and try again."
            ) from None
        marker.unlink()

    def push(self) -> None:
        upstream = [] if self.tracked else ["--set-upstream"]
        self.git.run("push", "-q", *upstream, self.name, f"HEAD:refs/heads/{self.branch}", network=True)


def abandon_rebase(git: Git, marker: Path) -> None:
    """Abort a rebase, but only one that hippo began: `marker` exists for as long as that runs."""
    if marker.exists():
        git.ask("rebase", "--abort")
        marker.unlink()
