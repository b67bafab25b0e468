"""Keeping a clone and its remote alike. No commit is rewritten, and no conflict marker ever reaches a file."""

import random
import re
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from hippo.curate.redact import Redactor
from hippo.errors import HippoError, Invalid, Refused, Unreachable
from hippo.files import replace_file
from hippo.memory.access import Vault
from hippo.memory.concealing import stored_secrets
from hippo.memory.digest import refresh_digests
from hippo.memory.marking import Uses
from hippo.memory.secrets import reseal
from hippo.policy import Before, check
from hippo.store import commit_message
from hippo.store.git import Git, GitFailed
from hippo.store.history import History
from hippo.store.local import LocalStore
from hippo.store.remote import Remote
from hippo.vault.change import AGENT, CURATOR, HUMAN, Change, Edit
from hippo.vault.config import CONFIG, parse_config
from hippo.vault.credentials import credentials
from hippo.vault.episode import parse_episode
from hippo.vault.marks import waiting_path, write_marks
from hippo.vault.names import counted
from hippo.vault.note import refuse_leak
from hippo.vault.sealed import is_ciphertext
from hippo.vault.times import instant

KEEP = ("mine", "theirs", "both")
ATTEMPTS = 8
_SAFE = "All is saved and committed here, and the next sleep or sync pushes it."


class Diverged(HippoError):
    """The person changed the same text on two machines."""


@dataclass
class Synced:
    episodes: int = 0  # committed under their agents
    edits: list[str] = field(default_factory=list)  # committed as the human's
    pulled: int = 0  # commits
    pushed: bool = False
    has_remote: bool = True
    warnings: list[str] = field(default_factory=list)


def sync(vault: Vault, *, keep: str | None = None) -> Synced:
    """Commit what waits, pull and push. `keep` settles a conflict in the person's text: mine, theirs or both."""
    store, result = vault.store, Synced()
    if keep not in (None, *KEEP):
        raise Invalid(f"`keep` must be one of {', '.join(KEEP)}")
    if keep:
        vault.only_human("choose between two versions")
    if isinstance(store, LocalStore):
        if not (git := store.git):
            raise HippoError("this vault is not a git repository; run `git init` in it, and add a remote")
        with store.exclusive():
            with store.writing():
                store.commit()
                _pass_on_uses(vault)
                _commit_all(vault, store, git, result)
            result.has_remote = Remote.of(git) is not None
            try:
                result.pulled = pull(vault, keep)
            except Unreachable as error:
                raise Unreachable(f"{error}\n{_SAFE}") from None
            result.pushed = push(vault, keep)
    vault.open().index.refresh(everywhere=True)
    result.warnings += refresh_digests(vault)
    return (
        Synced(pushed=result.pushed, has_remote=result.has_remote) if vault.agent else result
    )  # it tells of all pools


def pull(vault: Vault, keep: str | None = None) -> int:
    """Gives how many commits came in."""
    store = vault.store
    if not (isinstance(store, LocalStore) and (remote := _remote(vault)) and (theirs := remote.fetch())):
        return 0
    with store.writing():
        store.commit()
        git, keys_differ = remote.git, False
        if not (count := int(git.run("rev-list", "--count", theirs, *filter(None, [git.head() and "^HEAD"])))):
            return 0
        if git.head():  # committed, an edit to a file that also changed there can be merged
            base = git.ask("merge-base", "HEAD", theirs)
            listing = ("diff", "--name-only", "--no-renames", "-z", base) if base else ("ls-tree", "-rz", "--name-only")
            _commit_first(vault, store, git, set(git.run(*listing, theirs).split("\0")))
            if git.head() != base:
                theirs, keys_differ = _merge(vault, store, git, theirs, keep)
        try:
            with git.locking():
                git.run("merge", "-q", "--ff-only", "--no-overwrite-ignore", theirs)
        except GitFailed as error:
            raise HippoError(f"the pull from {remote.name} changed nothing: {error}\nRun it again.") from None
    shutil.rmtree(store.state / "theirs", ignore_errors=True)
    if keys_differ:
        reseal(vault.open())
    return count


