"""Reading a vault's git history."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from hippo.errors import HippoError
from hippo.store.git import Git, GitFailed

_REGULAR = ("000000", "100644", "100755")
_AS_STORED = "--no-replace-objects"


class Commit(NamedTuple):
    id: str
    parents: list[str]
    time: int
    email: str
    actors: list[str]  # its Hippo-Actor trailers


class FileChange(NamedTuple):
    path: str
    before: str  # blob ids; all zeros is no file
    after: str
    mode: str

    @property
    def is_regular(self) -> bool:
        return self.mode in _REGULAR


class History:
    def __init__(self, git: Git) -> None:
        self.git = git

    def __enter__(self) -> "History":
        return self

    def __exit__(self, *_: object) -> None:
        if "_objects" in vars(self):
            self._objects.clear_cache()

    @cached_property
    def _objects(self) -> Any:
        """One git process that serves blob after blob."""
        import git as gitpython

        (objects := gitpython.Git(self.git.root)).update_environment(GIT_NO_REPLACE_OBJECTS="1")
        return objects

    def blob(self, name: str) -> bytes | None:
        """By id, or as `commit:path`."""
        try:
            _, kind, _, data = self._objects.get_object_data(name)
        except ValueError:
            return None
        return bytes(data) if kind in ("blob", b"blob") else None

    def commits(self, revisions: str) -> list[Commit]:
        """Parents first."""
        shape = "--format=%H%n%P%n%at %ct%n%ae%n%(trailers:key=Hippo-Actor,valueonly,unfold)"
        options = ["-z", "--topo-order", "--reverse", "--no-show-signature", "--no-mailmap", shape]
        try:
            log = self.git.run(_AS_STORED, "log", *options, "--end-of-options", revisions, "--")
        except GitFailed as error:
            raise HippoError(f"git cannot list {revisions} ({error}); give a range such as A..B") from None
        records = (record.split("\n") for record in log.split("\0") if record)
        return [
            Commit(
                id, parents.split(), max(map(int, times.split()), default=0), email.lower(), [a for a in actors if a]
            )
            for id, parents, times, email, *actors in records
        ]

    def since(self, when: str) -> list[Commit]:
        """The commits that may have been made since then. Anyone can give a commit any date, so those count too
        that follow a recent one, or that are dated before their parents and have no believably old one after them."""
        cutoff, now = (
            int(line.partition("=")[2]) for line in self.git.run("rev-parse", f"--since={when}", "--since=now").split()
        )
        if abs(now - cutoff) <= 1 and "now" not in when and "sec" not in when:  # git reads what it cannot as now
            raise HippoError(f"git cannot read {when!r} as a time; write it like '7 days ago' or 2026-04-11")
        commits, latest, old = self.commits("HEAD"), dict[str, int](), set[str]()
        for commit in commits:
            latest[commit.id] = max([commit.time, *(latest.get(parent, 0) for parent in commit.parents)])
        for commit in reversed(commits):
            if commit.id in old or commit.time == latest[commit.id] < cutoff:
                old.update([commit.id, *commit.parents])
        return [commit for commit in commits if commit.id not in old]

    def changes(self, commits: list[Commit]) -> dict[str, list[FileChange]]:
        """What each commit changes. For a merge, that is what differs from merging its parents plainly."""
        plain = "".join(f"{commit.id}\n" for commit in commits if len(commit.parents) < 2).encode()
        changes = dict(_raw(self._diff("--stdin", "--root", stdin=plain))) if plain else {}
        return changes | {commit.id: self._merged_in(commit) for commit in commits if len(commit.parents) > 1}

    def between(self, tree: str, other: str) -> list[FileChange]:
        return dict(_raw(self._diff(tree, other))).get("", [])

    def _merged_in(self, merge: Commit) -> list[FileChange]:
        def against(tree: str) -> list[FileChange]:
            return self.between(tree, merge.id)

        merging = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", *merge.parents)
        tree, *conflicts = self.git.run(_AS_STORED, *merging, or_failure=True).split("\0")
        if not tree:  # several parents, unrelated ones, or a git before 2.38: the merge answers for all that it brings
            return against(merge.parents[0])
        resolved = [change for parent in merge.parents if any(conflicts) for change in against(parent)]
        return [c for c in against(tree) if c.path not in conflicts] + [c for c in resolved if c.path in conflicts]

    def _diff(self, *args: str, stdin: bytes = b"") -> str:
        return self.git.run(_AS_STORED, "diff-tree", "-r", "-z", "--no-renames", "--no-abbrev", *args, stdin=stdin)

    def signers(self, commits: list[Commit], allowed: str) -> dict[str, str]:
        """For each commit with a good SSH signature, its principal in the allowed-signers file."""
        only_ssh = [
            "-c",
            f"gpg.ssh.allowedSignersFile={allowed}",
            "-c",
            "gpg.program=false",
            "-c",
            "gpg.x509.program=false",
        ]
        listing = "".join(f"{commit.id}\n" for commit in commits).encode()
        log = self.git.run(_AS_STORED, *only_ssh, "log", "--no-walk", "--stdin", "--format=%H %G? %GS", stdin=listing)
        lines = (line.split(" ", 2) for line in log.split("\n"))
        return {line[0]: line[2] for line in lines if line[1:2] == ["G"]}

    def holding(self, paths: Iterable[str], holds: Callable[[str, bytes], bool]) -> tuple[list[str], list[str]]:
        """Of these files and all ever deleted, the versions that `holds`: their first commits, and the blobs."""
        wanted = set(paths)
        options = ["--all", "--full-history", "-m", "--reverse", "--raw", "-z", "--no-renames", "--no-abbrev"]
        log = list(_raw(self.git.ask("log", *options, "--format=%H")))
        wanted |= {change.path for _, changes in log for change in changes if not change.after.strip("0")}
        commits, blobs = dict[str, None](), dict[str, None]()
        for commit, changes in log:
            for change in (change for change in changes if change.path in wanted):
                if change.after not in blobs and (data := self.blob(change.after)) and holds(change.path, data):
                    blobs[change.after] = None
                    commits.update({} if change.before in blobs else {commit: None})
        return list(commits), list(blobs)

    def first_with(self, text: str, path: str) -> str | None:
        """The commit that last brought `text` into a file."""
        return self.git.ask("--literal-pathspecs", "log", "-1", "--format=%H", f"-S{text}", "--", path) or None


def _raw(output: str) -> Iterator[tuple[str, list[FileChange]]]:
    """git's raw diff format with -z, in which a path is never quoted."""
    commit, changes, parts = "", list[FileChange](), iter(output.split("\0"))
    for part in parts:
        if (part := part.strip()).startswith(":"):
            _, mode, before, after, _ = part.split()
            changes.append(FileChange(next(parts), before, after, mode))
        elif part:
            yield commit, changes
            commit, changes = part.split()[0], []
    yield commit, changes