def push(vault: Vault, keep: str | None = None) -> bool:
    """Whether the remote has all that is committed here."""
    if not (remote := _remote(vault)) or not remote.git.head():
        return vault.store.is_remote and vault.store.is_real
    if remote.tracked and not remote.is_behind:
        return True
    refuse_if_public(vault.open(), remote)
    try:
        for attempt in range(ATTEMPTS):
            if remote.push():
                return True
            time.sleep(random.uniform(0, 0.1 * attempt))
            pull(vault, keep)
    except Unreachable as error:
        raise Unreachable(f"{error}\n{_SAFE}") from None
    raise Unreachable(f"could not push to {remote.name}, which keeps changing.\n{_SAFE}")


def set_remote(vault: Vault, url: str) -> None:
    vault.only_human("set the remote")
    if not (git := vault.store.git):
        raise HippoError("this vault is no clone, so it has no remote to set")
    if not url or re.match(r"https?://[^/]*@", url):
        raise Invalid("give the repository's address, with no token or password in it")
    remote = Remote.of(git)
    git.run("remote", "set-url" if remote else "add", "--", remote.name if remote else "origin", url)
    if remote:
        git.ask("update-ref", "-d", f"refs/remotes/{remote.name}/{remote.branch}")


def refuse_if_public(vault: Vault, remote: Remote) -> None:
    if not vault.config.allow_public and remote.is_public(vault.settings):
        from hippo.store.github_api import public

        raise public(remote.place[1])


def _remote(vault: Vault) -> Remote | None:
    return Remote.of(vault.store.git) if vault.store.git and vault.store.use_git else None


def _merge(vault: Vault, store: LocalStore, git: Git, theirs: str, keep: str | None) -> tuple[str, bool]:
    """Gives the commit, and whether one side sealed a secret to keys that the other has changed."""
    from hippo.memory.refolding import refolded
    from hippo.store.merge import Merge

    config = vault.config
    with History(git) as history:
        merge = Merge(history, git.head(), theirs)
        join = merge.join(config)
        if join.needs_refold:  # it may rewrite any note
            _commit_first(
                vault, store, git, {path for path in git.changed() if config.locate(path).role in ("note", "dispute")}
            )
            if git.head() != merge.ours:
                return _merge(vault, store, git, theirs, keep)
        if join.clashes and not keep:
            for path in join.clashes:
                replace_file(store.made_state() / "theirs" / path, join.theirs.read(path) or b"")
            raise Diverged(
                f"nothing was pulled, since there is a conflict in {', '.join(join.clashes[:5])}.\n"
                f"Your version is in place, and the other machine's is in {store.state / 'theirs'}.\n"
                "Edit yours if need be, and run `hippo sync --keep mine`, or `--keep theirs`, or `--keep both`."
            )
        actor, join = (HUMAN, merge.join(config, keep)) if join.clashes else (CURATOR, join)
        files = refolded(vault, merge, join) if join.needs_refold else join.files
        message = commit_message(actor, "chore(sync): join the work of two machines", {})
        try:
            keys = {parse_config(side.read(CONFIG)).recipients for side in (join.ours, join.theirs)}
            sealed = (
                any(b"BEGIN AGE" in (side.read(p) or b"") for p in side.changed) for side in (join.ours, join.theirs)
            )
            return merge.commit(files, message, store.author(git, actor)), len(keys) > 1 and any(sealed)
        except GitFailed as error:
            raise HippoError(f"git refused the merge: {error}\nNothing is lost. Mend that, and run it again.") from None


def _commit_first(vault: Vault, store: LocalStore, git: Git, paths: set[str]) -> None:
    """Edits that a pull has to merge with."""
    guard, new = _Guard(vault, git), _untracked(git)
    for path in sorted(paths := paths & git.changed()):
        if path in new and _is_hidden(path):
            raise Refused(f"nothing was pulled, since that would overwrite {path}; commit it, or move it away")
        with suppress(Invalid):
            if leak := guard.leak(path, store.read(path) or b"", path in new):
                raise Refused(f"nothing was pulled, since {leak}")
    store.commit_edits(paths)


def _untracked(git: Git) -> set[str]:
    return set(git.run("ls-files", "-z", "--others", "--exclude-standard").split("\0"))


def _is_hidden(path: str) -> bool:
    return "/." in f"/{path}" and not path.startswith((".github/", ".gitignore", ".gitattributes"))


def _pass_on_uses(vault: Vault) -> None:
    """For a sleep on another machine. At most once an hour, or a busy server would commit at every sync."""
    vault.index.refresh()
    uses, change = Uses(vault), Change(HUMAN, "")
    if uses.marks and uses.oldest < instant(datetime.now(UTC) - timedelta(hours=1)):
        for pool, marks in uses.marks.items():
            change.put(waiting_path(vault.config, pool, vault.config.human), None, write_marks(marks))
        vault.store.add(change)
        uses.done()


def _commit_all(vault: Vault, store: LocalStore, git: Git, result: Synced) -> None:
    """Hidden files that git does not track yet stay out, since plugins keep their keys in such."""
    config, before = vault.config, Before(vault.config, store.read, vault.is_chronicled)
    changed, new = git.changed(), _untracked(git)
    by_actor: dict[str, set[str]] = {HUMAN: set()}
    guard = _Guard(vault, git)
    for path in sorted(changed):
        if path in new and _is_hidden(path):
            continue
        place, actor = config.locate(path), HUMAN
        with suppress(Invalid):  # a link, or a file too large to read
            data = store.read(path)
            if data and (leak := guard.leak(path, data, path in new)):
                result.warnings.append(f"{leak}. It was not committed")
                continue
            if path in new and data and place.role in ("inbox", "introduction", "marks"):
                is_agents = not check(AGENT + place.folder, {path: Edit(None, data)}, before)
                actor = AGENT + place.folder if is_agents else HUMAN
        by_actor.setdefault(actor, set()).add(path)
    own = {path for path in by_actor[HUMAN] & new if config.locate(path).role in ("inbox", "marks")}
    result.edits = sorted(by_actor[HUMAN] - own)
    store.commit_edits(set(result.edits))
    for actor, paths in (by_actor | {HUMAN: own}).items():
        author = actor.removeprefix(AGENT) if actor != HUMAN else config.human
        store.commit_paths(git, paths, actor, f"remember({author}): {counted(len(paths), 'episode')}", {})
        result.episodes += len(paths)


class _Guard:
    """What would put a secret in git's history."""

    def __init__(self, vault: Vault, git: Git) -> None:
        self.vault, self.git, self.known = vault, git, dict[str, Redactor]()

    def leak(self, path: str, data: bytes, is_new: bool) -> str | None:
        config, place = self.vault.config, self.vault.config.locate(path)
        if b"\0" in data[:8000]:
            return None
        try:
            refuse_leak(config, path, data)
        except HippoError as error:
            return str(error)
        if place.pool not in self.known:
            self.vault.index.refresh()
            self.known[place.pool] = Redactor(stored_secrets(self.vault, place.pool))
        text = data.decode(errors="replace")
        found = [*credentials(text), *(secret.value for secret in self.known[place.pool].within(text))]
        if place.role == "inbox":
            with suppress(Invalid):
                if is_ciphertext(parse_episode(path, data, config, "").text):
                    return None
            if found or self.vault.index.one("select secret from episodes where path = ?", path):
                return f"{path} holds a secret in the clear, which the next sleep takes out"
        old = "" if is_new or not found else self.git.ask("show", f"HEAD:{path}")
        return f"{path} holds a secret in the clear; take it out" if any(value not in old for value in found) else None
